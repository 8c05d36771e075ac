"""Schedules, rollouts, security and placement."""

from typing import Annotated, Any, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import PortNumber
from cpln_components.models.formats import CRON, INTEGER_OR_PERCENT
from cpln_components.models.marks import (
    IMMUTABLE,
    SECRET,
    Default,
    Deprecated,
    Length,
    Pattern,
    Range,
    Stored,
)
from cpln_components.models.scalars import as_text
from cpln_components.models.values import Choice, In, Map, Opt, Seq

_Replicas = Annotated[str | int, Length(hi=5), Stored(as_text)]
_Budget = Annotated[_Replicas, Pattern(r"^(0|[1-9][0-9]*)%?$", 'a count or a percentage, like 1 or "25%"')]
_UnixId = Annotated[int, Range(1, 65534)]


class JobSpec(Model):
    """When and how a cron workload runs."""

    schedule: In[Annotated[str, CRON]]
    """Five cron fields, in UTC."""
    concurrency_policy: Opt[Annotated[Choice[Literal["Forbid", "Replace", "Allow"]], Default("Forbid")]] = (
        None
    )
    """What happens when a run is due and the last has not ended. Default: `Forbid`, which skips it."""
    history_limit: Opt[Annotated[int, Range(1, 10), Default(5)]] = None
    """Finished runs to keep. Default: 5."""
    restart_policy: Opt[Annotated[Choice[Literal["OnFailure", "Never"]], Default("Never")]] = None
    """Whether a failed run is tried again. Default: `Never`."""
    active_deadline_seconds: Opt[Annotated[int, Range(1, 86400)]] = None
    """Seconds after which a run is stopped. Default: no limit."""


class RolloutOptions(Model):
    min_ready_seconds: Opt[Annotated[int, Default(0)]] = None
    """Seconds that a new replica must stay ready before the rollout goes on. Default: 0."""
    max_unavailable_replicas: Opt[Annotated[_Replicas, INTEGER_OR_PERCENT]] = None
    """Replicas that may be down meanwhile: a count or a percentage. Ignored if stateful."""
    max_surge_replicas: Opt[Annotated[_Replicas, INTEGER_OR_PERCENT]] = None
    """Extra replicas allowed meanwhile: a count or a percentage."""
    scaling_policy: Opt[Annotated[Choice[Literal["OrderedReady", "Parallel"]], Default("OrderedReady")]] = (
        None
    )
    """Whether stateful replicas start one by one. Default: `OrderedReady`."""
    termination_grace_period_seconds: Opt[Annotated[int, Range(0, 3600), Default(90)]] = None
    """Seconds that a replica gets to stop; over 900 needs the tag `cpln/relaxGracePeriodMax`. Default: 90."""
    rollout_on_reference_change: Opt[bool] = None
    """Roll out again when something it refers to, such as a secret, changes."""


class SecurityOptions(Model):
    filesystem_group_id: Opt[_UnixId] = None
    """The group that owns mounted volumes."""
    run_as_user: Opt[_UnixId] = None
    """The user id of the containers' processes. Default: the image's."""


class DisruptionBudget(Model):
    """How many replicas maintenance may take down at once."""

    at_most_one = (("minAvailable", "maxUnavailable"),)

    min_available: Opt[_Budget] = None
    """Replicas that must stay up: a count or a percentage."""
    max_unavailable: Opt[_Budget] = None
    """Replicas that may be down: a count or a percentage."""


class PodMetadata(Model):
    labels: Opt[Map[str]] = None
    """Kubernetes labels for the pods."""


class WorkloadExtras(Model):
    """Kubernetes settings for locations of your own, in Kubernetes' spelling."""

    affinity: Opt[Map[Any]] = None
    """The pods' affinity."""
    tolerations: Opt[Seq[Map[Any]]] = None
    """Taints that the pods tolerate."""
    topology_spread_constraints: Opt[Seq[Map[Any]]] = None
    """How the pods spread over nodes and zones."""
    scheduler_name: Opt[Annotated[str, Length(hi=253), Pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]] = None
    """The scheduler that places them."""
    metadata: Opt[PodMetadata] = None
    """Their labels."""


class SandboxVolume(Model):
    initial_capacity: Opt[Annotated[int, Range(lo=10), Default(20), IMMUTABLE]] = None
    """Its size in GB. Default: 20."""


class SandboxScaling(Model):
    max_sessions: Opt[Annotated[int, Range(1, 500), Default(20)]] = None
    """The most sessions. Default: 20."""
    min_workers: Opt[Annotated[int, Range(1, 100), Default(1)]] = None
    """The fewest workers. Default: 1."""
    max_workers: Opt[Annotated[int, Range(1, 100), Default(10)]] = None
    """The most workers. Default: 10."""
    idle_delete_delay: Opt[Annotated[int, Range(300, 604800), Default(3600)]] = None
    """Idle seconds before a worker is deleted. Default: 3600."""


class WorkloadSandbox(Model):
    """Makes a stateful workload one of Control Plane's development environments."""

    switch = True

    ide: Opt[Annotated[Choice[Literal["vscode", "cursor", "ssh", "browser"]], Default("browser")]] = None
    """How people connect. Default: `browser`."""
    type: Opt[Annotated[Choice[Literal["dev", "worker"]], Default("dev")]] = None
    """For a person, or a pool of workers. Default: `dev`."""
    token: Opt[Annotated[str, Length(16, 512), SECRET]] = None
    """What a client must present."""
    password: Opt[Annotated[str, SECRET, Deprecated("use token")]] = None
    """The older form of `token`."""
    ttl: Opt[Annotated[str, Deprecated("remove it")]] = None
    """How long it lives."""
    volume: Opt[SandboxVolume] = None
    """Its disk."""
    app_port: Opt[Annotated[PortNumber, Default(8080)]] = None
    """The port of the application under development. Default: 8080."""
    scale_to_zero_delay: Opt[Annotated[float, Range(30, 3600), Default(300)]] = None
    """Idle seconds before it is stopped. Default: 300."""
    scaling: Opt[SandboxScaling] = None
    """The size of a pool of workers."""
