"""What a pod's program is given: its settings, its files, and a way to start a process."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from cpln_sandbox.cluster import isolation
from cpln_sandbox.kube import Access, Kube, Mirror, Object, Resource, key_of
from cpln_sandbox.processes import LOOPBACK, MARK

_TOKEN_LIFE_S = 365 * 24 * 3600
_LONGEST_GRACE_S = 5
_IMAGE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class CannotStart(Exception):
    """A container cannot start yet.

    It waits with the reason in its status, and is tried again when a Secret or ConfigMap changes.
    """

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Host:
    """What all pods share. `kube` is the cluster's administrator."""

    kube: Kube
    folder: Path
    operator_binary: Path | None
    secrets: Mirror
    config_maps: Mirror

    def pod_folder(self, pod: Object) -> Path:
        return self.folder / "pods" / str(pod["metadata"]["uid"])


@dataclass
class Container:
    host: Host
    pod: Object
    spec: Object
    env: dict[str, str]
    """The container's variables, with references resolved."""
    ready: Callable[[], Awaitable[None]]
    """Marks the container as running and ready. `run` calls it."""
    ports: dict[int, int] = field(default_factory=dict)
    """Maps each container port to its local port, so that Services can reach it."""

    def __post_init__(self) -> None:
        self.root = self.host.pod_folder(self.pod) / "containers" / str(self.spec["name"])
        self.root.mkdir(parents=True, exist_ok=True)
        self.log = self.host.folder.joinpath("logs", *key_of(self.pod), f"{self.spec['name']}.log")
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.touch()

    def path(self, inside: str) -> Path:
        """Where a path in the container is on this machine: in a volume's folder, else under `root`."""
        wanted = Path(os.path.normpath(Path("/", inside)))
        for mount in sorted(self.spec.get("volumeMounts", []), key=lambda m: -len(m["mountPath"])):
            if wanted.is_relative_to(mount["mountPath"]):
                volume = self.host.pod_folder(self.pod).joinpath(
                    "volumes", mount["name"], mount.get("subPath", "")
                )
                return volume / wanted.relative_to(mount["mountPath"])
        return self.root / wanted.relative_to("/")

    async def run(
        self, *argv: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None, port: int = 0
    ) -> int:
        """Run a process until it ends or the pod does, and return its exit status.

        It gets what a container runtime sets, the container's variables, and then `env`.
        The container is ready at once or, given a local `port`, when that answers.
        """
        runtime = {"HOME": str(self.root), "HOSTNAME": self.pod["metadata"]["name"], "PATH": _IMAGE_PATH}
        launcher = isolation.launcher(self.pod, self.spec, self.path)
        with self.log.open("a") as log:
            process = await asyncio.create_subprocess_exec(
                *launcher,
                *argv,
                env=runtime | self.env | dict(env or {}) | {MARK: os.environ[MARK]},
                cwd=cwd or self.root,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            while port and process.returncode is None and not await _answers(port):
                await asyncio.sleep(0.05)
            if process.returncode is None:
                await self.ready()
            code = await process.wait()
            return code if code >= 0 else 128 - code
        finally:
            grace_s = min(self.pod["spec"]["terminationGracePeriodSeconds"], _LONGEST_GRACE_S)
            await _stop(process, grace_s, is_launcher=bool(launcher))

    async def kubeconfig(self) -> Path:
        """A file for the pod's service account, in place of the one that a kubelet mounts."""
        return (await self.access()).write(self.root / "kubeconfig", key_of(self.pod)[0])

    async def access(self) -> Access:
        """The cluster as the pod's service account. The token ends with the pod."""
        namespace, name = key_of(self.pod)
        bound_to = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": self.pod["metadata"]["uid"]}
        granted = await self.host.kube.call(
            "POST",
            Resource("v1", "serviceaccounts").path(
                namespace, self.pod["spec"]["serviceAccountName"], "token"
            ),
            {"spec": {"expirationSeconds": _TOKEN_LIFE_S, "boundObjectRef": bound_to}},
        )
        return replace(self.host.kube.access, token=granted["status"]["token"])


async def _answers(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection(LOOPBACK, port)
    except OSError:
        return False
    writer.close()
    return True


async def _stop(process: asyncio.subprocess.Process, grace_s: float, *, is_launcher: bool) -> None:
    """Stops a process with SIGTERM, and kills it after the grace period.

    A launcher passes on no signal, so SIGTERM goes to the program below it.
    """
    if process.returncode is not None:
        return
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        started = psutil.Process(process.pid)
        programs = started.children() if is_launcher else []
        for program in programs or [started]:
            program.terminate()
        try:
            await asyncio.wait_for(process.wait(), grace_s)
        except TimeoutError:
            process.kill()
            await process.wait()
