"""Small operations on plain data in which some values may still be unknown."""

import hashlib
import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from cpln_components.models.values import pending


def rebuilt(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """A copy of nested maps and lists, with `leaf` applied to every other value."""
    if isinstance(value, Mapping):
        return {key: rebuilt(item, leaf) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rebuilt(item, leaf) for item in value]
    return leaf(value)


def has_pending(value: object) -> bool:
    """Whether plain data holds an Output or an unknown."""
    if isinstance(value, Mapping):
        return any(map(has_pending, value.values()))
    return any(map(has_pending, value)) if isinstance(value, list | tuple) else pending(value)


def digest(*values: object) -> str:
    """A short, stable fingerprint. Never pass a secret, because a short one could be guessed from it."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:12]


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
