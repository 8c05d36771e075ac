"""Builds the status of a Labeler."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from .plan import Json, Share

APPLIED = "Applied"
CONFLICT = "Conflict"
INVALID_LABEL = "InvalidLabel"
PATCH_FAILED = "PatchFailed"

_MAX_MESSAGE_LENGTH = 1000


def ready_condition(status: Json | None) -> Json:
    conditions = (status or {}).get("conditions") or ()
    return next((condition for condition in conditions if condition["type"] == "Ready"), {})


def build_status(
    labeler: Json, share: Share, deployments: int, failures: Mapping[str, str]
) -> dict[str, Any]:
    """The status for a Labeler.

    The same facts give the same status, so that an unchanged one need not be written.
    """
    reason, message = _verdict(share, failures)
    ready = str(reason == APPLIED)
    before = ready_condition(labeler.get("status"))
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    generation = labeler["metadata"]["generation"]
    return {
        "observedGeneration": generation,
        "deployments": deployments,
        "labeled": deployments - len(failures),
        "conflicts": [asdict(conflict) for conflict in share.conflicts],
        "conditions": [
            {
                "type": "Ready",
                "status": ready,
                "reason": reason,
                "message": message[:_MAX_MESSAGE_LENGTH],
                "observedGeneration": generation,
                "lastTransitionTime": before["lastTransitionTime"] if before.get("status") == ready else now,
            }
        ],
    }


def _verdict(share: Share, failures: Mapping[str, str]) -> tuple[str, str]:
    if failures:
        name = min(failures)
        others = f" and {len(failures) - 1} more" if len(failures) > 1 else ""
        return PATCH_FAILED, f"Could not patch Deployment {name!r}{others}: {failures[name]}"
    if share.invalid:
        keys = ", ".join(map(repr, share.invalid))
        return INVALID_LABEL, f"Skipped {keys}: Kubernetes refuses the key or its value as a label."
    if share.conflicts:
        lost = "; ".join(f"{c.key!r} is set to {c.value!r} by Labeler {c.winner!r}" for c in share.conflicts)
        return CONFLICT, f"{lost}. The name that sorts first wins."
    return APPLIED, "Every Deployment in the namespace has the labels."
