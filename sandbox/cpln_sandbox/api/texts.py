"""Texts that the server trims, lower-cases or cleans as a path before it stores them."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

from cpln_sandbox.api.replies import Json
from cpln_sandbox.api.trees import each

Change = Callable[[str], str]


def _cleaned(path: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", path))


_CHANGES: dict[str, dict[str, Change]] = {
    "gvc": {"spec.env.[].name": str.strip},
    "identity": {
        "networkResources.[].FQDN": str.lower,
        "nativeNetworkResources.[].FQDN": str.lower,
        "nativeNetworkResources.[].gcpServiceConnect.targetService": lambda name: name.strip("/"),
    },
    "policy": {"bindings.[].permissions": str.strip},
    "secret": {"data.repos": lambda repo: re.sub("^[^/]*", lambda host: host[0].lower(), repo)},
    "workload": {
        "spec.containers.[].env.[].name": str.strip,
        "spec.containers.[].workingDir": _cleaned,
        "spec.containers.[].volumes.[].path": _cleaned,
        "spec.containers.[].volumes.[].uri": lambda uri: uri.rstrip("/"),
    },
}


def normalise(body: Json, kind: str) -> None:
    changes = {"description": str.strip, **_CHANGES.get(kind, {})}
    # A dictionary secret may have a key named `repos` too.
    if kind == "secret" and body.get("type") != "ecr":
        del changes["data.repos"]
    for path, change in changes.items():
        parent_path, _, key = path.rpartition(".")
        for parent in each(body, parent_path, dict):
            if key in parent:
                parent[key] = changed(parent[key], change)


def changed(value: Any, change: Change) -> Any:
    """A text after the change, or a list with each text changed. Anything else is left as it is."""
    if isinstance(value, list):
        return [changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
