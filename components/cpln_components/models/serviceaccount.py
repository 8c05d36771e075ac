"""Service accounts: principals for programs that run outside Control Plane."""

from cpln_components.models.base import SERVER_FIELDS, Resource

__all__ = ["ServiceAccount"]


class ServiceAccount(Resource):
    """A principal that signs in with keys. Keys are added one by one, and deleting it revokes them all."""

    kind = "serviceaccount"
    read_only = SERVER_FIELDS | {"keys", "origin"}
