"""Keeps a workload from starting a server on files that it cannot read.

Each volume set's component records the server that last ran on it, so that outlasts the workload.
"""

from collections.abc import Awaitable
from dataclasses import asdict, replace
from typing import Any

import pulumi

from cpln_components.checks.catalog import DATA_FORMAT
from cpln_components.engine.components import store_outputs
from cpln_components.engine.outputs import as_input
from cpln_components.lifecycle.data_formats import Mount, mounts_of, server_off_volume, why_unreadable
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import UNKNOWN, Json
from cpln_components.rollouts.deployments import unready
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.last_copies import refuse_to_keep_data_alone
from cpln_components.run.previous import COMPONENT
from cpln_components.run.registry import Registration
from cpln_components.run.resource_options import ignored_fields
from cpln_components.run.run import current

_VOLUME_SET = KINDS["volumeset"]


async def check_stored_data(access: Access, workload: Declaration, body: Json) -> None:
    """Refuses an edit that would leave a well-known server without the data that it has."""
    mounts = mounts_of(body["spec"])
    if mounts:
        refuse_to_keep_data_alone(current(), workload.path)
    if mounts is None or DATA_FORMAT in workload.lifecycle.waivers:
        return
    live = await _live(access, workload) if mounts else {}
    running = mounts_of(live.get("spec") or {}) or {}
    if live:
        written = replace(workload.desired(body), ignored=ignored_fields(workload)).over(live)
        mounts = mounts_of(written["spec"]) or mounts
    for name, mount in mounts.items():
        before = _last_on(workload, name)
        if before and _is_newer(running.get(name), before) and await _is_ready(access, workload, live):
            before = running[name]  # It was upgraded outside Pulumi.
        if before and (reason := why_unreadable(before, mount)):
            raise workload.mistake(
                f"volume set {name!r} holds the files of {before}, and {reason}. Change it back, or copy the "
                f"data to a new server. If you know that it opens them, waive {DATA_FORMAT!r}."
            )
    _check_still_mounted(workload, mounts)
    if mounts:
        _check_on_a_volume(workload, body["spec"])


def _check_on_a_volume(workload: Declaration, spec: Json) -> None:
    if mount := server_off_volume(spec):
        folder = mount.data_folders[-1]
        is_postgres = mount.server and mount.server.title == "Postgres"
        fix = f"Set PGDATA to {mount.path.rstrip('/')}/pgdata" if is_postgres else f"Mount it at {folder}"
        raise workload.mistake(
            f"its volume set is at {mount.path}, but {mount} keeps its files in {folder}, and would lose "
            f"them at each restart. {fix}. If it is running, dump its data first, since that restarts it. If "
            f"it is meant to keep nothing, waive {DATA_FORMAT!r}."
        )


async def _live(access: Access, workload: Declaration) -> Json:
    listed = await access.listed(workload.collection)
    return (listed or {}).get(workload.name, {})


def _is_newer(running: Mount | None, recorded: Mount) -> bool:
    """Whether it is a later version that opens the files. One that cannot has left them as they were."""
    if running is None or running.server is not recorded.server:
        return False
    return running.version > recorded.version and why_unreadable(recorded, running) is None


async def _is_ready(access: Access, workload: Declaration, live: Json) -> bool:
    deployments = await access.call(lambda client: client.list(f"{workload.path}/deployment"))
    return unready(live, set(), deployments) is None


def _check_still_mounted(workload: Declaration, mounts: dict[str, Mount]) -> None:
    """Refuses to take a server off all of its volume sets, unless those may go and do."""
    run = current()
    earlier = run.previous.object(workload.kind, workload.state_name)
    before = (mounts_of(earlier.field("spec") or {}) or {}) if earlier else {}
    for name, mount in before.items() if before.keys().isdisjoint(mounts) else ():
        stored = run.previous.object(_VOLUME_SET, f"{workload.org}/{workload.gvc}/{name}")
        goes = stored and stored.desired.allow_delete and stored.path not in run.registry
        if mount.server and not goes:
            raise workload.mistake(
                f"it no longer mounts volume set {name!r}, which holds the files of {mount}, so it would "
                f"start without them. Mount it again, or waive {DATA_FORMAT!r}."
            )


def _last_on(workload: Declaration, volume_set: str) -> Mount | None:
    """The last container that ran on a volume set, or else the last one that was declared on it."""
    previous, scope = current().previous, f"{workload.org}/{workload.gvc}/"
    for component in previous.find(scope + volume_set, COMPONENT + _VOLUME_SET.title):
        if recorded := component.output("server"):
            return Mount(**recorded)
    own = previous.object(workload.kind, workload.state_name)
    others = (
        each
        for each in previous.objects()
        if each.kind is workload.kind and each.stored.name.startswith(scope)
    )
    found = (
        (mounts_of(each.field("spec") or {}) or {}).get(volume_set) for each in ([own] if own else others)
    )
    return next(filter(None, found), None)


def plan_servers(workload: Declaration) -> None:
    """Tells a preview that the records may change, since `up --plan` refuses an unplanned change."""
    for name in {link.name for _, link in workload.links if link.kind == "volumeset"}:
        if component := _take_component(workload, name):
            current().see_through(store_outputs(component, {"server": as_input(UNKNOWN)}))


def _take_component(workload: Declaration, volume_set: str) -> pulumi.ComponentResource | None:
    """A declared volume set's component, for the first that asks. Pulumi takes a resource's outputs once."""
    entry = current().registry.entries.get(_VOLUME_SET.link(workload.org, volume_set, workload.gvc))
    if entry is None:
        return None
    component, entry.component = entry.component, None
    return component


async def record_servers(workload: Declaration, registration: Registration, started: Awaitable[Any]) -> None:
    """Notes the workload's servers on the volume sets that it mounts, once it has started."""
    if await started is UNKNOWN or registration.resource.failure:
        return
    body = await registration.in_state()
    for name, mount in (mounts_of(body.get("spec") or {}) or {}).items() if isinstance(body, dict) else ():
        is_noted = mount.server or DATA_FORMAT in workload.lifecycle.waivers
        if is_noted and (component := _take_component(workload, name)):
            component.register_outputs({"server": asdict(mount)})
