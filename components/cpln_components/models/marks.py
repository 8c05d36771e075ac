"""Marks, which say what a field's type cannot: its bounds, its default, and how the server stores it.

    period_seconds: Opt[Annotated[int, Range(1, 600), Default(10)]] = None
    repos: Opt[Annotated[Seq[Annotated[str, Length(hi=64)]], Count(1, 20), SORTED]] = None

Validation, comparison and the search for links all read these marks, so each fact is written once.
"""

import copy
import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Self

from cpln_components.models.errors import Fault, warning
from cpln_components.models.values import UNKNOWN, Path, pending


class Place(NamedTuple):
    """The position of a value within an object's plain, API-spelled data."""

    root: Mapping[str, Any]
    parent: Mapping[str, Any]
    path: Path
    org: str | None = None
    gvc: str | None = None

    def get(self, *path: str | int) -> Any:
        """The value at a path from the root: None if there is none, `UNKNOWN` if it is pending."""
        value: Any = self.root
        for step in path:
            if isinstance(value, Mapping):
                value = value.get(step)
            elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                value = value[step]
            elif not pending(value):
                return None
        return UNKNOWN if pending(value) else value


class Mark:
    softened: tuple[str, str] | None = None
    """The id and the effect that `as_warning` gave."""

    def as_warning(self, id: str, effect: str) -> Self:
        """A copy of this check that only warns, for a field where Control Plane accepts a failing value.

        `effect` says what then happens to the value.
        """
        mark = copy.copy(self)
        mark.softened = id, effect
        return mark

    def tidied(self, text: str) -> str:
        """The text without what means nothing, such as spaces that the server drops. The model holds this."""
        return text

    def faults(self, value: Any) -> Iterator[Fault]:
        """What is wrong with a value of the right type. Paths are relative, and the value is not quoted."""
        return iter(())

    def stored(self, value: Any, at: Place) -> Any:
        """The value in a form that is the same however it was spelled."""
        return value

    def link(self, value: Any) -> str | None:
        """The link that the value holds, if any."""
        return None


IMMUTABLE = Mark()
"""Marks a field that cannot change once the object exists."""
SECRET = Mark()
"""Marks a field whose value is never shown, nor anything below it."""
UNQUOTED = Mark()
"""Marks a field in which people often put secrets, so that messages leave its value out."""
SORTED = Mark()
"""Marks a list that the server reorders and deduplicates, so that neither counts as a difference."""
DROPPED = Mark()
"""Marks a field that the server accepts and does not store."""
MAY_BE_EMPTY = Mark()
"""Marks a field that accepts empty text, whatever its other marks say. Other fields refuse it."""


class _Trimmed(Mark):
    def tidied(self, text: str) -> str:
        return text.strip()

    def stored(self, value: Any, at: Place) -> Any:
        return value.strip() if isinstance(value, str) else value


class _Whole(Mark):
    def faults(self, value: float) -> Iterator[Fault]:
        if value != int(value):
            cause = "has a fraction, which Control Plane stores but may not be able to use"
            yield warning("fraction", (), cause, "use a whole number")


TRIMMED = _Trimmed()
"""Marks text around which the server drops white space."""
WHOLE = _Whole()
"""Marks a number that is meant to be whole, although the server accepts a fraction."""


class Api(Mark):
    """Gives the field's name in the API, where that is not the camelCase of its Python name."""

    def __init__(self, name: str) -> None:
        self.name = name


class Default(Mark):
    """What the server fills in when the parent is there: a value, or a function of the `Place`.

    The function gives None for no default, and `UNKNOWN` where the server may fill in anything.
    """

    def __init__(self, value: Callable[[Place], Any] | object) -> None:
        self.value = value

    def at(self, place: Place) -> Any:
        return self.value(place) if callable(self.value) else self.value


class Stored(Mark):
    """A rewrite that the server applies to a scalar."""

    def __init__(self, rewrite: Callable[[Any], Any]) -> None:
        self.rewrite = rewrite

    def stored(self, value: Any, at: Place) -> Any:
        return self.rewrite(value)


class KeepsOrder(Mark):
    """Marks a `SORTED` list whose order the server leaves alone when `when(items)` is true."""

    def __init__(self, when: Callable[[list[Any]], bool]) -> None:
        self.when = when


