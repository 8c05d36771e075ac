"""A workload's log lines, from the Loki server that Control Plane keeps them in."""

import json
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from urllib.parse import urlencode

from cpln_components.client import Client
from cpln_components.errors import CplnError

_WINDOW_NS = 3600 * 10**9
_PATIENCE_S = 2


@dataclass(frozen=True)
class LogQuery:
    """A query for the log lines of the last hour that have all of the given labels."""

    org: str
    labels: Mapping[str, object]

    @property
    def command(self) -> str:
        """The `cpln logs` command that prints the lines of this query."""
        return shlex.join(["cpln", "logs", self._selector, "--org", self.org, "--limit", "0"])

    def last_lines(self, api: Client, count: int) -> list[tuple[datetime, str]]:
        """The last `count` lines with their times, oldest first. The token needs `readLogs` on the org."""
        start = time.time_ns() - _WINDOW_NS
        query = urlencode({"query": self._selector, "start": start, "limit": count, "direction": "backward"})
        with Client(replace(api.credentials, endpoint=_logs_endpoint(api)), patience_s=_PATIENCE_S) as logs:
            reply = logs.get(f"/logs/org/{self.org}/loki/api/v1/query_range?{query}")
        streams = (reply.get("data") or {}).get("result") or []
        # Each stream comes newest first. Reversing it puts lines of one instant in order, as sorting cannot.
        lines = [(int(entry[0]), entry[1]) for stream in streams for entry in reversed(stream["values"])]
        lines.sort(key=lambda line: line[0])
        return [(datetime.fromtimestamp(ns // 10**9, UTC), text) for ns, text in lines[-count:]]

    @property
    def _selector(self) -> str:
        given = {name: str(value) for name, value in self.labels.items() if value is not None}
        return "{" + ", ".join(f"{name}={json.dumps(value)}" for name, value in given.items()) + "}"


def _logs_endpoint(api: Client) -> str:
    """The log server's address, from the API's discovery document.

    The token is sent there, so the address must use HTTPS unless the API itself does not.
    """
    endpoint = str((api.get("/discovery").get("endpoints") or {}).get("logs"))
    if not endpoint.startswith(("https://", api.credentials.endpoint.partition("//")[0] + "//")):
        raise CplnError("Control Plane names no secure server for logs.")
    return endpoint.rstrip("/")
