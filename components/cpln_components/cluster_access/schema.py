"""What the operator's CRDs can carry, and how to make them carry the rest."""

from collections.abc import Iterator
from copy import deepcopy

from cpln_components.models.kinds import CRD_KINDS
from cpln_components.models.values import Json, Path

OPEN = "x-kubernetes-preserve-unknown-fields"
_TYPES = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}


def opened(crd: Json) -> Json:
    """The CRD with every path open that Control Plane's schema prunes or mistypes."""
    crd = deepcopy(crd)
    paths = next((kind.open_paths for kind in CRD_KINDS if kind.crd_kind == crd["spec"]["names"]["kind"]), ())
    for version in crd["spec"]["versions"]:
        for path in paths:
            _open(version["schema"]["openAPIV3Schema"], path.split("."))
    return crd


def _open(node: Json, steps: list[str]) -> None:
    if node.get(OPEN) or "additionalProperties" in node:
        return
    name, properties = steps[0].removesuffix("[]"), node.setdefault("properties", {})
    below = properties.get(name, {})
    below = below.get("items", {}) if steps[0].endswith("[]") else below
    if len(steps) > 1 and below.get("type") == "object":
        _open(below, steps[1:])
    else:
        properties[name] = {OPEN: True}


def uncarried(crd: Json, resource: Json) -> list[Path]:
    """The fields of a resource that this CRD would drop or refuse."""
    body = {name: value for name, value in resource.items() if name not in ("apiVersion", "kind", "metadata")}
    return list(_uncarried(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], body, ()))


def _uncarried(node: Json, value: object, path: Path) -> Iterator[Path]:
    if not isinstance(value, str | int | float | list | dict):
        return
    if "type" in node and type(value) not in _TYPES[node["type"]]:
        yield path
    elif isinstance(value, list) and "items" in node:
        for index, item in enumerate(value):
            yield from _uncarried(node["items"], item, (*path, index))
    elif isinstance(value, dict):
        for name, item in value.items():
            below = node.get("properties", {}).get(name, node.get("additionalProperties"))
            if isinstance(below, dict):
                yield from _uncarried(below, item, (*path, name))
            elif not below and not node.get(OPEN):
                yield (*path, name)
