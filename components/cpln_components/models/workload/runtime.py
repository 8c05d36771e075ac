"""Schedules, rollouts, security and placement."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import LabelValue, PortNumber, Whole
from cpln_components.models.errors import Fault
from cpln_components.models.formats import INTEGER_OR_PERCENT
from cpln_components.models.marks import (
    IMMUTABLE,
    SECRET,
    Default,
    Deprecated,
    Keys,
    Length,
    Not,
    Pattern,
    Range,
    Stored,
)
from cpln_components.models.scalars import as_text
from cpln_components.models.schedules import CRON
from cpln_components.models.spans import named, stated_or_default
from cpln_components.models.values import Choice, In, Map, Opt, Seq, known

_Replicas = Annotated[str | int, Length(hi=5), Stored(as_text)]
_Budget = Annotated[_Replicas, Pattern(r"^(0|[1-9][0-9]*)%?$", 'a count or a percentage, like 1 or "25%"')]
_LABEL_KEY = Keys(
    r"^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$",
    'a Kubernetes label key, like "team" or "example.com/team"',
)
SANDBOX_PORTS = (22, 7681, 8443, 8888, 49983, 49984)
"""The ports that one of Control Plane's development environments opens by itself."""
_UnixId = Annotated[int, Range(1, 65534)]


class JobSpec(Model):
    """When and how a cron workload runs."""

    schedule: In[Annotated[str, CRON]]
    """Five cron fields of numbers, in UTC. Weekdays are 0 (Sunday) to 6."""
    concurrency_policy: Opt[Annotated[Choice[Literal["Forbid", "Replace", "Allow"]], Default("Forbid")]] = (
        None
    )
    """What happens when a run is due and the last has not ended. Default: `Forbid`, which skips it."""
    history_limit: Opt[Annotated[int, Range(1, 10), Default(5)]] = None
    """Finished runs to keep. Default: 5."""
    restart_policy: Opt[Annotated[Choice[Literal["OnFailure", "Never"]], Default("Never")]] = None
    """Whether a failed run is tried again. Default: `Never`."""
    active_deadline_seconds: Opt[Annotated[Whole, Range(1, 86400)]] = None
    """Seconds after which a run is stopped. Default: no limit."""


class RolloutOptions(Model):
    min_ready_seconds: Opt[Annotated[int, Default(0)]] = None
    """Seconds that a new replica must stay ready before the rollout goes on. Default: 0."""
    max_unavailable_replicas: Opt[Annotated[_Replicas, INTEGER_OR_PERCENT]] = None
    """Replicas that may be down during a rollout: a count or a percentage. Ignored if stateful."""
    max_surge_replicas: Opt[Annotated[_Replicas, INTEGER_OR_PERCENT]] = None
    """Extra replicas allowed during a rollout: a count or a percentage."""
    scaling_policy: Opt[Annotated[Choice[Literal["OrderedReady", "Parallel"]], Default("OrderedReady")]] = (
        None
    )
    """Whether stateful replicas start one by one. Default: `OrderedReady`."""
    termination_grace_period_seconds: Opt[Annotated[Whole, Range(0, 3600), Default(90)]] = None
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

    def rules(self) -> Iterator[Fault]:
        most = str(known(self.max_unavailable))
        if most in ("0", "0%"):
            yield Fault(("maxUnavailable",), "lets no replica be taken down", "use at least 1, or 1%")
        elif most.endswith("%") and int(most[:-1]) > 100:
            yield Fault(("maxUnavailable",), "is out of range", "use at most 100%")


class PodMetadata(Model):
    labels: Opt[Annotated[Map[LabelValue], _LABEL_KEY]] = None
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
    """The scheduler that places the pods."""
    metadata: Opt[PodMetadata] = None
    """The pods' labels."""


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

    def rules(self) -> Iterator[Fault]:
        least, most = known(self.min_workers), stated_or_default(self, "maxWorkers")
        if least and isinstance(most, int) and least > most:
            yield Fault(
                ("minWorkers",), f"exceeds {named(self, 'maxWorkers')}", "lower it, or raise maxWorkers"
            )


class WorkloadSandbox(Model):
    """Makes a stateful workload one of Control Plane's development environments."""

    switch = True

    ide: Opt[Annotated[Choice[Literal["vscode", "cursor", "ssh", "browser"]], Default("browser")]] = None
    """How people connect. Default: `browser`."""
    type: Opt[Annotated[Choice[Literal["dev", "worker"]], Default("dev")]] = None
    """For a person, or a pool of workers. Default: `dev`."""
    token: Opt[Annotated[str, Length(16, 512), SECRET]] = None
    """What a client must present. Required for a worker."""
    password: Opt[Annotated[str, SECRET, Deprecated("use token")]] = None
    """The older form of `token`."""
    ttl: Opt[Annotated[str, Deprecated("remove it")]] = None
    """How long it lives."""
    volume: Opt[SandboxVolume] = None
    """Its disk."""
    app_port: Opt[Annotated[PortNumber, Not(*SANDBOX_PORTS), Default(8080)]] = None
    """The port of the application under development. Default: 8080."""
    scale_to_zero_delay: Opt[Annotated[float, Range(30, 3600), Default(300)]] = None
    """Idle seconds before it is stopped. Default: 300."""
    scaling: Opt[SandboxScaling] = None
    """The size of a pool of workers."""

    def rules(self) -> Iterator[Fault]:
        if self.type == "worker" and self.token is None:
            yield Fault(("token",), "is required for a worker", "set it to 16 or more secret characters")
        if self.type in (None, "dev") and known(self.scaling) is not None:
            yield Fault(("scaling",), "is only for a worker", "remove it, or set type to worker")
