"""Audit contexts: named streams of the audit trail."""

from cpln_components.models.base import SERVER_FIELDS, Resource

__all__ = ["AuditContext"]


class AuditContext(Resource):
    """A stream that workloads write audit events to. It can never be deleted, and `cpln` is built in."""

    kind = "auditctx"
    read_only = SERVER_FIELDS | {"origin"}
