"""Scaling and rollouts that do not do what their settings say."""

from collections.abc import Iterator

from cpln_components.checks.definition import check
from cpln_components.checks.fields import Field, items_of
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.locations import is_running
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import (
    DEFAULT_MAX_SCALE,
    DEFAULT_MIN_SCALE,
    containers_of,
    options_of,
    type_of,
)
from cpln_components.models.errors import Fault

_REPLICA_DIRECT_QUOTA = 6


@check("never-scales", "workload")
def never_scales(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A standard workload with a range of replicas and no metric."""
    for options in options_of(workload) if type_of(workload) == "standard" else ():
        scaling = options["autoscaling"]
        least, most = scaling["minScale"].number(DEFAULT_MIN_SCALE), scaling["maxScale"].number()
        has_range = least is not None and most is not None and least < most
        if has_range and scaling["metric"].missing and scaling["multi"].missing and _has_capacity_ai(options):
            cause = (
                f"has no metric, which Capacity AI turns into `disabled`, so it stays at {least} of {most}"
            )
            yield Fault(scaling.path, cause, "set metric, such as cpu or rps")


def _has_capacity_ai(options: Field) -> bool | None:
    """Whether a standard workload has Capacity AI. It is on by default, except with `cpu` or `multi`."""
    scaling = options["autoscaling"]
    if not options["capacityAI"].missing:
        return options["capacityAI"].flag()
    if not (scaling["metric"].known and scaling["multi"].known):
        return None
    return scaling["metric"].text() != "cpu" and scaling["multi"].missing


@check("never-reaches-zero", "workload")
def never_reaches_zero(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A serverless workload with `minScale: 0` and the metric `cpu` or `memory`."""
    for options in options_of(workload) if type_of(workload) == "serverless" else ():
        scaling = options["autoscaling"]
        metric = scaling["metric"].text()
        if scaling["minScale"].number() == 0 and metric in ("cpu", "memory") and is_running(options):
            cause = f"is 0, but scaling on {metric} always keeps one replica"
            yield Fault(scaling["minScale"].path, cause, "scale on concurrency or rps, or set it to 1")


@check("ignored-minimum", "workload")
def ignored_minimum(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """`minCpu` or `minMemory` on a standard workload without Capacity AI."""
    places = [container[key] for container in containers_of(workload) for key in ("minCpu", "minMemory")]
    given = [place for place in places if place.given]
    if given and type_of(workload) == "standard":
        options = [workload["spec"]["defaultOptions"], *items_of(workload["spec"]["localOptions"])]
        if all(_has_capacity_ai(each) is False for each in options if is_running(each) is not False):
            cause = "is ignored without Capacity AI, so the whole of cpu and memory is reserved and charged"
            yield Fault(given[0].path, cause, "remove minCpu and minMemory, or turn capacityAI on")


@check("keda-disabled", "workload")
def keda_disabled(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """The metric `keda` in a GVC that has not enabled KEDA."""
    metrics = [options["autoscaling"]["metric"] for options in options_of(workload)]
    on_keda = [metric for metric in metrics if metric.text() == "keda"]
    if on_keda and others.gvc_of(workload.link)["spec"]["keda"]["enabled"].flag() is False:
        cause = "is keda, which the GVC has not enabled, so the workload never scales"
        yield Fault(on_keda[0].path, cause, "set spec.keda.enabled on the GVC")


@check("separate-data", "workload")
def separate_data(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A stateful workload without `maxScale`."""
    if type_of(workload) != "stateful":
        return
    options = workload["spec"]["defaultOptions"]
    scaling = options["autoscaling"]
    scales = scaling["metric"].text("cpu") not in (None, "disabled")
    if scales and scaling["maxScale"].missing and is_running(options):
        cause = f"is not set, so up to {DEFAULT_MAX_SCALE} replicas may start, each with data of its own"
        yield Fault(scaling["maxScale"].path, cause, "set minScale and maxScale, both to 1 for one server")


@check("stateful-rollout", "workload")
def stateful_rollout(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """`maxUnavailableReplicas` on a stateful workload."""
    limit = workload["spec"]["rolloutOptions"]["maxUnavailableReplicas"]
    if limit.given and type_of(workload) == "stateful":
        cause = "may be dropped from a stateful workload, whose locations then all restart together"
        yield Fault(limit.path, cause, "remove it, and plan for an outage at each rollout")


@check("replica-quota", "workload")
def replica_quota(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """More than six replicas with `replicaDirect`."""
    if not workload["spec"]["loadBalancer"]["replicaDirect"].flag():
        return
    for options in options_of(workload):
        most = options["autoscaling"]["maxScale"]
        if (most.number() or 0) > _REPLICA_DIRECT_QUOTA:
            cause = (
                f"is over the default quota of {_REPLICA_DIRECT_QUOTA} with replicaDirect, and may be refused"
            )
            yield Fault(most.path, cause, "lower it, or have the quota raised", most.number())
            return
