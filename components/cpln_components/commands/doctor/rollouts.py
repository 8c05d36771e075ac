"""Finds workloads that Control Plane has accepted, but whose current version does not come up."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cpln_components.client import Client
from cpln_components.commands.doctor.credentials import operator_key
from cpln_components.commands.doctor.diagnosis import Diagnosis
from cpln_components.commands.doctor.reading import age_s
from cpln_components.commands.doctor.snapshot import Snapshot
from cpln_components.errors import CplnError
from cpln_components.manifests.custom_resources import org_of
from cpln_components.manifests.names import metadata_for
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.rollouts.deployments import crash_summary, unready, unready_containers
from cpln_components.rollouts.explanation import explain_rollout

_AT_ONCE = 8


def check(seen: Snapshot, org: str, grace_s: float) -> Iterator[Diagnosis]:
    """Checks the rollouts of the org's workloads that the cluster declares, using the operator's key."""
    declared = {
        (resource.get("gvc"), resource["metadata"]["name"])
        for kind, resource in seen.resources
        if kind.name == "workload" and org_of(resource) == org
    }
    if not declared or not (key := operator_key(seen, org)):
        return
    with Client(key, patience_s=1) as client:
        try:
            yield from in_org(client, org, grace_s, only=declared)
        except CplnError as error:
            yield _unchecked(f"org {org}", error)


def in_org(
    client: Client, org: str, grace_s: float, *, only: Collection[tuple[object, str]] | None = None
) -> list[Diagnosis]:
    """Checks the rollouts of the workloads that the token may view.

    `only` selects some of them, each by its GVC and the name of its custom resource.
    """
    workloads = [
        each
        for each in client.list(f"/org/{org}/workload")
        if only is None or (each["gvc"], metadata_for(each["name"], "")["name"]) in only
    ]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(filter(None, pool.map(partial(_diagnose, client, org, grace_s), workloads)))


def _diagnose(client: Client, org: str, grace_s: float, workload: Json) -> Diagnosis | None:
    subject = f"workload {org}/{workload['gvc']}/{workload['name']}"
    try:
        deployments = client.list(
            f"{KINDS['workload'].link(org, workload['name'], workload['gvc'])}/deployment"
        )
    except CplnError as error:
        return _unchecked(subject, error)
    if not deployments or (reason := unready(workload, set(), deployments)) is None:
        return None
    containers = unready_containers(workload, deployments)
    if crashing := [each for each in containers if each.is_crashing]:
        summary = crash_summary(crashing)
    elif age_s(workload["lastModified"]) >= grace_s:
        summary = f"was last changed at {workload['lastModified']}, and is not ready: {reason}"
    else:
        return None
    explanation = explain_rollout(client, org, workload, summary, containers, {})
    return Diagnosis(
        "rollout-crashing" if crashing else "rollout-unready",
        subject,
        f"It {explanation.summary}",
        "Fix what its events and its log show, or deploy the version before. This prints more of the log:",
        "error" if crashing else "warning",
        commands=(explanation.command,),
        details=explanation.details,
    )


def _unchecked(subject: str, error: CplnError) -> Diagnosis:
    fix = "Check that the key may view workloads, and run the doctor again."
    return Diagnosis("not-checked", subject, f"Rollouts could not be read. {error}", fix, "warning")
