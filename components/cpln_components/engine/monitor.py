"""The program's connection to the engine, which Pulumi calls the monitor. Each run has one of its own."""

from typing import Any

from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.settings import get_monitor

from cpln_components.errors import CplnError


def monitor() -> Any:
    found = get_monitor()
    if found is None:
        raise CplnError(
            "cpln_components declares Pulumi resources. Run this with `pulumi up` or `pulumi preview`."
        )
    return found


def is_mocked() -> bool:
    return isinstance(monitor(), MockMonitor)


def monitor_port() -> int | None:
    """The port at which the engine serves this run. The SDK keeps it only in gRPC's stubs."""
    port = getattr(monitor().Invoke, "_target", b"").rpartition(b":")[2]
    return int(port) if port.isdigit() else None
