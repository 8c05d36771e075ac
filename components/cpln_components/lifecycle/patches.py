"""The PATCH that turns a live object into the one that is wanted."""

from cpln_components.lifecycle.immutables import immutable_paths
from cpln_components.models.compare import is_server_tag
from cpln_components.models.kinds import KINDS
from cpln_components.models.shapes import fields_of
from cpln_components.models.values import Json

CLOUD_BLOCKS = ("aws", "gcp", "azure", "ngs")


def patch_for(wanted: Json, live: Json) -> Json:
    """A PATCH after which the object holds `wanted` and nothing else.

    A PUT is avoided, because it could drop keys and the tags that the server sets.
    """
    kept_tags = {key: value for key, value in (live.get("tags") or {}).items() if is_server_tag(key)}
    wanted = {"description": wanted["name"], **wanted, "tags": kept_tags | wanted.get("tags", {})}
    fixed = {"kind", "name", "gvc", *immutable_paths(wanted["kind"])}
    known = fields_of(KINDS[wanted["kind"]].model).by_api.keys() - {"data"}
    dropped = undeclared_cloud_blocks(wanted, live)
    patch: Json = {"$drop": dropped} if dropped else {}
    for name in sorted((known & live.keys()) - wanted.keys() - fixed - set(dropped)):
        # It is not known whether null clears a list.
        patch[name] = [] if isinstance(live[name], list) else None
    for name, value in wanted.items():
        if name not in fixed:
            patch[f"$replace/{name}" if isinstance(value, dict) else name] = value
    return patch


def undeclared_cloud_blocks(wanted: Json, live: Json) -> list[str]:
    """The clouds to which a live identity has access that `wanted` does not declare.

    Only a PATCH with `$drop` can remove such access. A PUT cannot.
    """
    if wanted["kind"] != "identity":
        return []
    return [name for name in CLOUD_BLOCKS if live.get(name) and name not in wanted]


def cloud_access_remains(title: str, blocks: list[str]) -> str:
    return (
        f"{title} still has its access to {' and '.join(blocks)}: Control Plane did not remove it. "
        "Give the identity another name, which deletes this one and its access."
    )
