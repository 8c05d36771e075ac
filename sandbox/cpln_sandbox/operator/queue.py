"""The work queue.

Each kind has one worker, first come first served, so many objects slow the operator down.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from cpln_sandbox.kube import Key

Reconcile = Callable[[Key], Awaitable[float | None]]
"""Reconciles one key, and returns the seconds after which to look at it again, or None."""

log = logging.getLogger(__name__)


class WorkQueue:
    def __init__(self) -> None:
        self._waiting: dict[Key, None] = {}  # an ordered set
        self._has_work = asyncio.Event()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._failures: dict[Key, int] = {}

    def add(self, key: Key) -> None:
        self._waiting[key] = None
        self._has_work.set()

    def _add_later(self, key: Key, delay_s: float) -> None:
        """Queues a key after a delay.

        Each key has only one timer, which is the earliest that was asked for.
        """
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(key):
            if timer.when() <= loop.time() + delay_s:
                return
            timer.cancel()
        self._timers[key] = loop.call_later(delay_s, self._due, key)

    def _due(self, key: Key) -> None:
        del self._timers[key]
        self.add(key)

    async def work(self, reconcile: Reconcile) -> None:
        while True:
            while not self._waiting:
                self._has_work.clear()
                await self._has_work.wait()
            key = next(iter(self._waiting))
            del self._waiting[key]
            try:
                again_in = await reconcile(key)
            except Exception as error:  # The real operator also recovers from any error.
                log.error("Reconciler error\t%s/%s\t%s", *key, error)
                failures = self._failures.get(key, 0)
                self._failures[key] = min(failures + 1, 18)
                again_in = min(0.005 * 2**failures, 1000)
            else:
                self._failures.pop(key, None)
            if again_in:
                self._add_later(key, again_in)
