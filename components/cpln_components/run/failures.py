"""The errors of a run."""

from cpln_components.client import ApiError
from cpln_components.errors import CplnError

_MOST_FAILURES_SHOWN = 20


class Failures(CplnError):
    """All the errors of a run, gathered in one because Pulumi prints only the first."""

    def __init__(self) -> None:
        self.messages: dict[str, str] = {}
        """By their cause, which is the message itself unless many calls fail for one reason."""

    def add(self, message: object) -> None:
        self.messages.setdefault(_cause(message), str(message))

    def discard(self, message: object) -> None:
        self.messages.pop(_cause(message), None)

    def __str__(self) -> str:
        shown = list(self.messages.values())[:_MOST_FAILURES_SHOWN]
        if more := len(self.messages) - len(shown):
            shown.append(f"and {more} more")
        return "\n\n".join(shown)


def _cause(message: object) -> str:
    return "a refused token" if isinstance(message, ApiError) and message.status == 401 else str(message)
