"""What a check is."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.views import ObjectView
from cpln_components.models.errors import Fault

CheckFunction: TypeAlias = Callable[[ObjectView, Neighbours], Iterable[Fault]]


@dataclass(frozen=True)
class Check:
    """One thing to look for in objects of some kinds, made with `@check`.

    Its id is in users' waivers and policy files, so it never changes.
    """

    id: str
    kinds: tuple[str, ...]
    function: CheckFunction
    refused: bool
    """Whether Control Plane refuses such an object. If so the faults are errors, and otherwise warnings."""

    @property
    def summary(self) -> str:
        """What it finds, for the manual: the first paragraph of the function's docstring."""
        return " ".join((inspect.getdoc(self.function) or "").partition("\n\n")[0].split())

    def faults(self, view: ObjectView, others: Neighbours) -> Iterator[Fault]:
        if view.link.kind in self.kinds:
            for fault in self.function(view, others):
                yield replace(fault, id=self.id, warning=fault.warning or not self.refused)


def check(id: str, *kinds: str, refused: bool = False) -> Callable[[CheckFunction], Check]:
    """Makes a check of a function that yields faults, each of which says what will happen and how to fix it.

    The function must pass over what is unknown, and must not quote a variable's value or a secret's data.
    """
    return lambda function: Check(id, kinds, function, refused)


def resting_on(other: ObjectView, faults: Iterable[Fault]) -> Iterator[Fault]:
    """Turns faults that depend on the object `other` into warnings, unless `other` is declared here too.

    Someone else may have changed it since the object under check was deployed, and that must block no update.
    """
    return (replace(fault, warning=not other.is_declared) for fault in faults)
