"""Every check, and the one way to apply them to an object."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from cpln_components.checks import (
    containers,
    credentials,
    domains,
    egress,
    existence,
    ingress,
    ip_sets,
    keeping,
    operator,
    placement,
    policies,
    scaling,
    secrets,
    storage,
)
from cpln_components.checks.definition import Check
from cpln_components.checks.fields import Unreadable
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.views import ObjectView
from cpln_components.models.errors import Fault
from cpln_components.models.warning_ids import WARNINGS

_TOPICS = (
    *(existence, containers, credentials, secrets, policies, ingress, egress, domains),
    *(ip_sets, placement, scaling, storage, keeping, operator),
)
CHECKS = tuple(value for topic in _TOPICS for value in vars(topic).values() if isinstance(value, Check))
DATA_FORMAT, LOCATION_IN_USE, SECRET_CONFIG = "data-format", "location-in-use", "secret-config"
"""Refusals that only a program can judge, and that can be waived."""
NOT_RESIZED = "volume-not-resized"
"""Its waiver leaves a volume set's present volumes at their size."""
WARNING_IDS = frozenset(
    {*WARNINGS, *(each.id for each in CHECKS), DATA_FORMAT, LOCATION_IN_USE, SECRET_CONFIG, NOT_RESIZED}
)
"""The ids of the models' warnings and of the checks. A waiver names one of these, or a guardrail."""

_BY_KIND: defaultdict[str, list[Check]] = defaultdict(list)
for _check in CHECKS:
    for _kind in _check.kinds:
        _BY_KIND[_kind].append(_check)


def faults_of(view: ObjectView, others: Neighbours, waived: Collection[str] = ()) -> list[Fault]:
    """The errors of an object among the others, and those of its warnings that are not waived."""
    faults: list[Fault] = []
    for each in _BY_KIND.get(view.link.kind, ()):
        with suppress(Unreadable):  # A live object may have a shape that the library does not know.
            faults += each.faults(view, others)
    return without_waived(faults, waived)


def without_waived(faults: list[Fault], waived: Collection[str]) -> list[Fault]:
    """Drops the waived warnings. Errors stay, since Control Plane would refuse the object all the same."""
    return [fault for fault in faults if not (fault.warning and fault.id in waived)]


def described(fault: Fault) -> str:
    """The fault as a message. A warning's message starts with the id by which it can be waived."""
    return f"[{fault.id}] {fault}" if fault.warning else str(fault)
