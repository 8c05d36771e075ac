"""Compares a live object with its declaration, allowing for all that the server does to an object.

Everything here works on plain data in API spelling, and is driven by the marks on the models' fields. A value
that is still pending (an Output or `UNKNOWN`) counts as equal to anything.
"""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

from cpln_components.models.kinds import KINDS
from cpln_components.models.marks import Place, Unique
from cpln_components.models.other_defaults import is_set_on_creation, may_be_dropped, other_default
from cpln_components.models.shapes import ANYTHING, Field, Shape, fields_of, shape_of
from cpln_components.models.stored import (
    default_of,
    effective,
    entries,
    form_of,
    is_server_tag,
    item_of,
    optional_shell,
    scalar,
    step,
    stripped,
    unordered,
)
from cpln_components.models.values import Path, dotted, pending

__all__ = ["Difference", "canonical", "default_at", "differences", "is_server_tag", "minimal", "reconciled"]

_Change = Literal["changed", "missing", "added"]
_ABSENT: Any = object()
_LONGEST_VALUE = 120
_MOST_ROUNDS = 4


@dataclass(frozen=True)
class Difference:
    """One real difference between a declaration and the live object.

    A `missing` field is declared but not live. An `added` field is only live, and is not a default.
    """

    path: Path
    declared: Any = field(repr=False)
    live: Any = field(repr=False)
    change: _Change
    hidden: bool = field(default=False, repr=False)
    """Whether the values are secret data or environment values, which `str()` leaves out."""

    def __str__(self) -> str:
        declared, live = self._shown(self.declared), self._shown(self.live)
        if self.change == "missing":
            return f"{dotted(self.path)}: declared{declared and ' as '}{declared}, but not there"
        if self.change == "added":
            return f"{dotted(self.path)}: is {live or 'there'}, but not declared"
        if declared and live:
            return f"{dotted(self.path)}: declared as {declared}, but is {live}"
        return f"{dotted(self.path)}: differs from what is declared"

    def _shown(self, value: Any) -> str:
        """A value as a message shows it, or empty text if it must not be shown.

        Scalars and lists of scalars are shown. An object is shown by its name alone, since it may hold hidden
        fields.
        """
        if isinstance(value, Mapping):
            value = value.get("name")
        items = value if isinstance(value, list | tuple) else [value]
        if self.hidden or not all(isinstance(item, str | int | float) for item in items):
            return ""
        text = repr(value)
        return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


