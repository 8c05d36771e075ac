"""What in the cluster stops a write, because the operator would lose or overwrite something."""

from collections.abc import Mapping
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.lifecycle.annotations import PROVIDER
from cpln_components.lifecycle.decisions import Found, Refuse, decide_write
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.owners import Claimant, Owner
from cpln_components.manifests.custom_resources import from_custom_resource, org_of
from cpln_components.manifests.metadata import annotations_of
from cpln_components.models.base import UNKNOWN
from cpln_components.models.cluster_names import (
    MANAGED_BY_LABEL,
    MANAGED_BY_OPERATOR,
    OWNER_TAG,
    POLICY_ANNOTATION,
)
from cpln_components.models.values import Json


def owner_of(resource: Json) -> Owner | None:
    return Owner.read(annotations_of(resource).get(OWNER_TAG))


def where(resource: Json) -> str:
    metadata = resource["metadata"]
    kind = "secret" if resource["kind"] == "Secret" else f"{resource['kind']}.cpln.io"
    return f"-n {metadata['namespace']} {kind} {metadata['name']}"


def is_same_object(desired: Desired, resource: Json) -> bool:
    if (
        resource["kind"] == "Secret"
        and resource["metadata"].get("labels", {}).get(MANAGED_BY_LABEL) != MANAGED_BY_OPERATOR
    ):
        return False
    return (org_of(resource), resource.get("gvc")) == (desired.org, desired.body.get("gvc"))


def held_object(resource: Json) -> Found:
    """The object that a resource stands for, with the owner that its annotation names."""
    body, owner = from_custom_resource(resource), owner_of(resource)
    body["tags"] = {key: value for key, value in (body.get("tags") or {}).items() if key != OWNER_TAG}
    return Found(owner.tagging(body) if owner else body)


def check_resource_here(desired: Desired, resource: Json, claimant: Claimant) -> None:
    """Raises unless the claimant may write over the resource that already has our namespace and name."""
    title, held = desired.title, owner_of(resource)
    if not is_same_object(desired, resource):
        raise CplnError(
            f"{title} would overwrite an unrelated resource (`kubectl get {where(resource)}`). "
            "Choose another name or namespace."
        )
    if resource["metadata"].get("deletionTimestamp"):
        raise CplnError(f"{title} is stuck being deleted. {deletion_remedy(resource)}")
    if claimant.holds(held):
        return
    if held and held.keep and not (claimant.is_namesake(held) and held.stack_id is None):
        raise CplnError(
            f"{title} is still declared by stack {held.stack}, in the same namespace. Remove it there, which "
            "leaves it in Control Plane, then adopt it here."
        )
    if isinstance(decision := decide_write(desired, held_object(resource), claimant), Refuse):
        raise CplnError(decision.reason)


def check_resource_elsewhere(desired: Desired, resource: Json, claimant: Claimant) -> None:
    """Raises unless the claimant may take the object from its resource in another namespace."""
    if owner_of(resource) is None and annotations_of(resource).get(POLICY_ANNOTATION) != "keep":
        raise held_by_hand(desired.title, resource)
    if isinstance(decision := decide_write(desired, held_object(resource), claimant), Refuse):
        raise CplnError(decision.reason)


def held_by_hand(title: str, resource: Json) -> CplnError:
    return CplnError(
        f"{title} is held by another resource, and is deleted with it. Run `kubectl annotate "
        f"{where(resource)} {POLICY_ANNOTATION}=keep`, delete that resource, and use adopt=True."
    )


def provider_mark(title: str, annotations: Mapping[str, Any], identifier: Any, address: str) -> Any:
    """The annotation that records which cluster the provider points at. Raises if that has changed.

    Pulumi replaces a resource whose provider seems to point at another cluster. Finding our resource through
    the new provider proves that the cluster is the same, and there a replacement would delete the live
    object.
    """
    if identifier is UNKNOWN or not address:
        return UNKNOWN
    way, _, before = annotations.get(PROVIDER, "").partition(":")
    if way == "identifier" and identifier and before != identifier:
        fix = f"Give the provider cluster_identifier={before!r}."
    elif way == "address" and before != address:
        fix = "First deploy through cluster_provider(...) with the earlier kubeconfig; then change that."
    else:
        return f"identifier:{identifier}" if identifier else f"address:{address}"
    raise CplnError(
        f"{title}: its provider changed but the cluster is the same, so Pulumi would replace the resource "
        f"and the operator would delete the object. {fix}"
    )


def deletion_remedy(resource: Json) -> str:
    error = resource.get("status", {}).get("operator", {}).get("validationError")
    return (
        f"{f'The operator says: {error}. ' if error else ''}It finishes once the operator runs with valid "
        "credentials and Control Plane allows the deletion; `cpln-components doctor` says which is missing. "
        f"To leave the object in Control Plane instead, run `kubectl annotate {where(resource)} "
        f"{POLICY_ANNOTATION}=keep`."
    )
