"""A workload's containers: ports, probes, resources and volumes."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from cpln_components.models.base import Model, Name
from cpln_components.models.common import Env, PortNumber, RecoveryPolicy, Whole
from cpln_components.models.errors import Fault
from cpln_components.models.formats import IMAGE, RE2, Quantity
from cpln_components.models.links import Refers
from cpln_components.models.marks import (
    SORTED,
    UNQUOTED,
    Count,
    Default,
    Deprecated,
    Known,
    Length,
    Not,
    Pattern,
    Place,
    Range,
    first_wins,
)
from cpln_components.models.mounts import ABSOLUTE_PATH, MountPath, MountUri, clean_path
from cpln_components.models.spans import Span
from cpln_components.models.values import Choice, ImageText, In, Opt, Seq, each, known

DEFAULT_CPU, DEFAULT_MEMORY = "50m", "128Mi"
_Cpu = Annotated[str, Length(hi=20), Quantity("cpu", least="25m")]
_Memory = Annotated[str, Length(hi=20), Quantity("memory", least="32Mi")]


def _container_port(at: Place) -> Any:
    container = at.path[:3]
    return at.get(*container, "port") or at.get(*container, "ports", 0, "number")


def _initial_delay(at: Place) -> int:
    return 60 if "livenessProbe" in at.path else 10


_ProbePort = Annotated[PortNumber, Default(_container_port)]


class Port(Model):
    """A port that the container listens on."""

    number: In[PortNumber]
    """The port's number, from 80 to 65535, except a few that Control Plane reserves."""
    protocol: Opt[Annotated[Choice[Literal["http", "http2", "tcp", "grpc"]], Default("http")]] = None
    """The port's protocol. Default: `http`."""


class ContainerMetrics(Model):
    """Where Control Plane scrapes the container's Prometheus metrics."""

    port: In[PortNumber]
    """The port that serves the metrics."""
    path: In[Annotated[str, Length(hi=128), Default("/metrics")]]
    """The HTTP path, usually `/metrics`."""
    drop_metrics: Opt[Seq[Annotated[str, RE2]]] = None
    """RE2 expressions for the names of metrics to discard."""


class ExecProbe(Model):
    command: Opt[Annotated[Seq[str], Count(lo=1), UNQUOTED]] = None
    """The program and its arguments. Exit status 0 is healthy."""


class GrpcProbe(Model):
    port: Opt[_ProbePort] = None
    """The port of the gRPC health service. Default: the container's port."""


class TcpProbe(Model):
    port: Opt[_ProbePort] = None
    """The port that must accept a connection. Default: the container's port."""


class HttpHeader(Model):
    name: In[Annotated[str, Length(hi=128)]]
    """The header's name."""
    value: In[Annotated[str, Length(hi=128), UNQUOTED]]
    """The header's value."""


class HttpProbe(Model):
    path: Opt[Annotated[str, Length(hi=256), Default("/")]] = None
    """The path to request. Default: `/`."""
    port: Opt[_ProbePort] = None
    """The port to call. Default: the container's port."""
    http_headers: Opt[Annotated[Seq[HttpHeader], first_wins("name"), SORTED]] = None
    """Headers to send."""
    scheme: Opt[Annotated[Choice[Literal["HTTP", "HTTPS"]], Default("HTTP")]] = None
    """The request's scheme. Default: `HTTP`."""


class Probe(Model):
    """A health check, by exactly one of four means."""

    one_of = (("exec", "grpc", "tcpSocket", "httpGet"),)

    exec: Opt[ExecProbe] = None
    """Run a command in the container."""
    grpc: Opt[GrpcProbe] = None
    """Call the gRPC health service."""
    tcp_socket: Opt[TcpProbe] = None
    """Open a connection."""
    http_get: Opt[HttpProbe] = None
    """Request a path."""
    initial_delay_seconds: Opt[Annotated[int, Range(0, 600), Default(_initial_delay)]] = None
    """Seconds before the first check. Default: 10 for readiness, 60 for liveness."""
    period_seconds: Opt[Annotated[int, Range(1, 600), Default(10)]] = None
    """Seconds between checks. Default: 10."""
    timeout_seconds: Opt[Annotated[int, Range(1, 600), Default(1)]] = None
    """Seconds until a check counts as failed. Default: 1."""
    success_threshold: Opt[Annotated[int, Range(1, 20), Default(1)]] = None
    """Passes in a row that make it healthy. Default: 1."""
    failure_threshold: Opt[Annotated[int, Range(1, 20), Default(3)]] = None
    """Failures in a row that make it unhealthy. Default: 3."""


class NvidiaGpu(Model):
    model: Opt[Annotated[str, Known("t4", "a10g")]] = None
    """The card: `t4` or `a10g`. Each needs the CPU and memory of its machines, such as 2 cores and 7Gi."""
    quantity: Opt[Annotated[Whole, Range(0, 4), Default(1)]] = None
    """Cards per replica: up to 4 of `t4`, or 1 of `a10g`. Default: 1."""

    def rules(self) -> Iterator[Fault]:
        if self.model == "a10g" and (known(self.quantity) or 0) > 1:
            yield Fault(("quantity",), "is more than an a10g allows", "use 1, or the model t4")


class CustomGpu(Model):
    """A GPU of your own location's cluster."""

    resource: In[Annotated[str, Length(hi=64), Pattern(r"^[a-zA-Z0-9./_-]*$")]]
    """The Kubernetes resource name, such as `amd.com/gpu`."""
    runtime_class: Opt[Annotated[str, Length(hi=64), Pattern(r"^[a-zA-Z0-9./]*$")]] = None
    """The Kubernetes runtime class."""
    quantity: Opt[Annotated[Whole, Range(0, 8), Default(1)]] = None
    """Cards per replica. Default: 1."""


