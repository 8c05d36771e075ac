"""Lets a program's own code, which cannot await, wait for a result or for children declared late."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import pulumi
from pulumi.runtime.sync_await import _sync_await

T = TypeVar("T")


def block_on(work: Awaitable[T]) -> T:
    """Runs the event loop until `work` is done, as a provider's `get_...` function does."""
    return _sync_await(work)


def before_children_are_read(component: pulumi.ComponentResource, declare: Callable[[], None]) -> None:
    """Lets a component declare its children late, and still have `depends_on` wait for all of them.

    The SDK copies a component's set of children when something depends on it, so `declare` is called just
    before each copy.
    """

    class Children(set[pulumi.Resource]):
        def copy(self) -> set[pulumi.Resource]:
            declare()
            return set(self)

    component._childResources = Children(component._childResources)