class Variants(Mark):
    """The field's type depends on the value of a sibling."""

    def __init__(self, on: str, types: Mapping[str, Any]) -> None:
        self.on, self.types = on, types


class Deprecated(Mark):
    """Warns that the field is deprecated, except for the value `unless`, which the server fills in itself."""

    def __init__(self, fix: str, unless: object = None) -> None:
        self.fix, self.unless = fix, unless

    def faults(self, value: Any) -> Iterator[Fault]:
        if value != self.unless:
            yield warning("deprecated-field", (), "is deprecated", self.fix)


class _Bounds(Mark):
    def __init__(self, lo: float | None = None, hi: float | None = None) -> None:
        self.lo, self.hi = lo, hi

    def excludes(self, size: float) -> bool:
        return (self.lo is not None and size < self.lo) or (self.hi is not None and size > self.hi)

    def __str__(self) -> str:
        if self.lo is None:
            return f"at most {self.hi}"
        return f"at least {self.lo}" if self.hi is None else f"{self.lo} to {self.hi}"


class Range(_Bounds):
    """Inclusive bounds of a number."""

    def faults(self, value: float) -> Iterator[Fault]:
        if self.excludes(value):
            yield Fault((), "is out of range", f"use {self}")


class Length(_Bounds):
    """Inclusive bounds of a text's length."""

    def faults(self, value: object) -> Iterator[Fault]:
        size = len(str(value))
        if self.excludes(size):
            cause = "is too short" if self.lo is not None and size < self.lo else "is too long"
            yield Fault((), cause, f"use {self} characters")


class Count(_Bounds):
    """Inclusive bounds of the size of a list or map."""

    def faults(self, value: Any) -> Iterator[Fault]:
        if self.excludes(len(value)):
            yield Fault((), f"has {len(value)} entries", f"give {self}")


class Pattern(Mark):
    """A regular expression that the text must contain; `means` says it in words."""

    def __init__(self, regex: str, means: str | None = None) -> None:
        self.regex = regex
        self.fix = f"use {means}" if means else f"it must match {regex}"
        # Python's `$` would allow a final newline.
        self._strict = regex[:-1] + r"\Z" if regex.endswith("$") else regex

    def matches(self, value: object) -> bool:
        return re.search(self._strict, str(value), re.ASCII) is not None

    def faults(self, value: Any) -> Iterator[Fault]:
        if not self.matches(value):
            yield Fault((), "is not in the expected form", self.fix)


class Keys(Pattern):
    """A pattern for each key of a map."""

    def faults(self, value: Mapping[str, Any]) -> Iterator[Fault]:
        yield from (Fault((key,), "is not a valid key", self.fix) for key in value if not self.matches(key))


class Not(Mark):
    """Refuses reserved values. In a value, `*` is a wildcard."""

    def __init__(self, *reserved: str | int) -> None:
        self.reserved = reserved
        self._wild = [item for item in reserved if isinstance(item, str) and "*" in item]

    def faults(self, value: Any) -> Iterator[Fault]:
        if value in self.reserved or any(fnmatchcase(value, wild) for wild in self._wild):
            avoid = ", ".join(map(str, self.reserved))
            yield Fault((), "is reserved by Control Plane", f"choose one other than {avoid}")


class Known(Mark):
    """An open enum, such as regions or versions: Control Plane adds to it, so another value only warns."""

    def __init__(self, *values: str) -> None:
        self.values = values

    def faults(self, value: Any) -> Iterator[Fault]:
        if value not in self.values:
            fix = f"unless it is new, use one of {', '.join(self.values)}"
            yield warning(
                "unknown-value", (), "is not a value known to the library, so it may be refused", fix
            )


class Unique(Mark):
    """No two items of the list share this field, given by its API name."""

    def __init__(self, key: str) -> None:
        self.key = key

    def faults(self, value: Any) -> Iterator[Fault]:
        first: dict[object, int] = {}
        for index, item in enumerate(value):
            key = None if pending(item) else item.api_value(self.key)
            if key is not None and not pending(key) and first.setdefault(key, index) != index:
                fix = f"give each entry its own {self.key}"
                yield Fault((index, self.key), f"repeats entry {first[key]}", fix)


def first_wins(key: str) -> Unique:
    """Marks a list in which the server keeps only the first of the items that share the field `key`."""
    return Unique(key).as_warning("repeated-entry", "so Control Plane keeps only one of them")
