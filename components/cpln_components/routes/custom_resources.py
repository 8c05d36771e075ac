"""The custom resource for an object, as the operator and files routes both write it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.lifecycle.annotations import ALLOW_DELETE, DERIVED_FOR
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.owners import Claimant, Owner, object_id
from cpln_components.lifecycle.secrets import hides_data
from cpln_components.lifecycle.values import has_pending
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
from cpln_components.run.declaration import Declaration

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


def owner_for(desired: Desired, claimant: Claimant) -> Owner | None:
    """The tag to write, or None while a preview cannot know it. An object keeps the holder that it has."""
    if claimant.recorded and claimant.recorded.place == claimant.place:
        holder = claimant.recorded.holder
    elif claimant.stack_id:
        holder = f"{claimant.place}.{claimant.stack_id}.{object_id(desired.path)}"
    else:
        return None
    return Owner(claimant.stack, holder, desired.keep, desired.shared)


def resource_for(declaration: Declaration, body: Json, namespace: str, owner: Owner | None) -> Json:
    """The custom resource or Secret for an object. `owner` is None while a preview cannot know it."""
    tag = UNKNOWN if owner is None else str(owner)
    if hides_data(body):
        resource = _native_secret(declaration.org, body, namespace)
    else:
        if body["kind"] == "workload":
            body = _filled(body, {"spec": {"firewallConfig": _CLOSED_FIREWALL}})
        body = {"tags": {}, **_without_empty_maps(body, shape_of(declaration.kind.model))}
        if body["tags"] is not UNKNOWN:
            body["tags"] = {**body["tags"], OWNER_TAG: tag}
        resource = to_custom_resource(body, org=declaration.org, namespace=namespace)
    annotations = resource["metadata"].setdefault("annotations", {})
    annotations[OWNER_TAG] = tag  # An edit in the console can change the tag, but not this annotation.
    life = declaration.lifecycle
    if life.keep:
        annotations[POLICY_ANNOTATION] = "keep"
    if life.keep and life.derived_for:
        annotations[DERIVED_FOR] = life.derived_for
    if life.allow_delete:
        annotations[ALLOW_DELETE] = "true"
    annotations |= waivers_annotation(life.waivers)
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
    """The value without empty maps.

    Server-side apply turns a map that it empties into null, which the CRD refuses. So an empty part spells
    out one of its defaults, and is left out only where it means nothing.
    """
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
