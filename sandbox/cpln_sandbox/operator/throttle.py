"""The real operator's limit on its own calls to Kubernetes, which sets its pace on large stacks."""

import asyncio
import time

_BURST = 30


class Throttle:
    """Lets a burst through, then `per_second` calls in order of arrival. Zero means no limit."""

    def __init__(self, per_second: int) -> None:
        self._gap_s = 1 / per_second if per_second else 0
        self._next_turn = float("-inf")

    async def wait(self) -> None:
        now = time.monotonic()
        self._next_turn = max(self._next_turn, now - _BURST * self._gap_s) + self._gap_s
        await asyncio.sleep(self._next_turn - now)
