"""The real etcd, kube-apiserver and kube-controller-manager."""

import asyncio
import json
import os
import platform
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import trustme

from cpln_sandbox.errors import SandboxError, last_lines
from cpln_sandbox.kube import Access, Kube, KubeError
from cpln_sandbox.processes import LOOPBACK, MARK, free_port
from cpln_sandbox.tools.conda import kubernetes

_START_TIMEOUT_S = 180
_PORT_ATTEMPTS = 3
_CONTROLLERS = (
    "clusterrole-aggregation,cronjob,daemonset,deployment,disruption,endpoint,endpointslice,garbagecollector,"
    "job,namespace,pv-protection,pvc-protection,replicaset,replicationcontroller,resourcequota,"
    "root-ca-cert-publisher,serviceaccount,serviceaccount-token,statefulset,ttl-after-finished,"
    "validatingadmissionpolicy-status-controller"
)


class _PortTaken(SandboxError):
    """Another process took a port between our finding it free and the server's binding it."""


class Servers:
    """Starts each server, and fails `tasks` if one stops later."""

    def __init__(self, folder: Path, tasks: asyncio.TaskGroup) -> None:
        folder.mkdir()
        self._folder = folder
        self._tasks = tasks
        authority = trustme.CA()
        self._ca_pem = authority.cert_pem.bytes().decode()
        self.serving_pem = folder / "serving.pem"
        authority.issue_cert(LOOPBACK, "localhost").private_key_and_cert_chain_pem.write_to_path(
            self.serving_pem
        )
        authority.cert_pem.write_to_path(folder / "ca.pem")
        trustme.CA().private_key_pem.write_to_path(folder / "accounts.key")

    async def start_api_server(self, proxy_url: str, token_review_url: str) -> Access:
        etcd_url = await _on_free_ports(self._etcd)
        reviewer = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "review",
            "clusters": [{"name": "review", "cluster": {"server": token_review_url}}],
            "contexts": [{"name": "review", "context": {"cluster": "review"}}],
        }
        (self._folder / "token-review.json").write_text(json.dumps(reviewer))
        token = secrets.token_urlsafe()
        (self._folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        server = await _on_free_ports(lambda: self._api_server(etcd_url, proxy_url, token))
        return Access(server, self._ca_pem, token)

    async def _etcd(self) -> str:
        url, peer = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        flags = [
            f"--data-dir=etcd-{secrets.token_hex(4)}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ]

        async def serving() -> bool:
            return "ready to serve client requests" in self._log("etcd").read_text(errors="replace")

        on_arm = platform.machine() in ("arm64", "aarch64")
        await self._start("etcd", flags, serving, {"ETCD_UNSUPPORTED_ARCH": "arm64"} if on_arm else {})
        return url

    async def _api_server(self, etcd_url: str, proxy_url: str, token: str) -> str:
        port = free_port()
        flags = [
            f"--etcd-servers={etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=serving.pem",
            "--tls-private-key-file=serving.pem",
            "--token-auth-file=tokens.csv",
            "--authentication-token-webhook-config-file=token-review.json",
            "--authentication-token-webhook-version=v1",
            "--authentication-token-webhook-cache-ttl=0s",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            "--disable-admission-plugins=TaintNodesByCondition",  # No controller here would lift the taint.
            "--enable-priority-and-fairness=false",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        ]
        server = f"https://{LOOPBACK}:{port}"
        kube = Kube(Access(server, self._ca_pem, token), "sandbox")
        proxies = {"HTTPS_PROXY": proxy_url, "HTTP_PROXY": proxy_url}
        try:
            await self._start("kube-apiserver", flags, lambda: kube.call("GET", "/readyz"), proxies)
        finally:
            await kube.close()
        return server

    async def start_controller_manager(
        self, kubeconfig: Path, working: Callable[[], Awaitable[object]]
    ) -> None:
        flags = [
            f"--kubeconfig={kubeconfig}",
            f"--controllers={_CONTROLLERS}",
            "--secure-port=0",
            "--leader-elect=false",
            "--root-ca-file=ca.pem",
            "--service-account-private-key-file=accounts.key",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        await self._start("kube-controller-manager", flags, working, {})

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    async def _start(
        self, name: str, flags: list[str], ready: Callable[[], Awaitable[object]], env: dict[str, str]
    ) -> None:
        program = kubernetes() / name
        try:
            with self._log(name).open("w") as log:
                process = await asyncio.create_subprocess_exec(
                    program,
                    *flags,
                    cwd=self._folder,
                    env={MARK: os.environ[MARK], "GOGC": "200", **env},
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        except OSError as error:
            raise SandboxError(
                f"cannot run {program}: {error.strerror}. Delete {program.parent.parent} to install it again"
            ) from None
        deadline = time.monotonic() + _START_TIMEOUT_S
        while process.returncode is None and time.monotonic() < deadline:
            with suppress(KubeError, TimeoutError):
                if await asyncio.wait_for(ready(), 5):
                    self._tasks.create_task(self._fail_when_stopped(name, process))
                    return
            await asyncio.sleep(0.05)
        raise self._failure(name, "did not start")

    async def _fail_when_stopped(self, name: str, process: asyncio.subprocess.Process) -> None:
        raise self._failure(name, f"stopped with status {await process.wait()}")

    def _failure(self, name: str, what: str) -> SandboxError:
        log = last_lines(self._log(name).read_text(errors="replace"), 5)
        return (_PortTaken if "address already in use" in log else SandboxError)(f"{name} {what}:\n{log}")


async def _on_free_ports(start: Callable[[], Awaitable[str]]) -> str:
    for _ in range(_PORT_ATTEMPTS - 1):
        with suppress(_PortTaken):
            return await start()
    return await start()