class _Comparison:
    """Walks the declared and the live data together, and collects their differences in `found`.

    Each method returns the declared value, with the live value in its place wherever the two really differ.
    """

    def __init__(self) -> None:
        self.found: list[Difference] = []

    def value(self, declared: Any, live: Any, shape: Shape, at: Place, there: Place, hidden: bool) -> Any:
        if pending(declared) or pending(live) or (isinstance(declared, str) and declared == live):
            return declared
        hidden = hidden or shape.hidden
        form, count = form_of(declared, shape), len(self.found)
        if form != form_of(live, shape):
            return self.note(declared, live, shape, at, there, hidden)
        if form == "scalar":
            ours, theirs = scalar(declared, shape, at), scalar(live, shape, there)
            same = ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)
            return declared if same else self.note(declared, live, shape, at, there, hidden)
        walk = self.items if form == "list" else self.mapping
        merged = walk(declared, live, shape, at, there, hidden)
        return declared if len(self.found) == count else merged

    def note(self, declared: Any, live: Any, shape: Shape, at: Place, there: Place, hidden: bool) -> Any:
        change: _Change = "added" if declared is _ABSENT else "missing" if live is _ABSENT else "changed"
        ours, theirs = (None if side is _ABSENT else side for side in (declared, live))
        self.found.append(Difference(at.path, ours, theirs, change, hidden or shape.hidden))
        return _ABSENT if live is _ABSENT else stripped(live, shape, there)

    def either(self, declared: Any, live: Any, shape: Shape, at: Place, there: Place, hidden: bool) -> Any:
        compare = self.note if declared is _ABSENT or live is _ABSENT else self.value
        return compare(declared, live, shape, at, there, hidden)

    def mapping(self, declared: Any, live: Any, shape: Shape, at: Place, there: Place, hidden: bool) -> Any:
        ours, theirs = entries(declared, shape, at), entries(live, shape, there)
        fields = fields_of(shape.model).by_api if shape.form == "model" else {}
        merged = dict(declared)
        for key in ours | theirs:
            sides = ours.get(key, _ABSENT), theirs.get(key, _ABSENT)
            places, count = (step(at, key, ours), step(there, key, theirs)), len(self.found)
            if key in fields:
                own = fields[key]
                if own.shape.variants:
                    own = own._replace(shape=own.shape.beside(theirs | ours))
                result = self.field(*sides, own, shape, *places, hidden)
            elif shape.form != "model" and shape is not _NEWER:
                result = self.either(*sides, item_of(shape), *places, hidden)
            elif key in ours:
                result = self.either(*sides, _NEWER, *places, True)
            else:
                continue
            if result is _ABSENT and len(self.found) > count:
                merged.pop(key, None)
            elif len(self.found) > count:
                merged[key] = result
        return merged

    def field(
        self, declared: Any, live: Any, own: Field, owner: Shape, at: Place, there: Place, hidden: bool
    ) -> Any:
        """Compares one field. If one side lacks the field, that side's default stands in for it."""
        shape = own.shape
        if declared is not _ABSENT and live is not _ABSENT:
            return self.value(declared, live, shape, at, there, hidden)
        given = live if declared is _ABSENT else declared
        if pending(given) or (live is _ABSENT and may_be_dropped(at)):
            return declared
        if declared is _ABSENT and (other := other_default(at)) and _same(other, live, shape, at, there):
            return declared
        meant = None if is_set_on_creation(at) else default_of(shape, at if declared is _ABSENT else there)
        if meant is None and (shape.form == "map" or optional_shell(own, owner)):
            if declared is _ABSENT:
                return self.value({}, live, shape, at, there, hidden)
            return self.value(declared, {}, shape, at, there, hidden) or _ABSENT
        if meant is None and shape.form == "list":
            meant = []
        ours, theirs = (meant, live) if declared is _ABSENT else (declared, meant)
        if meant is not None and _same(ours, theirs, shape, at, there):
            return declared
        return self.note(declared, live, shape, at, there, hidden)

    def items(self, declared: Any, live: Any, shape: Shape, at: Place, there: Place, hidden: bool) -> Any:
        inner = _NEWER if shape is _NEWER else item_of(shape)
        if unordered(shape, declared, live):
            pairs = _matched(declared, live, shape, at, there)
        else:
            longest = max(len(declared), len(live))
            pairs = [(i if i < len(declared) else None, i if i < len(live) else None) for i in range(longest)]
        whole = all(form_of(item, inner) == "scalar" for item in (*declared, *live))
        walk = _Comparison() if whole else self  # A list of scalars is reported as one difference.
        merged = []
        for position, (ours, theirs) in enumerate(pairs):
            sides = _ABSENT if ours is None else declared[ours], _ABSENT if theirs is None else live[theirs]
            places = step(at, position if ours is None else ours), step(there, theirs or 0)
            merged.append(walk.either(*sides, inner, *places, hidden))
        if whole and walk.found:
            self.note(declared, live, shape, at, there, hidden or inner.hidden)
        return [item for item in merged if item is not _ABSENT]


_NEWER = Shape(Any)
"""The shape of a declared field that the models do not know.

Keys that the server adds below such a field may be its defaults, so they are no difference.
"""


def _same(declared: Any, live: Any, shape: Shape, at: Place, there: Place) -> bool:
    trial = _Comparison()
    trial.value(declared, live, shape, at, there, False)
    return not trial.found


