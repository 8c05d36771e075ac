"""The custom resource for an object, as the operator and files routes both write it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.manifests.custom_resources import to_custom_resource
from cpln_components.manifests.names import default_namespace, is_namespace
from cpln_components.models.base import UNKNOWN
from cpln_components.models.cluster_names import (
    OPERATOR_NAMESPACE,
    OWNER_TAG,
    POLICY_ANNOTATION,
    WAIVERS_ANNOTATION,
)
from cpln_components.models.shapes import Shape, fields_of, shape_of
from cpln_components.models.values import Json
from cpln_components.providers.base import has_pending
from cpln_components.providers.ownership import Owner
from cpln_components.routes.declaration import Declaration

_CLOSED_FIREWALL = {
    "external": {"inboundAllowCIDR": [], "outboundAllowCIDR": [], "outboundAllowHostname": []},
    "internal": {"inboundAllowType": "none", "inboundAllowWorkload": []},
}


def checked_namespace(namespace: str | None) -> str | None:
    if namespace is None:
        return None
    if not is_namespace(namespace):
        raise CplnError(
            f"The namespace {namespace!r} must be plain text of up to 63 lower-case letters, digits and "
            "hyphens."
        )
    if namespace == OPERATOR_NAMESPACE:
        raise CplnError(f"The operator syncs no Secret from {namespace!r}. Choose another namespace.")
    return namespace


def namespace_for(declaration: Declaration, chosen: str | None) -> str:
    gvc = declaration.name if declaration.kind.name == "gvc" else declaration.gvc
    return chosen or default_namespace(declaration.org, gvc)


def resource_for(declaration: Declaration, body: Json, namespace: str, owner: Owner | None) -> Json:
    """`owner` is None while a preview cannot know it."""
    tag = UNKNOWN if owner is None else str(owner)
    if body["kind"] == "secret":
        resource = _native_secret(declaration.org, body, namespace)
    else:
        if body["kind"] == "workload":
            body = _filled(body, {"spec": {"firewallConfig": _CLOSED_FIREWALL}})
        body = {"tags": {}, **_without_empty_maps(body, shape_of(declaration.kind.model))}
        if body["tags"] is not UNKNOWN:
            body["tags"] = {**body["tags"], OWNER_TAG: tag}
        resource = to_custom_resource(body, org=declaration.org, namespace=namespace)
    annotations = resource["metadata"].setdefault("annotations", {})
    annotations[OWNER_TAG] = tag  # the tag follows edits in the console; this does not
    if declaration.lifecycle.keep:
        annotations[POLICY_ANNOTATION] = "keep"
    annotations |= waivers_annotation(declaration.lifecycle.waivers)
    return resource


def waivers_annotation(waivers: Mapping[str, str]) -> dict[str, str]:
    return {WAIVERS_ANNOTATION: json.dumps(waivers, sort_keys=True)} if waivers else {}


def _native_secret(org: str, body: Json, namespace: str) -> Json:
    known = {name: value for name, value in body.items() if not has_pending(value)}
    if "data" in known:
        return to_custom_resource(known, org=org, namespace=namespace)
    empty = to_custom_resource({**known, "type": "opaque", "data": {}}, org=org, namespace=namespace)
    return empty | {"type": body["type"], "data": UNKNOWN}


def _without_empty_maps(value: Json, shape: Shape) -> Json:
    """Server-side apply turns a map that it empties into null, which the CRD refuses. So an empty part
    spells out one of its defaults, and is left out only where it means nothing."""
    if shape.form != "model":
        return value
    fields, result = fields_of(shape.model).by_api, {}
    for name, item in value.items():
        if name in fields and isinstance(item, dict):
            below = fields[name].shape
            item = _without_empty_maps(item, below) or _filler(below)
        if item is not None:
            result[name] = item
    return result


def _filler(shape: Shape) -> Json | None:
    fields = fields_of(shape.model).by_api.values() if shape.form == "model" else None
    if not fields:
        return None if fields is None else {}
    defaults = (
        (f.api, f.shape.default.value)
        for f in fields
        if f.shape.default and not callable(f.shape.default.value)
    )
    lists: Iterator[tuple[str, Any]] = ((f.api, []) for f in fields if f.shape.form == "list")
    return dict([first]) if (first := next(defaults, None) or next(lists, None)) else None


def _filled(value: Any, defaults: Any) -> Any:
    """`value`, with `defaults` wherever it says nothing."""
    if not isinstance(value, Mapping) or not isinstance(defaults, Mapping):
        return value
    return {**value, **{key: _filled(value.get(key, default), default) for key, default in defaults.items()}}
