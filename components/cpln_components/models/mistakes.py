"""Mistakes are values that Control Plane accepts but nobody intends.

In a manifest a mistake is a warning. In a shortcut argument, such as `port=`, it is an error.
"""

from collections.abc import Collection
from dataclasses import replace

from cpln_components.models.base import Resource, warnings_of
from cpln_components.models.errors import InvalidObject, caller
from cpln_components.models.values import Path
from cpln_components.models.warning_ids import MISTAKES


def refuse_mistakes(resource: Resource, shortcut_paths: Collection[Path]) -> None:
    """Raises `InvalidObject` for the mistakes at, above or below the fields that shortcuts have set."""
    if not shortcut_paths:
        return
    faults = [
        replace(fault, warning=False, source=caller())
        for fault in warnings_of(resource)
        if fault.id in MISTAKES and any(_overlap(fault.path, path) for path in shortcut_paths)
    ]
    if faults:
        raise InvalidObject(resource.kind, faults)


def _overlap(first: Path, second: Path) -> bool:
    return first[: len(second)] == second[: len(first)]
