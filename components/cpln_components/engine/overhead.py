"""Spares the library's resources two costs that the SDK puts on every resource.

The SDK sends the engine four debug messages for each, and waits for each reply. It also records each one's
whole call stack, which is half of the stack's state, and a file backend writes the state at every step.
Resources of the user's are left as they are. On an SDK that lacks what is wrapped here, only speed is lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import resource as sdk

from cpln_components.models.errors import caller

_ROUTINE = ("registering resource:", "beginning rpc ", "resource registration ")
_IS_OURS = ContextVar("is_ours", default=False)
"""Whether the library is registering the resource. The tasks that finish a registration inherit this."""


@contextmanager
def lean_registrations() -> Iterator[None]:
    """Makes resources created in this block log no routine messages, and record only the user's line."""
    _quieten_debug()
    _shorten_stack_traces()
    token = _IS_OURS.set(True)
    try:
        yield
    finally:
        _IS_OURS.reset(token)


@cache
def _quieten_debug() -> None:
    debug = pulumi.log.debug

    def unless_routine(msg: str, *args: Any, **kwargs: Any) -> None:
        if not (_IS_OURS.get() and msg.startswith(_ROUTINE)):
            debug(msg, *args, **kwargs)

    pulumi.log.debug = unless_routine


@cache
def _shorten_stack_traces() -> None:
    stack_trace = getattr(sdk, "_get_stack_trace", None)
    position = getattr(sdk, "_get_source_position", None)
    messages = getattr(sdk, "source_pb2", None)
    if not (stack_trace and position and messages):
        return

    def no_trace_for_ours(*args: Any) -> Any:
        return messages.StackTrace() if _IS_OURS.get() else stack_trace(*args)

    def users_line_for_ours(*args: Any) -> Any:
        return position_of(caller()) if _IS_OURS.get() else position(*args)

    @cache
    def position_of(place: str | None) -> Any:
        file, _, line = (place or "").rpartition(":")
        if not Path(file).is_absolute() or not Path(file).suffix:  # The latter is Pulumi's launcher.
            return None
        return messages.SourcePosition(uri=Path(file).as_uri(), line=int(line))

    vars(sdk).update(_get_stack_trace=no_trace_for_ours, _get_source_position=users_line_for_ours)
