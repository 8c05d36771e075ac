"""Where two versions of some data differ, for showing an edit to a person."""

from collections.abc import Iterator
from typing import Any, Literal

from cpln_components.models.values import Json, Path

_MOST_NAMES = 4


def edited_paths(old: Any, new: Any, at: Path = ()) -> dict[Path, Literal["ADD", "DELETE", "UPDATE"]]:
    """The deepest paths that differ. Lists are compared by position, as Pulumi shows them."""
    if old == new:
        return {}
    if old is None or new is None:
        return {at: "ADD" if old is None else "DELETE"}
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return {at: "UPDATE"}
    below = (edited_paths(old.get(key), new.get(key), (*at, key)) for key in old | new)
    return {path: kind for paths in below for path, kind in paths.items()}


def edited_fields(old: Json, new: Json) -> list[str]:
    """The fields that differ between two objects, in few words: `containers[web].image`."""
    names = sorted(name.removeprefix(".").removeprefix("spec.") for name in _names(old, new, "") if name)
    if len(names) <= _MOST_NAMES:
        return names
    return [*names[: _MOST_NAMES - 1], f"…and {len(names) - _MOST_NAMES + 1} more"]


def _names(old: Any, new: Any, name: str) -> Iterator[str]:
    """Yields the name of each field that differs.

    A list's items are matched by name if they have one, so that one insertion counts as one edit.
    """
    if old == new:
        return
    before, after = _children(old), _children(new)
    # Equal children mean that a list has only changed its order.
    if before is None or after is None or before == after:
        yield name
        return
    for step in before | after:
        yield from _names(before.get(step), after.get(step), name + step)


def _children(value: Any) -> Json | None:
    if isinstance(value, dict):
        return {f".{key}": item for key, item in value.items()}
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        named = {f"[{item['name']}]": item for item in value if isinstance(item.get("name"), str)}
        return named if len(named) == len(value) else {f"[{at}]": item for at, item in enumerate(value)}
    return None
