"""The ways to wait inside a program. They use its event loop, so any number of waits overlap."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import pulumi

from cpln_components.errors import CplnError
from cpln_components.run.run import current

Holder = TypeVar("Holder")
P = ParamSpec("P")
T = TypeVar("T")

# A pool of our own, because Pulumi's calls fill the default one, each blocking until its resource is made.
_THREADS = ThreadPoolExecutor(32, thread_name_prefix="cpln")


def shared_task(
    work: Callable[Concatenate[Holder, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Holder, P], Awaitable[T]]:
    """Makes all who call a coroutine function with the same arguments share one task.

    The first argument, such as an `Access` or a `Cluster`, holds the tasks, so they last as long as it does.
    """

    @wraps(work)
    def start(holder: Holder, /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        tasks, key = vars(holder).setdefault("_shared_tasks", {}), (work, args, *kwargs.items())
        if key not in tasks:
            tasks[key] = current().task(work(holder, *args, **kwargs))
        return cast(Awaitable[T], tasks[key])

    return start


async def in_thread(call: Callable[..., T], *args: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, partial(call, *args))


async def ticks(timeout_s: float, *, longest_s: float = 2) -> AsyncIterator[float]:
    """Yields the seconds passed: at once, then at growing intervals, and last at the timeout."""
    start, pause = time.monotonic(), 0.1
    while (passed := time.monotonic() - start) < timeout_s:
        yield passed
        await asyncio.sleep(max(0, min(pause, start + timeout_s - time.monotonic())))
        pause = min(pause * 1.5, longest_s)
    yield passed


async def wait_out(obstacle: Callable[[], Awaitable[str | None]], what: str, timeout_s: float) -> None:
    """Polls `obstacle` until it returns None.

    A long wait logs the reason, and a timeout raises with the last one.
    """
    reason, told = None, False
    async for passed in ticks(timeout_s):
        if (reason := await obstacle()) is None:
            return
        if passed > 20 and not told:
            pulumi.log.info(f"Still waiting for {what}: {reason}", ephemeral=True)
            told = True
    raise CplnError(f"Timed out after {timeout_s:g} s waiting for {what}: {reason}")
