"""One whole run of a program under Pulumi's mocks, isolated from any other run in the process."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import pulumi
from pulumi.runtime import settings
from pulumi.runtime.stack import run_in_stack

T = TypeVar("T")


class EchoingMocks(pulumi.runtime.Mocks):
    """Mocks in which a resource's outputs are its inputs, and a provider's function returns nothing."""

    def new_resource(self, args: pulumi.runtime.MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        return args.resource_id or f"{args.name}-id", args.inputs

    def call(self, args: pulumi.runtime.MockCallArgs) -> tuple[dict[str, Any], list[tuple[str, str]]]:
        return {}, []


@dataclass(frozen=True)
class MockedRun:
    """Runs a program under mocks, as a preview.

    An output that the mocks leave out is therefore unknown. In an update it would be None.
    """

    project: str
    stack: str
    folder: str
    config: dict[str, str]
    mocks: pulumi.runtime.Mocks

    def run(self, program: Callable[[], None], result: Callable[[], Awaitable[T]]) -> T:
        """Runs the program until all of its Outputs have resolved, and then `result` in the same run."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # The test is a coroutine, and a thread has room for one running loop.
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(self.run, program, result).result()
        # With a factory, the runner leaves the thread's own loop alone. Other tests with mocks use that one.
        with (
            _settings_put_back(),
            _threads_with_loops() as threads,
            asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
        ):
            runner.get_loop().set_default_executor(threads)
            # A failure reaches every task that waited for it. It is raised once, and not logged for each.
            runner.get_loop().set_exception_handler(lambda loop, context: None)
            return runner.run(self._run(program, result), context=contextvars.Context())

    async def _run(self, program: Callable[[], None], result: Callable[[], Awaitable[T]]) -> T:
        settings.reset_options(root_directory=self.folder)
        # `set_mocks` would otherwise make a root stack, and `run_in_stack` makes the real one.
        no_root: Any = object()
        settings.ROOT.set(no_root)
        pulumi.runtime.set_mocks(self.mocks, self.project, self.stack, True, organization="organization")
        settings.ROOT.set(None)
        pulumi.runtime.set_all_config(self.config, [])
        await run_in_stack(program)
        return await result()


@contextmanager
def _threads_with_loops() -> Iterator[ThreadPoolExecutor]:
    """A pool whose threads each have an event loop, which is closed at the end.

    The mocks would otherwise make a loop in each thread that calls them, and never close it.
    """
    loops: list[asyncio.AbstractEventLoop] = []

    def give_a_loop() -> None:
        loop = asyncio.new_event_loop()
        loops.append(loop)
        asyncio.set_event_loop(loop)

    try:
        with ThreadPoolExecutor(initializer=give_a_loop) as threads:
            yield threads
    finally:
        for loop in loops:
            loop.close()


@contextmanager
def _settings_put_back() -> Iterator[None]:
    """Restores the defaults of the SDK's settings afterwards.

    The first value that any context gives a setting becomes its default in all other contexts.
    """
    names = [name for name in vars(settings.Settings) if not name.startswith("_")]
    defaults = {name: contextvars.Context().run(getattr, settings.SETTINGS, name) for name in names}
    try:
        yield
    finally:
        for name, value in defaults.items():
            contextvars.Context().run(setattr, settings.SETTINGS, name, value)
