"""Waits for a workload's present version to serve in every location, and says why if it does not."""

import asyncio
import time
from collections.abc import Awaitable

import pulumi

from cpln_components.client import ApiError
from cpln_components.errors import CplnError
from cpln_components.lifecycle.redeploys import REDEPLOY_TAG
from cpln_components.lifecycle.secrets import hides_data
from cpln_components.lifecycle.values import has_pending, timestamp
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.release.starts import Start, starts_of
from cpln_components.rollouts.deployments import (
    Container,
    crash_summary,
    is_idle,
    is_paused,
    not_runnable,
    progress,
    unready,
    unready_containers,
)
from cpln_components.rollouts.explanation import Explanation, explain_rollout
from cpln_components.rollouts.stalls import why_stalled
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.run import current
from cpln_components.run.waiting import shared_task, ticks

_REDEPLOY_AFTER_S = 10
_SAY_WHY_AFTER_S = 20


async def await_rollout(
    access: Access,
    declaration: Declaration,
    shown_on: pulumi.Resource,
    is_applied: Awaitable[bool],
    to_run_in: str | None,
) -> None:
    """Waits for a workload's rollout. It raises at the timeout, or as soon as waiting cannot help."""
    starts = starts_of(current())
    start = starts.begin(declaration.path)
    try:
        if await is_applied:
            start.is_written = True
            gvc = await _gvc(access, KINDS["gvc"].link(declaration.org, str(declaration.gvc)))
            workload = await starts.poller.read(access, declaration.path)
            await _Rollout(access, start, workload, gvc, to_run_in, shown_on).wait()
    except CplnError:
        start.has_failed = True
        raise
    starts.end(start)


async def is_ready_now(access: Access, declaration: Declaration, workload: Json) -> bool:
    """Whether one look shows the live workload's present version serving in every location."""
    gvc, deployments = await asyncio.gather(
        _gvc(access, KINDS["gvc"].link(declaration.org, str(declaration.gvc))),
        access.call(lambda client: client.list(f"{declaration.path}/deployment")),
    )
    return unready(workload, _locations_of(gvc), deployments) is None


def _locations_of(gvc: Json) -> set[str]:
    placement = (gvc.get("spec") or {}).get("staticPlacement") or {}
    return {link.rpartition("/")[2] for link in placement.get("locationLinks") or ()}


@shared_task
async def _gvc(access: Access, link: str) -> Json:
    """A GVC, whose placement counts as unknown if the token may view only what is in it."""
    try:
        return await access.call(lambda client: client.get(link))
    except ApiError as error:
        if error.status != 403:
            raise
        return {"name": link.rpartition("/")[2]}


def declared_secrets() -> dict[str, Json]:
    """The program's secrets whose values are known by now, by their full links."""
    secrets = (each for each in current().registry.values() if hides_data(each.given))
    tasks = {each.path: asyncio.ensure_future(each.resolved) for each in secrets}
    bodies = {
        path: task.result().value for path, task in tasks.items() if task.done() and not task.exception()
    }
    return {path: body for path, body in bodies.items() if not has_pending(body)}


