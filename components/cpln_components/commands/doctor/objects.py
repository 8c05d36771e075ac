"""Custom resources and Secrets that are refused, ignored, never synced or stuck deleting."""

import base64
import re
from collections.abc import Collection, Iterator

from cpln_components.commands.doctor.diagnosis import READ_LOG, RESTART, Diagnosis
from cpln_components.commands.doctor.reading import age_s, at, readable
from cpln_components.commands.doctor.schemas import NEVER_SYNCED_KINDS
from cpln_components.commands.doctor.snapshot import Snapshot, place_of
from cpln_components.lifecycle.redaction import redacted
from cpln_components.lifecycle.secrets import secret_values
from cpln_components.manifests.custom_resources import misplaced, org_of
from cpln_components.models.cluster_names import (
    HEALTH_ANNOTATION,
    HEALTH_MESSAGE_ANNOTATION,
    POLICY_ANNOTATION,
)
from cpln_components.models.kinds import Kind
from cpln_components.models.values import Json

_FINALIZER = "cpln.io/sync-protection"


def check(seen: Snapshot, grace_s: float, *, working_keys: Collection[str]) -> Iterator[Diagnosis]:
    for kind, resource in seen.resources:
        yield from readable(_check_one(seen, kind, resource, grace_s, org_of(resource) in working_keys))


def _check_one(
    seen: Snapshot, kind: Kind, resource: Json, grace_s: float, key_works: bool
) -> Iterator[Diagnosis]:
    metadata, (namespace, name) = resource["metadata"], place_of(resource)
    subject = f"{kind.crd_kind} {namespace}/{name}"
    if deleted := metadata.get("deletionTimestamp"):
        if _FINALIZER in metadata.get("finalizers", ()) and age_s(deleted) >= grace_s:
            error = _sync_state(seen, kind, resource)[1]
            yield Diagnosis(
                "stuck-deleting",
                subject,
                f"It has waited for the operator since {deleted}. {error}".strip(),
                "Delete what still uses the object, or fix the operator; the deletion then ends by itself. "
                f"To leave the object in Control Plane, annotate the resource {POLICY_ANNOTATION}=keep.",
            )
    elif mistakes := list(misplaced(resource)):
        for _, sentence in mistakes:
            problem, _, fix = sentence.rpartition("; ")
            check = "secret-ignored" if kind.name == "secret" else "misplaced-field"
            yield Diagnosis(check, subject, f"{problem}.", f"{fix[0].upper()}{fix[1:]}.")
    elif kind.name in NEVER_SYNCED_KINDS:
        problem = f"The operator cannot sync an object of kind {kind.name}: the API has no such path."
        yield Diagnosis(
            "kind-unsupported", subject, problem, f"Declare it with `{kind.title}`, which calls the API."
        )
    elif not seen.manages(kind):
        problem = "The operator's MANAGE_KINDS leaves its kind out."
        yield Diagnosis("kind-not-managed", subject, problem, f"Add {kind.crd_kind} to the list.")
    else:
        synced, error = _sync_state(seen, kind, resource)
        if error:
            yield _failure(subject, error, key_works)
        elif not synced and age_s(_last_edit(metadata)) >= grace_s:
            problem = f"The operator has not synced its edit of {_last_edit(metadata)}."
            fix = f"Fix the findings about the operator and the credentials. If there are none: {READ_LOG}"
            yield Diagnosis("never-synced", subject, problem, fix)


def _sync_state(seen: Snapshot, kind: Kind, resource: Json) -> tuple[bool, str]:
    """Whether the latest edit is in Control Plane, and the operator's error with secret values cut out."""
    if kind.name != "secret":
        state = at(resource, "status", "operator") or {}
        error = redacted(state.get("validationError", ""), secret_values(resource | {"kind": kind.name}))
        return state.get("lastSyncedGeneration") == resource["metadata"]["generation"], error
    shadow = seen.shadows.get(place_of(resource))
    if state := at(shadow, "status", "operator"):
        synced = state.get("lastSyncedGeneration", 0) >= int(resource["metadata"]["resourceVersion"])
    else:  # A new shadow resource has no status for a whole interval, only annotations.
        synced = at(shadow, "metadata", "annotations", HEALTH_ANNOTATION) == "Healthy"
    error = at(state, "validationError") or at(shadow, "metadata", "annotations", HEALTH_MESSAGE_ANNOTATION)
    if not error:
        return synced, ""
    whole = seen.cluster.get("/api/v1/namespaces/{}/secrets/{}".format(*place_of(resource)))
    values = [
        base64.b64decode(value).decode(errors="replace") for value in (at(whole, "data") or {}).values()
    ]
    return False, redacted(error, values)


def _failure(subject: str, error: str, key_works: bool) -> Diagnosis:
    status = int(found[1]) if (found := re.search(r"-> status (\d+)", error)) else 0
    if not status and "failed calling webhook" in error:
        fix = (
            "Fix any finding about the operator or its webhook. If there is none, a firewall keeps the API "
            "server from the pod's port, as on private GKE: open it, or set Operator(webhook_port=10250)."
        )
        return Diagnosis("webhook-unreachable", subject, error, fix)
    if status == 401 and key_works:
        fix = (
            f"The operator keeps the key that it first read. Unless that is the one in its Secret: {RESTART}"
        )
        return Diagnosis("stale-key", subject, error, fix)
    if status == 401:
        return Diagnosis("refused", subject, error, "Replace the org's key: see the finding key-refused.")
    if status == 403:
        fix = "Put the operator's service account in superusers, or in a group with equal policies."
        return Diagnosis("permission-denied", subject, error, fix)
    if 400 <= status < 500:
        fix = "Change what the message names; `cpln-components validate` checks a file. The operator retries."
        return Diagnosis("refused", subject, error, fix)
    return Diagnosis(
        "api-unreachable", subject, error, "Check that the operator's pod reaches its CPLN_API_URL."
    )


def _last_edit(metadata: Json) -> str:
    edits = [entry for entry in metadata.get("managedFields", ()) if entry.get("subresource") != "status"]
    return str(max([metadata["creationTimestamp"], *(entry["time"] for entry in edits if "time" in entry)]))
