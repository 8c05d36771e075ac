"""The one place that decides to create, take over, replace, refuse or delete an object."""

from dataclasses import dataclass

from cpln_components.lifecycle.adoption import without_undeclared_marks
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.immutables import immutable_change
from cpln_components.lifecycle.owners import Claimant, Owner
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json

_PLACES = {
    "api": ("the api route", ""),
    "k8s": ("the operator route", ", in another namespace or cluster"),
    "files": ("the files route", ", in another folder or namespace"),
    "connect": ("operator.connect", ""),
}


@dataclass(frozen=True)
class Found:
    body: Json


@dataclass(frozen=True)
class Absent:
    """Control Plane said that there is no such object."""


@dataclass(frozen=True)
class Unseen:
    """It is not known whether the object exists. That is never treated as if it were absent."""

    has_token: bool = False
    """False if there is no token to ask with, and True if the token may not view the object."""


@dataclass(frozen=True)
class Create:
    pass


@dataclass(frozen=True)
class Update:
    pass


@dataclass(frozen=True)
class Replace:
    """Delete the object, then create it anew."""


@dataclass(frozen=True)
class Delete:
    pass


@dataclass(frozen=True)
class Leave:
    note: str = ""
    """What to tell the person, who may have expected a deletion."""


@dataclass(frozen=True)
class Refuse:
    reason: str


Lookup = Found | Absent | Unseen


def decide_write(desired: Desired, live: Lookup, claimant: Claimant) -> Create | Update | Replace | Refuse:
    """Decides how to make the live object match the desired one, or refuses.

    If `must_compare` is true for a secret, `live` must include its data.
    """
    if isinstance(live, Absent):
        return Create()
    if isinstance(live, Unseen):
        return _write_unseen(desired, live, claimant)
    found = Owner.of(live.body)
    if not claimant.holds(found):
        return _take_over(desired, live.body, claimant)
    change = immutable_change(desired.org, live.body, desired.body)
    if change is None:
        return Update()
    if not desired.allow_replace and claimant.place.startswith("files"):
        fix = "Change it back, or give the object another name, which deletes this one, data included."
    elif desired.shared:
        fix = (
            "It is shared, and what others added was meant for it as it is. Change it back, or give the "
            "object another name, which deletes this one with all that was added."
        )
    elif not desired.allow_replace:
        fix = "Change it back, or set allow_replace=True to delete it, data included, and create it anew."
    elif found and found.keep:
        fix = "It is kept, so first deploy it unchanged with keep=False."
    elif is_protected(desired):
        fix = "Replacing it deletes its data, so it takes allow_delete=True as well."
    elif _has_protecting_tag(live.body):
        fix = "It has the tag cpln/protected, so first remove that tag."
    else:
        return Replace()
    return Refuse(
        f"{desired.title}: {change.path} cannot change from {change.before!r} to {change.after!r}. {fix}"
    )


def must_compare(desired: Desired, live: Json, claimant: Claimant) -> bool:
    """Whether the claimant does not hold the object, but may take it over if the declaration matches it."""
    found = Owner.of(live)
    return not claimant.holds(found) and _obstacle(desired, found, claimant) is None


def decide_delete(
    recorded: Desired,
    live: Found | Absent,
    claimant: Claimant,
    *,
    still_declared: bool,
    needless: bool = False,
) -> Delete | Leave | Refuse:
    """Decides what to do with an object whose resource Pulumi deletes.

    A GVC must pass `decide_gvc_delete` as well. `needless` marks a derived identity or policy that its
    workload no longer uses, which is deleted even if it is kept.
    """
    if still_declared or isinstance(live, Absent):
        return Leave()
    found = Owner.of(live.body)
    stays = f"{recorded.title} stays in Control Plane"
    if found is not None and not claimant.holds(found):
        return Leave()  # The object was moved, and belongs to its new holder.
    if not needless and (recorded.keep or (found is not None and found.keep)):
        return Leave(f"{stays}: {kept_because(recorded.body) or 'it is kept'}.")
    if found is None:
        return Leave(f"{stays}: its tag {OWNER_TAG} was removed.")
    if _has_protecting_tag(live.body):
        return Refuse(
            f"{recorded.title} has the tag cpln/protected. Remove the tag first, or deploy keep=True."
        )
    return Delete()


def removal_notice(recorded: Desired) -> str | None:
    """What to say of an object that leaves the program, unless it is simply deleted."""
    if is_protected(recorded):
        return (
            f"{recorded.title} holds data, so Pulumi protects it and will not remove it. Declare it again, "
            "and deploy it with allow_delete=True, or with keep=True to leave it. Then remove it."
        )
    if recorded.keep:
        return f"{recorded.title} leaves the stack, and stays in Control Plane."
    if recorded.kind.name == "volumeset":
        return f"{recorded.title} is destroyed, with its data."
    return None


