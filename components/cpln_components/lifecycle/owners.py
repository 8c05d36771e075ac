"""Who holds an object, according to its owner tag. A holder is one stack, on one route, in one place.

Pulumi creates first and deletes last, with the old options, and the operator deletes without asking. So
moving an object to another route, namespace, cluster or stack would delete it, in an update that succeeds.
The tag lets the new holder see the old one before it writes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from cpln_components.lifecycle.values import digest
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.values import Json


def object_id(path: str) -> str:
    return digest(path)[:6]


@dataclass(frozen=True)
class Owner:
    """The owner tag, written as `project/stack:route-id[.stack id[.object id]][:keep][:shared]`."""

    stack: str
    holder: str
    """The `route-id[.stack id[.object id]]` part of the tag."""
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
        """The id that tells apart stacks of the same name in different backends.

        State migration: tags of format 1 have none.
        """
        return self.holder.partition(".")[2].partition(".")[0] or None

    def is_copied(self, path: str) -> bool:
        """Whether the tag was written for another object than the one at `path`, as a clone's was.

        A tag of the api route has no object id, nor one that an earlier release wrote.
        """
        return self.holder.split(".")[2:] not in ([], [object_id(path)])

    def tagging(self, body: Json) -> Json:
        """A copy of the object that carries this tag."""
        return {**body, "tags": {**(body.get("tags") or {}), OWNER_TAG: str(self)}}

    def __str__(self) -> str:
        flags = [name for name in ("keep", "shared") if getattr(self, name)]
        return ":".join([self.stack, self.holder, *flags])


@dataclass(frozen=True)
class Claimant:
    """The stack that wants to write or delete an object, with its evidence that the object is its own."""

    stack: str
    place: str
    stack_id: str | None = None
    """The stack's id, which is None in the preview of a new stack."""
    recorded: Owner | None = None
    """The owner tag that the stack's state records for the object."""
    same_object: bool = False
    """Whether the state is known to describe this very object, and not an earlier one of the same name."""
    handed_over: Owner | None = None
    """The stack's own tag on another route, from which the library is moving the object."""

    def holds(self, found: Owner | None) -> bool:
        """Whether an object with the owner tag `found`, or with none, belongs to the claimant."""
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
            # On the api route a holder is random, so it is proof enough. On the others, all stacks in a
            # namespace or folder may share one, so the stack's name must match too.
            return found.route == "api" or found.stack == self.recorded.stack
        # State migration: in format 1, a failed move can leave a second copy, with a different holder.
        return self.same_object and found.stack_id is None and found.stack == self.stack

    def is_namesake(self, found: Owner) -> bool:
        """Whether the tag has the claimant's name and place, whichever backend wrote it."""
        return (found.stack, found.place) == (self.stack, self.place)
