"""A container's user and read-only root, given to its process by bubblewrap in a user namespace."""

import logging
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

from cpln_sandbox.kube import Object
from cpln_sandbox.tools.conda import bubblewrap

log = logging.getLogger(__name__)


@cache
def is_allowed() -> bool:
    """Whether this machine allows user namespaces. Docker's default profile and some distributions do not."""
    trial = [str(bubblewrap()), "--unshare-user", "--ro-bind", "/", "/", "--dev", "/dev", "true"]
    done = subprocess.run(trial, capture_output=True, text=True)
    if done.returncode:
        log.warning("pods run as your own user, with a writable root: %s", done.stderr.strip())
    return done.returncode == 0


def launcher(pod: Object, container: Object, on_host: Callable[[str], Path]) -> list[str]:
    """The words to put before a container's command. `on_host` finds the folder of a mount path.

    This machine's files stand for the image, whose user is taken to be root.
    """
    if not is_allowed():
        return []
    security = pod["spec"].get("securityContext", {}) | container.get("securityContext", {})
    words = [str(bubblewrap()), "--die-with-parent", "--unshare-user"]
    words += ["--uid", str(security.get("runAsUser", 0)), "--gid", str(security.get("runAsGroup", 0))]
    words += [_bind(read_only=security.get("readOnlyRootFilesystem", False)), "/", "/", "--dev", "/dev"]
    projected = {
        volume["name"] for volume in pod["spec"].get("volumes", []) if volume.keys() & {"secret", "configMap"}
    }
    for mount in container.get("volumeMounts", []):
        folder = on_host(mount["mountPath"])
        if folder.is_dir():
            read_only = mount.get("readOnly", False) or mount["name"] in projected
            words += [_bind(read_only=read_only), str(folder), str(folder)]
    return [*words, "--"]


def _bind(*, read_only: bool) -> str:
    return "--ro-bind" if read_only else "--bind"
