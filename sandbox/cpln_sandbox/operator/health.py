"""A workload's phase, which changes only when the status websocket sends a frame."""

import asyncio
import logging
import os
from collections.abc import Iterator
from typing import NoReturn

import aiohttp

from cpln_sandbox.kube import Key, KubeError, Object
from cpln_sandbox.operator.control_plane import ControlPlane, SyncError, Target, parse
from cpln_sandbox.operator.stores import CustomResources, operator_status

_REDIAL_AFTER_S = 5

log = logging.getLogger(__name__)


class Health:
    def __init__(self, api: ControlPlane, session: aiohttp.ClientSession, status_url: str) -> None:
        self._api = api
        self._session = session
        self._status_url = status_url
        self._followed: dict[tuple[str, str, str], asyncio.Task[None]] = {}

    def follow(self, store: CustomResources, key: Key, target: Target) -> None:
        if (name := (target.org, target.gvc, key[1])) not in self._followed:
            self._followed[name] = asyncio.create_task(self._listen(store, key, target))

    def forget(self, key: Key, target: Target) -> None:
        if listening := self._followed.pop((target.org, target.gvc, key[1]), None):
            listening.cancel()

    async def _listen(self, store: CustomResources, key: Key, target: Target) -> None:
        # The real operator uses the resource's name here, even if an annotation replaces it.
        interest = {"org": target.org, "gvc": target.gvc, "workload": key[1]}
        headers = {"Authorization": f"Bearer {target.token}"}
        while True:
            try:
                async with self._session.ws_connect(self._status_url, headers=headers) as socket:
                    await socket.send_json({"token": target.token, "interests": [interest]})
                    async for _ in socket:
                        await self._update(store, key, target)
            except (aiohttp.ClientError, OSError, KubeError) as error:
                log.error("status connection of %s/%s ended: %s", *key, error)
            await asyncio.sleep(_REDIAL_AFTER_S)

    async def _update(self, store: CustomResources, key: Key, target: Target) -> None:
        if not await store.read(key):
            return
        try:
            reply = await self._api.get(target, "/deployment")
            deployments = None if reply is None else parse(reply)["items"]
        except SyncError as error:
            log.error("cannot get the deployments of %s/%s: %s", *key, error)
            return
        if deployments is None or not (workload := await store.read(key)):
            return
        statuses = [deployment.get("status", {}) for deployment in deployments]
        phase = _phase([[bool(v.get("ready")) for v in status.get("versions", [])] for status in statuses])
        if phase == "Ready":
            operator_status(workload)["healthStatusMessage"] = ""
        elif phase == "Unhealthy":
            lines = ["At least one deployment of this workload is unhealthy.", *_messages(statuses)]
            operator_status(workload)["healthStatusMessage"] = "\n".join(lines)
        condition = {"type": "Ready", "status": str(phase == "Ready")}
        workload.setdefault("status", {}).update(phase=phase, conditions=[condition])
        await store.write_status(workload)
        if any(run.get("status") for status in statuses for run in status.get("jobExecutions", [])):
            _panic()


def _panic() -> NoReturn:
    """Exits as a Go panic does.

    The real operator panics because it takes a job execution's status for a map.
    """
    log.critical("panic: interface conversion: interface {} is string, not map[string]interface {}")
    os._exit(2)


def _phase(ready_by_deployment: list[list[bool]]) -> str:
    if not ready_by_deployment:
        return "Suspended"
    if not all(map(any, ready_by_deployment)):
        return "Unhealthy"
    return "Ready" if all(map(all, ready_by_deployment)) else "Pending"


def _messages(statuses: list[Object]) -> Iterator[str]:
    for status in statuses:
        yield status.get("message", "")
        for version in status.get("versions", []):
            parts = [version, *version.get("containers", {}).values()]
            yield from (part["message"] for part in parts if part.get("message"))
