"""The cluster's one node: scheduler, kubelet and service routing, for pods that have no containers."""

import asyncio
import ipaddress
from pathlib import Path

from aiohttp import web

from cpln_sandbox.cluster.container import Host
from cpln_sandbox.cluster.pod import NODE_NAME, PodRunner, now
from cpln_sandbox.kube import PODS, SECRETS, Key, Kube, Mirror, Resource
from cpln_sandbox.processes import LOOPBACK
from cpln_sandbox.serving import https_server

_NODES = Resource("v1", "nodes")


class Node:
    def __init__(self, kube: Kube, folder: Path, operator_binary: Path | None) -> None:
        self.registered = asyncio.Event()
        self._kube = kube
        self._runners: dict[str, PodRunner] = {}  # The keys are the pods' uids.
        # Endpoints may not have loopback addresses.
        self._addresses = ipaddress.ip_network("10.244.0.0/16").hosts()
        self._tasks = asyncio.TaskGroup()
        self._pods = Mirror(kube, PODS, self._pod_changed)
        self._nodes = Mirror(kube, _NODES, self._node_changed)
        self._host = Host(
            kube=kube,
            folder=folder,
            operator_binary=operator_binary,
            secrets=Mirror(kube, SECRETS, self._source_changed),
            config_maps=Mirror(kube, Resource("v1", "configmaps"), self._source_changed),
        )

    async def run(self, serving_pem: Path) -> None:
        async with https_server(self._kubelet, serving_pem) as port, self._tasks:
            await self._register(port)
            for mirror in (self._nodes, self._host.secrets, self._host.config_maps, self._pods):
                self._tasks.create_task(mirror.run())
                await mirror.filled.wait()
            self.registered.set()

    async def _register(self, kubelet_port: int) -> None:
        room = {"cpu": "64", "memory": "256Gi", "pods": "1000"}
        ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": now()}
        version = await self._kube.call("GET", "/version")
        labels = {"kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux"}
        status = {
            "capacity": room,
            "allocatable": room,
            "conditions": [ready],
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
            "nodeInfo": {"kubeletVersion": version["gitVersion"]},
        }
        node = {"metadata": {"name": NODE_NAME, "labels": labels}, "status": status}
        await self._kube.call("POST", _NODES.path(), node)

    def _schedulable(self) -> bool:
        node = self._nodes.objects.get(("", NODE_NAME))
        return node is not None and not node["spec"].get("unschedulable")

    def _pod_changed(self, key: Key) -> None:
        pod = self._pods.objects.get(key)
        uid = pod["metadata"]["uid"] if pod else None
        for gone in [u for u, runner in self._runners.items() if runner.key == key and u != uid]:
            self._runners.pop(gone).stop()
        if pod is None or uid is None or pod["spec"].get("nodeName", NODE_NAME) != NODE_NAME:
            return
        if uid not in self._runners:
            self._runners[uid] = PodRunner(self._host, pod, str(next(self._addresses)), self._schedulable)
            self._tasks.create_task(self._runners[uid].run())
        self._runners[uid].update(pod)

    def _node_changed(self, _: Key) -> None:
        for runner in self._runners.values():
            runner.wake()

    def _source_changed(self, key: Key) -> None:
        for runner in self._runners.values():
            if runner.key[0] == key[0]:
                runner.wake()

    async def route(self, service_key: Key, port: int) -> int | None:
        """The local port of a ready pod behind the Service.

        The newest pod is chosen, since it outlasts a rollout.
        """
        service = await self._kube.find(Resource("v1", "services").path(*service_key))
        if service is None or not (selector := service["spec"].get("selector")):
            return None
        target = next((p["targetPort"] for p in service["spec"]["ports"] if p["port"] == port), None)
        for runner in reversed(self._runners.values()):
            selected = selector.items() <= runner.pod["metadata"].get("labels", {}).items()
            if selected and runner.key[0] == service_key[0] and (local := runner.local_port(target)):
                return local
        return None

    async def _kubelet(self, request: web.BaseRequest) -> web.StreamResponse:
        """Answers `kubectl logs` with what a container has written so far."""
        match request.path.split("/")[1:]:
            case ["containerLogs", namespace, pod, container]:
                for runner in self._runners.values():
                    if runner.key == (namespace, pod):
                        lines = runner.log_lines(container)
                        tail = int(request.query.get("tailLines", len(lines)))
                        return web.Response(text="".join(lines[max(len(lines) - tail, 0) :]))
                return web.Response(status=404, text=f"pod {pod} is not on this node")
        return web.Response(status=501, text="the sandbox's node runs no containers, so it has only logs")
