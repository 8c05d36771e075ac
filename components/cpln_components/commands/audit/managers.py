"""Which tool manages each object of an org."""

from collections import defaultdict
from contextlib import suppress

from cpln_components.commands.audit.live_org import LiveOrg, is_built_in
from cpln_components.lifecycle.owners import Owner
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link
from cpln_components.models.managers import Manager, manager_of


def by_manager(org: LiveOrg) -> dict[Manager | None, list[Link]]:
    managed, copies = defaultdict(list), clones(org)
    for view in org.of_kind(*KINDS):
        is_marked = isinstance(view.data.get("tags"), dict) and view.link not in copies
        manager = manager_of(view.data) if is_marked else None
        if manager or not (is_built_in(view) or view.link.kind == "org"):
            managed[manager].append(view.link)
    return {manager: managed[manager] for manager in sorted(managed, key=lambda m: (m is None, str(m)))}


def clones(org: LiveOrg) -> set[Link]:
    """The objects whose owner tag was copied from another, as `cpln workload clone` does.

    On the api route each object's tag has a random id, so only the oldest with that id is the stack's. On the
    others the tag says which object it was written for.
    """
    holders, copies = defaultdict(list), set()
    for view in org.of_kind(*KINDS):
        with suppress(AttributeError):  # Its tags are no map.
            if (owner := Owner.of(view.data)) and owner.route == "api":
                holders[view.link.kind, owner.stack, owner.holder].append(view)
            elif owner and owner.is_copied(view.link.full(org.name)):
                copies.add(view.link)
    by_age = (sorted(views, key=lambda view: str(view.data.get("created"))) for views in holders.values())
    return copies | {view.link for views in by_age for view in views[1:]}
