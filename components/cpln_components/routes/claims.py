"""The ownership checks of the routes on which the operator does the writing."""

import pulumi

from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.providers.declared import Declared
from cpln_components.providers.naming import path_of
from cpln_components.providers.ownership import Owner, check_match, check_release, contents_of
from cpln_components.routes.access import Access
from cpln_components.routes.declaration import Declaration, declarations
from cpln_components.routes.program import program


async def live_objects(access: Access, declaration: Declaration) -> dict[str, Json] | None:
    """The object's collection in Control Plane, or None, with a warning, if it cannot be read."""
    listed = await access.listed(declaration.kind.collection(declaration.org, declaration.gvc))
    if listed is None and not program().mocked:
        program().warn_once(
            f"No Control Plane token that can view org {declaration.org} is set, so names are not checked "
            "against what exists there: the operator overwrites an object of the same name."
        )
    return listed


async def check_claim(access: Access, declaration: Declaration, body: Json, live: Json, owner: Owner) -> None:
    """For an object that exists and that `owner` does not hold."""
    check_release(declaration.title, Owner.of(live), owner, adopt=declaration.lifecycle.adopt)
    if declaration.kind.name == "secret":
        live = await access.call(lambda client: client.get(f"{declaration.path}/-reveal"))
    check_match(declaration.org, body, view_of(declaration, body).managed_view(live))


def view_of(declaration: Declaration, body: Json) -> Declared:
    props = {"org": declaration.org, "object": body, "shared": declaration.shared}
    return Declared(props | {"unmanaged": declaration.unmanaged})


async def check_nothing_kept_inside(access: Access, gvc: Declaration, live: Json) -> None:
    """The operator deletes a GVC with all that is in it, so look when one stops being kept."""
    before = Owner.of(live)
    if gvc.lifecycle.keep or (before is not None and not before.keep):
        return
    for item in await access.call(lambda client: contents_of(client, gvc.org, gvc.name)):
        owner = Owner.of(item)
        if path_of(gvc.org, {**item, "gvc": gvc.name}) not in declarations() and (
            owner is None or owner.keep
        ):
            raise CplnError(
                f"{gvc.title} must stay kept: it holds {item['kind']} {item['name']}, which is "
                f"{'kept' if owner else 'not declared here'} and would be deleted with it. "
                "Delete or move that first."
            )


async def warn_if_gvc_may_go(access: Access, declaration: Declaration) -> None:
    """`keep` cannot protect an object from another stack's deleting its GVC through the operator."""
    if not declaration.lifecycle.keep or not declaration.gvc:
        return
    if KINDS["gvc"].link(declaration.org, declaration.gvc) in declarations():
        return
    gvcs = await access.listed(KINDS["gvc"].collection(declaration.org)) or {}
    owner = Owner.of(gvcs.get(declaration.gvc, {}))
    if owner and not owner.keep and owner.route != "api":
        pulumi.log.warn(
            f"{declaration.title} is kept, but its GVC is not: removing the GVC from stack {owner.stack} "
            "deletes all that is in it. Deploy the GVC there with keep=True."
        )
