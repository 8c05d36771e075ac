"""Converts API objects to and from what the operator reads: `cpln.io/v1` resources and labelled Secrets."""

from collections.abc import Iterator, Mapping
from typing import Any

from cpln_components.manifests import names
from cpln_components.manifests.findings import BadShape
from cpln_components.manifests.metadata import annotations_of, name_of, section
from cpln_components.manifests.native_secrets import from_native_secret, reasons_not_synced, to_native_secret
from cpln_components.models.cluster_names import API_VERSION, NAME_ANNOTATION, ORG_ANNOTATION
from cpln_components.models.kinds import KIND_OF_CRD, KINDS, Kind
from cpln_components.models.reading import nearest
from cpln_components.models.scalars import as_text
from cpln_components.models.values import Path

_WRAPPING = ("apiVersion", "kind", "metadata", "name", "org", "status")
_EACH = object()
_TEXT_ONLY = (
    ("tags", _EACH),
    ("memberQuery", "spec", "terms", _EACH, "value"),
    ("targetQuery", "spec", "terms", _EACH, "value"),
    ("spec", "staticPlacement", "locationQuery", "spec", "terms", _EACH, "value"),
)
"""The paths at which the API also accepts a number or a boolean, but the CRDs accept only text."""


def to_custom_resource(data: Mapping[str, Any], *, org: str, namespace: str) -> dict[str, Any]:
    """The resource that makes the operator write `data`, an object in the API's spelling.

    Unresolved Outputs pass through untouched, except in a secret's data, which must be known to be encoded.
    """
    if data["kind"] == "secret":
        return to_native_secret(data, org=org, namespace=namespace)
    if not KINDS[data["kind"]].crd_kind:
        raise BadShape(((), f"the operator has no custom resource for a {data['kind']}; use the API for it"))
    body = {key: value for key, value in data.items() if key not in _WRAPPING}
    for path in _TEXT_ONLY:
        body = _with_text_at(body, path)
    return {
        "apiVersion": API_VERSION,
        "kind": KINDS[data["kind"]].crd_kind,
        "metadata": names.metadata_for(data["name"], namespace),
        "org": org,
        **body,
    }


def from_custom_resource(resource: Mapping[str, Any]) -> dict[str, Any]:
    """The object, in the API's spelling, that the operator writes for a resource or a Secret."""
    if is_native_secret(resource):
        return from_native_secret(resource)
    body = {key: value for key, value in resource.items() if key not in _WRAPPING}
    return {"kind": _kind_of(resource).name, "name": name_of(resource), **body}


def is_native_secret(resource: Mapping[str, Any]) -> bool:
    return resource.get("kind") == "Secret" and resource.get("apiVersion", "v1") == "v1"


def org_of(resource: Mapping[str, Any]) -> Any:
    return annotations_of(resource).get(ORG_ANNOTATION) if is_native_secret(resource) else resource.get("org")


def misplaced(resource: Mapping[str, Any]) -> Iterator[tuple[Path, str]]:
    """Yields the path and message of each mistake in a resource's Kubernetes fields.

    The operator silently ignores a resource with most of these mistakes, and gives it no status.
    """
    if is_native_secret(resource):
        yield from reasons_not_synced(resource)
        return
    kind, name = _kind_of(resource), name_of(resource)
    title = f"{kind.name} {name!r}"
    if resource["apiVersion"] != API_VERSION:
        yield ("apiVersion",), f"{title}: the operator serves no such version; write {API_VERSION}"
    for key in ("org", "gvc") if kind.in_gvc else ("org",):
        if not resource.get(key) and key not in section(resource, "spec"):
            yield (
                (key,),
                f"{title} names no {key}, so the operator would ignore it; add `{key}:` beside `kind`",
            )
    if resource.get("name", name) != name:
        yield (
            ("name",),
            f"{title} has a second name at the top; move it to the annotation {NAME_ANNOTATION}",
        )


def _kind_of(resource: Mapping[str, Any]) -> Kind:
    written = str(resource.get("kind"))
    if written in KIND_OF_CRD:
        return KINDS[KIND_OF_CRD[written]]
    if written.lower() == "secret":
        fix = "a secret is a native Secret, with `apiVersion: v1`"
    elif near := nearest(written, KIND_OF_CRD) or (written in KINDS and KINDS[written].crd_kind):
        fix = f"write {near!r}"
    else:
        fix = f"use one of {', '.join(sorted(KIND_OF_CRD))}"
    raise BadShape((("kind",), f"{API_VERSION} has no kind {written!r} to declare; {fix}"))


def _with_text_at(value: Any, path: tuple[object, ...]) -> Any:
    if not path:
        return as_text(value)
    step, rest = path[0], path[1:]
    if isinstance(value, Mapping):
        return {k: _with_text_at(v, rest) if step is _EACH or step == k else v for k, v in value.items()}
    if isinstance(value, list | tuple) and step is _EACH:
        return [_with_text_at(item, rest) for item in value]
    return value
