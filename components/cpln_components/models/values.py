"""Values that arrive later, and the annotations that admit them.

Models import no Pulumi. To a type checker a field is `T | Output[T]`; at run time the annotations below
reduce to `T`, and anything with an `apply` method is left alone until it resolves.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar, cast

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]
Path: TypeAlias = tuple[str | int, ...]


class Unknown:
    """Stands for a value that a preview cannot know. Validation skips it."""

    def apply(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return "UNKNOWN"

    def __reduce__(self) -> str:
        return "UNKNOWN"  # Copying or pickling gives the same single instance.


UNKNOWN = Unknown()


class HasImageRef:
    """An image that the program builds or promotes. A model takes its `ref` in its place."""

    ref: "Output[str]"


def pending(value: object) -> bool:
    """Whether the value is a Pulumi `Output` or `UNKNOWN`.

    Both are truthy and equal no plain value, so call this before testing or comparing one.
    """
    kind: type = type(value)
    return _can_apply(kind)


@lru_cache(maxsize=1024)
def _can_apply(kind: type) -> bool:
    # This is cached because a failed `hasattr` is slow, and every value is tested.
    return hasattr(kind, "apply")


if TYPE_CHECKING:
    from pulumi import Output

    In: TypeAlias = T | Output[T]
    Opt: TypeAlias = T | Output[T] | None
    Choice: TypeAlias = T | Output[str]  # This is for a Literal, which no Output[str] would satisfy.
    Seq: TypeAlias = Sequence[T | Output[T]]
    Map: TypeAlias = Mapping[str, T | Output[T]]
    ImageText: TypeAlias = str | HasImageRef
else:
    ImageText = str

    class In:
        """`In[T]`: a `T`, or an `Output` of one."""

        def __class_getitem__(cls, item):
            return item

    Opt = Choice = In

    class Seq:
        def __class_getitem__(cls, item):
            return list[item]

    class Map:
        def __class_getitem__(cls, item):
            return dict[str, item]


def known(value: "T | Output[Any] | None") -> T | None:
    """The value, or None if it is unset or pending."""
    return None if pending(value) else cast("T | None", value)


def each(values: "Sequence[T | Output[Any]] | Output[Any] | None") -> Iterator[tuple[int, T]]:
    """The items of a list that are known, with their positions."""
    if isinstance(values, list):
        yield from ((index, item) for index, item in enumerate(values) if not pending(item))


def complete(values: object) -> bool:
    """Whether a list is unset or has no pending item, so that a rule can tell what the list lacks."""
    return values is None or (isinstance(values, list) and not any(map(pending, values)))


def dotted(path: Path) -> str:
    """A path as people write it: `spec.containers[0].image`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
