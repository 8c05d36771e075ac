"""The secret values that a workload's containers could print."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus, unquote

from cpln_components.client import Client
from cpln_components.errors import CplnError
from cpln_components.lifecycle.secrets import redacted
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json

_SHORTEST_VALUE = 4
_SHORTEST_PIECE = 8
"""The least length at which a line of a value, or a stretch of its base64, is cut by itself.

A shorter piece, such as a closing bracket, gives nothing away.
"""
_CREDENTIALS = re.compile(
    r"""://[^/:@\s]*:([^/\s]+)@"""
    r"""|(?:pass|pwd|secret|token|key)\w{0,40}["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s;&]+))""",
    re.IGNORECASE,
)
"""Matches a password inside a longer value, such as a URL, a connection string or a file of settings."""


@dataclass
class UsedSecrets:
    forms: set[str] = field(default_factory=set, repr=False)
    """Each secret value, in each form in which it may be printed."""
    unknown: list[str] = field(default_factory=list)
    """The secrets whose values could not be read, and so cannot be cut from a text."""

    def add(self, secret: Json) -> None:
        pieces = {piece for value in _values(secret.get("data")) for piece in _pieces(value)}
        self.forms |= {form for each in pieces if len(each) >= _SHORTEST_VALUE for form in _forms(each)}

    def cut_from(self, text: str) -> str:
        return redacted(text, [form for form in self.forms if form in text])


def used_secrets(client: Client, org: str, workload: Json, known: Mapping[str, Json]) -> UsedSecrets:
    """Reveals the secrets that a workload uses. `known` holds those that the caller has, by full link."""
    used, sources = UsedSecrets(), [workload["spec"]]
    for secret in known.values():
        used.add(secret)
    containers = workload["spec"].get("containers") or ()
    if any(each.get("inheritEnv") for each in containers):
        try:
            gvc = client.get(KINDS["gvc"].link(org, workload["gvc"]))
            sources.append((gvc.get("spec") or {}).get("env"))
        except CplnError:
            used.unknown.append("the secrets of its GVC")
    names = set(re.findall(r"cpln://secret/([-a-z0-9]+)", json.dumps(sources)))
    names |= {whole["secretRef"]["name"] for each in containers for whole in each.get("envFrom") or ()}
    for name in sorted(names):
        link = KINDS["secret"].link(org, name)
        try:
            used.add(client.find(f"{link}/-reveal") or {})
        except CplnError:
            if link not in known:
                used.unknown.append(f"secret {name}")
    return used


def _values(data: object) -> Iterator[str]:
    """The texts in a secret's data, and in those of them that are JSON, as a docker secret is."""
    if isinstance(data, str):
        yield data
        with suppress(ValueError):
            if isinstance(inner := json.loads(data), dict):
                yield from _values(inner)
    elif isinstance(data, list):
        for item in data:
            yield from _values(item)
    elif isinstance(data, dict):
        encoding = data.get("encoding")
        for key, value in data.items():
            if key == "encoding" and value in ("plain", "base64"):
                continue
            yield from _values(value)
            if encoding == "base64" and isinstance(value, str):
                with suppress(ValueError):  # a container gets it decoded
                    yield from _values(base64.b64decode(value).decode())


def _pieces(value: str) -> Iterator[str]:
    """A value, and the parts of it that a program may print by themselves."""
    yield from (value, value.strip())
    yield from _long_enough(line.strip() for line in value.splitlines())
    for password in map("".join, _CREDENTIALS.findall(value)):
        yield from (password, unquote(password))


def _forms(text: str) -> Iterator[str]:
    """A text as it is, and as it stands in JSON, in source code, in a URL, in HTML, in hex and in base64."""
    data, in_json = text.encode(errors="replace"), json.dumps(text)[1:-1]
    yield from (text, repr(text)[1:-1], html.escape(text), data.hex(), data.hex().upper())
    yield from (in_json, json.dumps(in_json)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    yield in_json.replace("/", r"\/")  # as PHP writes it
    yield re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", in_json)  # as Go and Rails write it
    yield from (quote(data), quote(data, safe=""), quote_plus(data), quote(data, safe="!'()*"))
    for encoded in _in_base64(data):
        yield from (encoded, encoded.replace("+", "-").replace("/", "_"))


def _in_base64(data: bytes) -> Iterator[str]:
    """The base64 of `data` alone, and at each offset in a longer text such as `user:password`.

    In a longer text, the first and last characters also depend on the neighbouring bytes, so they are left
    off.
    """
    whole = base64.b64encode(data).decode()
    yield from (whole, whole.rstrip("="))
    for before in range(3):
        encoded = base64.b64encode(bytes(before) + data).decode()
        yield from _long_enough([encoded[(before * 4 + 2) // 3 : (before + len(data)) * 4 // 3]])


def _long_enough(pieces: Iterable[str]) -> Iterator[str]:
    return (each for each in pieces if len(each) >= _SHORTEST_PIECE)
