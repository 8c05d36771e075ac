"""Who holds an object, and when another may take it.

Pulumi creates first and deletes last, with the old options, and the operator deletes without asking. So
moving an object to another route, namespace, cluster or stack would delete it in a green update. The
owner tag lets the new holder see the old one before it writes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from cpln_components.client import Client
from cpln_components.errors import CplnError
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.compare import differences
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.providers.naming import title_of

_ROUTES = {
    "api": "the api route",
    "k8s": "the operator route, in another namespace or cluster",
    "files": "the files route, in another folder or namespace",
    "connect": "operator.connect",
}


@dataclass(frozen=True)
class Owner:
    """Written as `project/stack:route-id[:keep][:shared]`."""

    stack: str
    holder: str
    keep: bool = False
    shared: bool = False

    @classmethod
    def read(cls, tag: object) -> Self | None:
        if not isinstance(tag, str) or ":" not in tag:
            return None
        stack, holder, *flags = tag.split(":")
        return cls(stack, holder, "keep" in flags, "shared" in flags)

    @classmethod
    def of(cls, live: Mapping[str, Any]) -> Self | None:
        return cls.read((live.get("tags") or {}).get(OWNER_TAG))

    @property
    def route(self) -> str:
        return self.holder.partition("-")[0]

    def holds(self, other: "Owner | None") -> bool:
        """Whether `other` is this holder. On the api route any holder of the stack is, as each checks
        its own id before it deletes."""
        if other is None or other.stack != self.stack:
            return False
        return other.holder == self.holder or other.route == self.route == "api"

    def tagging(self, body: Json) -> Json:
        return {**body, "tags": {**(body.get("tags") or {}), OWNER_TAG: str(self)}}

    def __str__(self) -> str:
        return ":".join([self.stack, self.holder, *["keep"] * self.keep, *["shared"] * self.shared])


def kept_because(body: Json) -> str | None:
    """Why an object is kept whatever its options say."""
    if not KINDS[body["kind"]].deletable:
        return f"Control Plane cannot delete an object of kind {body['kind']}"
    if body["kind"] == "group" and body["name"] in ("superusers", "viewers"):
        return "it is a built-in group"
    return None


def contents_of(client: Client, org: str, gvc: str) -> list[Json]:
    return [
        {**item, "kind": kind.name}
        for kind in KINDS.values()
        if kind.in_gvc
        for item in client.list(kind.collection(org, gvc))
    ]


def check_release(title: str, found: Owner | None, wanted: Owner, *, adopt: bool) -> None:
    """Raises unless an object that `wanted` does not hold may be adopted."""
    if found is not None and not found.keep:
        where = _ROUTES.get(found.route, found.route)
        if found.route != wanted.route:
            where = where.partition(",")[0]
        holder = f"this stack on {where}" if found.stack == wanted.stack else f"stack {found.stack}"
        raise CplnError(
            f"{title} is held by {holder}, which deletes it when it is removed there. To move it, first "
            "deploy it there with keep=True, then declare it here with adopt=True. If that holder no "
            f"longer exists, remove the tag {OWNER_TAG} from the object and use adopt=True."
        )
    if not adopt:
        name = KINDS[title.partition(" ")[0]].title
        raise CplnError(
            f"{title} already exists in Control Plane. Take it over with adopt=True, refer to it with "
            f"{name}.existing(...), or choose another name."
        )


def check_match(org: str, declared: Json, live: Json) -> None:
    """Adopting changes nothing but the owner tag, so the declaration must say what is there."""
    if found := differences(declared, live, org=org, gvc=declared.get("gvc")):
        listed = "".join(f"\n  {difference}" for difference in found)
        raise CplnError(
            f"{title_of(org, declared)} cannot be adopted, because the declaration differs from what "
            f"exists:{listed}\nDeclare it as it is (`cpln-components export` writes that), adopt it, "
            "then change it."
        )