class Gpu(Model):
    one_of = (("nvidia", "custom"),)

    nvidia: Opt[NvidiaGpu] = None
    """One of Control Plane's cards."""
    custom: Opt[CustomGpu] = None
    """A card of your own location."""


class HookCommand(Model):
    command: Opt[Annotated[Seq[str], Count(hi=256), UNQUOTED]] = None
    """The program and its arguments."""


class LifecycleHook(Model):
    exec: Opt[HookCommand] = None
    """What to run in the container."""


class Lifecycle(Model):
    post_start: Opt[LifecycleHook] = None
    """Runs just after the container starts."""
    pre_stop: Opt[LifecycleHook] = None
    """Runs before the container is told to stop."""


class Volume(Model):
    """A mount in a container, or a disk of a virtual machine."""

    uri: In[MountUri]
    """What to mount: `cpln://secret/NAME`, `cpln://volumeset/NAME`, `scratch://NAME` or a bucket."""
    path: Opt[MountPath] = None
    """Where to mount it. Required, except for a virtual machine."""
    recovery_policy: Opt[Annotated[RecoveryPolicy, Deprecated("remove it", unless="retain")]] = None
    """Whether a new replica keeps the data. Default: `retain`."""
    name: Opt[Annotated[str, Length(hi=63), Pattern(r"^[a-z0-9-]+$")]] = None
    """The disk's name. Required for a virtual machine, and only for one."""
    bus: Opt[Choice[Literal["virtio", "sata", "scsi"]]] = None
    """How a virtual machine sees the disk."""
    boot_order: Opt[Annotated[int, Range(1, 16)]] = None
    """The disk's place in a virtual machine's boot order."""


class SecretRef(Model):
    name: In[Annotated[Name, Refers(lambda name: f"//secret/{name}")]]
    """The secret's name."""


class EnvFrom(Model):
    secret_ref: In[SecretRef]
    """A secret whose every key becomes a variable."""


class Container(Model):
    at_most_one = (("port", "ports"),)

    name: In[Annotated[Name, Not("cpln-*", "debugger-*", "istio-proxy", "queue-proxy", "istio-validation")]]
    """Unique within the workload."""
    image: Opt[Annotated[ImageText, IMAGE]] = None
    """A registry reference, or `//image/NAME:TAG` for the org's own. Required, except for a VM."""
    command: Opt[Annotated[str, Length(hi=256), UNQUOTED]] = None
    """Replaces the image's entry point."""
    args: Opt[Annotated[Seq[str], UNQUOTED]] = None
    """Replaces the image's arguments."""
    working_dir: Opt[Annotated[str, Length(hi=128), ABSOLUTE_PATH]] = None
    """Replaces the image's working directory."""
    port: Opt[Annotated[PortNumber, Deprecated("use ports")]] = None
    """The older way to give one HTTP port."""
    ports: Opt[Seq[Port]] = None
    """The ports it listens on. The first takes the traffic of the workload's endpoint."""
    cpu: Opt[Annotated[_Cpu, Default(DEFAULT_CPU)]] = None
    """Cores (`"0.5"`) or millicores (`"500m"`) reserved; the ceiling under Capacity AI. Default: `50m`."""
    memory: Opt[Annotated[_Memory, Default(DEFAULT_MEMORY)]] = None
    """Memory reserved, at most 8 MiB per millicore; the ceiling under Capacity AI. Default: `128Mi`."""
    min_cpu: Opt[_Cpu] = None
    """The least CPU that Capacity AI may leave it."""
    min_memory: Opt[_Memory] = None
    """The least memory that Capacity AI may leave it."""
    gpu: Opt[Gpu] = None
    """Graphics cards for each replica."""
    env: Opt[Env] = None
    """Environment variables."""
    env_from: Opt[Seq[EnvFrom]] = None
    """Secrets to take more variables from."""
    inherit_env: Opt[Annotated[bool, Default(False)]] = None
    """Also take the GVC's variables. Default: false."""
    volumes: Opt[Annotated[Seq[Volume], Count(hi=15)]] = None
    """Mounts. No path may be, or lie inside, another."""
    readiness_probe: Opt[Probe] = None
    """Says when a replica may take traffic."""
    liveness_probe: Opt[Probe] = None
    """Says when a replica must be restarted."""
    lifecycle: Opt[Lifecycle] = None
    """Commands to run at start and stop."""
    metrics: Opt[ContainerMetrics] = None
    """Prometheus metrics to collect."""

    def spans(self) -> tuple[Span, Span]:
        return Span(self, "minCpu", "cpu"), Span(self, "minMemory", "memory")

    def rules(self) -> Iterator[Fault]:
        for span in self.spans():
            yield from span.order_faults()
        mounts: dict[str, int] = {}
        for index, volume in each(self.volumes):
            if path := known(volume.path):
                path = clean_path(path) + "/"
                clash = next((i for p, i in mounts.items() if p.startswith(path) or path.startswith(p)), None)
                if clash is not None:
                    fix = "mount each at its own path, none inside another"
                    yield Fault(("volumes", index, "path"), f"overlaps the path of volume {clash}", fix)
                elif len(mounts) < 100:  # This bounds the work. Far fewer volumes are allowed anyway.
                    mounts[path] = index
