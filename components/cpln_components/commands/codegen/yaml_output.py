"""Objects as `cpln apply` manifests, or as the operator's custom resources."""

from collections.abc import Iterable, Sequence
from typing import Any

from cpln_components.checks.operator import CRON_CRASHES_OPERATOR
from cpln_components.commands.codegen.objects import Declared, ScopeNeeded, Written, in_order
from cpln_components.manifests import default_namespace, dump_yaml, to_custom_resource
from cpln_components.manifests.native_secrets import UNSYNCED_ANNOTATION
from cpln_components.models.cluster_names import POLICY_ANNOTATION
from cpln_components.models.shapes import fields_of

_FIRST = ("kind", "name", "gvc")
_CAUTIONS = {
    "org": "the operator can't sync an org; apply it as a manifest",
    "mk8s": "the operator can't sync an mk8s cluster; apply it as a manifest",
    "serviceaccount": "the operator writes a service account whole, which may revoke its keys",
    "agent": "the operator never shows a new agent's bootstrap config",
}


def as_manifests(objects: Iterable[Declared]) -> Written:
    ordered = in_order(objects)
    members = [item for item in ordered if item.kind.in_gvc]
    stated = next((index for index, item in enumerate(members) if item.gvc), len(members))
    if stray := next((item for item in members[stated:] if not item.gvc), None):
        raise ScopeNeeded(
            f"{stray.title} names no GVC, and in one file with {members[stated].title} `cpln apply` would "
            "give it another object's. Give --gvc, or convert the files one at a time."
        )
    return Written(dump_yaml(map(_tidy, ordered)))


def as_custom_resources(objects: Iterable[Declared], *, org: str | None, namespace: str | None) -> Written:
    """Without `namespace`, a GVC and what is in it go to `<org>-<gvc>` and the rest to `<org>`."""
    ordered = in_order(objects)
    if org is None:
        raise ScopeNeeded("A custom resource names its org, and these files don't. Give --org.")
    if stray := next((item for item in ordered if item.kind.in_gvc and not item.gvc), None):
        raise ScopeNeeded(f"A custom resource names its GVC, and {stray.title} doesn't. Give --gvc.")
    resources = []
    for item in ordered:
        home = namespace or default_namespace(org, item.name if item.kind.name == "gvc" else item.gvc)
        resources.append(resource := to_custom_resource(_tidy(item), org=org, namespace=home))
        if item.keep:
            resource["metadata"].setdefault("annotations", {})[POLICY_ANNOTATION] = "keep"
    _refuse_collisions(ordered, resources)
    return Written(dump_yaml(resources), _cautions(ordered, resources))


def left_out(reasons: dict[str, str], written: Written) -> Written:
    """Says in the file too what it lacks, for whoever reads it later."""
    notes = [f"Left out {title}: {reason}." for title, reason in reasons.items()]
    comments = "".join(f"# {ascii(note)[1:-1]}\n" for note in notes)
    return Written(comments + written.text, notes + written.notes)


def _tidy(item: Declared) -> dict[str, Any]:
    order = [*_FIRST, *fields_of(item.kind.model).by_api]
    return {key: item.data[key] for key in order if key in item.data} | item.data


def _refuse_collisions(objects: Sequence[Declared], resources: Sequence[dict[str, Any]]) -> None:
    first: dict[tuple[str, ...], Declared] = {}
    for item, resource in zip(objects, resources, strict=True):
        metadata = resource["metadata"]
        other = first.setdefault((resource["kind"], metadata["namespace"], metadata["name"]), item)
        if other is not item:
            raise ScopeNeeded(f"{other.title} and {item.title} would be one resource. Leave out --namespace.")


def _cautions(objects: Sequence[Declared], resources: Sequence[dict[str, Any]]) -> list[str]:
    notes = [f"{item.title}: {_CAUTIONS[item.kind.name]}." for item in objects if item.kind.name in _CAUTIONS]
    for item in objects:
        if item.kind.name == "workload" and item.data["spec"].get("type") == "cron":
            notes.append(f"{item.title}: {CRON_CRASHES_OPERATOR}; apply it as a manifest.")
    if any(UNSYNCED_ANNOTATION in resource["metadata"].get("annotations", ()) for resource in resources):
        notes.append("The operator syncs neither a secret's description nor its tags outside cpln.io/.")
    lost = {path for item in objects for path in item.kind.open_paths if _has(item.data, path.split("."))}
    if lost:
        notes.append(
            f"Control Plane's CRDs refuse or drop {', '.join(sorted(lost))}. "
            "Install the operator with this library's Operator, which opens them."
        )
    if namespaces := sorted({resource["metadata"]["namespace"] for resource in resources}):
        notes.append(f"Create these namespaces before applying: {', '.join(namespaces)}.")
    return notes


def _has(data: Any, steps: Sequence[str]) -> bool:
    if not steps:
        return data is not None
    held = data.get(steps[0].removesuffix("[]")) if isinstance(data, dict) else None
    return any(_has(item, steps[1:]) for item in (held or () if steps[0].endswith("[]") else [held]))
