"""An org as one token saw it.

A list shows only what the token may view, so an object that is missing from a list may still exist.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from cpln_components.checks.fields import Unreadable
from cpln_components.checks.views import ObjectView
from cpln_components.client import ApiError
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link

T = TypeVar("T")
LISTED_KINDS = (*KINDS, "image", "user")


@dataclass
class LiveOrg:
    name: str
    objects: dict[str, dict[Link, ObjectView]]
    """For each of `LISTED_KINDS`, its objects in the order of their links. Secrets' data is left out."""
    gaps: dict[str, str] = field(default_factory=dict)
    """For each kind whose list may lack objects, the reason."""
    unreadable: set[Link] = field(default_factory=set)
    """The objects with a field of a shape that the library does not know."""
    failures: list[ApiError] = field(default_factory=list)
    """The errors of the lists that failed for another reason than the token's rights."""

    def of_kind(self, *kinds: str) -> list[ObjectView]:
        return [view for kind in kinds for view in self.objects[kind].values()]

    def find(self, link: Link) -> ObjectView | None:
        return self.objects.get(link.kind, {}).get(link)

    def sees_all(self, *kinds: str) -> bool:
        return all(kind in self.objects and kind not in self.gaps for kind in kinds)

    def lacks(self, link: Link) -> bool:
        """Whether the object certainly does not exist. A user may be invited, and not be listed yet."""
        return link.kind != "user" and self.sees_all(link.kind) and self.find(link) is None

    def read_each(self, kind: str, read: Callable[[ObjectView], Iterable[T]]) -> Iterator[T]:
        """Yields what `read` gives for each object of a kind.

        An object that `read` cannot understand is skipped, and added to `unreadable`.
        """
        for view in self.of_kind(kind):
            try:
                yield from list(read(view))
            except Unreadable:
                self.unreadable.add(view.link)


def is_built_in(view: ObjectView) -> bool:
    """Whether Control Plane made the object, so that nobody declares or deletes it."""
    return view.data.get("origin") in ("builtin", "synthetic") or (
        view.link.kind == "location" and view.data.get("provider") != "byok"
    )


def title_of(link: Link) -> str:
    """The name to show for an object: `shop/web` if it is in a GVC, and otherwise the name alone."""
    return f"{link.gvc}/{link.name}" if link.gvc else link.name
