"""Finds changes to immutable fields, which can be made only by replacing the object."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cpln_components.models.compare import canonical, default_at
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json, pending


class ImmutableChange(NamedTuple):
    path: str
    before: object
    after: object


def immutable_paths(kind: str) -> list[str]:
    """A kind's immutable fields.

    The name and the GVC are left out, since changing them declares a different object.
    """
    return [path for path in KINDS[kind].immutable if path not in ("name", "gvc") and "[" not in path]


def immutable_change(org: str, old: Json, new: Json) -> ImmutableChange | None:
    """The first immutable field whose value really changes. Spelling out a default is no change."""
    for path in immutable_paths(new["kind"]):
        before, after = _value_at(old, path), _value_at(new, path)
        # For a field without settings, being present or absent is the value.
        is_switch = {} in (before, after)
        if (None in (before, after) and not is_switch) or pending(after) or before == after:
            continue
        if _value_at(canonical(old, org=org), path) != _value_at(canonical(new, org=org), path):
            return ImmutableChange(path, before, after)
    return None


def _value_at(body: Json, path: str) -> object:
    value: Any = body
    for step in path.split("."):
        value = value.get(step) if isinstance(value, Mapping) else value
    return default_at(body, tuple(path.split("."))) if value is None else value
