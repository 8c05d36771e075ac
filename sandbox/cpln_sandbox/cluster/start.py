"""Puts the cluster together."""

import asyncio
from pathlib import Path

from cpln_sandbox.cluster.node import Node
from cpln_sandbox.cluster.proxy import ServiceProxy
from cpln_sandbox.cluster.servers import Servers
from cpln_sandbox.kube import Access, Kube, Resource


async def start_cluster(
    folder: Path, api_endpoint: str, operator_binary: Path | None, tasks: asyncio.TaskGroup
) -> Access:
    """Return once a pod could be created. What keeps running joins `tasks`."""
    proxy = ServiceProxy()
    servers = Servers(folder / "cluster", tasks)
    access = await servers.start_api_server(await proxy.start(), f"{api_endpoint}/-sandbox/tokenreview")
    kube = Kube(access, "sandbox-node")
    default_account = Resource("v1", "serviceaccounts").path("default", "default")
    node = Node(kube, folder, operator_binary)
    proxy.route = node.route
    tasks.create_task(node.run(servers.serving_pem))
    await servers.start_controller_manager(
        access.write(folder / "kubeconfig"), lambda: kube.find(default_account)
    )
    await node.registered.wait()
    return access
