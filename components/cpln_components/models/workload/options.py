"""How a workload scales and runs, everywhere or in one location."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import MultiZone, Whole
from cpln_components.models.errors import Fault, warning
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import DROPPED, Api, Count, Default, Deprecated, Place, Range, Unique
from cpln_components.models.scalars import coerce
from cpln_components.models.spans import named
from cpln_components.models.values import UNKNOWN, Choice, In, Opt, Seq, known, pending
from cpln_components.models.workload.keda import Keda

_Metric = Literal["concurrency", "cpu", "memory", "rps", "latency", "keda", "disabled"]


def _capacity_ai(at: Place, metric: object, multi: object) -> Any:
    kind = at.get("spec", "type") or "serverless"
    if UNKNOWN in (kind, metric, multi):
        return UNKNOWN
    return kind in ("serverless", "standard", "cron") and not (metric == "cpu" or multi)


def _default_capacity_ai(at: Place) -> Any:
    scaling = (*at.path[:-1], "autoscaling")
    return _capacity_ai(at, at.get(*scaling, "metric"), at.get(*scaling, "multi"))


def _default_metric(at: Place) -> Any:
    kind = at.get("spec", "type") or "serverless"
    if at.parent.get("multi"):
        return None
    if kind != "standard":
        return UNKNOWN if pending(kind) else "disabled" if kind == "vm" else "concurrency"
    stated = at.get(*at.path[:-2], "capacityAI")
    capacity_ai = _capacity_ai(at, None, None) if stated is None else stated
    return UNKNOWN if pending(capacity_ai) else "disabled" if coerce(capacity_ai, (bool,)) else "cpu"


def _default_target(at: Place) -> Any:
    metric = at.parent.get("metric")
    return UNKNOWN if pending(metric) else None if at.parent.get("multi") or metric == "keda" else 95


def _default_percentile(at: Place) -> Any:
    metric = at.parent.get("metric")
    return UNKNOWN if pending(metric) else "p50" if metric == "latency" else None


def _percentage_faults(metric: object, target: int | None) -> Iterator[Fault]:
    if metric in ("cpu", "memory") and target and target > 100:
        yield Fault(("target",), "is a percentage for the metrics cpu and memory", "use 1 to 100")


class ScalingMetric(Model):
    """One of several metrics to scale on. The one that asks for most replicas wins."""

    metric: Opt[Choice[Literal["cpu", "memory", "rps"]]] = None
    """What to measure."""
    target: Opt[Annotated[int, Range(1, 20000), Default(95)]] = None
    """Percent for `cpu` and `memory`, requests per second for `rps`. Default: 95."""

    def rules(self) -> Iterator[Fault]:
        return _percentage_faults(self.metric, known(self.target))


class Autoscaling(Model):
    at_most_one = (("multi", "metric"), ("multi", "target"))

    metric: Opt[Annotated[Choice[_Metric], Default(_default_metric)]] = None
    """What to scale on. Default: `concurrency`.

    For a standard workload the default is `disabled` if Capacity AI is on, and otherwise `cpu`.
    """
    target: Opt[Annotated[int, Range(1, 20000), Default(_default_target)]] = None
    """The metric's aim per replica: percent, requests, or milliseconds for `latency`. Default: 95."""
    multi: Opt[Annotated[Seq[ScalingMetric], Count(lo=1), Unique("metric")]] = None
    """Several metrics, in place of `metric` and `target`."""
    metric_percentile: Opt[Annotated[Choice[Literal["p50", "p75", "p99"]], Default(_default_percentile)]] = (
        None
    )
    """The percentile of `latency` to aim at. Default: `p50`."""
    min_scale: Opt[Annotated[int, Range(lo=0), Default(1)]] = None
    """The fewest replicas per location. Default: 1."""
    max_scale: Opt[Annotated[int, Range(lo=0), Default(5)]] = None
    """The most replicas per location. Default: 5."""
    scale_to_zero_delay: Opt[Annotated[Whole, Range(30, 3600), Default(300)]] = None
    """Idle seconds before scaling down. Default: 300."""
    max_concurrency: Opt[Annotated[Whole, Range(0, 30000), Default(0)]] = None
    """Requests that one replica may serve at once. Default: 0, no limit."""
    keda: Opt[Keda] = None
    """The triggers of the metric `keda`."""

    def rules(self) -> Iterator[Fault]:
        least = 1 if self.min_scale is None else known(self.min_scale)
        most = 5 if self.max_scale is None else known(self.max_scale)
        if least is not None and most is not None and least > most:
            if self.min_scale is None:
                cause = f"is below {named(self, 'minScale')}, so the range is empty"
                yield warning("scale-range", ("maxScale",), cause, "raise it, or set minScale to 0")
            else:
                yield Fault(
                    ("minScale",), f"exceeds {named(self, 'maxScale')}", "lower it, or raise maxScale"
                )
        yield from _percentage_faults(self.metric, known(self.target))
        if self.metric == "keda" and known(self.target) is not None:
            yield Fault(
                ("target",), "cannot be set with the metric keda", "remove it; triggers have their own"
            )


class WorkloadOptions(Model):
    autoscaling: Opt[Autoscaling] = None
    """How many replicas run."""
    timeout_seconds: Opt[Annotated[Whole, Range(1, 3600), Default(5)]] = None
    """Seconds that a request may take; at most 600 if serverless. Default: 5."""
    capacity_ai: Opt[Annotated[bool, Api("capacityAI"), Default(_default_capacity_ai)]] = None
    """Whether Capacity AI fits CPU and memory to their use.

    Default: on, except for the types stateful and vm, and when scaling on `cpu` or with `multi`.
    """
    capacity_ai_update_minutes: Opt[Annotated[int, Api("capacityAIUpdateMinutes"), Range(lo=2)]] = None
    """The fewest minutes between two adjustments by Capacity AI."""
    debug: Opt[Annotated[bool, Default(False)]] = None
    """Answer requests that carry `x-cpln-debug: true` with debugging headers. Default: false."""
    suspend: Opt[Annotated[bool, Default(False)]] = None
    """Run no replicas and no scheduled jobs. Default: false."""
    multi_zone: Opt[MultiZone] = None
    """Spreading over availability zones."""
    spot: Opt[Annotated[bool, Deprecated("remove it; it has no effect"), DROPPED]] = None
    """No longer has any effect."""

    def rules(self) -> Iterator[Fault]:
        scaling = known(self.autoscaling)
        if self.capacity_ai is not True or scaling is None:
            return
        fix = "turn it off, or scale on one metric other than cpu"
        if scaling.metric == "cpu":
            yield Fault(("capacityAI",), "cannot be on when scaling on the metric cpu", fix)
        elif known(scaling.multi):
            cause = "is documented not to work when scaling on several metrics"
            yield warning("capacity-ai-with-multi", ("capacityAI",), cause, fix)


class LocalOptions(WorkloadOptions):
    """Options for one location, in place of the default ones."""

    location: In[Annotated[str, LinkTo("location")]]
    """The location, as `//location/NAME`."""
