"""The life of one pod: bound, given its volumes, run, restarted and removed."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from cpln_sandbox.cluster.container import CannotStart, Container, Host
from cpln_sandbox.cluster.inputs import resolve_env, write_volumes
from cpln_sandbox.cluster.programs import program_for
from cpln_sandbox.kube import PODS, KubeError, Object, key_of
from cpln_sandbox.processes import LOOPBACK

NODE_NAME = "sandbox"

_LONGEST_RESTART_PAUSE_S = 10
_CREATING = {"waiting": {"reason": "ContainerCreating"}}

log = logging.getLogger(__name__)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class PodRunner:
    def __init__(self, host: Host, pod: Object, address: str, schedulable: Callable[[], bool]) -> None:
        self.pod = pod
        self.key = key_of(pod)
        self._host = host
        self._address = address
        self._schedulable = schedulable
        self._stopped = asyncio.Event()
        self._sleepers: list[asyncio.Future[None]] = []
        self._reporting = asyncio.Lock()
        self._started_at = now()
        self._containers: dict[str, Container] = {}
        self._statuses: dict[str, Object] = {
            spec["name"]: {"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0}
            | {"ready": False, "state": _CREATING}
            for spec in pod["spec"]["containers"]
        }

    def update(self, pod: Object) -> None:
        self.pod = pod
        if "deletionTimestamp" in pod["metadata"]:
            self.stop()

    def stop(self) -> None:
        self._stopped.set()

    def wake(self) -> None:
        """Wakes the pod, because something that it may be waiting for has changed."""
        sleepers, self._sleepers = self._sleepers, []
        for sleeper in sleepers:
            if not sleeper.done():
                sleeper.set_result(None)

    def local_port(self, target: int | str | None) -> int | None:
        """Where a container port, given by number or name, listens on this machine while the pod is ready."""
        if self._stopped.is_set() or not all(status["ready"] for status in self._statuses.values()):
            return None
        for container in self._containers.values():
            named = {port.get("name"): port["containerPort"] for port in container.spec.get("ports", [])}
            if local := container.ports.get(named.get(target, target) or 0):
                return local
        return None

    def log_lines(self, name: str) -> list[str]:
        container = self._containers.get(name)
        return container.log.read_text(errors="replace").splitlines(keepends=True) if container else []

    async def run(self) -> None:
        living = asyncio.create_task(self._live())
        await self._stopped.wait()
        living.cancel()
        await asyncio.wait([living])
        for status in self._statuses.values():
            if "terminated" not in status["state"]:
                status.update(ready=False, state={"terminated": {"exitCode": 143, "reason": "Error"}})
        await self._report(ended=True)
        finish = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.pod["metadata"]["uid"]}}
        with suppress(KubeError):  # The pod may be gone already.
            await self._host.kube.call("DELETE", PODS.path(*self.key), finish)

    def _next_change(self) -> "asyncio.Future[None]":
        """A future that resolves at the next `wake`.

        Take it before looking at the state, so that a change during the look is not missed.
        """
        self._sleepers.append(asyncio.get_running_loop().create_future())
        return self._sleepers[-1]

    async def _live(self) -> None:
        try:
            await self._bind()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._refresh_volumes())
                for spec in self.pod["spec"]["containers"]:
                    tasks.create_task(self._keep_running(spec))
        except Exception:  # One odd pod must not take the node down.
            log.exception("pod %s/%s failed", *self.key)

    async def _bind(self) -> None:
        if "nodeName" in self.pod["spec"]:
            return
        while not self._schedulable():
            await self._next_change()
        binding = {"metadata": {"name": self.key[1]}, "target": {"kind": "Node", "name": NODE_NAME}}
        await self._host.kube.call("POST", PODS.path(*self.key, "binding"), binding)

    async def _refresh_volumes(self) -> None:
        while True:
            await self._next_change()
            with suppress(CannotStart):  # A running pod keeps the files that it has.
                write_volumes(self._host, self.pod)

    async def _keep_running(self, spec: Object) -> None:
        status = self._statuses[spec["name"]]
        policy = self.pod["spec"]["restartPolicy"]
        pause = 0.25
        while True:
            started = time.monotonic()
            code = await self._run_once(spec)
            ended = {"terminated": {"exitCode": code, "reason": "Error" if code else "Completed"}}
            if policy == "Never" or (policy == "OnFailure" and code == 0):
                await self._set(spec, ended)
                return
            status["lastState"] = ended
            await self._set(
                spec, {"waiting": {"reason": "CrashLoopBackOff", "message": f"exited with {code}"}}
            )
            was_stable = time.monotonic() - started > _LONGEST_RESTART_PAUSE_S
            pause = 0.25 if was_stable else min(pause * 2, _LONGEST_RESTART_PAUSE_S)
            await asyncio.sleep(pause)
            status.update(restartCount=status["restartCount"] + 1, state=_CREATING)

    async def _run_once(self, spec: Object) -> int:
        async def ready() -> None:
            await self._set(spec, {"running": {"startedAt": now()}})

        while True:
            change = self._next_change()
            try:
                write_volumes(self._host, self.pod)
                placed = self.pod | {
                    "spec": self.pod["spec"] | {"nodeName": NODE_NAME},
                    "status": {"podIP": self._address, "hostIP": LOOPBACK},
                }
                container = Container(self._host, placed, spec, resolve_env(self._host, placed, spec), ready)
                self._containers[spec["name"]] = container
                return await program_for(spec["image"])(container)
            except CannotStart as refusal:
                await self._set(spec, {"waiting": {"reason": refusal.reason, "message": str(refusal)}})
                await change
            except Exception:  # A program that fails counts as a crashed container.
                log.exception("pod %s/%s crashed", *self.key)
                return 128

    async def _set(self, spec: Object, state: Object) -> None:
        status = self._statuses[spec["name"]]
        if status["state"] != state:
            status.update(state=state, ready="running" in state)
            await self._report()

    async def _report(self, *, ended: bool = False) -> None:
        async with self._reporting:
            while True:
                try:
                    pod = await self._host.kube.call("GET", PODS.path(*self.key))
                    if pod["metadata"]["uid"] == self.pod["metadata"]["uid"]:
                        pod["status"] = self._status(pod["status"], ended)
                        await self._host.kube.call("PUT", PODS.path(*self.key, "status"), pod)
                    return
                except KubeError as error:
                    if error.status != 409:
                        if error.status != 404:
                            log.warning("cannot report on pod %s/%s: %s", *self.key, error)
                        return

    def _status(self, before: Object, ended: bool) -> Object:
        statuses = list(self._statuses.values())
        exits = [s["state"]["terminated"]["exitCode"] for s in statuses if "terminated" in s["state"]]
        if ended or len(exits) == len(statuses):
            phase = "Failed" if any(exits) else "Succeeded"
        elif any("waiting" in s["state"] and "lastState" not in s for s in statuses):
            phase = "Pending"
        else:
            phase = "Running"
        ready = str(all(status["ready"] for status in statuses))
        conditions = {condition["type"]: condition for condition in before.get("conditions", [])}
        for kind, value in {"Initialized": "True", "ContainersReady": ready, "Ready": ready}.items():
            if conditions.get(kind, {}).get("status") != value:
                conditions[kind] = {"type": kind, "status": value, "lastTransitionTime": now()}
        return before | {
            "phase": phase,
            "conditions": list(conditions.values()),
            "containerStatuses": statuses,
            "hostIP": LOOPBACK,
            "podIP": self._address,
            "startTime": self._started_at,
        }
