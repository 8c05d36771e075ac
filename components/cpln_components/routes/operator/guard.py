"""What stops a write: each check names a way in which the operator would lose or overwrite something."""

from collections.abc import Mapping
from typing import Any

from cpln_components.errors import CplnError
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
from cpln_components.providers.ownership import Owner, check_match, check_release
from cpln_components.routes.claims import view_of
from cpln_components.routes.declaration import Declaration

PROVIDER = "cpln-components/provider"


def owner_of(resource: Json) -> Owner | None:
    return Owner.read(annotations_of(resource).get(OWNER_TAG))


def where(resource: Json) -> str:
    metadata = resource["metadata"]
    kind = "secret" if resource["kind"] == "Secret" else f"{resource['kind']}.cpln.io"
    return f"-n {metadata['namespace']} {kind} {metadata['name']}"


def is_same_object(declaration: Declaration, resource: Json) -> bool:
    if (
        resource["kind"] == "Secret"
        and resource["metadata"].get("labels", {}).get(MANAGED_BY_LABEL) != MANAGED_BY_OPERATOR
    ):
        return False
    return (org_of(resource), resource.get("gvc")) == (declaration.org, declaration.gvc)


def check_resource_here(declaration: Declaration, body: Json, resource: Json, owner: Owner) -> None:
    """For a resource that already has the namespace and name that ours would."""
    title, held = declaration.title, owner_of(resource)
    if not is_same_object(declaration, resource):
        raise CplnError(
            f"{title} would overwrite an unrelated resource (`kubectl get {where(resource)}`). "
            "Choose another name or namespace."
        )
    if resource["metadata"].get("deletionTimestamp"):
        raise CplnError(f"{title} is stuck being deleted. {deletion_remedy(resource)}")
    if held is None:
        check_release(title, None, owner, adopt=declaration.lifecycle.adopt)
        check_match(
            declaration.org, body, view_of(declaration, body).managed_view(from_custom_resource(resource))
        )
    elif held.stack != owner.stack:
        check_release(title, held, owner, adopt=True)
        raise CplnError(
            f"{title} is still declared by stack {held.stack}, in the same namespace. Remove it there, which "
            "leaves it in Control Plane, then adopt it here. If this is that stack under a new name, run "
            f"`pulumi config set cpln:owner {held.stack}`."
        )


def check_resource_elsewhere(declaration: Declaration, resource: Json, owner: Owner) -> None:
    """For a resource of the same object in another namespace."""
    kept = annotations_of(resource).get(POLICY_ANNOTATION) == "keep"
    held = owner_of(resource)
    if held is None and not kept:
        raise CplnError(
            f"{declaration.title} is held by another resource, and is deleted with it. Run `kubectl annotate "
            f"{where(resource)} {POLICY_ANNOTATION}=keep`, delete that resource, and use adopt=True."
        )
    check_release(declaration.title, held, owner, adopt=declaration.lifecycle.adopt)


def provider_mark(title: str, annotations: Mapping[str, Any], identifier: Any, address: str) -> Any:
    """Pulumi replaces a resource whose provider seems to point at another cluster. Finding ours through
    the new provider proves it is the same one, where replacing would delete the live object."""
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
