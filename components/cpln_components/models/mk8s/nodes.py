"""What the providers of a managed cluster have in common: node pools, networking and the autoscaler."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias

from cpln_components.models.base import Model
from cpln_components.models.common import NO_REPEATS, LabelValue
from cpln_components.models.errors import Fault
from cpln_components.models.formats import UUID, Format, matching
from cpln_components.models.marks import (
    IMMUTABLE,
    MAY_BE_EMPTY,
    UNQUOTED,
    Count,
    Default,
    Keys,
    Known,
    Length,
    Pattern,
    Range,
    Unique,
)
from cpln_components.models.values import Choice, In, Map, Opt, Seq, each, known

BY_NAME = Unique("name")
Uuid: TypeAlias = Annotated[str, UUID]
Fixed: TypeAlias = Annotated[str, IMMUTABLE]
Text: TypeAlias = Annotated[str, MAY_BE_EMPTY]
SshKey: TypeAlias = Annotated[
    str,
    Format(
        "ssh-key",
        matching(r"(?s)(ssh-rsa|ssh-ed25519|ecdsa-sha2-nistp256|ssh-ecdsa|ssh-dsa) .*"),
        "an SSH public key",
        'give the line of the .pub file, like "ssh-ed25519 AAAA..."',
    ),
    UNQUOTED,
]
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LABEL_KEY = (
    rf"^({_DNS_LABEL}(\.{_DNS_LABEL})*/)?([A-Za-z0-9][-\w.]*)?[A-Za-z0-9]$",
    'a Kubernetes label key, like "team" or "example.com/team"',
)
Script: TypeAlias = Annotated[
    str, MAY_BE_EMPTY, Pattern(r"^\s*(#!|\Z)", "a script that starts with #!"), UNQUOTED
]
HomeLocation: TypeAlias = Annotated[
    str,
    Known("aws-eu-central-1", "aws-us-east-2", "aws-us-west-2", "gcp-me-west1", "gcp-us-east1"),
    IMMUTABLE,
]

_PoolName = Annotated[
    str,
    Length(hi=63),
    Pattern(
        r"^([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$",
        "letters, digits and -_., starting and ending with a letter or digit",
    ),
]
_ServiceNetwork = Annotated[
    Choice[Literal["10.43.0.0/16", "192.168.0.0/16"]], Default("10.43.0.0/16"), IMMUTABLE
]
_PodNetwork = Literal[
    "10.42.0.0/16", "172.16.0.0/15", "172.18.0.0/15", "172.20.0.0/15", "172.22.0.0/15", "172.24.0.0/15",
    "172.26.0.0/15", "172.28.0.0/15", "172.30.0.0/15",
]  # fmt: skip
_DEFAULT_PODS = Default("10.42.0.0/16")
_DURATION = Pattern(r"^\d+(\.\d+)?[hms]+$", 'a duration like "10m"')
_Expander = Choice[Literal["random", "most-pods", "least-waste"]]


class Mk8sEnabled(Model):
    """Something that has no settings, and is switched on by being there."""


class Mk8sTaint(Model):
    """Keeps off a node the pods that don't tolerate it."""

    key: Opt[Annotated[str, Pattern(*_LABEL_KEY)]] = None
    """What a toleration names."""
    value: Opt[LabelValue] = None
    """What a toleration must match."""
    effect: Opt[Choice[Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]]] = None
    """What happens to the pods that don't tolerate the taint."""


class Mk8sUnmanagedPool(Model):
    """Nodes that you join to the cluster yourself."""

    name: In[_PoolName]
    """Unique in the cluster."""
    labels: Opt[Annotated[Map[LabelValue], Keys(*_LABEL_KEY)]] = None
    """Kubernetes labels for its nodes."""
    taints: Opt[Seq[Mk8sTaint]] = None
    """Kubernetes taints for its nodes."""


class Mk8sPool(Mk8sUnmanagedPool):
    """A pool of nodes that are set up alike."""

    max_pods: Opt[Annotated[int, Range(16, 250)]] = None
    """The most pods on one node. Default: the kubelet's."""


class ScaledPool(Mk8sPool):
    min_size: In[Annotated[int, Range(0)]]
    """The fewest nodes."""
    max_size: In[Annotated[int, Range(0)]]
    """The most nodes."""

    def rules(self) -> Iterator[Fault]:
        least, most = known(self.min_size), known(self.max_size)
        if least is not None and most is not None and most < least:
            yield Fault(("maxSize",), "is below minSize", "raise it, or lower minSize")


class _Networking(Model):
    service_network: Opt[_ServiceNetwork] = None
    """The range of service addresses. Default: `10.43.0.0/16`."""
    dns_forwarder: Opt[Annotated[str, Length(hi=100)]] = None
    """The DNS servers for names outside the cluster, separated by spaces. Default: the node's own."""


class Mk8sNetworking(_Networking):
    pod_network: Opt[Annotated[Choice[_PodNetwork], _DEFAULT_PODS, IMMUTABLE]] = None
    """The range of pod addresses. Default: `10.42.0.0/16`."""


class Mk8sVpcNetworking(_Networking):
    pod_network: Opt[Annotated[Choice[Literal[_PodNetwork, "vpc"]], _DEFAULT_PODS, IMMUTABLE]] = None
    """The range of pod addresses, or `vpc` to take them from the VPC. Default: `10.42.0.0/16`."""


class Mk8sAutoscaler(Model):
    """How the cluster autoscaler adds and removes nodes."""

    expander: Opt[Annotated[Seq[_Expander], Count(1, 3), NO_REPEATS, Default(["most-pods"])]] = None
    """How to choose the pool that grows; later ones break ties. Default: `most-pods`."""
    unneeded_time: Opt[Annotated[str, _DURATION, Default("10m")]] = None
    """How long a node is unneeded before it is removed. Default: `10m`."""
    unready_time: Opt[Annotated[str, _DURATION, Default("20m")]] = None
    """How long an unready node is unneeded before it is removed. Default: `20m`."""
    utilization_threshold: Opt[Annotated[float, Range(0.1, 1), Default(0.7)]] = None
    """The share of a node that is requested, below which it counts as unneeded. Default: 0.7."""


class ScaledProvider(Model):
    pre_install_script: Opt[Script] = None
    """Runs as root on each new node, before Kubernetes is installed."""
    autoscaler: Opt[Mk8sAutoscaler] = None
    """How pools grow and shrink between their sizes."""


def repeated_pool_names(provider: Model, field: str) -> Iterator[Fault]:
    """Faults for the pools of a provider's second list whose names are taken, in it or in `nodePools`."""
    managed: Iterator[tuple[int, Mk8sUnmanagedPool]] = each(provider.api_value("nodePools"))
    others: Iterator[tuple[int, Mk8sUnmanagedPool]] = each(provider.api_value(field))
    taken = {known(pool.name) for _, pool in managed}
    for index, pool in others:
        if (name := known(pool.name)) and name in taken:
            yield Fault((field, index, "name"), "is the name of another pool", "give each pool its own name")
        taken.add(name)
