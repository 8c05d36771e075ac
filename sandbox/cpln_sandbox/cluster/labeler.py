"""The node's program for the Labeler controller's pod. The controller is the real one."""

import sys
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from urllib.parse import urlsplit

from cpln_sandbox.cluster.container import CannotStart, Container
from cpln_sandbox.processes import LOOPBACK, free_port

_COMMAND = ["python", "-m", "labeler"]


def or_else(other: Callable[[Container], Awaitable[int]]) -> Callable[[Container], Awaitable[int]]:
    """A program that runs the Labeler controller for its pod, and `other` for any other pod.

    The controller's image can have any name, so its pod is recognized by its command.
    """
    return lambda container: (_controller if container.spec.get("command") == _COMMAND else other)(container)


async def _controller(container: Container) -> int:
    """Runs the ConfigMap's source. The sandbox's Python stands in for the image and the init container."""
    if not all(map(find_spec, ("kopf", "prometheus_client"))):
        raise CannotStart("CreateContainerError", "to run the Labeler, install the project's extra `labeler`")

    source = container.path("/app/labeler")
    if source.is_relative_to(container.root):  # Without a volume, the image would hold the source.
        command = ["-m", "cpln_components.labeler"]
    else:
        command = _COMMAND[1:]
        link = container.path("/app") / "labeler"
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(source)

    access = await container.access()
    account = container.path("/var/run/secrets/kubernetes.io/serviceaccount")
    account.mkdir(parents=True, exist_ok=True)
    (account / "token").write_text(access.token)
    (account / "ca.crt").write_text(access.ca_pem)

    env = container.env
    port = container.ports[int(env.get("LABELER_PORT", 8080))] = free_port()
    local = {
        "KUBERNETES_SERVICE_HOST": LOOPBACK,
        "KUBERNETES_SERVICE_PORT": str(urlsplit(access.server).port),
        "LABELER_SERVICE_ACCOUNT_DIR": str(account),
        "LABELER_LOG_LEVEL_FILE": str(container.path(env.get("LABELER_LOG_LEVEL_FILE", "/level"))),
        "LABELER_HOST": LOOPBACK,
        "LABELER_PORT": str(port),
        "PYTHONPATH": ":".join(
            str(container.path(part)) for part in env.get("PYTHONPATH", "/app").split(":")
        ),
        "PYTHONDONTWRITEBYTECODE": "1",  # the volume is read-only
    }
    return await container.run(sys.executable, *command, env=local, port=port)
