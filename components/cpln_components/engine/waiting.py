"""Lets a program's own code, which cannot await, wait for a result."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pulumi.runtime import sync_await

T = TypeVar("T")
_TIME_TO_SEND_S = 0.005


def block_on(work: Awaitable[T]) -> T:
    """Runs the event loop until `work` is done, as a provider's `get_...` function does."""
    return sync_await._sync_await(work)


def send_early(register: Callable[[], object]) -> None:
    """Registers a resource and sends it now, without waiting for the reply, if nothing else waits to run.

    Sending takes the event loop, which would also begin any other work before the program's code has ended.
    """
    loop = asyncio.get_event_loop()
    if asyncio.all_tasks(loop) <= {asyncio.current_task(loop)}:
        register()
        block_on(asyncio.sleep(_TIME_TO_SEND_S))
