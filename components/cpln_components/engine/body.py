"""Whether the program's own code is still running, and so may declare more.

Tasks usually start only once it has ended. But a blocking call in it, such as a provider's `get_...`
function, runs the event loop until its answer comes.
"""

import asyncio
from contextlib import suppress
from typing import Any

from cpln_components.engine.runs import per_run

_POLL_S = 0.05


class Body:
    def __init__(self) -> None:
        self._code: Any = None
        with suppress(RuntimeError):  # a unit test may declare objects outside any event loop
            self._code = task.get_coro() if (task := asyncio.current_task()) else None

    @property
    def is_running(self) -> bool:
        return bool(getattr(self._code, "cr_running", False))

    async def ended(self) -> None:
        """Returns once the program's own code has ended.

        No resource's write may wait for this, since a blocking call in the program may wait for that write.
        """
        while self.is_running:
            await asyncio.sleep(_POLL_S)


@per_run
def body() -> Body:
    """The `Body` of this run.

    The first call must come from the program's own code, as it does when an object is declared.
    """
    return Body()
