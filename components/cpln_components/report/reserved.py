"""The report's section on how the update changes the capacity that each GVC reserves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from cpln_components.capacity import Reservation, reservation_of
from cpln_components.checks.fields import Unreadable
from cpln_components.checks.locations import locations_of
from cpln_components.checks.views import ObjectView
from cpln_components.models.links import Link
from cpln_components.pulumi_values import subject_of
from cpln_components.report.changes import change_of
from cpln_components.report.markdown import Entry, code
from cpln_components.report.preview import Preview

_Objects: TypeAlias = dict[Link, ObjectView]
_ByGvc: TypeAlias = defaultdict[str, _Objects]
"""Each GVC with its workloads and volume sets, by `org/gvc`."""


def capacity_entries(preview: Preview) -> Iterator[Entry]:
    """One entry for each GVC whose figures change, or may change."""
    before, after = _before_and_after(preview)
    for name in sorted(before.keys() | after.keys()):
        old, new = _reservation(before[name]), _reservation(after[name])
        old_figures, new_figures = old.capacity.shown(), new.capacity.shown()
        changes = [
            f"{figure} {old_figures[figure]} → {new_figures[figure]}"
            for figure in new_figures
            if old_figures[figure] != new_figures[figure]
        ]
        if old.left_out != new.left_out:  # the two totals would not be of the same objects
            unknown = sorted({link.name for link in (*old.left_out, *new.left_out)})
            names = ", ".join(map(code, unknown))
            yield Entry(f"gvc {code(name)}: not known, since the preview lacks a size or a count of {names}")
        elif changes:
            notes = _caveats(preview, before[name], after[name], new)
            yield Entry(f"gvc {code(name)}: {'; '.join(changes)}", tuple(notes))


def _caveats(preview: Preview, before: _Objects, after: _Objects, reservation: Reservation) -> Iterator[str]:
    if any(objects and _locations(objects) is None for objects in (before, after)):
        yield "The preview does not show the GVC's locations, so they count as one."
    is_new = not before and _locations(after) is not None
    if not preview.unchanged and not is_new:
        yield "Only the objects that change are counted."
    for link in reservation.left_out:
        yield f"Without {link.kind} {code(link.name)}, whose size is not known."


def _before_and_after(preview: Preview) -> tuple[_ByGvc, _ByGvc]:
    before: _ByGvc = defaultdict(dict)
    after: _ByGvc = defaultdict(dict)
    for urn, inputs in preview.unchanged.items():
        _add(before, urn, inputs)
        _add(after, urn, inputs)
    # Deletes go first, so that an object which moves to another resource ends with that one's fields.
    for step in sorted(preview.steps.values(), key=lambda step: step.action != "delete"):
        if step.action == "delete":
            _add(before, step.urn, step.old)
            _add(after, step.urn, step.old if change_of(step).kept else None)
        else:
            was_running = step.action not in ("create", "update", "replace")  # the stack only takes it over
            _add(before, step.urn, step.new if was_running else step.old)
            _add(after, step.urn, step.new)
    return before, after


def _add(by_gvc: _ByGvc, urn: str, inputs: Mapping[str, Any] | None) -> None:
    subject = subject_of(urn.split("::")[2].rpartition("$")[2], inputs) if inputs else None
    if subject and subject.kind in ("gvc", "workload", "volumeset"):
        view = subject.view()
        if gvc := view.name if subject.kind == "gvc" else view.link.gvc:
            by_gvc[f"{view.org}/{gvc}"][view.link] = view


def _locations(objects: _Objects) -> list[str] | None:
    gvc = next((view for link, view in objects.items() if link.kind == "gvc"), None)
    with suppress(Unreadable):
        return locations_of(gvc) if gvc else None
    return None


def _reservation(objects: _Objects) -> Reservation:
    in_order = sorted(objects.values(), key=lambda view: view.name)
    return reservation_of(in_order, _locations(objects))