def _matched(declared: Any, live: Any, shape: Shape, at: Place, there: Place) -> list[tuple[Any, Any]]:
    """Pairs the positions of declared and live items, for a list that the server sorts and deduplicates.

    An item without a partner is paired with None.
    """
    inner, unique = item_of(shape), shape.mark(Unique)

    def keys(items: Any, place: Place) -> list[str]:
        forms = [effective(item, inner, step(place, index)) for index, item in enumerate(items)]
        return [repr(f.get(unique.key) if unique and isinstance(f, dict) else f) for f in forms]

    ours, theirs = keys(declared, at), keys(live, there)
    first = {key: index for index, key in reversed(list(enumerate(theirs)))}
    partner = {index: first.get(key) for index, key in enumerate(ours)}
    taken = set(ours)
    spare = sorted(index for key, index in first.items() if key not in taken)
    # The items still unpaired may hold pending values or fields newer than the models, so they are compared
    # one by one. An item that is pending as a whole matches anything, so it is paired last.
    lone = sorted((i for i in partner if partner[i] is None), key=lambda i: pending(declared[i]))
    for index in lone:
        if inner.form == "scalar" and not pending(declared[index]):
            continue
        alike = (j for j in spare if _same(declared[index], live[j], inner, step(at, index), step(there, j)))
        if (found := next(alike, None)) is not None:
            spare.remove(found)
        partner[index] = found
    return [*partner.items(), *((None, index) for index in spare)]


def _place(data: Mapping[str, Any], org: str | None, gvc: str | None) -> Place:
    own = data.get("name") if data.get("kind") == "gvc" else data.get("gvc")
    return Place(data, data, (), org, own if isinstance(own, str) else gvc)


def _shape(*sides: Mapping[str, Any]) -> Shape:
    return shape_of(KINDS[next(side["kind"] for side in sides if "kind" in side)].model)


def _compare(
    declared: Mapping[str, Any], live: Mapping[str, Any], org: str, gvc: str | None
) -> tuple[dict[str, Any], list[Difference]]:
    there = _place(live, org, gvc or _place(declared, org, None).gvc)
    at = _place(declared, org, gvc or there.gvc)
    if "gvc" not in declared or "gvc" not in live:  # Either side may leave its GVC unstated.
        live = {**live, "gvc": declared.get("gvc")}
    comparison = _Comparison()
    merged = comparison.value(declared, live, _shape(declared, live), at, there, False)
    return dict(merged), comparison.found


def differences(
    declared: Mapping[str, Any], live: Mapping[str, Any], *, org: str, gvc: str | None = None
) -> list[Difference]:
    """How the live object really differs from the declared one. A secret must be revealed to match."""
    return _compare(declared, live, org, gvc)[1]


def reconciled(
    declared: Mapping[str, Any], live: Mapping[str, Any], *, org: str, gvc: str | None = None
) -> dict[str, Any]:
    """The declaration as it was written, with the live value wherever the live object really differs."""
    merged = dict(declared)
    for _ in range(_MOST_ROUNDS):  # Taking one live value can change the default of another field.
        merged, found = _compare(merged, live, org, gvc)
        if not found:
            break
    return merged


def minimal(live: Mapping[str, Any], *, org: str) -> dict[str, Any]:
    """The shortest declaration of a live object. Fields newer than the models are kept."""
    short = {"kind": live["kind"], **stripped(live, _shape(live), _place(live, org, None))}
    return reconciled(short, live, org=org)


def canonical(data: Mapping[str, Any], *, org: str, gvc: str | None = None) -> dict[str, Any]:
    """The object in a form in which equivalent declarations are equal.

    It is only for comparing, and must not be sent.
    """
    at = _place(data, org, gvc)
    if KINDS[data["kind"]].in_gvc and at.gvc:
        data = {"gvc": at.gvc, **data}
    return {"kind": data["kind"], **effective(data, _shape(data), at)}


def default_at(data: Mapping[str, Any], path: Path | str) -> Any:
    """What the server fills in at a path (a tuple, or `spec.containers[0].cpu`), or None if nothing."""
    if isinstance(path, str):
        path = tuple(name or int(index or 0) for index, name in re.findall(r"\[(\d*)\]|([^.\[]+)", path))
    at, shape = _place(data, None, None), _shape(data)
    for key in path:
        held = at.get(*at.path)
        parent = held if isinstance(held, Mapping) else {}
        if shape.form == "model":
            own = fields_of(shape.model).by_api.get(str(key))
            shape = own.shape.beside(parent) if own else ANYTHING
        else:
            shape = item_of(shape)
        at = step(at, key, parent)
    default = default_of(shape, at)
    if default is None or pending(default):
        return None
    return stripped(default, shape, at) if shape.form == "scalar" else deepcopy(default)
