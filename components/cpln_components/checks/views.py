"""One object as the checks read it, whether it was declared, found in Control Plane or not found at all."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from cpln_components.checks.fields import Field
from cpln_components.models.links import Link, split_link
from cpln_components.models.values import UNKNOWN, Path


class Origin(Enum):
    """Where the knowledge of an object comes from."""

    PROGRAM = auto()
    """A Pulumi program declares it."""
    MANIFEST = auto()
    """A file declares it."""
    CUSTOM_RESOURCE = auto()
    """A file declares it, and the operator is to apply that file as it is."""
    LIVE = auto()
    """Control Plane has it."""
    ABSENT = auto()
    """Control Plane has shown that it does not exist."""
    UNKNOWN = auto()
    """Control Plane could not be asked, so the object may well exist."""


@dataclass(frozen=True, eq=False)
class ObjectView:
    """An object, read in the API's spelling, as in `view["spec"]["type"]`. Without `data`, all is unknown."""

    link: Link
    """For a part that is added to someone else's object, the kind is the part's, such as `domainroute`."""
    origin: Origin
    data: Any = UNKNOWN
    org: str | None = None
    keep: bool | None = None
    """Whether the object stays when its declaration is removed. None if the declaration does not say."""
    file: str | None = None
    """The file that declares it. Several files may declare one name, as for staging and production."""
    unknowns: list[Path] = field(default_factory=list)
    """The paths of the unknown values that checks have asked for so far."""

    def __getitem__(self, key: str) -> Field:
        return self._whole[key]

    @cached_property
    def _whole(self) -> Field:
        return Field(self.data, (), self.unknowns)

    @property
    def name(self) -> str:
        return self.link.name

    @property
    def is_declared(self) -> bool:
        return self.origin is Origin.PROGRAM or self.is_in_a_file

    @property
    def is_in_a_file(self) -> bool:
        return self.origin in (Origin.MANIFEST, Origin.CUSTOM_RESOURCE)

    def link_in(self, place: Field) -> Link | None:
        """The link that a field holds. None if it holds none, is unknown, or leads to another org."""
        gvc = self.name if self.link.kind == "gvc" else self.link.gvc
        found = split_link(text, gvc) if (text := place.text()) else None
        if found is None or (self.org and found[0] not in (None, self.org)):
            return None
        return found[1]


def may_be_same(one: Link, other: Link) -> bool:
    """Whether two links can name one object. A file may leave the GVC to whoever deploys it."""
    same_gvc = one.gvc == other.gvc or None in (one.gvc, other.gvc)
    return same_gvc and (one.kind, one.name) == (other.kind, other.name)
