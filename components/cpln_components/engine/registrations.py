"""The registrations of a run's resources, whoever declared them, on their way to the engine and back."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.settings import get_monitor

from cpln_components.engine.monitor import monitor

_LONGEST_WAIT_S = 30
_PAUSE_S = 0.01


class Registrations:
    """Stands in for the monitor's `RegisterResource`, which the SDK calls in its threads."""

    def __init__(self, register: Callable[..., Any]) -> None:
        self.failed: list[str] = []
        """The names of the resources whose steps have failed.

        With --continue-on-error the SDK carries on after a failure, and the Outputs of the resources that are
        then skipped look like any others. Only the engine's reply tells.
        """
        self.unanswered: dict[int, Any] = {}
        self.is_closed = False
        self._register = register

    def __call__(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        """Once closed it sends nothing and gives no reply. The SDK then leaves the Outputs pending."""
        self.unanswered[id(request)] = request
        try:
            reply = None if self.is_closed else self._register(request, *args, **kwargs)
        finally:
            del self.unanswered[id(request)]
        if reply and reply.result == resource_pb2.Result.FAIL:
            self.failed.append(request.name)
        return None if self.is_closed else reply


def watch_registrations() -> Registrations:
    if not isinstance(monitor().RegisterResource, Registrations):
        monitor().RegisterResource = Registrations(monitor().RegisterResource)
    watched: Registrations = monitor().RegisterResource
    return watched


async def close_registrations() -> None:
    """Begins no further step, and lets the steps under way call the program's hooks and transforms.

    After a failure the SDK stops serving those at once. A step that needs one then fails too, with an error
    about the connection and sometimes a traceback.
    """
    watched = getattr(get_monitor(), "RegisterResource", None)
    if not isinstance(watched, Registrations):
        return
    watched.is_closed, give_up_at = True, time.monotonic() + _LONGEST_WAIT_S
    while any(map(_may_call_back, list(watched.unanswered.values()))) and time.monotonic() < give_up_at:
        await asyncio.sleep(_PAUSE_S)


def _may_call_back(request: Any) -> bool:
    return bool(request.hooks.ListFields() or request.transforms)
