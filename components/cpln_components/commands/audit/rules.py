"""The models' rules, the checks and the guardrails of a preview, applied to what is live.

Control Plane fills in defaults, and many traps lie in what was left unsaid. So each object is checked in its
shortest form, as `export` would declare it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from cpln_components.checks.catalog import faults_of
from cpln_components.checks.credentials import CREDENTIAL_VALUE
from cpln_components.checks.fields import Unreadable, matches
from cpln_components.checks.inventory import Inventory, Neighbours
from cpln_components.checks.scaling import replica_quota
from cpln_components.checks.storage import volume_set_quota
from cpln_components.checks.views import ObjectView, Origin
from cpln_components.commands.audit.access import covered_secrets
from cpln_components.commands.audit.findings import (
    INVALID_OBJECT,
    SILENT_ALERTS,
    AuditFinding,
    Severity,
    Waivers,
    waivers_for,
)
from cpln_components.commands.audit.live_org import LiveOrg, is_built_in
from cpln_components.commands.audit.managers import clones
from cpln_components.guardrails import Guardrails
from cpln_components.guardrails.access import SUPERUSERS, superuser_membership
from cpln_components.guardrails.config import BUILT_IN
from cpln_components.guardrails.subjects import Subject, dig
from cpln_components.guardrails.verdicts import judge
from cpln_components.lifecycle.owners import Owner
from cpln_components.models.base import warnings_of
from cpln_components.models.compare import minimal
from cpln_components.models.errors import Fault, InvalidObject
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link

_SEVERITIES: dict[str, Severity] = {"mandatory": "error", "advisory": "warning", "waived": "waived"}
_QUOTAS = (replica_quota.id, volume_set_quota.id)
"""The checks that an audit skips. They warn that Control Plane may refuse an object, but these are live."""
_ALERTS_ADVICE = (
    "The built-in alerts, such as those on restarts and stuck deployments, then reach nobody. Add an "
    "address, or waive this if the org's Grafana has a contact point."
)
_INVALID_ADVICE = (
    "Control Plane holds it, but the library would refuse to declare it. Fix it before you move it in."
)


def default_guardrails(org: LiveOrg) -> Guardrails:
    """The guardrails for an audit without a policy file.

    Every rule can be waived. Every org needs superusers, so those that its group lists are allowed.
    """
    config: dict[str, dict[str, object]] = {rule.id: {"waivable": True} for rule in BUILT_IN}
    group = org.find(Link("group", SUPERUSERS))
    listed = dig(group.data, "memberLinks") if group else None
    config[superuser_membership.id]["allowMembers"] = list(map(str, listed)) if type(listed) is list else []
    return Guardrails(config)


def broken_rules(
    org: LiveOrg, guardrails: Guardrails, waivers: Waivers, on_object: Callable[[], None]
) -> Iterator[AuditFinding]:
    copies = clones(org)
    views = [_as_declared(view, is_clone=view.link in copies) for view in org.of_kind(*KINDS)]
    inventory = _inventory_of(org, views)
    for view in views:
        subject = Subject(
            view.link.kind,
            view.data,
            org.name,
            view.keep,
            waivers_for(view.link, waivers),
            inventory=inventory,
        )
        if not is_built_in(org.objects[view.link.kind][view.link]):
            faults = [*_faults_alone(subject), *_faults_among_others(org, inventory, view)]
            of_guardrails = list(_of_guardrails(subject, view.link, guardrails))
            # A guardrail's finding replaces that of the check with the same id.
            judged = {finding.rule for finding in of_guardrails}
            yield from (_of_fault(view.link, fault) for fault in faults if fault.id not in judged)
            yield from of_guardrails
        elif view.link.kind == "group":  # A group's members are all that people choose in a built-in object.
            found = _of_guardrails(subject, view.link, guardrails)
            yield from (finding for finding in found if finding.rule == superuser_membership.id)
        on_object()


def silent_alerts(org: LiveOrg) -> Iterator[AuditFinding]:
    """A contact point in the org's Grafana would do too, but the API does not show one."""
    for view in org.of_kind("org"):
        if not dig(view.data, "spec", "observability", "defaultAlertEmails"):
            message = "spec.observability.defaultAlertEmails names nobody"
            yield AuditFinding("trap", SILENT_ALERTS, view.link, message, advice=_ALERTS_ADVICE)


