"""Two moments of a run that Pulumi's SDK publishes no hook for."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pulumi.runtime import stack
from pulumi.runtime.settings import get_monitor, get_root_resource

from cpln_components.engine.contract import LAST_CALL, refuse
from cpln_components.engine.monitor import is_mocked, monitor
from cpln_components.engine.processes import end_quietly
from cpln_components.engine.registrations import close_registrations

_STEP = "_cpln_before_deletes"
_IS_DUE = "_cpln_last_call_is_due"


def after_program_code(step: Callable[[BaseException | None], None]) -> None:
    """Gives `step` the error of the program's own code, if any, once it has ended, `pulumi.run` included.

    If it has ended already, as it has under `set_mocks`, the call comes at once.
    """
    root: Any = get_root_resource()
    if getattr(root, "_outputs_registered", True):
        step(None)
        return
    finish = root._finish

    def finish_then_step() -> None:
        finish()
        error = sys.exception()  # The SDK calls this in a `finally`.
        step(error)
        setattr(monitor(), _IS_DUE, error is None and hasattr(monitor(), _STEP))
        if not is_mocked() and not isinstance(stack._wait_for_shutdown, _LastCall):
            refuse(LAST_CALL)  # Something else has taken its place since the start.

    root._finish = finish_then_step


def before_deletes(step: Callable[[], Awaitable[None]]) -> None:
    """Runs `step` after the program's last resource is registered, and before Pulumi deletes any.

    The SDK tells the engine that the program is over by one last call. An error before that call fails the
    update, and the engine then deletes nothing, even with --continue-on-error.
    """
    setattr(monitor(), _STEP, step)
    if not isinstance(stack._wait_for_shutdown, _LastCall):
        vars(stack)["_wait_for_shutdown"] = _LastCall(stack._wait_for_shutdown)
    clean_up = vars(stack)["_shutdown_callbacks"]
    if getattr(clean_up, "func", None) is not _clean_up:
        vars(stack)["_shutdown_callbacks"] = partial(_clean_up, clean_up)


async def _clean_up(original: Callable[[], Awaitable[None]]) -> None:
    """Fails a run whose last call the SDK has skipped, since the engine would otherwise go on to delete."""
    is_skipped = getattr(get_monitor(), _IS_DUE, False) and sys.exception() is None
    end_quietly()
    await close_registrations()
    await original()
    if is_skipped:
        refuse(LAST_CALL)


async def all_registered() -> None:
    """Returns once the engine has answered for every resource so far."""
    await stack.wait_for_rpcs()


class _LastCall:
    """Stands in for the SDK's last call, in all runs of the process. Each run keeps its own step."""

    def __init__(self, original: Callable[[], Awaitable[None]]) -> None:
        self._original = original

    async def __call__(self) -> None:
        if step := getattr(get_monitor(), _STEP, None):
            setattr(monitor(), _IS_DUE, False)
            await step()
        await self._original()
