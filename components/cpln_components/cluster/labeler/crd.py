"""The Labeler's CustomResourceDefinition."""

from typing import Any

from cpln_components.cluster.lookup import Json
from cpln_components.cluster.objects import manifest
from cpln_components.labeler import syntax

GROUP, VERSION, KIND = "clusterops.io", "v1alpha1", "Labeler"
API_VERSION = f"{GROUP}/{VERSION}"

_STRING, _INTEGER = {"type": "string"}, {"type": "integer"}


def is_key(variable: str) -> str:
    """The CEL for `syntax.is_key`."""
    return f"{variable}.matches('{syntax.KEY_LENGTH_PATTERN}') && {variable}.matches('{syntax.KEY_PATTERN}')"


def _object(*required: str, **properties: Json) -> dict[str, Any]:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def _schema() -> Json:
    spec = _object(
        "customLabels",
        customLabels={
            "description": "Labels for every Deployment in this namespace.",
            "type": "object",
            # Otherwise a server-side apply that empties the map makes it null, and is refused.
            "x-kubernetes-map-type": "atomic",
            "maxProperties": syntax.MAX_LABELS,
            "additionalProperties": {
                "type": "string",
                "maxLength": syntax.MAX_VALUE_LENGTH,
                "pattern": syntax.VALUE_PATTERN,
            },
            "x-kubernetes-validations": [{"rule": f"self.all(k, {is_key('k')})", "message": syntax.KEY_RULE}],
        },
        prune={"description": "Take labels back when they, or this Labeler, are removed.", "type": "boolean"},
    )
    condition = _object(
        "type",
        "status",
        type=_STRING,
        status=_STRING,
        reason=_STRING,
        message=_STRING,
        observedGeneration=_INTEGER,
        lastTransitionTime={"type": "string", "format": "date-time"},
    )
    status = _object(
        observedGeneration=_INTEGER,
        deployments={"description": "Deployments in this namespace.", **_INTEGER},
        labeled={"description": "Those that have every label that this Labeler gets to set.", **_INTEGER},
        conflicts={
            "description": "Keys on which another Labeler prevails, with its name and value.",
            "type": "array",
            "items": _object("key", key=_STRING, winner=_STRING, value=_STRING),
        },
        conditions={
            "type": "array",
            "items": condition,
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["type"],
        },
    )
    return _object("spec", spec=spec, status=status)


def crd() -> Json:
    ready = '.status.conditions[?(@.type=="Ready")]'
    columns = [
        ("Ready", "string", f"{ready}.status"),
        ("Reason", "string", f"{ready}.reason"),
        ("Labeled", "integer", ".status.labeled"),
        ("Deployments", "integer", ".status.deployments"),
        ("Prune", "boolean", ".spec.prune"),
        ("Age", "date", ".metadata.creationTimestamp"),
    ]
    served = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": n, "type": kind, "jsonPath": path} for n, kind, path in columns
        ],
        "schema": {"openAPIV3Schema": _schema()},
    }
    return manifest(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        f"labelers.{GROUP}",
        spec={
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": KIND, "listKind": f"{KIND}List", "plural": "labelers", "singular": "labeler"},
            "versions": [served],
        },
    )
