"""Control Plane secrets as the labelled Kubernetes Secrets that the operator syncs."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cpln_components.manifests import names
from cpln_components.manifests.findings import BadShape
from cpln_components.manifests.metadata import annotations_of, name_of, section
from cpln_components.models.base import pending
from cpln_components.models.cluster_names import (
    HEALTH_ANNOTATION,
    HEALTH_MESSAGE_ANNOTATION,
    MANAGED_BY_LABEL,
    MANAGED_BY_OPERATOR,
    OPERATOR_ANNOTATIONS,
    OPERATOR_NAMESPACE,
    ORG_ANNOTATION,
)
from cpln_components.models.scalars import as_text
from cpln_components.models.values import Path

UNSYNCED_ANNOTATION = "cpln-components/unsynced"
"""Holds, as JSON, the description and tags that the operator can't sync, so converting back loses nothing."""

_SINGLE_VALUE_TYPES = ("docker", "gcp", "azure-sdk")
_SYNCED_TAG = re.compile(r"cpln\.io/[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_NOT_TAGS = {*OPERATOR_ANNOTATIONS, HEALTH_ANNOTATION, HEALTH_MESSAGE_ANNOTATION}
_FIELDS = {"apiVersion", "kind", "metadata", "type", "data", "stringData", "immutable"}


def to_native_secret(secret: Mapping[str, Any], *, org: str, namespace: str) -> dict[str, Any]:
    title = f"secret {secret['name']!r}"
    if secret["type"] == "ecr":
        raise BadShape(
            (("type",), f"{title}: a Kubernetes Secret can't hold an ecr secret's repos; apply it by the API")
        )
    if secret.get("data") is None:
        raise BadShape((("data",), f"{title} has no data, and would be written as an empty secret"))
    if namespace == OPERATOR_NAMESPACE:
        raise BadShape(
            ((), f"{title}: the operator syncs no Secret from {namespace!r}; use another namespace")
        )
    values = {"value": secret["data"]} if secret["type"] in _SINGLE_VALUE_TYPES else secret["data"]
    tags = secret.get("tags") or {}
    synced = {} if pending(tags) else {k: as_text(v) for k, v in tags.items() if _SYNCED_TAG.fullmatch(k)}
    if pending(values) or pending(tags) or any(map(pending, values.values())):
        raise BadShape((("data",), f"{title} can't be written before its values are known"))

    metadata = names.metadata_for(secret["name"], namespace)
    metadata["labels"] = {MANAGED_BY_LABEL: MANAGED_BY_OPERATOR}
    metadata["annotations"] = {
        ORG_ANNOTATION: org,
        **metadata.pop("annotations", {}),
        **{key: value for key, value in synced.items() if key not in _NOT_TAGS},
        **_unsynced(secret.get("description"), {k: v for k, v in tags.items() if k not in synced}),
    }
    data = {k: base64.b64encode(as_text(v).encode()).decode() for k, v in values.items() if v is not None}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": secret["type"], "data": data}


def _unsynced(description: Any, tags: Mapping[str, Any]) -> dict[str, str]:
    rest: dict[str, Any] = {"description": description} if isinstance(description, str) else {}
    if known := {key: value for key, value in tags.items() if not pending(value)}:
        rest["tags"] = known
    return {UNSYNCED_ANNOTATION: json.dumps(rest, ensure_ascii=False)} if rest else {}


def from_native_secret(resource: Mapping[str, Any]) -> dict[str, Any]:
    """The secret as the operator would send it. It has no `data` if the Secret has none."""
    name = name_of(resource)
    secret = {"kind": "secret", "name": name, **_read_unsynced(resource)}
    tags = {
        k: v for k, v in annotations_of(resource).items() if k.startswith("cpln.io/") and k not in _NOT_TAGS
    }
    if tags:
        secret["tags"] = secret.get("tags", {}) | tags
    secret["type"] = str(resource.get("type") or "opaque").lower()
    if resource.get("data") is None and resource.get("stringData") is None:
        return secret
    values = _decoded(name, section(resource, "data")) | dict(section(resource, "stringData"))
    if secret["type"] not in _SINGLE_VALUE_TYPES:
        return secret | {"data": values}
    if list(values) != ["value"]:
        raise BadShape(
            (("data",), f"Secret {name!r}: a {secret['type']} secret has one key; name it `value`")
        )
    return secret | {"data": values["value"]}


def _read_unsynced(resource: Mapping[str, Any]) -> dict[str, Any]:
    try:
        rest = json.loads(annotations_of(resource).get(UNSYNCED_ANNOTATION, "{}"))
    except (TypeError, ValueError, RecursionError):
        rest = None
    if (
        isinstance(rest, dict)
        and rest.keys() <= {"description", "tags"}
        and isinstance(rest.get("tags", {}), dict)
    ):
        return rest
    raise BadShape(
        (
            ("metadata", "annotations", UNSYNCED_ANNOTATION),
            f"annotation {UNSYNCED_ANNOTATION} is not JSON with a description and tags; fix or remove it",
        )
    )


def _decoded(name: str, data: Mapping[str, Any]) -> dict[str, str]:
    values = {}
    reasons = []
    for key, value in data.items():
        try:
            values[key] = base64.b64decode(re.sub("[\r\n]", "", value), validate=True).decode()
        except (TypeError, ValueError):
            message = (
                f"Secret {name!r}: data.{key} is not base64 of text; encode it, or move it to stringData"
            )
            reasons.append((("data", key), message))
    if reasons:
        raise BadShape(*reasons)
    return values


def is_operator_credentials(resource: Mapping[str, Any]) -> bool:
    """Whether a Secret holds the operator's own token.

    That has the same label as the Secrets that the operator syncs, but is not a Control Plane secret.
    """
    in_its_namespace = section(resource, "metadata").get("namespace") == OPERATOR_NAMESPACE
    keys = {*section(resource, "data"), *section(resource, "stringData")}
    return in_its_namespace and keys == {"token"} and ORG_ANNOTATION not in annotations_of(resource)


def reasons_not_synced(resource: Mapping[str, Any]) -> Iterator[tuple[Path, str]]:
    """Yields the path and message of each reason why the operator would silently ignore this Secret."""
    title = f"Secret {name_of(resource)!r}"
    if section(resource, "metadata", "labels").get(MANAGED_BY_LABEL) != MANAGED_BY_OPERATOR:
        label = f"{MANAGED_BY_LABEL}: {MANAGED_BY_OPERATOR}"
        yield ("metadata", "labels"), f"{title} is invisible to the operator; add the label `{label}`"
    if not annotations_of(resource).get(ORG_ANNOTATION):
        annotation = f"{ORG_ANNOTATION}: <your org>"
        yield ("metadata", "annotations"), f"{title} names no org; add the annotation `{annotation}`"
    if section(resource, "metadata").get("namespace") == OPERATOR_NAMESPACE:
        yield (
            ("metadata", "namespace"),
            f"{title} is in {OPERATOR_NAMESPACE!r}, where the operator syncs no Secret; "
            "move it to another namespace",
        )
    for key in resource:
        if key not in _FIELDS:
            yield (key,), f"{title}: a Kubernetes Secret has no field {key!r}; remove it"
