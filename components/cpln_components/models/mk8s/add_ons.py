"""What Control Plane installs in a managed cluster. An add-on is off unless it is set."""

from typing import Annotated

from cpln_components.models.base import Model
from cpln_components.models.common import NO_REPEATS
from cpln_components.models.formats import RE2, Format, matching
from cpln_components.models.hosts import URI, is_host
from cpln_components.models.marks import Api, Count, Default, Range
from cpln_components.models.mk8s.byok import Mk8sByok
from cpln_components.models.mk8s.nodes import Mk8sEnabled, Uuid
from cpln_components.models.values import In, Opt, Seq

_REGISTRY = Format(
    "registry",
    lambda text: text == "*" or is_host(text),
    "a registry's host name",
    'write it like "docker.io", or "*"',
)
_ROLE = Format(
    "role-arn",
    matching(r"arn:aws:iam::[0-9]+:role/.+"),
    "a role's ARN",
    "write arn:aws:iam::ACCOUNT:role/NAME",
)
_Regex = Annotated[str, RE2]


class _ByNamespace(Model):
    include_namespaces: Opt[_Regex] = None
    """Only the namespaces that this RE2 expression matches. Default: all."""
    exclude_namespaces: Opt[_Regex] = None
    """Leaves out the namespaces that this RE2 expression matches. Default: none."""


class Mk8sScrapeAnnotated(_ByNamespace):
    switch = True

    interval_seconds: Opt[Annotated[int, Range(30), Default(30)]] = None
    """The time between scrapes, in seconds. Default: 30."""
    retain_labels: Opt[_Regex] = None
    """The pod labels to keep, as an RE2 expression."""


class Mk8sMetrics(Model):
    """Which metrics go to the org's store. Each `_drop` is an RE2 expression of metric names to leave out."""

    switch = True

    kube_state: Opt[bool] = None
    """The state of Kubernetes objects."""
    core_dns: Opt[bool] = None
    """CoreDNS's metrics."""
    kubelet: Opt[bool] = None
    """The kubelets' metrics."""
    apiserver: Opt[bool] = None
    """The API server's metrics."""
    node_exporter: Opt[bool] = None
    """The nodes' hardware and system."""
    cadvisor: Opt[bool] = None
    """The containers' use of resources."""
    scrape_annotated: Opt[Mk8sScrapeAnnotated] = None
    """The metrics of pods annotated `prometheus.io/scrape`."""
    kube_state_drop: Opt[_Regex] = None
    """What to leave out of `kube_state`."""
    core_dns_drop: Opt[_Regex] = None
    """What to leave out of `core_dns`."""
    kubelet_drop: Opt[_Regex] = None
    """What to leave out of `kubelet`."""
    apiserver_drop: Opt[_Regex] = None
    """What to leave out of `apiserver`."""
    node_exporter_drop: Opt[_Regex] = None
    """What to leave out of `node_exporter`."""
    cadvisor_drop: Opt[_Regex] = None
    """What to leave out of `cadvisor`."""


class Mk8sLogs(_ByNamespace):
    """Which logs go to the org's store, beside those of pods."""

    switch = True

    audit_enabled: Opt[bool] = None
    """The API server's audit log."""
    docker: Opt[bool] = None
    """The container runtime's logs."""
    kubelet: Opt[bool] = None
    """The kubelets' logs."""
    kernel: Opt[bool] = None
    """The kernels' logs."""
    events: Opt[bool] = None
    """Kubernetes events."""


class Mk8sMirror(Model):
    registry: In[Annotated[str, _REGISTRY]]
    """The registry that is mirrored, such as `docker.io`."""
    mirrors: Opt[Annotated[Seq[Annotated[str, URI]], Count(hi=1)]] = None
    """The URLs to pull from instead."""


class Mk8sRegistryMirror(Model):
    switch = True

    mirrors: Opt[Annotated[Seq[Mk8sMirror], NO_REPEATS]] = None
    """The mirrors of each registry."""


class Mk8sNvidia(Model):
    switch = True

    taint_gpu_nodes: Opt[Annotated[bool, Api("taintGPUNodes")]] = None
    """Whether to keep pods that need no GPU off the nodes that have one."""


class Mk8sAwsAddOn(Model):
    switch = True

    role_arn: Opt[Annotated[str, _ROLE]] = None
    """The IAM role that the add-on assumes. The cluster's status has the trust policy for it."""


class Mk8sAzureWorkloadIdentity(Model):
    switch = True

    tenant_id: Opt[Uuid] = None
    """The Microsoft Entra tenant."""


class Mk8sAzureAcr(Model):
    client_id: In[str]
    """The managed identity that may pull."""


class Mk8sKubeVirt(Model):
    switch = True

    scratch_space_storage_class: Opt[str] = None
    """The storage class used while disk images are imported."""


class Mk8sAddOns(Model):
    dashboard: Opt[Mk8sEnabled] = None
    """The Kubernetes dashboard."""
    headlamp: Opt[Mk8sEnabled] = None
    """The Headlamp web interface."""
    metrics: Opt[Mk8sMetrics] = None
    """Sends metrics to Control Plane."""
    logs: Opt[Mk8sLogs] = None
    """Sends logs to Control Plane."""
    local_path_storage: Opt[Mk8sEnabled] = None
    """Volumes on the nodes' own disks."""
    registry_mirror: Opt[Mk8sRegistryMirror] = None
    """Pulls images through mirrors."""
    node_local_dns: Opt[Mk8sEnabled] = None
    """A DNS cache on each node."""
    nvidia: Opt[Mk8sNvidia] = None
    """Support for NVIDIA GPUs."""
    sysbox: Opt[Mk8sEnabled] = None
    """The Sysbox runtime, for containers that run containers."""
    kata: Opt[Mk8sEnabled] = None
    """The Kata runtime, which gives each pod a virtual machine."""
    kubevirt: Opt[Mk8sKubeVirt] = None
    """Virtual machines as Kubernetes objects."""
    aws_workload_identity: Opt[Mk8sEnabled] = None
    """Lets pods assume IAM roles."""
    aws_efs: Opt[Annotated[Mk8sAwsAddOn, Api("awsEFS")]] = None
    """Volumes on Amazon EFS."""
    aws_ecr: Opt[Annotated[Mk8sAwsAddOn, Api("awsECR")]] = None
    """Pulls images from Amazon ECR."""
    aws_elb: Opt[Annotated[Mk8sAwsAddOn, Api("awsELB")]] = None
    """AWS load balancers for services and ingresses."""
    azure_workload_identity: Opt[Mk8sAzureWorkloadIdentity] = None
    """Lets pods act as Azure managed identities."""
    azure_acr: Opt[Annotated[Mk8sAzureAcr, Api("azureACR")]] = None
    """Pulls images from Azure Container Registry."""
    byok: Opt[Mk8sByok] = None
    """Makes the cluster a location for Control Plane workloads."""
