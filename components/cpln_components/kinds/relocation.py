"""Refuses an edit of a GVC's locations that would strand or duplicate what is in it, whoever owns that."""

from collections.abc import Iterator

from cpln_components.checks.catalog import LOCATION_IN_USE
from cpln_components.checks.placement import every_location
from cpln_components.errors import CplnError
from cpln_components.lifecycle.naming import path_of
from cpln_components.lifecycle.values import has_pending
from cpln_components.models.confinement import confined_to, locations_with_volumes, spreads
from cpln_components.models.values import Json
from cpln_components.providers.removal import contents_of
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.locations import Placement, live_placement
from cpln_components.run.review import is_review_environment
from cpln_components.run.run import current
from cpln_components.run.waiting import in_thread


async def check_relocation(access: Access, gvc: Declaration, body: Json) -> None:
    run = current()
    if run.previous.object(gvc.kind, gvc.state_name) is None or is_review_environment():
        return
    old, new = await live_placement(access, gvc.org, gvc.name), Placement.of(body)
    if old is None or new is None or old == new or has_pending(new.query):
        return
    before, after = await old.names(access, gvc.org), await new.names(access, gvc.org)
    live = await in_thread(contents_of, access.session, gvc.org, gvc.name) if access.client else None
    waivers = gvc.lifecycle.waivers
    if before is None or after is None or live is None or "volumeset" in live.unseen_kinds:
        may_leave = old.query not in (None, new.query) or not set(old.links) <= set(new.links)
        if may_leave and run.applying and LOCATION_IN_USE not in waivers:
            raise CplnError(
                f"{gvc.title} may leave a location, and only a token that may view all of its volume sets "
                f"can tell whether data is there. Set such a token, or waive {LOCATION_IN_USE!r}."
            )
        return
    own = {each.path for each in run.previous.objects()}
    volume_sets = [each for each in live.objects if each["kind"] == "volumeset"]
    others = [
        each for each in live.objects if each["kind"] == "workload" and path_of(gvc.org, each) not in own
    ]
    if LOCATION_IN_USE not in waivers and (needs := list(_left_behind(before - after, volume_sets, others))):
        raise CplnError(
            f"{gvc.title} cannot leave {', '.join(sorted(before - after))}: {'; '.join(needs)}. Keep the "
            f"location until that has been moved. To go on without it, waive {LOCATION_IN_USE!r}."
        )
    spreading = [each["name"] for each in others if spreads(each.get("spec") or {})]
    if spreading and len(before) == 1 < len(after) and every_location.id not in waivers:
        raise CplnError(
            f"{gvc.title} cannot get another location yet, because workload {', '.join(spreading)} would get "
            "data or runs of its own there. Have its owner update its stack, which confines it to where it "
            f"is, or give it localOptions. If it is meant to run in each, waive {every_location.id!r}."
        )


def _left_behind(leaving: set[str], volume_sets: list[Json], workloads: list[Json]) -> Iterator[str]:
    for each in volume_sets:
        if held := sorted(locations_with_volumes(each) & leaving):
            yield f"volume set {each['name']} has data in {', '.join(held)}"
    for each in workloads:
        if (only := confined_to(each.get("spec") or {})) and leaving.issuperset(only):
            yield f"workload {each['name']} runs nowhere else"
