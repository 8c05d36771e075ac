"""Where a workload runs among its GVC's locations.

Each location gives a stateful workload data of its own, and runs a cron workload once more. So such a
workload is confined to the location that it starts in, and stays there whoever adds another to the GVC.
"""

from typing import Any

from cpln_components.checks.catalog import LOCATION_IN_USE
from cpln_components.checks.placement import every_location
from cpln_components.errors import CplnError
from cpln_components.kinds.arguments import Fields, several
from cpln_components.kinds.gvc import Gvc
from cpln_components.lifecycle.values import has_pending
from cpln_components.models.confinement import confined, confined_to, locations_with_volumes, spreads
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json, pending
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.locations import Placement, declared_placement, live_placement
from cpln_components.run.review import is_review_environment
from cpln_components.run.run import current


async def check_only_in(fields: Fields, gvc: Gvc, only_in: Any) -> None:
    """Refuses an `only_in` that names a location outside the GVC, if the GVC's locations can be known."""
    if only_in in (None, "all"):
        return
    placement = await declared_placement(gvc.org._access, gvc.org.name, gvc.name)
    if placement is None or placement.query is not None:
        return
    for location in several(only_in):
        if isinstance(location, str) and location.rpartition("/")[2] not in placement.links:
            raise fields.mistake(
                f"GVC {gvc.name!r} has no location {location!r}. "
                f"Give {fields.argument('only_in')}= one that it has: {', '.join(placement.links)}."
            )


async def placed(access: Access, workload: Declaration, body: Json, *, everywhere: bool) -> Json:
    """The workload as it is written: confined, if it is stateful or cron and does not say where it runs."""
    spec = body["spec"]
    if pending(spec):
        return body
    chooses = everywhere or every_location.id in workload.lifecycle.waivers
    must_stay = spec.get("type") in ("stateful", "cron") and not chooses
    mounted = {link.name for _, link in workload.links if link.kind == "volumeset"}
    if not (must_stay or mounted):
        return body
    before = await _spec_before(access, workload)
    if must_stay and (pending(spec.get("localOptions")) or spec.get("localOptions")):
        if before:
            await _refuse_to_spread(access, workload, spec)
    elif must_stay:
        home = await _home(access, workload, spec, before)
        if home and not current().mocked and not pending(spec.get("defaultOptions")):
            spec = spec | confined(spec.get("defaultOptions") or {}, home, is_cron=spec["type"] == "cron")
    await _check_volumes_stay(
        access, workload, mounted, set(confined_to(before or {})), set(confined_to(spec))
    )
    return {**body, "spec": spec}


async def _refuse_to_spread(access: Access, workload: Declaration, spec: Json) -> None:
    """Refuses a GVC's second location, if the workload's own `localOptions` let it run there unmentioned."""
    if has_pending([spec["localOptions"], spec.get("defaultOptions")]) or not spreads(spec):
        return
    org, gvc = workload.org, str(workload.gvc)
    placement = await declared_placement(access, org, gvc)
    if not (placement and placement.may_be_several):
        return
    was = await live_placement(access, org, gvc)
    named = {each["location"].rpartition("/")[2] for each in spec["localOptions"]}
    if was and not was.may_be_several and named <= set(was.links):
        raise workload.mistake(
            f"it is {spec['type']}, and would get its own data or run in each location that GVC {gvc!r} "
            f"gains. Give it localOptions for those too. If you mean that, waive {every_location.id!r}."
        )


async def _home(access: Access, workload: Declaration, spec: Json, before: Json | None) -> list[str]:
    """The locations to confine it to: where it is, or the GVC's only one. Empty if it stays unconfined."""
    placement = await declared_placement(access, workload.org, str(workload.gvc))
    here = [name for name in confined_to(before or {}) if _may_have(placement, name)]
    if _is_steered(workload):
        _refuse_to_guess(workload, spec, placement, is_meant=not here)
        return []
    if here or placement is None or (before and workload.lifecycle.adopt):  # What is adopted stays as it is.
        return here
    if not placement.may_be_several:
        return list(placement.links)
    was = await live_placement(access, workload.org, str(workload.gvc)) if before else None
    if was and was.query is not None:
        return sorted(await was.names(access, workload.org) or ())
    gvc = KINDS["gvc"].link(workload.org, str(workload.gvc))
    _refuse_to_guess(
        workload, spec, placement, is_meant=was.may_be_several if was else _comes_from_a_file(gvc)
    )
    return []


def _refuse_to_guess(
    workload: Declaration, spec: Json, placement: Placement | None, *, is_meant: bool
) -> None:
    """Refuses a workload that would run in several locations, unless it is a file's and `is_meant` to."""
    if (
        placement
        and placement.may_be_several
        and spreads(spec)
        and not (is_meant and callable(workload.source))
    ):
        raise _must_choose(workload, spec["type"], placement)


def _may_have(placement: Placement | None, name: str) -> bool:
    return placement is None or placement.query is not None or name in placement.links


def _comes_from_a_file(link: str) -> bool:
    """Whether a manifest or a chart declares the GVC. If it names several locations, it means them all."""
    gvc = current().registry.get(link)
    return gvc is not None and callable(gvc.source)


def _is_steered(workload: Declaration) -> bool:
    """Whether `ignore_changes` leaves others its `defaultOptions`, which confinement would void."""
    ignored = [each.replace("_", "").lower() for each in workload.lifecycle.opts.ignore_changes or ()]
    return any("defaultoptions" in each or each == "spec" for each in ignored)


async def _spec_before(access: Access, workload: Declaration) -> Json | None:
    """Its spec before this update: from the state, or from Control Plane for one that is taken over."""
    if earlier := current().previous.object(workload.kind, workload.state_name):
        return dict(earlier.field("spec") or {})
    if not (workload.lifecycle.adopt or workload.lifecycle.keep):
        return None
    listed = await access.listed(workload.collection) or {}
    spec: Json | None = listed.get(workload.name, {}).get("spec")
    return spec


def _must_choose(workload: Declaration, kind: str, placement: Placement) -> CplnError:
    count = "a locationQuery, and so may have several" if placement.query else str(len(placement.links))
    if callable(workload.source):
        fix = (
            f"Give it a GVC of one location, or localOptions. If you mean that, waive {every_location.id!r}."
        )
    else:
        fix = f'Say only_in=[{next(iter(placement.links), "LOCATION")!r}], or only_in="all" if you mean that.'
    return workload.mistake(
        f"it is {kind}, and GVC {workload.gvc!r} has {count} locations, each of which would get its own data "
        f"or run. {fix}"
    )


async def _check_volumes_stay(
    access: Access, workload: Declaration, mounted: set[str], before: set[str], after: set[str]
) -> None:
    """Refuses to confine a workload away from its data. It would start on an empty volume."""
    is_moved = mounted and after and before != after
    if not is_moved or LOCATION_IN_USE in workload.lifecycle.waivers or is_review_environment():
        return
    listed = await access.listed(KINDS["volumeset"].collection(workload.org, workload.gvc))
    placement = await declared_placement(access, workload.org, str(workload.gvc))
    for name in sorted(mounted):
        held = before if listed is None else locations_with_volumes(listed.get(name, {}))
        left = (held & before if before and held & after else held) - after
        # A location that the GVC leaves is judged there.
        if left := {each for each in left if _may_have(placement, each)}:
            raise workload.mistake(
                f"volume set {name!r} has data in {', '.join(sorted(left))}, where it would no longer run. "
                f"Keep it there. To go on without that data, waive {LOCATION_IN_USE!r}."
            )
