"""Adds a release to the stack's record, at the end of an update in which nothing has failed."""

import asyncio
import subprocess
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pulumi

from cpln_components.client import ApiError
from cpln_components.client.registry import find_digest
from cpln_components.engine.components import store_outputs
from cpln_components.engine.outputs import as_input, value_of
from cpln_components.engine.overhead import lean_registrations
from cpln_components.engine.wire import with_secrets
from cpln_components.errors import CplnError
from cpln_components.lifecycle.secrets import secret_fields
from cpln_components.lifecycle.values import digest, has_pending
from cpln_components.models.values import UNKNOWN, Json
from cpln_components.release.readiness import is_applied, is_awaited
from cpln_components.release.record import (
    RECORD_NAME,
    RECORD_OUTPUT,
    RECORD_TYPE,
    Record,
    RecordedRelease,
    ReleasedImage,
    Slot,
    images_named,
    own_reference,
    record_in,
)
from cpln_components.release.requested_rollback import requested_rollback
from cpln_components.release.rollout import is_ready_now
from cpln_components.rollouts.deployments import is_idle
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.resource_options import ignored_fields
from cpln_components.run.run import Run
from cpln_components.run.waiting import in_thread

Accesses = dict[str, Access]
"""For each org, the way by which its workloads are reached."""


async def record_release(run: Run, accesses: Accesses) -> None:
    """Registers the record, and stores it if it has changed. A stack without a workload has none.

    A workload on the files route does not count, since the update ends before it runs.
    """
    workloads = [
        each
        for each in run.registry.values()
        if each.kind.name == "workload" and run.registry.registration(each.path).applies
    ]
    if not workloads:
        return
    with lean_registrations():
        component = pulumi.ComponentResource(RECORD_TYPE, RECORD_NAME)
    await value_of(component.urn)
    before = record_in(run.previous)
    if pulumi.runtime.is_dry_run():  # `up --plan` refuses a change of outputs that its plan lacks.
        await store_outputs(component, {RECORD_OUTPUT: as_input(UNKNOWN)})
        await _say_if_rolled_back(run, before, workloads)
    elif run.applying:
        keys = {org: each.token_key for org, each in accesses.items() if each.token_key}
        record = replace(await _with_this_update(run, accesses, before, workloads), token_keys=keys)
        if record != before:
            await store_outputs(component, {RECORD_OUTPUT: record.as_text()})
        if record.latest and record.latest is not before.latest:
            pulumi.log.info(f"This is release {record.latest.number}.")


async def _say_if_rolled_back(run: Run, record: Record, workloads: list[Declaration]) -> None:
    latest = record.latest
    if not (latest and latest.rollback_to) or requested_rollback():
        return
    for each in workloads:
        spec = (await each.resolved).value["spec"]
        running = {name: image.ref for name, image in latest.images_of(each.state_name).items()}
        if running and (has_pending(spec) or images_named(each.org, spec) != running):
            run.warn_once(
                f"This stack was rolled back to release {latest.rollback_to}; an update releases the "
                "program's version again."
            )


