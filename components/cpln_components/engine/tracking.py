"""Keeps a large program's CPU time in step with its size.

Pulumi's SDK ends a program by waiting for its Outputs, and goes through all that are pending each time one
resolves. With 1,000 objects that took nearly all of the program's time. So an object's Outputs are awaited
here, once, and the SDK waits for that instead. The first failure still ends the program.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pulumi.runtime.settings import SETTINGS

from cpln_components.engine.outputs import output_of
from cpln_components.engine.runs import per_run


@contextmanager
def outputs_tracked_as_one() -> Iterator[None]:
    """Has the SDK wait for the Outputs made in this block as one batch, and not for each.

    The SDK's list of pending Outputs is not public. On an SDK that lacks it, only speed is lost.
    """
    tracked: Any = getattr(SETTINGS, "outputs", set())
    before = set(tracked)
    yield
    made = [future for future in tracked if future not in before]
    batch = _batch()
    if made and not batch:
        output_of(_await_all(batch))
    batch += made
    for future in made:
        tracked.remove(future)


@per_run
def _batch() -> "list[asyncio.Future[Any]]":
    return []


async def _await_all(batch: "list[asyncio.Future[Any]]") -> None:
    """Waits for all Outputs of a batch.

    It starts once the code that declares objects has yielded. Objects declared later start a new batch.
    """
    futures = batch.copy()
    batch.clear()
    await asyncio.gather(*futures)
