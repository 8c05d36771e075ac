"""The add-on that makes a cluster a location for workloads. What is left out keeps Control Plane's sizing."""

from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.formats import CPU, MEMORY
from cpln_components.models.hosts import IPV4
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import UNQUOTED, Default, Range
from cpln_components.models.mk8s.remote_write import PrometheusRemoteWrite
from cpln_components.models.values import Choice, In, Map, Opt, Seq

_Cpu = Annotated[str, CPU]
_Memory = Annotated[str, MEMORY]
_Count = Annotated[int, Range(0)]
_Env = Annotated[Map[str], UNQUOTED]


class ByokRequests(Model):
    min_cpu: Opt[_Cpu] = None
    """The CPU reserved, such as `"100m"`."""
    min_memory: Opt[_Memory] = None
    """The memory reserved, such as `"128Mi"`."""


class _Limits(Model):
    max_cpu: Opt[_Cpu] = None
    """The most CPU, such as `"2"`."""
    max_memory: Opt[_Memory] = None
    """The most memory, such as `"2Gi"`."""


class ByokResources(_Limits, ByokRequests):
    """What a component reserves, and the most it may use."""


class ByokActuator(ByokResources):
    log_level: Opt[Choice[Literal["trace", "info", "error"]]] = None
    """How much it logs."""
    env: Opt[_Env] = None
    """Its environment variables."""


class ByokMiddlebox(Model):
    enabled: Opt[bool] = None
    """Whether it runs."""
    bandwidth_alert_mbps: Opt[_Count] = None
    """The traffic that raises an alert, in Mbit/s."""
    port: Opt[int] = None
    """The port it is reached on."""
    ip: Opt[Annotated[str, IPV4]] = None
    """The address it is reached at."""
    ingress_replicas: Opt[Annotated[_Count, Default(0)]] = None
    """The replicas of its ingress. Default: 0."""


class ByokDisruptionBudget(Model):
    max_unavailable: Opt[_Count] = None
    """How many replicas may be evicted at once."""


class ByokCommon(Model):
    deployment_replicas: Opt[_Count] = None
    """The replicas of each component."""
    pdb: Opt[ByokDisruptionBudget] = None
    """The disruption budget of each component."""


class ByokLonghorn(Model):
    number_of_replicas: Opt[Annotated[int, Range(1)]] = None
    """The copies kept of each volume."""
    replicas: Opt[Annotated[int, Range(1)]] = None
    """Longhorn's replica count."""
    is_default: Opt[bool] = None
    """Whether its storage class is the cluster's default."""


class ByokStorageClasses(Model):
    no_default_storage_classes: Opt[bool] = None
    """Whether you supply the storage classes yourself."""


class ByokIngress(Model):
    cpu: Opt[_Cpu] = None
    """Each replica's CPU, such as `"500m"`."""
    memory: Opt[_Memory] = None
    """Each replica's memory, such as `"512Mi"`."""
    target_percent: Opt[Annotated[float, Range(0)]] = None
    """The use at which it scales out, in percent."""


class ByokIstiod(ByokResources):
    replicas: Opt[_Count] = None
    """How many replicas."""
    pdb: Opt[_Count] = None
    """Its disruption budget, in replicas."""


class ByokIngressGateway(_Limits):
    replicas: Opt[_Count] = None
    """How many replicas."""


class ByokIstio(Model):
    istiod: Opt[ByokIstiod] = None
    """The mesh's controller."""
    ingressgateway: Opt[ByokIngressGateway] = None
    """The mesh's entrance."""
    sidecar: Opt[ByokRequests] = None
    """The proxy beside each replica."""


class ByokLogSplitter(ByokResources):
    mem_buffer_size: Opt[str] = None
    """Its buffer, such as `"128M"`."""
    per_pod_rate: Opt[_Count] = None
    """The limit on the rate of each pod's log."""


class ByokKubeStateMetrics(Model):
    min_memory: Opt[_Memory] = None
    """The memory reserved, such as `"64Mi"`."""


class ByokPrometheusMain(Model):
    storage: Opt[_Memory] = None
    """Its volume's size, such as `"50Gi"`."""


class ByokPrometheus(Model):
    main: Opt[ByokPrometheusMain] = None
    """The main instance."""


class ByokMonitoring(Model):
    min_memory: Opt[_Memory] = None
    """The memory reserved, such as `"512Mi"`."""
    max_memory: Opt[_Memory] = None
    """The most memory, such as `"8Gi"`."""
    kube_state_metrics: Opt[ByokKubeStateMetrics] = None
    """The exporter of Kubernetes objects' state."""
    prometheus: Opt[ByokPrometheus] = None
    """The cluster's Prometheus."""
    remote_write: Opt[Seq[PrometheusRemoteWrite]] = None
    """Other receivers of its metrics."""
    external_labels: Opt[Map[str]] = None
    """Labels for every series that is sent."""


class ByokRedis(ByokResources):
    storage: Opt[_Memory] = None
    """Its volume's size, such as `"8Gi"`."""


class ByokReplicatedRedis(ByokResources):
    storage: Opt[_Count] = None
    """Its volume's size, as a plain number."""


class ByokJuiceFs(Model):
    enabled: Opt[bool] = None
    """Whether it is installed."""


class ByokMaintainer(Model):
    env: Opt[_Env] = None
    """Its environment variables."""


class ByokConfig(Model):
    """Settings of the components that Control Plane installs in the cluster."""

    actuator: Opt[ByokActuator] = None
    """Turns workloads into Kubernetes objects."""
    middlebox: Opt[ByokMiddlebox] = None
    """Carries traffic between locations."""
    common: Opt[ByokCommon] = None
    """What holds for every component."""
    longhorn: Opt[ByokLonghorn] = None
    """Block storage."""
    byok: Opt[ByokStorageClasses] = None
    """Storage classes."""
    ingress: Opt[ByokIngress] = None
    """Takes requests from outside."""
    istio: Opt[ByokIstio] = None
    """The service mesh."""
    log_splitter: Opt[ByokLogSplitter] = None
    """Ships logs."""
    monitoring: Opt[ByokMonitoring] = None
    """Collects metrics."""
    redis: Opt[ByokRedis] = None
    """The single Redis."""
    redis_ha: Opt[ByokReplicatedRedis] = None
    """The replicated Redis."""
    redis_sentinel: Opt[ByokReplicatedRedis] = None
    """The sentinels of the replicated Redis."""
    tempo_agent: Opt[ByokRequests] = None
    """Collects traces."""
    internal_dns: Opt[ByokResources] = None
    """Resolves the names of workloads."""
    juicefs: Opt[ByokJuiceFs] = None
    """The JuiceFS shared file system."""
    maintainer: Opt[ByokMaintainer] = None
    """The maintainer component."""


class Mk8sByok(Model):
    location: In[Annotated[str, LinkTo("location")]]
    """The `byok` location that the cluster becomes."""
    ignore_updates: Opt[bool] = None
    """Whether to hold the components at their present version."""
    config: Opt[ByokConfig] = None
    """The components' settings."""
