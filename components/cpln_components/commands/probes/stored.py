"""Probes of what the server stores, where Control Plane's sources disagree or say nothing."""

from collections.abc import Iterator
from typing import Any

from cpln_components.commands.probes.trial import (
    Observation,
    Trial,
    idle_workload,
    name_in,
    saw,
    secret_fields,
)
from cpln_components.models.compare import differences
from cpln_components.models.values import Json

_CONTAINER = ("containers", 0)
_SCALING = ("defaultOptions", "autoscaling")


def _stored(
    trial: Trial, point: str, kind: str, gvc: str, spec: Json, field: tuple[str | int, ...]
) -> Observation:
    """Creates an object and reports one field of its spec. The library copes if it sees no drift anywhere."""
    path = trial.make(kind, gvc, spec=spec)
    live = trial.client.get(path)
    declared = {"kind": kind, "name": name_in(path), "spec": spec}
    drift = differences(declared, live, org=trial.org, gvc=name_in(gvc))
    value = _value_at(live.get("spec"), field)
    what = "left out" if value is None else f"stored as {value}"
    return saw(point, "; ".join([what, *map(str, drift)]), not drift)


def _value_at(value: Any, path: tuple[str | int, ...]) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def workload_rewrites(trial: Trial) -> Iterator[Observation]:
    one_replica = {"suspend": True, "autoscaling": {"minScale": 1, "maxScale": 1}}
    cases = {
        "An image named by the org's registry host": (
            idle_workload(container={"image": f"{trial.org}.registry.cpln.io/{trial.prefix}:1"}),
            (*_CONTAINER, "image"),
        ),
        "A workingDir that ends in a slash": (
            idle_workload(container={"workingDir": "/srv/"}),
            (*_CONTAINER, "workingDir"),
        ),
        "The port of a tcpSocket probe that names none": (
            idle_workload(container={"readinessProbe": {"tcpSocket": {}}}),
            (*_CONTAINER, "readinessProbe", "tcpSocket", "port"),
        ),
        "A direct load balancer that was not declared": (idle_workload(), ("loadBalancer", "direct")),
        "A stateful workload's default metric": (
            idle_workload(type="stateful", defaultOptions=one_replica),
            (*_SCALING, "metric"),
        ),
        "A stateful workload's maxUnavailableReplicas": (
            idle_workload(type="stateful", rolloutOptions={"maxUnavailableReplicas": "1"}),
            ("rolloutOptions", "maxUnavailableReplicas"),
        ),
        "A cron workload's maxScale": (
            idle_workload(type="cron", job={"schedule": "0 0 1 1 *"}, defaultOptions=one_replica),
            (*_SCALING, "maxScale"),
        ),
    }
    gvc = trial.make("gvc")
    for point, (spec, field) in cases.items():
        yield _stored(trial, point, "workload", gvc, spec, field)


def volume_set_rewrites(trial: Trial) -> Iterator[Observation]:
    """Probes what the server stores for volume sets. No workload mounts them, so no volume is created."""
    gvc = trial.make("gvc")
    shared = {"initialCapacity": 10, "fileSystemType": "shared"}
    yield _stored(trial, "A shared volume set's class", "volumeset", gvc, shared, ("performanceClass",))
    plain = {"initialCapacity": 10, "performanceClass": "general-purpose-ssd"}
    retention = ("snapshots", "retentionDuration")
    yield _stored(trial, "A volume set's default snapshot retention", "volumeset", gvc, plain, retention)


def newer_fields(trial: Trial) -> Iterator[Observation]:
    gvc, secret = trial.make("gvc"), trial.make("secret", **secret_fields())
    spec = idle_workload(container={"envFrom": [{"secretRef": {"name": name_in(secret)}}]})
    answer = trial.post(path := trial.reserve("workload", gvc), spec=spec)
    kept = _value_at(trial.client.find(path), ("spec", *_CONTAINER, "envFrom"))
    yield saw("A container's envFrom", f"{answer}; {'stored' if kept else 'not stored'}")
    listed = trial.ask("GET", f"/org/{trial.org}/certificategenerator")
    yield saw("The kind certificategenerator", listed, listed.ok)


PROBES = (workload_rewrites, volume_set_rewrites, newer_fields)
