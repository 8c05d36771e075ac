"""The traps of a workload whose GVC has several locations."""

from collections.abc import Iterator

from cpln_components.checks.addresses import addresses_of
from cpln_components.checks.definition import check
from cpln_components.checks.fields import Field
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.locations import (
    is_running,
    location_in,
    locations_of,
    options_by_location,
    running_in,
)
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import (
    DEFAULT_MAX_SCALE,
    DEFAULT_MIN_SCALE,
    internal_firewall,
    options_of,
    type_of,
)
from cpln_components.models.errors import Fault
from cpln_components.models.links import Link
from cpln_components.models.values import pending

_SERVER_DEFAULTS = {
    "debug": False,
    "keda": {},
    "maxConcurrency": 0,
    "maxScale": DEFAULT_MAX_SCALE,
    "minScale": DEFAULT_MIN_SCALE,
    "multiZone": {"enabled": False},
    "scaleToZeroDelay": 300,
    "suspend": False,
    "target": 95,
    "timeoutSeconds": 5,
}
"""What an entry of `localOptions` gets for a setting that it leaves out, where that is always the same."""


@check("every-location", "workload")
def every_location(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A stateful or cron manifest, in a GVC of several locations, that does not say where it runs.

    `Workload(...)` refuses this by itself, unless it is given `only_in="all"`, which a model does not show.
    """
    spec, kind = workload["spec"], type_of(workload)
    if not workload.is_in_a_file or kind not in ("stateful", "cron"):
        return
    if spec["localOptions"].missing and is_running(spec["defaultOptions"]):
        locations = locations_of(others.gvc_of(workload.link)) or []
        if len(locations) > 1:
            effect = "gets data of its own" if kind == "stateful" else "runs the job"
            cause = f"is {kind}, and each of the GVC's {len(locations)} locations {effect}"
            fix = "say in localOptions where it runs, or use a GVC of one location"
            yield Fault(spec["type"].path, cause, fix)


@check("location-outside-gvc", "workload")
def location_outside_gvc(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """Options for a location that the GVC does not have."""
    for options in workload["spec"]["localOptions"]:
        name, locations = location_in(options["location"]), locations_of(others.gvc_of(workload.link))
        if name and locations and name not in locations:
            cause = f"the GVC has no location {name!r}, so these options have no effect"
            yield Fault(options["location"].path, cause, f"use one of {', '.join(locations)}")


def _settings(options: Field) -> dict[str, object]:
    """The settings that a set of options states, with those under `autoscaling` moved up beside the rest."""
    both = [each.value for each in (options, options["autoscaling"]) if isinstance(each.value, dict)]
    return {key: value for each in both for key, value in each.items() if key not in ("autoscaling", "spot")}


@check("partial-local-options", "workload")
def partial_local_options(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """An entry of `localOptions` that leaves out something that `defaultOptions` sets."""
    default, *entries = options_of(workload)
    if not entries or not default["autoscaling"]["maxScale"].number(DEFAULT_MAX_SCALE):
        return  # With a `maxScale` of 0, the default options only keep it out of the other locations.
    wanted = [
        key
        for key, value in _settings(default).items()
        if not pending(value) and value != _SERVER_DEFAULTS.get(key)
    ]
    for entry in entries:
        lost = [key for key in wanted if key not in _settings(entry)]
        if lost and is_running(entry):
            cause = (
                f"leaves out {', '.join(lost)}, and gets Control Plane's defaults there, not defaultOptions'"
            )
            yield Fault(entry.path, cause, "repeat in the entry all that defaultOptions sets")


@check("suspended-location", "workload")
def suspended_location(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A workload, other than a cron one, that is suspended in some locations and runs in others."""
    if not workload["spec"]["localOptions"].given or type_of(workload) in (None, "cron"):
        return
    options = options_of(workload)
    if not any(each["suspend"].flag() for each in options):
        return
    if locations := locations_of(others.gvc_of(workload.link)):
        options = list((options_by_location(workload, locations) or {}).values())
    suspended = [each["suspend"] for each in options if each["suspend"].flag()]
    if suspended and any(map(is_running, options)):
        cause = (
            "suspends it in some locations, and one that is resumed later stays out of the others' service "
            "discovery for good"
        )
        fix = "for a new workload, set minScale and maxScale to 0 there; do not resume one that is deployed"
        yield Fault(suspended[0].path, cause, fix)


def _calls(workload: ObjectView, others: Neighbours) -> Iterator[tuple[Field, ObjectView, ObjectView]]:
    """The calls that a workload makes or takes in its GVC, each as the field, the caller and the callee."""
    gvc = workload.link.gvc
    for place in internal_firewall(workload)["inboundAllowWorkload"]:
        if (link := workload.link_in(place)) and (link.kind, link.gvc) == ("workload", gvc):
            yield place, others.find(link), workload
    for address in addresses_of(workload):
        name, _, rest = address.host.partition(".")
        if rest == f"{gvc}.cpln.local":
            callee = others.find(Link("workload", name, gvc))
            lists_its_callers = internal_firewall(callee)["inboundAllowType"].text() == "workload-list"
            if not (callee.is_declared and lists_its_callers):  # Otherwise the callee gets the warning.
                yield address.place, workload, callee


@check("confined-callee", "workload")
def confined_callee(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A workload that is called from a location of its GVC in which it does not run."""
    for place, caller, callee in _calls(workload, others):
        locations = locations_of(others.gvc_of(workload.link)) or []
        serving = running_in(callee, locations)
        if serving and (outside := (running_in(caller, locations) or set()) - serving):
            where = ", ".join(sorted(outside))
            cause = f"{caller.name!r} runs in {where} and {callee.name!r} does not, so calls may get a 503"
            yield Fault(
                place.path, cause, f"run both in the same locations, or give {callee.name!r} its own GVC"
            )
            return
