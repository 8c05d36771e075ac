"""Finds ports for the processes that a sandbox starts, and ends those processes."""

import os
import socket
from contextlib import suppress

import psutil

LOOPBACK = "127.0.0.1"

# Every process that a sandbox starts inherits this variable. Process groups would miss some: Pulumi gives
# each plugin its own, and the user's command has to stay in the terminal's.
MARK = "CPLN_SANDBOX_ID"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def end_marked(sandbox_id: str) -> None:
    """Kill what one sandbox started. It looks again until none is left, as a process may be forking."""
    while True:
        marked = [p for p in psutil.process_iter() if p.pid != os.getpid() and _mark(p) == sandbox_id]
        if not marked:
            return
        for process in marked:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _mark(process: psutil.Process) -> str | None:
    try:
        return process.environ().get(MARK)
    except (psutil.Error, OSError):
        return None
