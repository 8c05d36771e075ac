"""Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

PASSES = Counter("labeler_reconciles", "Passes over a namespace, by result.", ["result"])
PASS_SECONDS = Histogram("labeler_reconcile_duration_seconds", "Time that a pass over a namespace took.")
PATCHES = Counter("labeler_patches", "Patches sent to Deployments, by result.", ["result"])

_LABELER = ["namespace", "labeler"]
READY = Gauge("labeler_ready", "1 if the Labeler is Ready, else 0.", _LABELER)
DEPLOYMENTS = Gauge("labeler_deployments", "Deployments in the Labeler's namespace.", _LABELER)
LABELED = Gauge("labeler_labeled_deployments", "Deployments that have the Labeler's labels.", _LABELER)
CONFLICTS = Gauge("labeler_conflicts", "Keys on which another Labeler prevails.", _LABELER)

# A series that starts at zero lets `increase()` see its first error.
for _result in ("success", "error"):
    PASSES.labels(_result)
for _result in ("success", "outdated", "error"):
    PATCHES.labels(_result)


def forget(namespace: str, labeler: str) -> None:
    for gauge in (READY, DEPLOYMENTS, LABELED, CONFLICTS):
        gauge.remove(namespace, labeler)
