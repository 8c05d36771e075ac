"""Runs the checks of `checks/` in a program, and asks Control Plane about what it does not declare."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from cpln_components.checks.catalog import CHECKS, WARNING_IDS, described, faults_of, without_waived
from cpln_components.checks.existence import missing_image
from cpln_components.checks.inventory import Inventory, Neighbours
from cpln_components.checks.keeping import kept_in_vain
from cpln_components.checks.placement import every_location
from cpln_components.checks.secrets import dictionary_key
from cpln_components.checks.views import ObjectView, Origin
from cpln_components.errors import CplnError
from cpln_components.models.base import Resource, warnings_of
from cpln_components.models.confinement import confined_to, resumed_locations
from cpln_components.models.errors import Fault, InvalidObject
from cpln_components.models.links import Link, parse_link
from cpln_components.run.access import Access
from cpln_components.run.blockers import hardened
from cpln_components.run.declaration import Declaration
from cpln_components.run.run import Phase, current
from cpln_components.run.waiting import shared_task

_REFUSALS = tuple(each for each in CHECKS if each.refused)


def _inventory() -> Inventory:
    return current().registry.inventory


def view_of(declaration: Declaration, kind: str | None = None) -> ObjectView:
    link = Link(kind or declaration.kind.name, declaration.name, declaration.gvc)
    origin = Origin.MANIFEST if callable(declaration.source) else Origin.PROGRAM
    return ObjectView(link, origin, declaration.given, declaration.org, declaration.lifecycle.keep)


def check_and_record(declaration: Declaration) -> None:
    """Records an object as it is declared, and stops the program at once for an error that already shows."""
    view = view_of(declaration)
    others = Neighbours(_inventory(), view)
    errors = [fault for each in _REFUSALS for fault in each.faults(view, others) if not fault.warning]
    errors += kept_in_vain.faults(view, others)
    if view.origin is Origin.PROGRAM:
        errors += dictionary_key.faults(view, others)
    _refuse(declaration, [replace(fault, warning=False) for fault in errors])
    _inventory().declare(view_of(declaration))  # A new view, without the fields that the checks have cached.


def note_owned_elsewhere(org: str, link: Link) -> None:
    """Records an object that the program knows of but does not declare, so its name is no typo."""
    _inventory().owned_elsewhere.add((org, link))


def note_image(org: str, name: str) -> None:
    """Records that the program provides the image `NAME:TAG`, so a preview does not miss it."""
    _inventory().declare(ObjectView(Link("image", name), Origin.PROGRAM, {}, org))


def note_part(declaration: Declaration, kind: str) -> None:
    """Records an additive part, such as a `policybinding`."""
    _inventory().declare(view_of(declaration, kind))


async def check_part(access: Access, kind: str, declaration: Declaration, model: Resource) -> None:
    await _check(declaration, model, access, kind)


async def check_at_preview(access: Access, declaration: Declaration, model: Resource) -> None:
    """Runs for each object once its Outputs have resolved, and before anything is written for it.

    The other objects are read as they were declared. Awaiting their Outputs could wait for this very object.
    """
    await _check(declaration, model, access)
    _report(declaration, without_waived(_resuming(declaration, model), declaration.lifecycle.waivers))


def _resuming(declaration: Declaration, model: Resource) -> list[Fault]:
    """A warning for an edit that resumes a suspended location. Only the stack's state can show that."""
    earlier = current().previous.object(declaration.kind, declaration.state_name)
    if declaration.kind.name != "workload" or earlier is None or not earlier.field("spec", "localOptions"):
        return []
    if not (resumed := resumed_locations(declaration.body_of(model), earlier.body)):
        return []
    cause = f"this resumes {', '.join(resumed)}, which the other locations will then never discover"
    return [
        Fault(("spec",), cause, "declare it under a new name instead", warning=True, id="suspended-location")
    ]


async def _check(declaration: Declaration, model: Resource, access: Access, kind: str | None = None) -> None:
    """Runs the checks on an object. Errors are raised at once.

    A warning may concern an object that is yet to be declared, so warnings wait until the program's own code
    has ended.
    """
    view = replace(view_of(declaration, kind), data=declaration.body_of(model))
    _report(declaration, without_waived(warnings_of(model), declaration.lifecycle.waivers))

    async def report() -> None:
        if not current().is_cut_short:
            faults = await _faults(declaration, view, access)
            _report(declaration, [hardened(access, declaration, view, each) for each in faults])

    async def report_later() -> None:
        await current().declared()
        await report()

    if current().phase is Phase.DECLARING:
        errors = faults_of(view, Neighbours(_inventory(), view), waived=WARNING_IDS)
        _refuse(declaration, errors)
        current().see_through(report_later())
    else:
        await report()


async def _faults(declaration: Declaration, view: ObjectView, access: Access) -> list[Fault]:
    """The object's faults.

    The checks run again for as long as they ask about objects that have not been looked up in Control Plane
    yet.
    """
    waived = set(declaration.lifecycle.waivers)
    if "image" in declaration.unmanaged:  # The declared image served only to create it, and may be long gone.
        waived.add(missing_image.id)
    earlier = current().previous.object(declaration.kind, declaration.state_name)
    if view.is_in_a_file and earlier and confined_to(earlier.field("spec") or {}):
        waived.add(every_location.id)  # It stays where it is.
    asked: set[Link] = set()
    while True:
        others = Neighbours(_inventory(), view)
        faults = faults_of(view, others, waived)
        wanted = others.wanted - asked
        if not wanted or access.client is None:
            return faults
        asked |= wanted
        await asyncio.gather(*(_look_up(access, declaration.org, link) for link in wanted))


async def exists(org: str, link: Link, access: Access) -> bool | None:
    """Whether Control Plane has an object. None if it cannot be asked, or does not say."""
    if access.client:
        await _look_up(access, org, link)
    live = _inventory().live.get((org, link))
    return None if live is None else live.origin is Origin.LIVE


@shared_task
async def _look_up(access: Access, org: str, link: Link) -> None:
    """Reads an object from Control Plane into the inventory, once in a run.

    Any answer other than the object or a 404 leaves it unknown.
    """
    with suppress(CplnError):
        live = await access.call(lambda client: client.find_once(quote(link.full(org), safe=":/")))
        if live is None:
            _inventory().not_found(org, link)
        else:
            _inventory().found(org, link, live)


def _report(declaration: Declaration, faults: list[Fault]) -> None:
    for fault in (declaration.located(each) for each in faults if each.warning):
        place = f"{fault.source}: " if fault.source else ""
        current().warn_once(f"{place}{_title(declaration)}: {described(fault)}")
    _refuse(declaration, [fault for fault in faults if not fault.warning])


def _refuse(declaration: Declaration, errors: list[Fault]) -> None:
    if errors:
        raise InvalidObject(_title(declaration), map(declaration.located, errors))


def _title(declaration: Declaration) -> str:
    """What a message calls the object.

    A derived identity or policy has its workload's options, so the workload is named in its place.
    """
    if declaration.lifecycle.derived_for is None:
        return f"{declaration.noun} {declaration.state_name}" if declaration.noun else declaration.title
    workload = parse_link(declaration.lifecycle.derived_for)
    return f"workload {declaration.org}/{workload.gvc}/{workload.name}"
