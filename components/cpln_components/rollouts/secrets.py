"""The secret values that a workload's containers could print."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from cpln_components.client import Client
from cpln_components.errors import CplnError
from cpln_components.lifecycle.secrets import redacted
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json

_SHORTEST_LINE = 8
"""Of a value that has several lines. Shorter ones, such as a closing bracket, say nothing by themselves."""


@dataclass
class UsedSecrets:
    values: list[str] = field(default_factory=list, repr=False)
    unknown: list[str] = field(default_factory=list)
    """The secrets whose values are not to be had, and so cannot be cut from a text."""

    def cut_from(self, text: str) -> str:
        return redacted(text, self.values)


def used_secrets(client: Client, org: str, workload: Json, known: Mapping[str, Json]) -> UsedSecrets:
    """Reveals the secrets that a workload uses. `known` are those that the caller has, by full link."""
    used = UsedSecrets([value for secret in known.values() for value in printable_forms(secret)])
    sources = [workload["spec"]]
    if any(each.get("inheritEnv") for each in workload["spec"].get("containers") or ()):
        try:
            gvc = client.get(KINDS["gvc"].link(org, workload["gvc"]))
            sources.append((gvc.get("spec") or {}).get("env"))
        except CplnError:
            used.unknown.append("the secrets of its GVC")
    for name in sorted(set(re.findall(r"cpln://secret/([-a-z0-9]+)", json.dumps(sources)))):
        link = KINDS["secret"].link(org, name)
        try:
            used.values += printable_forms(client.find(f"{link}/-reveal") or {})
        except CplnError:
            if link not in known:
                used.unknown.append(f"secret {name}")
    return used


def printable_forms(secret: Json) -> Iterator[str]:
    """A secret's values as a program may print them: whole, line by line, or inside a URL."""
    for value in _values(secret.get("data")):
        yield from (value, value.strip(), quote(value, safe=""), quote_plus(value))
        yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_LINE)


def _values(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        encoding = data.get("encoding")
        for key, value in data.items():
            if not isinstance(value, str) or (key == "encoding" and value in ("plain", "base64")):
                continue
            yield value
            if encoding == "base64":
                with suppress(ValueError):  # a container gets it decoded
                    yield base64.b64decode(value).decode()
