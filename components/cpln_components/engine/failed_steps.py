"""The steps of this run that failed, whoever's resources they were for.

With --continue-on-error the SDK carries on after a failure, and the Outputs of the resources that are then
skipped look like any others. Only the engine's reply to the failed registration tells.
"""

from typing import Any

from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.settings import get_monitor

from cpln_components.engine.runs import is_mocked, monitor, per_run


@per_run
def failed_steps() -> list[str]:
    """The names of the resources whose steps have failed.

    The list grows as steps fail. It holds only the failures that follow the first call of this function.
    """
    names: list[str] = []
    if is_mocked():
        return names
    register = monitor().RegisterResource

    def noting_failure(request: Any, *args: Any, **kwargs: Any) -> Any:
        reply = register(request, *args, **kwargs)
        if reply.result == resource_pb2.Result.FAIL:
            names.append(request.name)
        return reply

    monitor().RegisterResource = noting_failure
    return names


if get_monitor():  # a program may register resources of its own before it first uses the library
    failed_steps()
