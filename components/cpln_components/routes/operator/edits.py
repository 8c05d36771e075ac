"""Names the fields that an update would change. The Kubernetes provider says only `spec`."""

import pulumi

from cpln_components.engine.wire import with_secrets
from cpln_components.lifecycle.edits import edited_fields
from cpln_components.lifecycle.secrets import secret_fields
from cpln_components.models.compare import reconciled
from cpln_components.models.values import Json
from cpln_components.routes.operator.drift import synced_object


def tell_edit(org: str, wanted: Json, found: Json, resource: pulumi.Resource) -> None:
    """Logs the fields that differ between the custom resources `wanted` and `found`.

    Defaults that the operator copied in do not count.
    """
    new = synced_object(wanted)
    old = reconciled(new, synced_object(found), org=org, gvc=wanted.get("gvc"))
    hidden = secret_fields(new["kind"])
    if names := edited_fields(with_secrets(old, hidden, repr), with_secrets(new, hidden, repr)):
        pulumi.log.info(f"Changes {', '.join(names)}", resource)
