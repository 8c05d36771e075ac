"""What Control Plane holds under an object's name, and whether the operator may write over it."""

from cpln_components.client import ApiError
from cpln_components.lifecycle.decisions import (
    Absent,
    Create,
    Found,
    Lookup,
    Replace,
    Unseen,
    Update,
)
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.owners import Claimant
from cpln_components.providers.writing import decided
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.run import current
from cpln_components.run.waiting import in_thread, shared_task


def look_ahead(access: Access, declaration: Declaration) -> None:
    """Has the list that `look_up` reads asked for beside the object's checks, and not after them."""
    kind = declaration.kind
    if kind.name != "org" and current().previous.object(kind, declaration.state_name):
        access.listed(declaration.collection)


async def look_up(access: Access, declaration: Declaration) -> Lookup:
    """The live object as this run first saw it.

    A list may leave objects out, so one that is missing from the list is asked for by itself.
    """
    kind, org, collection = declaration.kind, declaration.org, declaration.collection
    if access.client is None:
        return Unseen()
    listed = None if kind.name == "org" else await access.listed(collection)
    if listed and declaration.name in listed:
        return Found(listed[declaration.name])
    if listed is not None and await _views_all(access, org, kind.name, collection):
        return Absent()
    try:
        live = await access.call(lambda client: client.find(declaration.path))
    except ApiError as error:
        if error.status != 403:
            raise
        return Unseen(has_token=True)
    return Found(live) if live else Absent()


@shared_task
async def _views_all(access: Access, org: str, kind: str, collection: str) -> bool:
    return await in_thread(access.session.views_all, org, kind, collection)


async def decide(
    access: Access, desired: Desired, live: Lookup, claimant: Claimant
) -> Create | Update | Replace:
    """The lifecycle's decision. A refusal is raised, unless a preview's lack of rights is its cause."""
    is_preview = not current().applying
    if is_preview and live == Unseen():
        if not (claimant.recorded or desired.allow_unchecked or current().mocked):
            current().warn_once(
                f"This preview has no Control Plane token, so it cannot check that new names are free in org "
                f"{desired.org}. The update needs a token, or allow_unchecked=True."
            )
        return Create()
    try:
        return await in_thread(decided, lambda path: access.session.client.get(path), desired, live, claimant)
    except ApiError as error:
        if error.status == 403 and is_preview:
            return Update()  # The token lacks `reveal`. The update compares the data.
        raise
