"""One execution of a program. An update goes through these steps, and a preview too, without the writes:

1. `start`, at the library's first use, checks Pulumi's SDK and reads the stack's previous state. If either
   fails, the run stops with nothing written. It also finds Pulumi's command: a refresh or a destroy that runs
   the program acts as a preview does.
2. `DECLARING`: the program's own code runs. Each object is checked alone and against those before it, enters
   the registry, and gets its resource from a route. Nothing is written in this phase unless that code awaits
   or blocks, and an object that is written now has not been checked against those still to come.
3. `DECLARED`: that code has ended. Each object is checked against all others. Pulumi writes it once its
   checks have passed and all that it depends on is ready. If a rollout or a job fails, the release is rolled
   back. If all succeed, the workloads' specs are stored as the ones to roll back to.
4. `ENDING`: every resource has had its step, and `ending.finish` runs, which also records the release.
5. Pulumi deletes what the program no longer declares.

An error in any step, the program's own included, means that nothing is recorded, pruned or deleted after it.
Pulumi still writes the objects that were declared before an error in the program's code.
"""

import asyncio
import re
import traceback
from collections.abc import Coroutine
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import pulumi

from cpln_components.engine.command import Command, running_command
from cpln_components.engine.contract import check_sdk
from cpln_components.engine.moments import after_program_code, before_deletes
from cpln_components.engine.monitor import is_mocked, monitor
from cpln_components.engine.outputs import output_of
from cpln_components.engine.processes import lighten_process
from cpln_components.engine.registrations import watch_registrations
from cpln_components.engine.tracking import OutputBatch
from cpln_components.engine.waiting import block_on
from cpln_components.errors import CplnError
from cpln_components.run.ending import finish
from cpln_components.run.failures import Failures
from cpln_components.run.previous import Previous, StateAbsent, StateUnknown, ask_for_state
from cpln_components.run.registry import Registry
from cpln_components.run.review import is_review_environment

if TYPE_CHECKING:
    from cpln_components.cluster_access.clusters import Clusters
    from cpln_components.release.grants import KeptGrant
    from cpln_components.release.rollback import Release
    from cpln_components.release.starts import Starts
    from cpln_components.run.access import Access
    from cpln_components.run.removals import Removals

T = TypeVar("T")


class Phase(Enum):
    DECLARING = auto()
    DECLARED = auto()
    ENDING = auto()


@dataclass(eq=False)
class Run:
    """All that the library knows about one execution of a program."""

    previous: Previous
    mocked: bool
    """Whether the program runs under Pulumi's mocks, where no cluster or API is called."""
    applying: bool
    """Whether this run writes. A preview does not, nor a refresh or a destroy that runs the program."""
    command: Command = field(default_factory=Command)
    phase: Phase = Phase.DECLARING
    is_cut_short: bool = False
    """Whether the program's own code ended in an error, so that part of it is not declared."""
    registry: Registry = field(default_factory=Registry)
    accesses: "dict[str | None, Access]" = field(default_factory=dict)
    """The ways to Control Plane's API, by the config key of their token."""
    clusters: "Clusters | None" = None
    release: "Release | None" = None
    starts: "Starts | None" = None
    removals: "dict[str, Removals]" = field(default_factory=dict)
    """What may be removed from each org."""
    kept_grants: "list[KeptGrant]" = field(default_factory=list)
    failures: Failures = field(default_factory=Failures)
    failed_steps: list[str] = field(default_factory=list)
    """The names of the resources whose steps have failed, whoever declared them."""
    outputs: OutputBatch = field(default_factory=OutputBatch)
    _warned: set[str] = field(default_factory=set)
    _declared: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def stack(self) -> str:
        """The stack's name in owner tags. The config `cpln:owner` keeps it the same after a rename.

        A review environment ignores that config, which it has from its base.
        """
        given = None if is_review_environment() else pulumi.runtime.get_config("cpln:owner")
        name = given or f"{pulumi.get_project()}/{pulumi.get_stack()}"
        if not re.fullmatch(r"[^:/\s]+/[^:/\s]+", name):
            raise CplnError(f"The config cpln:owner is {name!r}. Write it as PROJECT/STACK.")
        return str(name)

    async def declared(self) -> None:
        """Returns once the program's own code has ended.

        No resource's write may wait for this, since that code may itself be waiting for the write.
        """
        await self._declared.wait()

    def warn_once(self, message: str) -> None:
        """Says nothing once the program is cut short: a warning may be about what it never got to."""
        if message not in self._warned and not self.is_cut_short:
            self._warned.add(message)
            pulumi.log.warn(message)

    def task(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Starts `work`. If it raises one of the library's errors, the message joins `failures`."""

        async def gathering() -> T:
            try:
                return await work
            except CplnError as error:
                if error is not self.failures:
                    self.failures.add(error)
                raise self.failures from None

        return asyncio.ensure_future(gathering())

    def see_through(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Starts a task that the run does not end without, even if nothing awaits it."""
        task = self.task(work)
        output_of(task)  # The SDK waits for every Output.
        return task

    def _end_declaring(self, error: BaseException | None) -> None:
        self.phase, self.is_cut_short = Phase.DECLARED, error is not None
        if error is not None and error is not self.failures:
            # If an object fails after this, the SDK reports that error in place of the program's.
            self.failures.add(error if isinstance(error, pulumi.RunError) else _last_frames(error))
        self._declared.set()

    async def _end(self) -> None:
        self.phase = Phase.ENDING
        await finish(self)


def current() -> Run:
    """The run of the program that calls this. The Automation API and unit tests run many in one process."""
    run: Run = vars(monitor()).get("_cpln_run") or start()
    return run


def start() -> Run:
    if is_mocked():
        return _begin(Run(Previous(StateAbsent()), mocked=True, applying=False))
    check_sdk()
    lighten_process()
    failed_steps = watch_registrations().failed
    # The event loop runs meanwhile, since the engine calls the program's invoke transforms for this read.
    answer = block_on(ask_for_state())
    if isinstance(answer, StateUnknown):
        before_deletes(partial(_refuse_to_end, answer))  # The program might catch the error.
        raise _unreadable(answer)
    if root := pulumi.runtime.get_root_resource():
        block_on(root.urn.future())  # Until the stack is registered, no provider can be sent early.
    command = Command(is_update=False) if pulumi.runtime.is_dry_run() else running_command()
    return _begin(
        Run(
            Previous(answer),
            mocked=False,
            applying=command.is_update,
            command=command,
            failed_steps=failed_steps,
        )
    )


def _begin(new: Run) -> Run:
    """Makes `new` the current run, unless a callback of the program started one while the state was read."""
    run: Run = vars(monitor()).setdefault("_cpln_run", new)
    if run is new:
        after_program_code(run._end_declaring)
        if not run.mocked:
            before_deletes(run._end)
    return run


def _last_frames(error: BaseException) -> str:
    return "".join(traceback.format_exception(error, limit=-3, chain=False)).rstrip()


async def _refuse_to_end(answer: StateUnknown) -> None:
    raise _unreadable(answer)


def _unreadable(answer: StateUnknown) -> CplnError:
    return CplnError(
        f"Pulumi would not give this stack's state to the program: {answer.reason}. Without it "
        "cpln-components cannot tell what is safe to write or delete, so it has done neither. Check that the "
        "stack's backend answers, and run this again."
    )
