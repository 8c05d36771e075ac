"""What the program has declared so far."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import pulumi

from cpln_components.checks.inventory import Inventory
from cpln_components.engine.resources import ResourceWithWait
from cpln_components.models.values import Json

if TYPE_CHECKING:
    from cpln_components.images.names import ImageName
    from cpln_components.release.images import ImagePush
    from cpln_components.run.declaration import Declaration

Gate: TypeAlias = Callable[[list[pulumi.Resource]], Awaitable[list[pulumi.Resource]]]
"""A function that holds a resource back for a time.

It takes all that the resource depends on, and returns further dependencies.
"""


@dataclass(frozen=True)
class Registration:
    """The resource that writes an object, and the ways to learn what became of it."""

    resource: ResourceWithWait
    accepted: Awaitable[Any]
    """The object's `status` and `alias`, once Control Plane has accepted it.

    It is `UNKNOWN` if this run did not see that happen.
    """
    revision: Callable[[], Awaitable[Any]]
    """Returns a secret's revision, which changes when its data does."""
    in_state: Callable[[], Awaitable[Any]]
    """The object as the state has it after this update's step, which --target may have left out."""
    look_again: Callable[[], Awaitable[Json | None]] | None = None
    """Reads the status anew without API credentials, on a route that can."""
    amend: Callable[[Json], Awaitable[None]] | None = None
    """Replaces fields of the live object without telling Pulumi, on a route that writes in the update."""

    @property
    def applies(self) -> bool:
        """Whether the update itself applies the object.

        On the files route it ends before Control Plane hears of it.
        """
        return self.amend is not None


@dataclass(frozen=True)
class Prerequisites:
    """What must be done before an object is written."""

    resources: Sequence[pulumi.Resource] = ()
    later: Callable[[], list[pulumi.Resource]] | None = None
    """More resources, which are known only once the program's body has run."""
    secrets: Mapping[str, Registration] = field(default_factory=dict)
    """For a workload: the secrets that it uses, by name."""
    gate: Gate | None = None

    async def revisions(self) -> Json:
        return {name: await secret.revision() for name, secret in self.secrets.items()}


@dataclass(eq=False)
class DeclaredObject:
    """The registry's entry for an object, or for a part of one."""

    declaration: "Declaration"
    position: int
    needs: list["DeclaredObject"]
    """The objects that it is written after: those that it links to, and a volume set's workloads' secrets."""
    explicit: bool
    """Whether it also waits for things that links do not show."""
    registration: Registration | None = None
    """None until its route has placed it, and for a part."""
    resource: pulumi.Resource | None = None
    component: pulumi.ComponentResource | None = None
    """Its component, for as long as that has no outputs."""
    first_user: "DeclaredObject | None" = None
    """For a volume set: the first workload that mounts it."""

    def may_wait_for(self, other: "DeclaredObject") -> bool:
        """Whether this object may be waiting for `other` in a way that links do not show.

        That takes an Output or `depends_on` of an object that is declared later: this one, or one it needs.
        """
        is_later = self.position > other.position
        return (is_later and self.explicit) or any(need.may_wait_for(other) for need in self.needs)


class Registry(Mapping[str, "Declaration"]):
    """One entry for each object's full link. As a mapping, it gives the objects' declarations."""

    def __init__(self) -> None:
        self.entries: dict[str, DeclaredObject] = {}
        self.parts: list[DeclaredObject] = []
        """The members, bindings and routes that the program adds to objects."""
        self.images: list[ImagePush] = []
        self.inventory = Inventory()
        """What the checks see: all of the above, and what was looked up in Control Plane."""
        self.first_users: dict[str, Declaration] = {}
        """For each link that nothing declared, the object that first used it."""
        self.policies: defaultdict[str, list[DeclaredObject]] = defaultdict(list)
        """For each identity's link, the policies that bind it."""
        self.changed_firewalls: dict[str, DeclaredObject] = {}
        """The running workloads whose allowed callers this update may change, by link."""
        self.data_elsewhere: dict[str, list[str]] = {}
        """For the link of another stack's database's secret, the volume sets that may hold its data."""
        self.children: Counter[tuple[str, ...]] = Counter()
        """How many resources our components have, by name, the parent's type and their own."""

    def __getitem__(self, link: str) -> "Declaration":
        return self.entries[link].declaration

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def image_names(self, org: str) -> "set[ImageName]":
        """The names of the org's declared images, as far as they are known yet."""
        return {each.known_name for each in self.images if each.org == org and each.known_name}

    def in_bundle(self, bundle: pulumi.Resource) -> "list[Declaration]":
        return [each for each in self.values() if each.lifecycle.bundle is bundle]

    def registration(self, link: str) -> Registration:
        found = self.entries[link].registration
        assert found is not None
        return found
