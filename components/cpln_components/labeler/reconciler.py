"""Keeps one namespace as its Labelers want it.

Watch events are only hints. Every pass reads the Labelers anew and every write names the version it was
planned on, so a late, lost or repeated event can delay a label but never set or remove a wrong one.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Protocol, TypeVar

from . import metrics
from .api import Api, ApiError, Outdated
from .logs import log
from .plan import Deployment, Json, Share, divide, is_settled, next_write
from .status import APPLIED, build_status, ready_condition

T = TypeVar("T")

_PARALLEL_WRITES = 8
_MAX_OUTDATED = 8
_RETRY_S = (0.25, 0.5, 1, 2, 4, 8, 15, 30)
_QUIET_RETRIES = 2  # A fault that ends within this many retries is not reported, so it fails no `pulumi up`.


class PostEvent(Protocol):
    def __call__(self, labeler: Json, /, *, type: str, reason: str, message: str) -> None: ...


class Reconciler:
    def __init__(self, namespace: str, api: Api, post_event: PostEvent, resync_s: float) -> None:
        self._namespace = namespace
        self._api = api
        self._post_event = post_event
        self._resync_s = resync_s
        self._shares: list[Share] = []
        self._deployments: set[str] = set()
        self._failed: dict[str, tuple[Deployment, str]] = {}
        self._changed: set[str] = set()
        self._retries = 0
        self._everything = True
        self._stopping = False
        self._wake = asyncio.Event()

    def look_at_labelers(self) -> None:
        self._wake.set()

    def look_at_everything(self) -> None:
        self._everything = True
        self._wake.set()

    def notice(self, deployment: Deployment, *, live: bool) -> None:
        """Queues a Deployment for the next pass, if an event shows it to be new, gone or in need of a write.

        Most events do not, such as a rollout's progress or the echo of our own patch.
        """
        if not live or deployment.name not in self._deployments or next_write(deployment, self._shares):
            self._changed.add(deployment.name)
            self._wake.set()

    def stop(self) -> None:
        """Asks for one last pass, because a destroy deletes the Labelers just before the controller."""
        self._stopping = True
        self._wake.set()

    async def run(self) -> None:
        """Reconciles until it is stopped, or until the namespace has no Labeler and no label to take back."""
        retry_at, resync_at = 0.0, time.monotonic() + self._resync_s
        while True:
            self._wake.clear()
            last, now = self._stopping, time.monotonic()
            if now >= resync_at:
                self._everything, resync_at = True, now + self._resync_s
            if retrying := last or now >= retry_at:
                self._changed |= self._failed.keys()
            if await self._try_pass():
                self._retries, retry_at = 0, 0.0
            elif retrying:
                retry_at = time.monotonic() + _RETRY_S[min(self._retries, len(_RETRY_S) - 1)]
                self._retries += 1
            if last or not (self._shares or self._retries or self._wake.is_set()):
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), (retry_at or resync_at) - time.monotonic())

    async def _try_pass(self) -> bool:
        started = time.monotonic()
        context: dict[str, object] = {"namespace": self._namespace}
        try:
            patched = await self._pass()
        except Exception as error:  # Whatever the error, this namespace must be tried again.
            self._everything = True
            log.error(f"Reconcile failed: {error}", extra=context, exc_info=not isinstance(error, ApiError))
            metrics.PASSES.labels("error").inc()
            return False
        duration = time.monotonic() - started
        metrics.PASS_SECONDS.observe(duration)
        metrics.PASSES.labels("error" if self._failed else "success").inc()
        context |= {"deployments": len(self._deployments), "patched": patched or 0}
        if self._failed:
            name = min(self._failed)
            context["failed"] = len(self._failed)
            log.error(f"Could not patch Deployment {name!r}: {self._failed[name][1]}", extra=context)
        else:
            say = log.debug if patched is None else log.info
            say("Reconcile succeeded", extra=context | {"duration": f"{duration:.3f}s"})
        return not self._failed

    async def _pass(self) -> int | None:
        """Returns how many Deployments were patched, or None if there was none to look at."""
        labelers = await self._api.labelers(self._namespace)
        shares = divide(labelers)
        for name in {share.name for share in self._shares} - {share.name for share in shares}:
            metrics.forget(self._namespace, name)
        everything = self._everything or shares != self._shares
        names = self._changed
        self._shares, self._everything, self._changed = shares, False, set()
        self._failed = {} if everything else {n: why for n, why in self._failed.items() if n not in names}

        if everything:
            deployments = await self._api.deployments(self._namespace)
            self._deployments = {deployment.name for deployment in deployments}
            patched = await _count(self._converge, deployments)
        else:
            patched = await _count(self._read_and_converge, sorted(names))

        if not self._failed or self._retries >= _QUIET_RETRIES:
            by_name = {labeler["metadata"]["name"]: labeler for labeler in labelers}
            for share in shares:
                await self._report(by_name[share.name], share)
        return patched if everything or names else None

    async def _read(self, name: str) -> Deployment | None:
        deployment = await self._api.deployment(self._namespace, name)
        (self._deployments.add if deployment else self._deployments.discard)(name)
        return deployment

    async def _read_and_converge(self, name: str) -> bool:
        return await self._converge(await self._read(name))

    async def _converge(self, deployment: Deployment | None) -> bool:
        done = []
        outdated = 0
        while deployment and (write := next_write(deployment, self._shares)):
            if write in done:
                self._failed[deployment.name] = (
                    deployment,
                    "an admission webhook or policy undoes the change",
                )
                break
            try:
                deployment = await self._api.write(self._namespace, deployment, write)
            except ApiError as error:
                outdated += 1
                if not isinstance(error, Outdated) or outdated > _MAX_OUTDATED:
                    metrics.PATCHES.labels("error").inc()
                    self._failed[deployment.name] = (deployment, str(error))
                    break
                metrics.PATCHES.labels("outdated").inc()
                deployment = await self._read(deployment.name)
            else:
                done.append(write)
                metrics.PATCHES.labels("success").inc()
                log.debug("Patched", extra={"namespace": self._namespace, "deployment": deployment.name})
        return bool(done)

    async def _report(self, labeler: Json, share: Share) -> None:
        failures = {name: why for name, (found, why) in self._failed.items() if not is_settled(found, share)}
        status = build_status(labeler, share, len(self._deployments), failures)
        now, before = ready_condition(status), ready_condition(labeler.get("status"))
        series = (self._namespace, share.name)
        metrics.READY.labels(*series).set(now["reason"] == APPLIED)
        metrics.DEPLOYMENTS.labels(*series).set(status["deployments"])
        metrics.LABELED.labels(*series).set(status["labeled"])
        metrics.CONFLICTS.labels(*series).set(len(share.conflicts))
        if status == labeler.get("status"):
            return
        try:
            await self._api.set_status(labeler, status)
        except Outdated:
            self._wake.set()
            return
        if now != before:
            kind = "Normal" if now["reason"] == APPLIED else "Warning"
            self._post_event(labeler, type=kind, reason=now["reason"], message=now["message"])


async def _count(work: Callable[[T], Awaitable[bool]], items: Iterable[T]) -> int:
    """Runs `work` on the items a few at a time, and counts those for which it returns true."""
    remaining = iter(items)

    async def worker() -> int:
        return sum([await work(item) for item in remaining])

    results = await asyncio.gather(*(worker() for _ in range(_PARALLEL_WRITES)), return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return sum(result for result in results if isinstance(result, int))
