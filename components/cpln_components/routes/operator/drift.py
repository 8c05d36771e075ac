"""Changes made outside Pulumi, which its Kubernetes provider sees only in part.

The operator copies console edits into the resource, an interval late. The provider compares only the fields
and list positions that were declared, so it misses an added variable or an opened firewall.
"""

from collections.abc import Mapping

from cpln_components.manifests.custom_resources import from_custom_resource
from cpln_components.manifests.native_secrets import UNSYNCED_ANNOTATION
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.compare import differences
from cpln_components.models.values import Json

_NOT_THE_OBJECT = ("apiVersion", "kind", "metadata", "status")


def synced_object(resource: Json) -> Json:
    """What the operator sends for a resource."""
    metadata = resource["metadata"]
    annotations = {k: v for k, v in metadata.get("annotations", {}).items() if k != UNSYNCED_ANNOTATION}
    return from_custom_resource({**resource, "metadata": {**metadata, "annotations": annotations}})


def drift_in_cluster(org: str, wanted: Json, resource: Json) -> list[str]:
    declared = synced_object(wanted)
    return [
        str(each) for each in differences(declared, synced_object(resource), org=org, gvc=wanted.get("gvc"))
    ]


def drift_in_control_plane(org: str, wanted: Json, live: Json | None) -> list[str]:
    """How the live object differs from the wanted resource.

    A list has no secret data, so a change to that shows only once the operator has pulled it.
    """
    if live is None:
        return ["it was deleted"]
    declared = {
        name: value
        for name, value in synced_object(wanted).items()
        if name != "data" or wanted["kind"] != "Secret"
    }
    found = [str(each) for each in differences(declared, live, org=org, gvc=wanted.get("gvc"))]
    if OWNER_TAG not in (live.get("tags") or {}):
        found.append(f"the tag {OWNER_TAG} was removed")
    return found


def restoring_patch(wanted: Json, resource: Json) -> Json:
    """A merge patch that leaves exactly the declared object.

    Applying the declaration would leave added fields.
    """
    patch = exact_patch(
        *({k: v for k, v in each.items() if k not in _NOT_THE_OBJECT} for each in (wanted, resource))
    )
    return {**patch, "metadata": {"resourceVersion": resource["metadata"]["resourceVersion"]}}


def exact_patch(wanted: Mapping[str, object], found: Mapping[str, object]) -> Json:
    """The merge patch that turns `found` into `wanted`."""
    patch: Json = dict.fromkeys(found.keys() - wanted.keys())
    for name, value in wanted.items():
        other = found.get(name)
        patch[name] = (
            exact_patch(value, other) if isinstance(value, dict) and isinstance(other, dict) else value
        )
    return patch
