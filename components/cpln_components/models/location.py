"""Locations: the regions and clusters where workloads can run."""

from typing import Annotated, Literal

from cpln_components.models.base import SERVER_FIELDS, Model, Resource, Status
from cpln_components.models.marks import IMMUTABLE, Default
from cpln_components.models.values import UNKNOWN, Choice, In, Opt

__all__ = ["Location", "LocationGeo", "LocationSpec", "LocationStatus"]

_Provider = Literal["aws", "gcp", "azure", "byok", "linode", "vultr", "equinix", "oci", "cpln"]


class LocationSpec(Model):
    enabled: Opt[bool] = None
    """Whether the org's workloads may run there."""


class Location(Resource):
    """A place where workloads can run.

    Only a `byok` location, which is a cluster of your own, can be created or deleted. The others can only be
    enabled or disabled.
    """

    kind = "location"
    read_only = SERVER_FIELDS | {"origin"}

    provider: In[Annotated[Choice[_Provider], IMMUTABLE]]
    """Who runs it; `byok` for your own Kubernetes cluster."""
    region: Opt[Annotated[str, IMMUTABLE, Default(lambda _: UNKNOWN)]] = None
    """The provider's name for the region. Default: what Control Plane has."""
    spec: Opt[LocationSpec] = None
    """Its settings."""


class LocationGeo(Status):
    lat: float | None = None
    """Degrees north."""
    lon: float | None = None
    """Degrees east."""
    country: str | None = None
    state: str | None = None
    city: str | None = None
    continent: str | None = None


class LocationStatus(Status):
    geo: LocationGeo | None = None
    ip_ranges: list[str] | None = None
    """The addresses that workloads there connect from."""
