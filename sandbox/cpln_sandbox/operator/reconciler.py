"""One pass over one resource: push it, pull it or delete it."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from cpln_sandbox.kube import Key, KubeError, Object, key_of
from cpln_sandbox.operator.control_plane import ControlPlane, SyncError, Target, parse
from cpln_sandbox.operator.health import Health
from cpln_sandbox.operator.queue import Reconcile
from cpln_sandbox.operator.stores import CustomResources, annotations_of, operator_status

_NEVER_PULLED = ("version", "gvc", "lastModified")

log = logging.getLogger(__name__)


@dataclass
class Reconciler:
    api: ControlPlane
    health: Health
    interval_s: int
    backoff_base: int
    backoff_max_s: int

    def of(self, store: CustomResources) -> Reconcile:
        return partial(self._reconcile, store)

    async def _reconcile(self, store: CustomResources, key: Key) -> float | None:
        resource = await store.read(key)
        if resource is None:
            return None
        target = self.api.target(resource)  # A failure here leaves the resource without any status.
        if (wait_s := self._backoff_left_s(resource)) > 0:
            return wait_s
        if "deletionTimestamp" in resource["metadata"]:
            await self._delete(store, resource, target)
            return None
        if resource["kind"] == "workload":
            self.health.follow(store, key, target)
        in_step = operator_status(resource).get("lastSyncedGeneration") == _generation(resource)
        try:
            if in_step:
                return await self._pull(store, resource, target)
            await self._push(store, resource, target)
        except (SyncError, KubeError) as error:
            await _record_failure(store, resource, error)
            raise
        return self.interval_s

    def _backoff_left_s(self, resource: Object) -> float:
        status = operator_status(resource)
        if "validationError" not in status or status["lastProcessedGeneration"] != _generation(resource):
            return 0
        waited = datetime.now(UTC) - datetime.fromisoformat(status["lastSyncTime"])
        return float(
            min(self.backoff_base ** status["syncRetries"], self.backoff_max_s) - waited.total_seconds()
        )

    async def _push(self, store: CustomResources, resource: Object, target: Target) -> None:
        log.info("pushing %s", target.url)
        try:
            reply = (await self.api.put(target, store.to_body(resource))).strip() or await self.api.get(
                target
            )
            if reply is None:
                raise SyncError("cpln resource not found")
        except SyncError as error:
            # The caller records it again, so the count of retries rises by two.
            await _record_failure(store, resource, error)
            raise
        _mark_synced(resource, parse(reply))
        await store.write_status(resource)

    async def _pull(self, store: CustomResources, resource: Object, target: Target) -> float | None:
        reply = await self.api.get(target)
        if reply is None:
            log.info("%s is gone from Control Plane; deleting its resource", target.url)
            await store.remove(key_of(resource))
            return None
        try:
            live = parse(reply)
        except SyncError:
            return self.interval_s
        body = store.to_body(resource)
        declared = parse(await self.api.put(target, body, dry_run=True))
        if drift := {k: v for k, v in _difference(declared, live).items() if k not in _NEVER_PULLED}:
            log.info("pulling %s of %s", ", ".join(drift), target.url)
            pulled = store.from_body(_merged(body, drift), resource)
            resource.clear()
            resource.update(pulled)
            await store.write(resource)
        _mark_synced(resource, live)
        await store.write_status(resource)
        return self.interval_s

    async def _delete(self, store: CustomResources, resource: Object, target: Target) -> None:
        if resource["kind"] == "workload":
            self.health.forget(key_of(resource), target)
        if annotations_of(resource).get("cpln.io/resource-policy") != "keep":
            log.info("deleting %s", target.url)
            try:
                await self.api.delete(target)
            except SyncError as error:
                await _record_failure(store, resource, error)
                raise
        await store.remove(key_of(resource))


def _generation(resource: Object) -> int:
    return int(resource["metadata"].get("generation", 1))


def _mark_synced(resource: Object, live: Object) -> None:
    status = operator_status(resource)
    for failure_field in ("validationError", "syncRetries", "lastSyncTime"):
        status.pop(failure_field, None)
    generation = _generation(resource)
    status.update(lastSyncedGeneration=generation, lastProcessedGeneration=generation, downstreamOnly=False)
    resource["status"] |= (live.get("status") or {}) | {"operator": status}


async def _record_failure(store: CustomResources, resource: Object, error: Exception) -> None:
    status = operator_status(resource)
    status.update(
        validationError=str(error),
        lastProcessedGeneration=_generation(resource),
        lastSyncTime=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        syncRetries=status.get("syncRetries", -1) + 1,
    )
    with suppress(KubeError):
        await store.write_status(resource)


def _difference(old: Object, new: Object) -> Object:
    """The JSON merge patch that turns `old` into `new`."""
    patch: Object = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if key not in old or old[key] != value:
            nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = _difference(old[key], value) if nested else value
    return patch


def _merged(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    untouched = {key: value for key, value in base.items() if key not in patch}
    return untouched | {
        key: _merged(base.get(key), value) for key, value in patch.items() if value is not None
    }
