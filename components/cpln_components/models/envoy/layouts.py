"""Layouts, which describe and check plain data in Envoy's spelling.

Models would turn Envoy's hundreds of fields into public classes, so that data stays plain. A layout is a
function that yields the faults of a value. Faults never quote a value, since some are credentials.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from cpln_components.models.errors import Fault
from cpln_components.models.marks import Range
from cpln_components.models.reading import nearest
from cpln_components.models.scalars import coerce
from cpln_components.models.values import pending

Layout: TypeAlias = Callable[[Any], Iterable[Fault]]


def below(step: str | int, layout: Layout, value: Any) -> Iterator[Fault]:
    """The faults of a value that stands at `step`. One that is unset or pending has none."""
    if value is not None and not pending(value):
        yield from (replace(fault, path=(step, *fault.path)) for fault in layout(value))


def anything(value: Any) -> Iterable[Fault]:
    return ()


def flag(value: Any) -> Iterator[Fault]:
    if coerce(value, (bool,)) is None:
        yield Fault((), "has the wrong type", "give true or false")


def text_like(regex: str, fix: str) -> Layout:
    def faults(value: Any) -> Iterator[Fault]:
        if not isinstance(value, str) or not re.fullmatch(regex, value, re.ASCII | re.DOTALL):
            yield Fault((), "is not in the expected form", fix)

    return faults


def number(lo: float | None = None, hi: float | None = None, *, whole: bool = True) -> Layout:
    def faults(value: Any) -> Iterator[Fault]:
        amount = coerce(value, (float,))
        if not isinstance(amount, int | float) or (whole and amount != int(amount)):
            yield Fault((), "has the wrong type", "give a whole number" if whole else "give a number")
        else:
            yield from Range(lo, hi).faults(amount)

    return faults


def choice(*allowed: str | int) -> Layout:
    def faults(value: Any) -> Iterator[Fault]:
        if coerce(value, (type(allowed[0]),)) not in allowed:
            yield Fault((), "is not an allowed value", f"use one of {', '.join(map(str, allowed))}")

    return faults


def list_of(item: Layout, most: int | None = None) -> Layout:
    def faults(value: Any) -> Iterator[Fault]:
        if not isinstance(value, list):
            yield Fault((), "has the wrong type", "give a list")
            return
        if most is not None and len(value) > most:
            yield Fault((), f"has {len(value)} entries", f"give at most {most}")
        for index, entry in enumerate(value):
            yield from below(index, item, entry)

    return faults


def map_of(layout_for: Callable[[str], Layout]) -> Layout:
    """A map with keys of the user's choice, each of which selects the layout of its value."""

    def faults(value: Any) -> Iterator[Fault]:
        if not isinstance(value, Mapping):
            yield Fault((), "has the wrong type", "give a map")
            return
        for key, entry in value.items():
            yield from below(key, layout_for(key), entry)

    return faults


def fields(
    layouts: Mapping[str, Layout] | None = None,
    /,
    *,
    required: tuple[str, ...] = (),
    one_of: tuple[str, ...] = (),
    at_most_one: tuple[str, ...] = (),
    rule: Layout = anything,
    **more: Layout,
) -> Layout:
    """The layout of a map that has these keys and no others.

    `rule` checks the map as a whole, and runs only if none of its fields has a fault.
    """
    known = {**(layouts or {}), **more}

    def own_faults(value: Mapping[str, Any]) -> Iterator[Fault]:
        for key, entry in value.items():
            if key in known:
                yield from below(key, known[key], entry)
            else:
                close = nearest(key, known)
                fix = f"did you mean {close!r}?" if close else "remove it"
                yield Fault((key,), "is not a field that Control Plane takes here", fix)
        yield from (Fault((key,), "is required", "set it") for key in required if value.get(key) is None)
        present = [key for key in one_of or at_most_one if value.get(key) is not None]
        certain = [key for key in present if not pending(value[key])]
        if len(certain) > 1:
            yield Fault((certain[1],), f"cannot be set together with {certain[0]}", "keep one of them")
        elif one_of and not present:
            yield Fault((), f"has none of {', '.join(one_of)}", "set exactly one")

    def faults(value: Any) -> Iterable[Fault]:
        if not isinstance(value, Mapping):
            return [Fault((), "has the wrong type", "give a map")]
        return list(own_faults(value)) or rule(value)

    return faults


def exactly_one(**layouts: Layout) -> Layout:
    return fields(layouts, one_of=tuple(layouts))


def all_of(layout: Layout, names: str) -> dict[str, Layout]:
    """The same layout for several keys, which are given with spaces between them."""
    return dict.fromkeys(names.split(), layout)