async def _with_this_update(
    run: Run, accesses: Accesses, record: Record, workloads: list[Declaration]
) -> Record:
    """The record with one more release, if the update changed workloads and saw all of them ready."""
    bodies = {each: (await each.resolved).value for each in workloads}
    rollback = requested_rollback()
    if rollback:  # The program's other edits are left out, so the other workloads are as they were.
        changed = [each for each in workloads if each.state_name in rollback.images]
        specs = {**record.specs, **{each.state_name: _hash(bodies[each]) for each in changed}}
    else:
        specs = {each.state_name: _hash(body) for each, body in bodies.items()}
        changed = [each for each in workloads if specs[each.state_name] != record.specs.get(each.state_name)]
    if specs == record.specs and not rollback:
        return record
    if any([has_pending(bodies[each]) or not await is_applied(run, each) for each in changed]):
        return record
    live = await _live_workloads(accesses, changed)
    running = {
        each: images_named(each.org, live.get(each.path, bodies[each])["spec"])
        for each in changed
        if "image" not in each.unmanaged  # Someone else releases it.
    }
    # --target-dependents does not say what it leaves out.
    for each, refs in running.items():
        if refs != images_named(each.org, bodies[each]["spec"]) and not ignored_fields(each):
            return record
    if not rollback and (unseen := await _first_unseen(accesses, changed, live)):
        access = accesses[unseen.org]
        pulumi.log.info(
            f"This is no release to promote or go back to, since {unseen.title} was not seen to be ready. "
            f"The next update{'' if access.client else ' with a token'} that finds it ready makes one."
        )
        return record

    latest, renewed = record.latest, {each.state_name for each in changed}
    earlier = latest.images if latest else {}
    images = {slot: each for slot, each in earlier.items() if slot.workload in specs.keys() - renewed}
    digests = await _digests(
        accesses, {(each.org, ref) for each, refs in running.items() for ref in refs.values()}
    )
    for each, refs in running.items():
        for container, ref in refs.items():
            found = (
                ref.partition("@")[2] or digests[each.org, ref] or resolved_digest(live.get(each.path), ref)
            )
            images[Slot(each.state_name, container)] = ReleasedImage(ref, found)
    target = record.find(rollback.to) if rollback else None
    release = RecordedRelease(
        number=latest.number + 1 if latest else 1,
        time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        commit=target.commit if target else await in_thread(_commit, pulumi.get_root_directory()),
        images=images,
        rollback_to=target.number if target else None,
    )
    return Record([*record.releases, release], specs)


async def _first_unseen(
    accesses: Accesses, workloads: list[Declaration], live: dict[str, Json]
) -> Declaration | None:
    """A workload that the update did not wait for, and that is not ready by now or cannot be seen."""

    async def is_ready(each: Declaration) -> bool:
        access, declared = accesses[each.org], (await each.resolved).value
        if is_awaited(access, each) or is_idle(live.get(each.path, declared)):
            return True
        with suppress(CplnError):
            return each.path in live and await is_ready_now(access, each, live[each.path])
        return False

    # The last to be written is the likeliest to be starting still.
    for group in (workloads[-1:], workloads[:-1]):
        for each, is_seen in zip(group, await asyncio.gather(*map(is_ready, group)), strict=True):
            if not is_seen:
                return each
    return None


def _hash(workload: Json) -> str:
    """Secret fields are left out, since a short secret could be guessed from its hash."""
    return digest(with_secrets(workload, secret_fields("workload"), lambda _: None)["spec"])


async def _live_workloads(accesses: Accesses, workloads: list[Declaration]) -> dict[str, Json]:
    """By link, as far as the token may see them. It costs one list for each GVC."""
    found: dict[str, Json] = {}
    for org, collection in sorted({(each.org, each.path.rpartition("/")[0]) for each in workloads}):
        if client := accesses[org].client:
            try:
                items = await in_thread(client.list, collection)
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
            else:
                found |= {f"{collection}/{each['name']}": each for each in items}
    return found


async def _digests(accesses: Accesses, images: set[tuple[str, str]]) -> dict[tuple[str, str], str | None]:
    """For each org and image, the digest that the org's registry has for it."""

    async def look_up(org: str, ref: str) -> str | None:
        access, own = accesses[org], own_reference(ref)
        if access.client and own and own.tag and not own.digest:
            with suppress(CplnError):  # Deploying an image takes no right to it.
                return await access.call(
                    partial(find_digest, org=org, repository=own.repository, tag=own.tag)
                )
        return None

    return dict(zip(images, await asyncio.gather(*(look_up(*each) for each in images)), strict=True))


def resolved_digest(workload: Json | None, ref: str) -> str | None:
    """The digest that Control Plane found for an image, if it has looked since the workload last changed."""
    resolved = ((workload or {}).get("status") or {}).get("resolvedImages") or {}
    if not workload or resolved.get("resolvedForVersion") != workload["version"]:
        return None
    images = resolved.get("images") or []
    if len(workload["spec"]["containers"]) > 1:
        images = [each for each in images if any(one["image"] == ref for one in each.get("manifests") or ())]
    digests = {each.get("digest") for each in images}
    return digests.pop() if len(digests) == 1 else None


def _commit(folder: str) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(
            command, cwd=folder or None, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    except OSError:
        return None
    return done.stdout.strip() or None
