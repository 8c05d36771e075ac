"""Control Plane's refusals, reworded for the person who declared the object."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.marks import SECRET
from cpln_components.models.shapes import marked, shape_of

_SHORTEST_SECRET = 4


def refusal(title: str, status: int, reply: dict[str, Any], *, secrets: object = None) -> CplnError:
    """`reply` is the error body. The server may quote what it was sent, so `secrets` are cut out."""
    text = f"Control Plane refused {title} ({status}): {reply.get('message')}"
    details = reply.get("details")
    if reply.get("code") == "must_prove_ownership" and isinstance(details, dict):
        records = "".join(
            f"\n  {record.get('type')} {record.get('host')} {record.get('value')}"
            for record in details.get("ownershipConfig", [])
        )
        text += f"\nAdd one of these DNS records, then run the update again:{records}"
    return CplnError(redacted(text, secrets))


@cache
def secret_fields(kind: str) -> tuple[tuple[str, ...], ...]:
    """Where a kind holds secrets. `*` is any item of a list or map."""
    if kind == "secret":
        return (("data",),)
    paths = marked(shape_of(KINDS[kind].model), SECRET)
    return tuple(tuple(path.replace("[]", ".*").replace("{}", ".*").split(".")) for path in paths)


def secret_values(body: dict[str, Any]) -> list[object]:
    found: list[object] = []
    for path in secret_fields(body["kind"]):
        level: list[object] = [body]
        for step in path:
            level = [item for value in level for item in _step(value, step)]
        found += level
    return found


def _step(value: object, step: str) -> Iterable[object]:
    if isinstance(value, dict):
        return [item for key, item in value.items() if step in ("*", key)]
    return value if isinstance(value, list) else ()


def redacted(text: str, secrets: object) -> str:
    forms = {form for value in _texts(secrets) for form in _forms(value) if len(form) >= _SHORTEST_SECRET}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "[secret]")
    return text


def _forms(value: str) -> Iterable[str]:
    quoted = json.dumps(value)[1:-1]
    return value, quoted, json.dumps(quoted)[1:-1], base64.b64encode(value.encode()).decode()


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        with suppress(ValueError):  # docker, gcp and azure-sdk secrets are JSON text
            if isinstance(inner := json.loads(value), dict):
                yield from _texts(inner)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
