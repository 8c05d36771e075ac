"""What is wrong with an object, in words that say where to look and what to do."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.values import Path, dotted

__all__ = ["Fault", "InvalidObject"]

_NOT_THE_CALLER = frozenset({"cpln_components", "pydantic", "pulumi", "asyncio", "contextlib", "functools"})
_LONGEST_VALUE = 80
_MOST_FAULTS_SHOWN = 50


@dataclass(frozen=True)
class Fault:
    """One thing wrong with one field. `value` is None when it is secret, unset or not a scalar."""

    path: Path
    message: str
    fix: str = ""
    value: object = None
    warning: bool = False
    """Whether it is only a warning: Control Plane may accept the value, but it is probably a mistake."""
    source: str | None = None
    """Where the field was written, as `file:line`."""
    id: str = ""
    """A warning's lasting name, by which it is waived. `warning_ids.WARNINGS` explains each."""

    @property
    def field(self) -> str:
        return dotted(self.path)

    def __str__(self) -> str:
        subject = self.field
        if self.value is not None:
            shown = repr(self.value)
            subject += f" = {shown if len(shown) <= _LONGEST_VALUE else shown[:_LONGEST_VALUE] + '...'}"
        text = f"{subject}: {self.message}" if subject else self.message
        return f"{text}; {self.fix}" if self.fix else text


def warning(id: str, path: Path, message: str, fix: str) -> Fault:
    """A fault that does not stop a deployment."""
    return Fault(path, message, fix, warning=True, id=id)


class InvalidObject(CplnError, ValueError):
    """All the faults of one object."""

    def __init__(self, subject: str, faults: Iterable[Fault]) -> None:
        self.subject = subject
        self.faults = list(faults)
        lines = [
            f"  {fault.source}: {fault}" if fault.source else f"  {fault}"
            for fault in self.faults[:_MOST_FAULTS_SHOWN]
        ]
        if len(self.faults) > len(lines):
            lines.append(f"  and {len(self.faults) - len(lines)} more")
        super().__init__("\n".join([f"{subject} is invalid:", *lines]))

    def __reduce__(self) -> tuple[Any, ...]:
        return InvalidObject, (self.subject, self.faults)


def caller() -> str | None:
    """`file:line` of the nearest frame outside this library, which is the user's own line."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _NOT_THE_CALLER:
            return f"{frame.f_code.co_filename}:{frame.f_lineno}"
        frame = frame.f_back
    return None
