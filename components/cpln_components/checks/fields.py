"""Reading the fields of an object that may be incomplete, invalid or partly unknown.

A model exists only for a valid object, but a typo in one field must not hide a violation in another. So
rules read plain data through `Field`, which knows its own path and notes each unknown value it is asked for.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from cpln_components.errors import CplnError
from cpln_components.models.scalars import coerce
from cpln_components.models.values import Path, dotted, pending

T = TypeVar("T", str, int, bool)


class Unreadable(CplnError):
    """Raised when a field has the wrong type, such as text where a rule expects a list."""


@dataclass(frozen=True)
class Finding:
    """One place where an object breaks a rule."""

    path: Path
    message: str

    def __str__(self) -> str:
        return f"{dotted(self.path)} {self.message}" if self.path else self.message


@dataclass(slots=True)
class Field:
    """A value together with its path in an object.

    Every field below an absent one is absent, and every field below an unknown one is unknown. `unknowns` is
    shared by the fields of one object, and collects the paths of the unknown values that were asked for.
    """

    value: Any
    path: Path
    unknowns: list[Path]
    _visited: dict[str | int, "Field"] = field(default_factory=dict, compare=False, repr=False)
    """The fields below this one that were read already.

    They are cached because most checks read the same few.
    """

    def __getitem__(self, key: str) -> "Field":
        if key not in self._visited:
            self._visited[key] = self._below(key)
        return self._visited[key]

    def _below(self, key: str) -> "Field":
        if pending(self.value):
            return self
        if self.value is not None and not isinstance(self.value, Mapping):
            raise Unreadable(f"{dotted(self.path)} is not a map")
        return Field((self.value or {}).get(key), (*self.path, key), self.unknowns)

    def __iter__(self) -> Iterator["Field"]:
        """The items of a list. An absent or unknown list has none."""
        if self.value is None or not self.known:
            return
        if not isinstance(self.value, list | tuple):
            raise Unreadable(f"{dotted(self.path)} is not a list")
        for index, item in enumerate(self.value):
            if index not in self._visited:
                self._visited[index] = Field(item, (*self.path, index), self.unknowns)
            yield self._visited[index]

    @property
    def known(self) -> bool:
        """Whether the value is known yet. If not, its path is noted, and a guardrail is then undecided."""
        if not pending(self.value):
            return True
        if self.path not in self.unknowns:
            self.unknowns.append(self.path)
        return False

    @property
    def missing(self) -> bool:
        """Whether the field is known to be absent or empty."""
        return self.known and self.value in (None, "", [], {})

    @property
    def given(self) -> bool:
        """Whether the field is known to have a value. An unknown value is neither given nor missing."""
        return self.known and not self.missing

    def text(self, default: str | None = None) -> str | None:
        """The text; `default` if it is absent; None if it is unknown."""
        return self.value if isinstance(self.value, str) else self._scalar(str, "text", default)

    def number(self, default: int | None = None) -> int | None:
        """The whole number, even if it is quoted; `default` if it is absent; None if it is unknown."""
        return self._scalar(int, "a whole number", default)

    def flag(self) -> bool | None:
        """The boolean; False if it is absent; None if it is unknown."""
        return self._scalar(bool, "true or false", False)

    def matches(self, pattern: str) -> bool:
        """Whether the text is known and contains the pattern."""
        text = self.text()
        return text is not None and matches(pattern, text)

    def finding(self, message: str) -> Finding:
        """A finding at this field. `message` continues a sentence that starts with the field's path."""
        return Finding(self.path, message)

    def _scalar(self, kind: type[T], words: str, default: T | None) -> T | None:
        if not self.known:
            return None
        if self.value is None:
            return default
        if (value := coerce(self.value, (kind,))) is None:
            raise Unreadable(f"{dotted(self.path)} is not {words}")
        return cast(T, value)


def matches(pattern: str, text: str) -> bool:
    r"""Whether the text contains the pattern.

    Patterns are in RE2's syntax, which Kubernetes admission policies use too. Its `\z` is Python's `\Z`.
    """
    return re.search(pattern.replace(r"\z", r"\Z"), text) is not None


def items_of(place: Field) -> list[Field]:
    """The items of a list, with an unknown list as one unknown item.

    Use this to ask what a list lacks. Plain iteration would take an unknown list for an empty one.
    """
    return list(place) if place.known else [place]
