"""What is wrong with a manifest, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from cpln_components.errors import CplnError
from cpln_components.models.values import Path


@dataclass(frozen=True)
class FileFinding:
    """One fault or warning. `line` is None when it is about the whole file."""

    file: str
    line: int | None
    message: str
    severity: Literal["error", "warning"] = "error"
    rule: str = ""
    """The id of the check or guardrail that found it. It is empty for a fault of the file itself."""

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class InvalidManifests(CplnError):
    """Every fault of every file that was read, so that one round of edits fixes them all."""

    def __init__(self, findings: Iterable[FileFinding]) -> None:
        self.findings = tuple(findings)
        super().__init__("\n".join(map(str, self.findings)))


class BadShape(CplnError):
    """A document that can't be converted to or from a Kubernetes resource.

    Each reason is the path of the field at fault, and a message.
    """

    def __init__(self, *reasons: tuple[Path, str]) -> None:
        self.reasons = reasons
        super().__init__("\n".join(message for _, message in reasons))
