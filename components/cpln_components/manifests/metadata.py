"""The parts of a Kubernetes object's metadata that mean something to Control Plane."""

import json
from collections.abc import Mapping
from typing import Any

from cpln_components.manifests.findings import BadShape
from cpln_components.models.cluster_names import NAME_ANNOTATION, POLICY_ANNOTATION, WAIVERS_ANNOTATION


def section(resource: Mapping[str, Any], *path: str) -> Mapping[str, Any]:
    """The mapping at a path, or an empty one if it was left out."""
    found: Any = resource
    for depth, key in enumerate(path, 1):
        found = {} if found.get(key) is None else found[key]
        if not isinstance(found, Mapping):
            raise BadShape((path[:depth], f"{'.'.join(path[:depth])} must be a mapping of keys to values"))
    return dict(found)


def annotations_of(resource: Mapping[str, Any]) -> Mapping[str, Any]:
    return section(resource, "metadata", "annotations")


def name_of(resource: Mapping[str, Any]) -> Any:
    """The object's name in Control Plane."""
    name = section(resource, "metadata").get("name")
    if name is None:
        raise BadShape((("metadata",), f"{resource.get('kind')} has no metadata.name; add it"))
    return annotations_of(resource).get(NAME_ANNOTATION) or name


def is_kept(resource: Mapping[str, Any]) -> bool:
    """Whether the resource is annotated as kept.

    A misspelt policy raises `BadShape`, because the operator would ignore it and delete the object.
    """
    policy = annotations_of(resource).get(POLICY_ANNOTATION)
    if policy not in (None, "keep"):
        raise BadShape(
            (
                ("metadata", "annotations", POLICY_ANNOTATION),
                f"annotation {POLICY_ANNOTATION} is {policy!r}, which the operator ignores; "
                "write `keep`, or remove it",
            )
        )
    return policy is not None


def waivers_of(resource: Mapping[str, Any]) -> dict[str, str]:
    """The resource's waivers, as reasons by rule id.

    A faulty waiver is left out, so what it was meant to waive is still reported.
    """
    try:
        written = json.loads(annotations_of(resource).get(WAIVERS_ANNOTATION, "{}"))
    except (TypeError, ValueError, RecursionError):
        return {}
    if not isinstance(written, dict):
        return {}
    return {name: reason for name, reason in written.items() if isinstance(reason, str) and reason.strip()}
