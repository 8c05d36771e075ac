"""Work for the moment when a program has registered its last resource, and Pulumi has deleted none yet.

The SDK tells the engine that the program is over by one last call. An error before that call fails the
update, and the engine then deletes nothing, even with --continue-on-error.
"""

from collections.abc import Awaitable, Callable
from functools import cache

import pulumi
from pulumi.runtime import stack

from cpln_components.engine.runs import is_mocked, per_run

Step = Callable[[], Awaitable[None]]


def before_deletes(step: Step) -> None:
    """Runs `step` after the program's last resource is registered, and before Pulumi deletes any.

    Steps run in the order in which they were given. Under mocks they never run.
    """
    if is_mocked():
        return
    if not _wrap_last_call():
        _warn()
    _steps().append(step)


@per_run
def _steps() -> list[Step]:
    return []


@per_run
def _warn() -> None:
    pulumi.log.warn(
        "This version of Pulumi's SDK does not let cpln-components check what an update deletes. Check each "
        "deletion in the preview yourself, and do not use --continue-on-error."
    )


@cache
def _wrap_last_call() -> bool:
    last_call = getattr(stack, "_wait_for_shutdown", None)
    if last_call is None:
        return False

    async def after_our_steps() -> None:
        for step in _steps() if pulumi.runtime.settings.get_monitor() else ():
            await step()
            await stack.wait_for_rpcs()
        await last_call()

    stack._wait_for_shutdown = after_our_steps
    return True
