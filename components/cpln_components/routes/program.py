"""What belongs to one run of a Pulumi program, and the ways to wait inside it."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.settings import get_monitor

from cpln_components.errors import CplnError

T = TypeVar("T")

# Pulumi's own calls fill the default pool, and each blocks until its resource is made.
_THREADS = ThreadPoolExecutor(32, thread_name_prefix="cpln")
_MOST_FAILURES_SHOWN = 20


class Failures(CplnError):
    """Pulumi prints the first error alone, so all of a run's are gathered in one."""

    def __init__(self) -> None:
        self.messages: dict[str, None] = {}

    def __str__(self) -> str:
        shown = list(self.messages)[:_MOST_FAILURES_SHOWN]
        more = len(self.messages) - len(shown)
        return "\n\n".join(shown + [f"and {more} more"] * bool(more))


class Program:
    """The Automation API and unit tests run many programs in one process, so none of this is global."""

    def __init__(self, *, mocked: bool) -> None:
        self.mocked = mocked
        """Under Pulumi's mocks no cluster or API is called."""
        self._shared: dict[Hashable, Any] = {}
        self._failures = Failures()

    @property
    def applying(self) -> bool:
        return not self.mocked and not pulumi.runtime.is_dry_run()

    @property
    def stack(self) -> str:
        """The name in owner tags. The config `cpln:owner` carries it over a rename."""
        name = pulumi.runtime.get_config("cpln:owner") or f"{pulumi.get_project()}/{pulumi.get_stack()}"
        if not re.fullmatch(r"[^:/\s]+/[^:/\s]+", name):
            raise CplnError(f"The config cpln:owner is {name!r}. Write it as PROJECT/STACK.")
        return str(name)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = make()
        return cast(T, self._shared[key])

    def task_once(self, key: Hashable, start: Callable[[], Coroutine[Any, Any, T]]) -> Awaitable[T]:
        return self.once(key, lambda: self.task(start()))

    def warn_once(self, message: str) -> None:
        self.once(message, lambda: pulumi.log.warn(message))

    def task(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        async def gathering() -> T:
            try:
                return await work
            except CplnError as error:
                if error is not self._failures:
                    self._failures.messages[str(error)] = None
                raise self._failures from None

        return asyncio.ensure_future(gathering())


_PROGRAMS: WeakKeyDictionary[object, Program] = WeakKeyDictionary()


def program() -> Program:
    monitor = get_monitor()
    if monitor is None:
        raise CplnError(
            "cpln_components declares Pulumi resources. Run this with `pulumi up` or `pulumi preview`."
        )
    if monitor not in _PROGRAMS:
        _PROGRAMS[monitor] = Program(mocked=isinstance(monitor, MockMonitor))
    return _PROGRAMS[monitor]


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
    """Asks until nothing is in the way. A long wait says why, and a timeout gives the last reason."""
    reason, told = None, False
    async for passed in ticks(timeout_s):
        if (reason := await obstacle()) is None:
            return
        if passed > 20 and not told:
            pulumi.log.info(f"Still waiting for {what}: {reason}", ephemeral=True)
            told = True
    raise CplnError(f"Timed out after {timeout_s:g} s waiting for {what}: {reason}")
