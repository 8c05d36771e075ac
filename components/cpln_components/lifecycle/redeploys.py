"""When to redeploy a workload. A running workload sees a secret's new value only after a redeploy."""

from collections.abc import Mapping

REDEPLOY_TAG = "cpln/deployTimestamp"
"""Changing this tag makes Control Plane redeploy a workload, as `cpln workload force-redeployment` does."""


def needs_redeploy(before: Mapping[str, object], after: Mapping[str, object]) -> bool:
    """Whether a secret that a workload already used has a new revision."""
    return any(name in before and before[name] != revision for name, revision in after.items())
