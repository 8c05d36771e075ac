"""A real OCI registry on loopback, without logins. It is conda-forge's `crane`."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cpln_sandbox.errors import SandboxError
from cpln_sandbox.processes import LOOPBACK, free_port
from cpln_sandbox.tools import crane

_LONGEST_START_S = 60


@contextmanager
def plain_registry(folder: Path | None = None) -> Iterator[str]:
    """Serve plain HTTP for the length of the block, which gets `HOST:PORT`.

    Layers are kept in `folder`, or else in memory.
    """
    port = free_port()
    command = [str(crane()), "registry", "serve", "--address", f"{LOOPBACK}:{port}"]
    if folder:
        folder.mkdir(exist_ok=True)
        command += ["--disk", str(folder)]
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent) as server:
        try:
            _await_port(server, port)
            yield f"{LOOPBACK}:{port}"
        finally:
            server.kill()


def _await_port(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + _LONGEST_START_S
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((LOOPBACK, port)) == 0:
                return
        time.sleep(0.02)
    raise SandboxError(f"`crane registry serve` did not start on port {port}")
