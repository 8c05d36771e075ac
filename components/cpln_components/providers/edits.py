"""What an update may change, and what it must leave as it finds it."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.base import pending
from cpln_components.models.compare import default_at, is_server_tag
from cpln_components.models.kinds import KINDS
from cpln_components.models.shapes import fields_of
from cpln_components.models.values import Json
from cpln_components.providers.base import rebuilt
from cpln_components.providers.naming import title_of

REDEPLOY_TAG = "cpln/deployTimestamp"
"""A new value makes Control Plane redeploy a workload, as `cpln workload force-redeployment` does."""
UNMANAGED = ("image", "suspend")


def immutable_paths(kind: str) -> list[str]:
    """Without the name and GVC, which make another object."""
    return [path for path in KINDS[kind].immutable if path not in ("name", "gvc") and "[" not in path]


def immutable_changes(old: Json, new: Json) -> list[tuple[str, object, object]]:
    found = []
    for path in immutable_paths(new["kind"]):
        before, after = _value_at(old, path), _value_at(new, path)
        if None not in (before, after) and not pending(after) and before != after:
            found.append((path, before, after))
    return found


def check_replace(org: str, old: Json, new: Json, *, allow_replace: bool, was_kept: bool) -> bool:
    """Whether the edit needs a new object. Raises if it does and may not."""
    changes = immutable_changes(old, new)
    if not changes or (allow_replace and not was_kept):
        return bool(changes)
    path, before, after = changes[0]
    fix = (
        "It is kept, so first deploy it unchanged with keep=False."
        if allow_replace
        else "Change it back, or set allow_replace=True to delete it, data included, and create it anew."
    )
    raise CplnError(f"{title_of(org, new)}: {path} cannot change from {before!r} to {after!r}. {fix}")


def _value_at(body: Json, path: str) -> object:
    value: Any = body
    for step in path.split("."):
        value = value.get(step) if isinstance(value, Mapping) else value
    return default_at(body, tuple(path.split("."))) if value is None else value


def with_unmanaged(body: Json, source: Json, unmanaged: Iterable[str]) -> Json:
    """A copy of a workload that has `source`'s values in the fields that someone else manages."""
    if not unmanaged or not isinstance(body.get("spec"), dict) or not isinstance(source.get("spec"), dict):
        return body
    body = dict(rebuilt(body, lambda leaf: leaf))
    spec, theirs = body["spec"], source["spec"]
    if "image" in unmanaged:
        images = {each["name"]: each["image"] for each in _items(theirs, "containers") if "image" in each}
        for container in _items(spec, "containers"):
            if container["name"] in images:
                container["image"] = images[container["name"]]
    if "suspend" in unmanaged:
        suspended = theirs.get("defaultOptions", {}).get("suspend", False)
        if spec.get("defaultOptions", {}).get("suspend", False) != suspended:
            spec.setdefault("defaultOptions", {})["suspend"] = suspended
    return body


def _items(parent: Json, name: str) -> list[Json]:
    items = parent.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def needs_redeploy(before: Mapping[str, object], after: Mapping[str, object]) -> bool:
    """Whether a secret that a workload already used has a new revision."""
    return any(name in before and before[name] != revision for name, revision in after.items())


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def patch_for(wanted: Json, live: Json) -> Json:
    """A PATCH that leaves `wanted` and nothing else. A PUT could drop keys and the server's tags."""
    kept_tags = {key: value for key, value in (live.get("tags") or {}).items() if is_server_tag(key)}
    wanted = {"description": wanted["name"], **wanted, "tags": kept_tags | wanted.get("tags", {})}
    fixed = {"kind", "name", "gvc", *immutable_paths(wanted["kind"])}
    known = fields_of(KINDS[wanted["kind"]].model).by_api.keys() - {"data"}
    patch: Json = dict.fromkeys((known & live.keys()) - wanted.keys() - fixed)
    for name, value in wanted.items():
        if name not in fixed:
            patch[f"$replace/{name}" if isinstance(value, dict) else name] = value
    return patch
