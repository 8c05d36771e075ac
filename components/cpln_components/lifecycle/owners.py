"""Who holds an object, as its owner tag says.

Pulumi creates first and deletes last, with the old options, and the operator deletes without asking. So
moving an object to another route, namespace, cluster or stack would delete it in a green update. The
tag lets the new holder see the old one before it writes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.values import Json


@dataclass(frozen=True)
class Owner:
    """The owner tag, written as `project/stack:route-id[.stack id][:keep][:shared]`."""

    stack: str
    holder: str
    """The part `route-id[.stack id]`."""
    keep: bool = False
    shared: bool = False

    @classmethod
    def read(cls, tag: object) -> Self | None:
        if not isinstance(tag, str) or ":" not in tag:
            return None
        stack, holder, *flags = tag.split(":")
        return cls(stack, holder, "keep" in flags, "shared" in flags)

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> Self | None:
        return cls.read((body.get("tags") or {}).get(OWNER_TAG))

    @property
    def route(self) -> str:
        return self.holder.partition("-")[0]

    @property
    def place(self) -> str:
        """The route, and for the operator and files routes also the namespace or the folder."""
        return "api" if self.route == "api" else self.holder.partition(".")[0]

    @property
    def stack_id(self) -> str | None:
        """Tells stacks of one name in different backends apart. Tags of state format 1 have none."""
        return self.holder.partition(".")[2] or None

    def tagging(self, body: Json) -> Json:
        """A copy of the object that carries this tag."""
        return {**body, "tags": {**(body.get("tags") or {}), OWNER_TAG: str(self)}}

    def __str__(self) -> str:
        flags = [name for name in ("keep", "shared") if getattr(self, name)]
        return ":".join([self.stack, self.holder, *flags])


@dataclass(frozen=True)
class Claimant:
    """The stack that wants to write or delete an object, and what it can show for its claim."""

    stack: str
    place: str
    stack_id: str | None = None
    """None in the preview of a new stack."""
    recorded: Owner | None = None
    """The tag that its state has for the object."""
    same_object: bool = False
    """Whether its state is known to be about this very object, and not an earlier one of that name."""
    handed_over: Owner | None = None
    """Its own tag on another route, from which the library is moving the object."""

    def holds(self, found: Owner | None) -> bool:
        """Whether an object with this tag, or with none, is the claimant's."""
        if found is None:
            return self.same_object
        if self.handed_over and (found.stack, found.holder) == (
            self.handed_over.stack,
            self.handed_over.holder,
        ):
            return True
        if found.place != self.place:
            return False
        if found.stack_id and found.stack_id == self.stack_id:
            return True
        if self.recorded is None:
            return False
        if found.holder == self.recorded.holder:
            # A holder is random on the api route. Elsewhere all stacks in a namespace or folder may share it.
            return found.route == "api" or found.stack == self.recorded.stack
        # In state format 1, a copy that a failed move left in state has a holder of its own.
        return self.same_object and found.stack_id is None and found.stack == self.stack

    def is_namesake(self, found: Owner) -> bool:
        """Whether the tag has the claimant's name and place, whichever backend wrote it."""
        return (found.stack, found.place) == (self.stack, self.place)


def goes_with_gvc(found: Owner | None, stack: str, gvc_owner: Owner | None) -> bool:
    """Whether an object with the tag `found` is deleted anyway by the stack that is deleting its GVC.

    A stack has one id for each place that it writes to, so the GVC's own tag tells its objects in that
    place from those of a stack of the same name in another backend.
    """
    if found is None or found.keep or found.stack != stack:
        return False
    if gvc_owner and found.place == gvc_owner.place and found.stack_id and gvc_owner.stack_id:
        return found.stack_id == gvc_owner.stack_id
    return True
