"""What the stand-in answers with."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """A reply to a request. A string body is sent as plain text, as the API's 201 and 202 replies may be."""

    body: Any
    status: int = 200
    location: str | None = None
    retry_after: str | None = None


class Refusal(Exception):
    """Ends a request with the API's error body."""

    def __init__(self, status: int, message: str, **extra: Any) -> None:
        super().__init__(message)
        self.reply = Reply({"status": status, "message": message, **extra, "id": str(uuid4())}, status)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
