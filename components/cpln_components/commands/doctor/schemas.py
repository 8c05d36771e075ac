"""Compares the installed CRDs with the models, and with what people applied."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cpln_components.cluster_access.schema import OPEN
from cpln_components.commands.doctor.diagnosis import Diagnosis
from cpln_components.commands.doctor.reading import at, readable
from cpln_components.commands.doctor.snapshot import Snapshot, place_of
from cpln_components.models.cluster_names import API_VERSION
from cpln_components.models.kinds import CRD_KINDS, Kind
from cpln_components.models.shapes import Shape, fields_of, shape_of
from cpln_components.models.values import Json

NEVER_SYNCED_KINDS = ("org", "mk8s")
_GROUP, _VERSION = API_VERSION.split("/")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_FIX = "Install the operator with the `Operator` component, which opens these fields, or use `Org.api`."


def check(seen: Snapshot) -> Iterator[Diagnosis]:
    for kind in CRD_KINDS:
        if kind.name not in NEVER_SYNCED_KINDS:
            yield from readable(_definition(seen, kind))


def _definition(seen: Snapshot, kind: Kind) -> Iterator[Diagnosis]:
    name = f"{kind.plural}.{_GROUP}"
    crd = seen.cluster.get(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")
    served = [item for item in at(crd, "spec", "versions") or () if item["name"] == _VERSION]
    if not served:
        yield Diagnosis(
            "crd-missing", f"crd {name}", "It is not installed.", "Upgrade the operator's Helm release."
        )
        return
    if kind.name == "secret":  # That CRD holds only the status of a native Secret.
        return
    schema = at(served[0], "schema", "openAPIV3Schema")
    if lost := sorted(_uncarried(shape_of(kind.model), schema, "")):
        problem = f"It drops or refuses {_some(lost)}."
        yield Diagnosis("crd-drops-fields", f"crd {name}", problem, _FIX, "warning")
    for resource in (item for its_kind, item in seen.resources if its_kind == kind):
        yield from _pruned_from(kind, resource, schema)


def _field(schema: Json, key: str) -> Json | None:
    """The schema of an object's field, or None if the API server would prune it."""
    known: Json | None = at(schema, "properties", key) or schema.get("additionalProperties")
    return known if isinstance(known, dict) else {OPEN: True} if known or schema.get(OPEN) else None


def _uncarried(shape: Shape, schema: Json | None, path: str) -> Iterator[str]:
    if schema is None or (schema.get("type") == "string" and shape.form in ("model", "list", "map")):
        yield path
    elif shape.form == "list" and "items" in schema:
        yield from _uncarried(shape.item, schema["items"], f"{path}[]")
    elif shape.form == "model" and ("properties" in schema or not schema.get(OPEN)):
        for key, field in fields_of(shape.model).by_api.items():
            if path or key not in ("kind", "name"):
                yield from _uncarried(field.shape, _field(schema, key), f"{path}.{key}".lstrip("."))


def _pruned_from(kind: Kind, resource: Json, schema: Json) -> Iterator[Diagnosis]:
    """Reports the fields that the API server pruned from a resource.

    They can be found because `kubectl apply` keeps what it sent in an annotation.
    """
    applied: Json = {}
    with suppress(ValueError, TypeError):
        applied = dict(json.loads(at(resource, "metadata", "annotations", _LAST_APPLIED)))
    own = {key: value for key, value in applied.items() if key not in ("apiVersion", "kind", "metadata")}
    subject = f"{kind.crd_kind} {'/'.join(place_of(resource))}"
    inside = {f"spec.{key}" for key in ("org", "gvc") if at(own, "spec", key) or at(resource, "spec", key)}
    for path in sorted(inside):
        problem = f"It has {path}, which the operator ignores."
        yield Diagnosis(
            "misplaced-field", subject, problem, f"Move `{path[5:]}:` out of spec, beside `kind`."
        )
    if lost := sorted(set(_pruned(own, schema, "")) - inside):
        problem = f"The CRD dropped {_some(lost)} when it was applied."
        yield Diagnosis("fields-dropped", subject, problem, f"Check the spelling with `validate`. {_FIX}")


def _pruned(value: Any, schema: Json | None, path: str) -> Iterator[str]:
    if schema is None:
        yield path
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _pruned(item, _field(schema, key), f"{path}.{key}".lstrip("."))
    elif isinstance(value, list) and "items" in schema:
        for item in value:
            yield from _pruned(item, schema["items"], f"{path}[]")


def _some(paths: list[str], shown: int = 6) -> str:
    return ", ".join(paths[:shown]) + (f" and {len(paths) - shown} more" if len(paths) > shown else "")