def _as_declared(live: ObjectView, *, is_clone: bool) -> ObjectView:
    """A live object in its shortest form, as it would have been declared.

    An object that a stack of this library owns counts as a program's, and any other as a manifest's.
    """
    data, owner = live.data, None
    # Data of a shape that no model has is checked as it is.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        owner = None if is_clone else Owner.of(live.data)
        data = minimal(live.data, org=str(live.org))
        for options in dig(data, "spec", "localOptions") or ():
            # A location that has options of its own is taken to be meant to run.
            options.setdefault("suspend", False)
    origin = Origin.PROGRAM if owner else Origin.MANIFEST
    return ObjectView(live.link, origin, data, live.org, keep=owner.keep if owner else None)


def _inventory_of(org: LiveOrg, views: list[ObjectView]) -> Inventory:
    inventory = Inventory()
    for view in (*views, *org.of_kind("image")):
        inventory.declare(_with_query_resolved(org, view))
    if not org.sees_all("policy"):  # a policy of which nothing is known may grant anything
        inventory.declare(ObjectView(Link("policy", ""), Origin.UNKNOWN, org=org.name))
    return inventory


def _with_query_resolved(org: LiveOrg, view: ObjectView) -> ObjectView:
    """Replaces the query of a policy on secrets with links to the secrets that it covers.

    The checks assume that a query covers every secret. If the token saw all secrets, the audit can be more
    exact. Any other object is returned as it is.
    """
    with suppress(Unreadable):
        if view["targetKind"].text() == "secret" and view["targetQuery"].given and org.sees_all("secret"):
            links = [link.short for link in covered_secrets(org, view)]
            return replace(view, data=view.data | {"targetQuery": None, "targetLinks": links})
    return view


def _faults_alone(subject: Subject) -> list[Fault]:
    try:
        return warnings_of(subject.model)
    except InvalidObject as error:
        return [replace(fault, id=INVALID_OBJECT, warning=True) for fault in error.faults]


def _faults_among_others(org: LiveOrg, inventory: Inventory, view: ObjectView) -> list[Fault]:
    """The faults of an object in relation to the rest of the org.

    The checks run once to learn which other objects they look for and do not find. If there are any, the
    checks run again, with each of those recorded as absent or as possibly hidden.
    """
    others = Neighbours(inventory, view)
    faults = faults_of(view, others, _QUOTAS)
    missed = [link for link in others.wanted if org.find(link) is None]
    for link in missed:
        if org.lacks(link):
            inventory.not_found(org.name, link)
        else:
            inventory.owned_elsewhere.add((org.name, link))
    return faults_of(view, Neighbours(inventory, view), _QUOTAS) if missed else faults


def _of_fault(link: Link, fault: Fault) -> AuditFinding:
    if matches(CREDENTIAL_VALUE, str(fault.value)):
        fault = replace(fault, value=None)
    advice = _INVALID_ADVICE if fault.id == INVALID_OBJECT else ""
    return AuditFinding("trap", fault.id, link, str(fault), "warning" if fault.warning else "error", advice)


def _of_guardrails(subject: Subject, link: Link, guardrails: Guardrails) -> Iterator[AuditFinding]:
    for setting in guardrails.settings.values():
        advice = f"{setting.rule.why} {setting.rule.fix}"
        for verdict in judge(subject, setting):
            if severity := _SEVERITIES.get(verdict.outcome):
                message = verdict.message.replace(f". {advice}", ".").removesuffix(".")
                yield AuditFinding("guardrail", verdict.rule, link, message, severity, advice)
