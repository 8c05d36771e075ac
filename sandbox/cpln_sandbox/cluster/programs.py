"""What the node runs in place of an image.

A program takes a `Container` and returns its exit status; it is cancelled when its pod goes. To add one,
write such a function and give it a row in `PROGRAMS`.
"""

import asyncio
import ipaddress
import json
import os
import sys
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from cpln_sandbox.cluster import cert_manager, labeler
from cpln_sandbox.cluster.container import CannotStart, Container
from cpln_sandbox.kube import Resource
from cpln_sandbox.processes import free_port

Program = Callable[[Container], Awaitable[int]]


async def operator(container: Container) -> int:
    """The operator's stand-in, or the real one if the sandbox was given its binary."""
    env = container.env
    for name in ("CPLN_API_URL", "CPLN_WORKLOAD_STATUS_URL"):
        if not _is_loopback(env.get(name, "")):
            raise CannotStart(
                "CreateContainerConfigError",
                f"the sandbox starts no operator that could reach a real Control Plane: {name} is "
                f"{env.get(name) or 'not set'}. Set the chart's env.CPLN_API_URL to $CPLN_ENDPOINT and "
                "env.CPLN_WORKLOAD_STATUS_URL to $CPLN_WORKLOAD_STATUS_URL",
            )

    # The operator's image holds the chart's CRDs, from which it learns its kinds.
    crds = container.root / "chart/templates/crd"
    crds.mkdir(parents=True, exist_ok=True)
    definitions = Resource("apiextensions.k8s.io/v1", "customresourcedefinitions").path()
    for crd in (await container.host.kube.call("GET", definitions))["items"]:
        if crd["spec"]["group"] == "cpln.io":
            names = crd["spec"]["names"]
            (crds / f"{names['kind']}.yaml").write_text(json.dumps({"spec": {"names": names}}))

    port = free_port()
    declared = env.get("WEBHOOK_PORT", "")
    container.ports[int(declared) if declared.isdecimal() else 9443] = port
    local = {
        "KUBECONFIG": str(await container.kubeconfig()),
        "WEBHOOK_PORT": str(port),
        "TLS_CERT_DIR": str(container.path(env.get("TLS_CERT_DIR") or "/cert")),
    }
    if binary := container.host.operator_binary:
        # Kubernetes records writes under the program's name, so it has the same name as in the image.
        program = container.root / "operator"
        program.unlink(missing_ok=True)
        program.symlink_to(binary)
        command = [str(program), "--metrics-bind-address=0", "--health-probe-bind-address=0"]
    else:
        command = [sys.executable, "-m", "cpln_sandbox.operator"]
        # The sandbox may be importable only from there.
        local["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    return await container.run(*command, env=local, port=port)


async def nothing(container: Container) -> int:
    """The program for any other image. A server is ready and stays so, and a job succeeds."""
    await container.ready()
    if container.pod["spec"]["restartPolicy"] == "Always":
        await asyncio.Future()
    return 0


# Patterns match the last part of an image's name, with its tag, so a mirror's copy runs the same program.
PROGRAMS: dict[str, Program] = {
    "cpln-operator*": operator,
    "cert-manager-controller*": cert_manager.controller,
    "cert-manager-cainjector*": cert_manager.ca_injector,
    "cert-manager-webhook*": cert_manager.webhook,
    "cert-manager-startupapicheck*": cert_manager.startup_check,
    "*": labeler.or_else(nothing),  # This matches every image, so it must stay last.
}


def program_for(image: str) -> Program:
    name = image.rpartition("/")[2]
    return next((program for pattern, program in PROGRAMS.items() if fnmatchcase(name, pattern)), nothing)


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
