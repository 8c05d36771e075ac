"""Scaling on events, with KEDA. The GVC must enable it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from cpln_components.models.base import Model
from cpln_components.models.errors import Fault
from cpln_components.models.marks import UNQUOTED, Count, Range
from cpln_components.models.values import Choice, In, Map, Opt, Seq, complete, each, known

_MetricType = Literal["AverageValue", "Value", "Utilization"]
_Seconds = Annotated[int, Range(lo=1)]


class KedaAuthenticationRef(Model):
    name: In[str]
    """A secret among the GVC's `keda.secrets`."""


class KedaTrigger(Model):
    type: In[str]
    """The KEDA scaler, such as `prometheus` or `redis`."""
    metadata: Opt[Annotated[Map[Any], UNQUOTED]] = None
    """The scaler's own settings."""
    name: Opt[str] = None
    """The name by which a formula refers to it."""
    use_cached_metrics: Opt[bool] = None
    """Reuse the metric for a whole polling interval."""
    metric_type: Opt[Choice[_MetricType]] = None
    """How the metric is compared with its target."""
    authentication_ref: Opt[KedaAuthenticationRef] = None
    """The scaler's credentials."""

    def may_fall_back(self) -> bool:
        return self.type not in ("cpu", "memory") and known(self.metric_type) in (None, "AverageValue")


class KedaScalingModifiers(Model):
    """Combines several triggers into one metric."""

    target: Opt[str] = None
    """The combined metric's target."""
    activation_target: Opt[str] = None
    """The value above which the workload leaves zero."""
    metric_type: Opt[Choice[_MetricType]] = None
    """How the metric is compared with its target."""
    formula: Opt[str] = None
    """An expression over the triggers' names."""


class HpaPolicy(Model):
    type: In[Choice[Literal["Pods", "Percent"]]]
    """The unit of `value`."""
    value: In[Annotated[int, Range(lo=1)]]
    """The largest change allowed in one period."""
    period_seconds: In[Annotated[int, Range(1, 1800)]]
    """The period, in seconds."""


class HpaRules(Model):
    stabilization_window_seconds: Opt[Annotated[int, Range(0, 3600)]] = None
    """Seconds of earlier recommendations to take into account."""
    select_policy: Opt[Choice[Literal["Max", "Min", "Disabled"]]] = None
    """Which policy wins when several apply."""
    policies: Opt[Annotated[Seq[HpaPolicy], Count(lo=1)]] = None
    """Limits on the pace of change."""


class HpaBehavior(Model):
    scale_up: Opt[HpaRules] = None
    """The pace of adding replicas."""
    scale_down: Opt[HpaRules] = None
    """The pace of removing replicas."""


class HpaConfig(Model):
    behavior: Opt[HpaBehavior] = None
    """The pace of scaling."""


class KedaAdvanced(Model):
    scaling_modifiers: Opt[KedaScalingModifiers] = None
    """Combines the triggers."""
    horizontal_pod_autoscaler_config: Opt[HpaConfig] = None
    """Settings of the Kubernetes autoscaler that KEDA drives."""


class KedaFallback(Model):
    """What to do while a trigger cannot be read."""

    failure_threshold: In[int]
    """Failures in a row before falling back."""
    replicas: In[int]
    """The replica count to fall back to."""
    behavior: Opt[
        Choice[Literal["static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower"]]
    ] = None
    """How `replicas` and the current count are weighed."""


class Keda(Model):
    triggers: Opt[Seq[KedaTrigger]] = None
    """The event sources."""
    advanced: Opt[KedaAdvanced] = None
    """Formulas and pacing."""
    fallback: Opt[KedaFallback] = None
    """What to do while a trigger cannot be read."""
    polling_interval: Opt[_Seconds] = None
    """Seconds between readings of each trigger."""
    cooldown_period: Opt[_Seconds] = None
    """Seconds after the last activity before scaling to zero."""
    initial_cooldown_period: Opt[_Seconds] = None
    """Seconds after creation before the cooldown can begin."""

    def rules(self) -> Iterator[Fault]:
        served = any(trigger.may_fall_back() for _, trigger in each(self.triggers))
        if known(self.fallback) and complete(self.triggers) and not served:
            fix = "add a trigger with the metricType AverageValue whose type is not cpu or memory"
            yield Fault(("fallback",), "has no trigger that it can stand in for", fix)