class _Rollout:
    """Watches one version of a workload start, and redeploys it once if it is paused.

    Control Plane pauses a rollout for about ten minutes over a secret that it has only just been granted.
    A forced redeployment ends the pause in about 90 seconds.
    """

    def __init__(
        self,
        access: Access,
        start: Start,
        workload: Json,
        gvc: Json,
        to_run_in: str | None,
        shown_on: pulumi.Resource,
    ) -> None:
        self._access, self._start, self._declaration = access, start, start.entry.declaration
        self._workload, self._gvc, self._to_run_in, self._shown_on = workload, gvc, to_run_in, shown_on
        self._placement = (gvc.get("spec") or {}).get("staticPlacement") or {}
        self._locations = _locations_of(gvc)
        self._paused_since: float | None = None
        self._may_redeploy = True
        self._shown: str | None = None

    async def wait(self) -> None:
        title, starts = self._declaration.title, starts_of(current())
        if is_idle(self._workload) and not self._to_run_in:
            return
        if "id" in self._gvc and not (self._locations or self._placement.get("locationQuery")):
            raise CplnError(f"{title} cannot become ready, because its GVC has no location. Add one.")
        slowest = [self._start, *starts.needed_by(self._start)]
        timeout_s = self._declaration.lifecycle.timeout_s or max(
            each.entry.declaration.timeout_s for each in slowest
        )
        path, said_why = f"{self._declaration.path}/deployment", False
        async for passed_s in ticks(timeout_s, longest_s=1):
            await starts.poller.turn()
            deployments = await self._access.call(lambda client: client.list(path))
            if self._to_run_in:
                reason = not_runnable(self._workload, self._to_run_in, deployments)
            else:
                reason = unready(self._workload, self._locations, deployments)
            if reason or self._shown:
                self._show(progress(self._workload, self._locations, deployments))
            if reason is None:
                starts.poller.refund()
                return
            self._start.note(containers := unready_containers(self._workload, deployments))
            if starts.is_broken(self._start):
                crashing = [each for each in containers if each.is_crashing]
                raise CplnError(f"{title} {await self._explained(crash_summary(crashing), containers)}")
            # The message of a container that has ended may be its own words, with a secret in them.
            if passed_s > _SAY_WHY_AFTER_S and not said_why and not any(each.restarts for each in containers):
                pulumi.log.info(f"Still waiting for {title} to be ready: {reason}", ephemeral=True)
                said_why = True
            await self._end_pause(reason, deployments)
        explanation = await self._explained(str(reason), containers)
        raise CplnError(f"Timed out after {timeout_s:g} s waiting for {title} to be ready: {explanation}")

    def _show(self, stages: str) -> None:
        if stages and stages != self._shown:
            pulumi.log.info(stages, self._shown_on, ephemeral=True)
            self._shown = stages

    async def _explained(self, summary: str, containers: list[Container]) -> Explanation:
        org, known = self._declaration.org, declared_secrets()
        return await self._access.call(
            lambda client: explain_rollout(client, org, self._workload, summary, containers, known)
        )

    async def _end_pause(self, reason: str, deployments: list[Json]) -> None:
        if not is_paused(self._workload, deployments, self._to_run_in):
            self._paused_since = None
        elif self._paused_since is None:
            self._paused_since = time.monotonic()
            await self._refuse_to_stall()
        elif self._may_redeploy and time.monotonic() - self._paused_since >= self._grace_s:
            self._may_redeploy = False
            await self._redeploy(reason)

    async def _refuse_to_stall(self) -> None:
        org, waived = self._declaration.org, self._declaration.lifecycle.waivers
        grants = current().registry.inventory.grants[org]
        if cause := await self._access.call(
            lambda client: why_stalled(client, org, self._workload, self._gvc, grants, waived)
        ):
            raise CplnError(f"{self._declaration.title} cannot start, because {cause}")

    @property
    def _grace_s(self) -> float:
        """How long to let a pause last before a redeploy.

        It may end by itself, and then no replica need be restarted.
        """
        return min(_REDEPLOY_AFTER_S, self._declaration.timeout_s / 4)

    async def _redeploy(self, reason: str) -> None:
        title, path = self._declaration.title, self._declaration.path
        patch = {"tags": {REDEPLOY_TAG: timestamp()}}

        def unless_done(live: Json) -> Json | None:
            return None if patch["tags"].items() <= (live.get("tags") or {}).items() else patch

        try:
            self._workload = await self._access.call(lambda client: client.edit(path, unless_done))
        except ApiError as error:
            if error.status != 403:
                raise
            pulumi.log.warn(
                f"The rollout of {title} is paused, and the token may not redeploy it: {reason}. "
                "The pause can last ten minutes, so timeout_s may need raising."
            )
        else:
            pulumi.log.info(f"Redeployed {title} once, because its rollout was paused: {reason}")
