"""Links between objects, in the several spellings that Control Plane takes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.base import NAME, Resource
from cpln_components.models.errors import Fault, warning
from cpln_components.models.marks import Mark, Place
from cpln_components.models.shapes import leaves, shape_of
from cpln_components.models.values import Path, known

__all__ = ["InvalidLink", "Link", "embeds_secret_link", "links_of", "parse_link"]

IN_GVC = frozenset({"identity", "volumeset", "workload"})
# This allows more than an object's name does, as the server's check of a link does.
_NAME = r"[a-z0-9_][-a-z0-9_]*"
_LINK = re.compile(
    rf"(?:/org/(?P<org>{_NAME})|/)(?:(?:/gvc/(?P<gvc>{_NAME}))?/(?P<kind>[a-z0-9]+)/(?P<name>\S+))?"
)
_NAMES = {
    "user": r"[^/]+",
    "image": r".+",
    "domain": r"[-a-zA-Z0-9_.*]+",
    "quota": r"[^/]+",
    "task": r"[^/]+",
}
_URI = re.compile(rf"cpln://(?:(secret)/({_NAME})(?:\.\S+)?|(volumeset)/({_NAME})(?:[/?]\S*)?)")


class InvalidLink(CplnError, ValueError):
    """Text that is not a link."""


@dataclass(frozen=True)
class Link:
    """A link to one object of the current org.

    `gvc` is None for a kind that does not live in a GVC, and when the link did not name its GVC.
    """

    kind: str
    name: str
    gvc: str | None = None

    @property
    def short(self) -> str:
        """The short form, such as `//secret/db` or `//gvc/shop/workload/api`.

        An org has no short form, so its full link is returned.
        """
        if self.kind == "org":
            return f"/org/{self.name}"
        return f"//gvc/{self.gvc}/{self.kind}/{self.name}" if self.gvc else f"//{self.kind}/{self.name}"

    def full(self, org: str) -> str:
        """The full form, as the server stores it, such as `/org/acme/secret/db`."""
        return self.short if self.kind == "org" else f"/org/{org}{self.short[1:]}"


def split_link(text: str, gvc: str | None = None) -> tuple[str | None, Link] | None:
    """Splits a link into its org (None for a short link) and the rest. Returns None if it is not a link."""
    if uri := _URI.fullmatch(text):
        return None, Link("secret", uri[2]) if uri[1] else Link("volumeset", uri[4], gvc)
    match = _LINK.fullmatch(text)
    if match is None:
        return None
    org, own_gvc, kind, name = match.group("org", "gvc", "kind", "name")
    if kind is None:
        return (org, Link("org", org)) if org else None
    if not re.fullmatch(_NAMES.get(kind, rf"{_NAME}(\.{_NAME})*"), name) or (
        own_gvc and kind not in IN_GVC | {"dbcluster"}
    ):
        return None
    return org, Link(kind, name, own_gvc or (gvc if kind in IN_GVC else None))


def parse_link(text: str, gvc: str | None = None) -> Link:
    """Reads a short, full or `cpln://` link. `gvc` completes one like `//identity/api`."""
    if found := split_link(text, gvc):
        return found[1]
    raise InvalidLink(f"{text!r} is not a link; write it like //secret/NAME or //gvc/GVC/workload/NAME")


def embeds_secret_link(text: str) -> bool:
    """Whether a secret link is only part of the text. Control Plane resolves only a value that is a link."""
    return "cpln://secret/" in text and not re.fullmatch(r"cpln://secret/[-\w.]+", text)


def _gvc_of(resource: Resource) -> str | None:
    return known(resource.name if resource.kind == "gvc" else getattr(resource, "gvc", None))


def links_of(resource: Resource, *, org: str | None = None) -> Iterator[tuple[Path, Link]]:
    """Every link in an object that is known by now. With `org`, links to other orgs are left out."""
    gvc = _gvc_of(resource)
    for path, value, shape in leaves(resource, shape_of(type(resource))):
        for mark in shape.marks:
            found = split_link(text, gvc) if (text := mark.link(value)) else None
            if found and (org is None or found[0] in (None, org)):
                yield path, found[1]


def links_outside_gvc(resource: Resource, *paths: Path) -> Iterator[Fault]:
    """Faults for the links at these paths, which must stay in the object's own GVC."""
    gvc = _gvc_of(resource)
    for path in paths:
        value: Any = resource
        for step in path:
            value = known(value.api_value(step)) if value else None
        if gvc and value and parse_link(value, gvc).gvc != gvc:
            yield Fault(path, "names another GVC", "link to an object of the same GVC")


