"""Turns Control Plane's names into names that Kubernetes accepts."""

import hashlib
import re
from typing import Any

from cpln_components.models.cluster_names import NAME_ANNOTATION, OPERATOR_NAMESPACE

_LONGEST_LABEL = 63
_LONGEST_NAME = 253
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"{_LABEL}(\.{_LABEL})*")


def is_namespace(name: object) -> bool:
    return isinstance(name, str) and len(name) <= _LONGEST_LABEL and bool(re.fullmatch(_LABEL, name))


def default_namespace(org: str, gvc: str | None = None) -> str:
    """The namespace for an object: `<org>-<gvc>` for a GVC and what is in it, and `<org>` for the rest."""
    name = org if gvc is None else f"{org}-{gvc}"
    # The operator syncs no Secret from its own namespace.
    return name if len(name) <= _LONGEST_LABEL and name != OPERATOR_NAMESPACE else _hashed(name)


def metadata_for(name: str, namespace: str) -> dict[str, Any]:
    if len(name) <= _LONGEST_NAME and _SUBDOMAIN.fullmatch(name):
        return {"name": name, "namespace": namespace}
    return {"name": _hashed(name), "namespace": namespace, "annotations": {NAME_ANNOTATION: name}}


def _hashed(name: str) -> str:
    """A DNS label that still reads like the name, and differs for different names."""
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    readable = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[: _LONGEST_LABEL - len(digest) - 1]
    return f"{readable.rstrip('-')}-{digest}".lstrip("-")