def refuse_forced_replace(title: str) -> Refuse:
    """The refusal of a replacement that no change to an immutable field calls for, as with `--replace`."""
    return Refuse(
        f"{title} is declared, so it is not deleted for a replacement that no edit needs, as --replace asks. "
        "To make it anew all the same, run `pulumi destroy --target` with its URN, then `pulumi up`."
    )


def decide_remake(desired: Desired) -> Create | Refuse:
    """Decides about an object that the state has, and that was deleted outside Pulumi."""
    if desired.kind.name != "volumeset" or desired.allow_delete:
        return Create()
    return Refuse(
        f"{desired.title} was deleted outside Pulumi, and a new one would start its workload with no data. "
        "If that is what you want, run `pulumi refresh` by itself, and then this update again."
    )


def kept_because(body: Json) -> str | None:
    """Why an object is kept whatever its options say, or None if it can be deleted."""
    if not KINDS[body["kind"]].deletable:
        return f"Control Plane cannot delete an object of kind {body['kind']}"
    if body["kind"] == "group" and body["name"] in ("superusers", "viewers"):
        return "it is a built-in group"
    return None


def is_protected(desired: Desired) -> bool:
    """Whether the object is a volume set with neither `allow_delete` nor `keep`.

    Its resource then gets Pulumi's `protect`, since deleting it would lose data.
    """
    return desired.kind.name == "volumeset" and not (desired.allow_delete or desired.keep)


def held_elsewhere(title: str, found: Owner, claimant: Claimant) -> Refuse:
    """The refusal to write an object that another holder would delete when it is removed there."""
    route, elsewhere = _PLACES.get(found.route, (found.route, ""))
    leave = " and remove it there" if found.stack != claimant.stack else ""
    if found.stack != claimant.stack:
        holder = f"stack {found.stack}"
    elif claimant.is_namesake(found):
        holder = f"another stack called {found.stack}, as one in another backend would be"
    else:
        holder = f"this stack on {route}{elsewhere if claimant.place.startswith(found.route) else ''}"
    return Refuse(
        f"{title} is held by {holder}, which deletes it when it is removed there. To move it, first "
        f"deploy it there with keep=True{leave}, then declare it here with adopt=True. If that owner no "
        f"longer exists, remove the tag {OWNER_TAG} from the object and use adopt=True."
    )


def _write_unseen(desired: Desired, live: Unseen, claimant: Claimant) -> Create | Update | Refuse:
    """Decides a write when it is not known whether the object exists.

    Such a write is a risk, because the operator overwrites any object of the same name.
    """
    if claimant.recorded:
        return Update()
    if desired.allow_unchecked and not desired.adopt:
        return Create()
    if live.has_token:
        return Refuse(
            f"{desired.title} may exist already, and the operator would overwrite it: the Control Plane "
            f"token may not view it. Grant the token view on every {desired.kind.name}."
        )
    if desired.adopt:
        return Refuse(
            f"{desired.title}: adopt=True compares it with what exists, which takes a Control Plane "
            "token that can view it. Set CPLN_TOKEN or the config cpln:token."
        )
    return Refuse(
        f"Without a Control Plane token nothing shows that the new objects' names are free in org "
        f"{desired.org}, and the operator overwrites an object of the same name. Set CPLN_TOKEN or the "
        "config cpln:token to a token that may view the org, or give the org allow_unchecked=True."
    )


def _take_over(desired: Desired, live: Json, claimant: Claimant) -> Update | Refuse:
    """Decides whether the claimant may take over an object that it does not hold.

    A takeover changes only the tags that name the owner, so the declaration must match the object.
    """
    if obstacle := _obstacle(desired, Owner.of(live), claimant):
        return obstacle
    if found := desired.differences(without_undeclared_marks(live, desired.body)):
        listed = "".join(f"\n  {difference}" for difference in found)
        return Refuse(
            f"{desired.title} exists, is not in this stack's state, and cannot be adopted, because the "
            f"declaration differs from it:{listed}\nDeclare it as it is (`cpln-components export` writes "
            "that) with adopt=True, deploy, then change it."
        )
    return Update()


def _obstacle(desired: Desired, found: Owner | None, claimant: Claimant) -> Refuse | None:
    """Why an object that the claimant does not hold cannot become its own, even if it matches."""
    if found is not None:
        namesake = claimant.is_namesake(found)
        if namesake and found.keep and desired.keep:
            # A destroy forgets the stack's id, so this may be the same stack. The object stays kept.
            return None
        if namesake and not found.keep and found.stack_id is None:
            return None  # State migration: an update in format 1 created the object and was then killed.
        if not found.keep:
            return held_elsewhere(desired.title, found, claimant)
    if desired.adopt:
        return None
    return Refuse(
        f"{desired.title} already exists in Control Plane. Take it over with adopt=True, refer to it with "
        f"{desired.kind.title}.existing(...), or choose another name."
    )


def _has_protecting_tag(live: Json) -> bool:
    return str((live.get("tags") or {}).get("cpln/protected")).lower() == "true"