def is_object_name(text: str) -> bool:
    return len(text) <= 64 and NAME.matches(text)


def _may_be_linked_to(name: str) -> bool:
    """Whether a link may have this name without a warning.

    No object has a name of one letter, but a link to one deploys, and the checks between objects report that
    its target is missing.
    """
    return is_object_name(name) or re.fullmatch("[a-z]", name) is not None


class LinkTo(Mark):
    """The field is a link to an object of one of these kinds; of any kind, if none is named.

    With `needs_gvc`, a link to an object in a GVC must name that GVC.
    """

    def __init__(self, *kinds: str, needs_gvc: bool = False) -> None:
        self.kinds, self.needs_gvc = kinds, needs_gvc

    def tidied(self, text: str) -> str:
        text = text.strip()
        return text.removesuffix("/") if split_link(text.removesuffix("/")) else text

    def faults(self, value: str) -> Iterator[Fault]:
        if "internal" in self.kinds and value == "cpln://internal/keda":
            return
        kinds = [kind for kind in self.kinds if kind != "internal"] or ["KIND"]
        forms = " or ".join(Link(kind, "NAME", "GVC" if kind in IN_GVC else None).short for kind in kinds)
        found = None if value.startswith("cpln:") else split_link(value)
        if found is None:
            fix = f"write {forms}, with real names in lower case"
            if self._is_taken_anyway(value):
                yield warning("link-name", (), "is not a valid link, so it leads nowhere", fix)
            else:
                yield Fault((), "is not a valid link", fix)
            return
        link = found[1]
        if self.kinds and link.kind not in self.kinds:
            yield Fault((), "links to the wrong kind of object", f"write {forms}")
        elif self.kinds and value != value.lower():
            yield Fault((), "has capitals, which Control Plane refuses in a link", "write it in lower case")
        elif self.needs_gvc and link.kind in IN_GVC and link.gvc is None:
            yield Fault((), "does not name its GVC", f"write //gvc/GVC/{link.kind}/NAME")
        elif link.kind not in _NAMES and not _may_be_linked_to(link.name):
            cause = "has a name that no object can have, so it leads nowhere"
            yield warning(
                "link-name", (), cause, f"check the name; a name has {NAME.fix.removeprefix('use ')}"
            )

    def _is_taken_anyway(self, text: str) -> bool:
        """Whether Control Plane accepts this text although it is not a valid link.

        It accepts any text where the link may be of any kind. For a kind that does not live in a GVC, it
        checks only how the link starts.
        """
        if not self.kinds:
            return True
        start = re.match(rf"(?:/org/{_NAME}|/)/([a-z0-9]+)/.", text)
        kinds = set(self.kinds) - IN_GVC
        return start is not None and start[1] in kinds and text == text.lower()

    def stored(self, value: Any, at: Place) -> Any:
        found = split_link(value, at.gvc) if isinstance(value, str) else None
        if found is None:
            return value
        org, link = found
        return link.short if org in (None, at.org) else link.full(str(org))

    def link(self, value: Any) -> str | None:
        return str(value)


class Refers(Mark):
    """The field may name an object without being a link, as `cpln://secret/db.password` does."""

    def __init__(self, to_link: Callable[[str], str | None] | None = None) -> None:
        self.to_link = to_link

    def link(self, value: Any) -> str | None:
        if self.to_link:
            return self.to_link(value)
        return str(value) if value.startswith("cpln://") else None
