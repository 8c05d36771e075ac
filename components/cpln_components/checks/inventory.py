"""All the objects at hand, indexed so that a check of one object does not go through the others."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from cpln_components.checks.fields import Unreadable
from cpln_components.checks.grants import SecretGrants
from cpln_components.checks.views import ObjectView, Origin
from cpln_components.checks.workload_fields import mounted_sets
from cpln_components.models.links import IN_GVC, Link
from cpln_components.models.values import Json

_Key: TypeAlias = tuple[str | None, Link]
"""An org, and a link in it."""
_ByFile: TypeAlias = dict[str | None, ObjectView]
"""Objects by the file that declares them. The key is None for those of a program."""
_NOTHING = ObjectView(Link("", ""), Origin.UNKNOWN)


class Inventory:
    """The declared objects, and what Control Plane has answered about those that they link to."""

    def __init__(self) -> None:
        self.declared: defaultdict[_Key, _ByFile] = defaultdict(dict)
        self.live: dict[_Key, ObjectView] = {}
        self.owned_elsewhere: set[_Key] = set()
        """Objects that may exist although they are not declared, such as those from `existing`."""
        self.names: defaultdict[tuple[str | None, str, str | None], dict[str, int]] = defaultdict(dict)
        """For an org, a kind and a GVC: the declared names, each with its position."""
        self.mounts: defaultdict[_Key, _ByFile] = defaultdict(dict)
        """For a volume set: the first workload of each file that mounts it."""
        self.ip_sets: dict[_Key, ObjectView] = {}
        """For a workload or GVC: the IP set that links to it."""
        self.grants: defaultdict[str | None, SecretGrants] = defaultdict(SecretGrants)
        """For an org: what its declared policies grant on secrets."""

    def declare(self, view: ObjectView) -> None:
        link = view.link
        self.declared[view.org, link][view.file] = view
        names = self.names[view.org, link.kind, link.gvc]
        names.setdefault(link.name, len(names))
        with suppress(Unreadable):  # Guardrails also see invalid objects, and report that themselves.
            if link.kind in ("policy", "policybinding"):
                self.grants[view.org].add(view)
            elif link.kind == "workload":
                for _, volumes in mounted_sets(replace(view)):  # A copy, since a view caches what is read.
                    self.mounts[view.org, volumes].setdefault(view.file, view)
            elif link.kind == "ipset" and (target := view.link_in(view["spec"]["link"])):
                self.ip_sets[view.org, target] = view

    def found(self, org: str, link: Link, data: Json) -> None:
        """Records an object that Control Plane has."""
        self.live[org, link] = ObjectView(link, Origin.LIVE, data, org)

    def not_found(self, org: str, link: Link) -> None:
        """Records that an object does not exist, as a 404 or a list that is known to be whole has shown."""
        self.live[org, link] = ObjectView(link, Origin.ABSENT, org=org)


class Neighbours:
    """The inventory as the checks of one object see it. Lookups stay in its org, and prefer its own file."""

    def __init__(self, inventory: Inventory, view: ObjectView) -> None:
        self._inventory, self._view = inventory, view
        self.wanted: set[Link] = set()
        """The unknown objects that the checks asked for. A caller may look them up, and check again."""

    def find(self, link: Link | None) -> ObjectView:
        """The declared object, or else the live one. If there is neither, its `origin` says why."""
        if link is None:
            return replace(_NOTHING, unknowns=[])
        by_file = self._declared(link)
        if not by_file:
            return self.live(link)
        if own := by_file.get(self._view.file):
            return own
        if len(by_file) == 1:
            return next(iter(by_file.values()))
        # Any of several files may be the one deployed, so its fields are unknown.
        return ObjectView(link, Origin.MANIFEST)

    def live(self, link: Link) -> ObjectView:
        """The object as Control Plane has it, even if it is declared."""
        if known := self._inventory.live.get((self._view.org, link)):
            return known
        if link.gvc or link.kind not in IN_GVC:
            self.wanted.add(link)
        return ObjectView(link, Origin.UNKNOWN)

    def gvc_of(self, link: Link | None) -> ObjectView:
        return self.find(Link("gvc", link.gvc) if link and link.gvc else None)

    def is_declared(self, link: Link) -> bool:
        return bool(self._declared(link))

    def is_owned_elsewhere(self, link: Link) -> bool:
        return (self._view.org, link) in self._inventory.owned_elsewhere

    def names(self, kind: str, gvc: str | None = None) -> dict[str, int]:
        """The declared names of a kind, each with its position."""
        return self._inventory.names.get((self._view.org, kind, gvc), {})

    def first_to_mount(self, volumes: Link) -> ObjectView | None:
        """The first declared workload that mounts the volume set."""
        by_file = self._inventory.mounts.get((self._view.org, volumes), {})
        # Sets of the same name in different files may be different sets.
        if volumes.gvc is None or len(self._declared(volumes)) > 1:
            return by_file.get(self._view.file)
        return next(iter(by_file.values()), None)

    def ip_set_linking_here(self) -> ObjectView | None:
        """The declared IP set whose `spec.link` names the object under check."""
        return self._inventory.ip_sets.get((self._view.org, self._view.link))

    @property
    def grants(self) -> SecretGrants:
        return self._inventory.grants[self._view.org]

    def _declared(self, link: Link) -> _ByFile:
        """Each declaration of the object. One that names no GVC may stand for it in any GVC."""
        declared, org = self._inventory.declared, self._view.org
        return declared.get((org, link)) or declared.get((org, Link(link.kind, link.name)), {})
