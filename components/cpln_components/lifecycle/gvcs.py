"""Whether a GVC may be deleted, which deletes everything in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cpln_components.lifecycle.decisions import Delete, Refuse
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.naming import path_of
from cpln_components.lifecycle.owners import Owner
from cpln_components.models.values import Json

_MOST_NAMES_SHOWN = 10
_KEEP = "deploy the GVC with keep=True and then remove it, which leaves it in Control Plane"


@dataclass(frozen=True)
class Contents:
    """What is known of the objects in a GVC."""

    objects: Sequence[Json] = ()
    unseen_kinds: Sequence[str] = ()
    """The kinds of which the token may not see every object."""
    has_token: bool = True


def decide_gvc_delete(
    gvc: Desired, contents: Contents, deleted_as: Callable[[str], Owner | None] = lambda path: None
) -> Delete | Refuse:
    """Refuses unless all that is in the GVC is known, and goes anyway.

    `deleted_as` gives, for an object's path, the owner as which this operation has yet to delete it, if any.
    """
    by_path = ((path_of(gvc.org, item), item) for item in contents.objects)
    staying = {path: item for path, item in by_path if not is_deleted_by(deleted_as(path), path, item)}
    if staying:
        names = [f"{item['kind']} {item['name']}" for item in staying.values()]
        return Refuse(
            f"{gvc.title} cannot be deleted, because that would delete the {len(names)} objects still in "
            f"it: {', '.join(names[:_MOST_NAMES_SHOWN])}. Delete those first, or {_KEEP}."
        )
    if gvc.allow_unchecked:
        return Delete()
    if not contents.has_token:
        return Refuse(
            f"{gvc.title} cannot be deleted without a Control Plane token, because the operator would delete "
            "all that others have in it. Set CPLN_TOKEN to a token that may view the org, deploy the GVC "
            f"from an org with allow_unchecked=True to delete it unseen, or {_KEEP}."
        )
    if contents.unseen_kinds and not gvc.allow_delete:
        return Refuse(
            f"{gvc.title} cannot be deleted, because it may hold objects that the token cannot see: nothing "
            f"shows that it may view every {' and '.join(contents.unseen_kinds)}. Use a token of group "
            f"viewers or superusers, deploy the GVC with allow_delete=True to delete it unseen, or {_KEEP}."
        )
    return Delete()


def is_deleted_by(owner: Owner | None, path: str, item: Json) -> bool:
    """Whether an object is the owner's to delete, and is not kept.

    A stack has one id for each place that it writes to. So only in the owner's own place can its objects be
    told from those of a stack of the same name in another backend.
    """
    found = Owner.of(item)
    if owner is None or found is None or owner.keep or found.keep or found.stack != owner.stack:
        return False
    is_comparable = found.place == owner.place and found.stack_id and owner.stack_id
    return not found.is_copied(path) and (not is_comparable or found.stack_id == owner.stack_id)
