"""A managed cluster whose nodes are in a Triton data centre."""

import re
from typing import Annotated

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.formats import Format
from cpln_components.models.hosts import DOMAIN, HTTPS_URI
from cpln_components.models.marks import IMMUTABLE, SORTED, TRIMMED, Default, Keys, Length, Range
from cpln_components.models.mk8s.nodes import (
    BY_NAME,
    HomeLocation,
    Mk8sEnabled,
    Mk8sNetworking,
    ScaledPool,
    ScaledProvider,
    SshKey,
    Text,
    Uuid,
)
from cpln_components.models.values import In, Map, Opt, Seq

_KEY = Keys(r"^[-\w:.]{1,63}$", "at most 63 letters, digits and :_.-")
_Tags = Annotated[Map[Annotated[str, Length(hi=255)]], _KEY]


def _is_host_and_port(text: str) -> bool:
    match = re.fullmatch(r"(?!\.)[^: ]+(?<!\.):([1-9][0-9]{0,4})", text)
    return match is not None and int(match[1]) <= 65535


_HOST_AND_PORT = Format(
    "host-and-port", _is_host_and_port, "a host and a port", 'write it like "logs.example.com:514"'
)


class Mk8sTritonConnection(Model):
    url: In[Annotated[str, HTTPS_URI]]
    """The data centre's CloudAPI."""
    account: In[str]
    """The account that owns the nodes."""
    user: Opt[str] = None
    """A sub-user to act as. Default: the account itself."""
    private_key_secret_link: In[SecretLink]
    """A secret that holds the key to sign requests with."""


class Mk8sTritonLogging(Model):
    node_port: Opt[Annotated[int, Range(30000, 65535)]] = None
    """The port on the nodes that takes the load balancer's logs."""
    external_syslog: Opt[Annotated[str, TRIMMED, _HOST_AND_PORT]] = None
    """A syslog server that takes the load balancer's logs, as `host:port`."""


class Mk8sTritonManual(Model):
    """Load balancers that run as instances of their own."""

    package_id: In[Uuid]
    """The package, which sets the instances' size."""
    image_id: In[Uuid]
    """The instances' image."""
    count: In[Annotated[int, Range(1, 3), Default(1)]]
    """How many instances run; usually 1."""
    public_network_id: In[Uuid]
    """The network on which they listen."""
    private_network_ids: Opt[Annotated[Seq[Uuid], SORTED]] = None
    """Further networks to attach."""
    cns_internal_domain: In[Annotated[str, DOMAIN]]
    """The data centre's DNS zone for private addresses."""
    cns_public_domain: In[Annotated[str, DOMAIN]]
    """The data centre's DNS zone for public addresses."""
    metadata: Opt[Annotated[Map[Text], _KEY]] = None
    """Instance metadata."""
    tags: Opt[_Tags] = None
    """Instance tags."""
    logging: Opt[Mk8sTritonLogging] = None
    """Where their logs go."""


class Mk8sTritonLoadBalancer(Model):
    """How `LoadBalancer` services are served: exactly one of these."""

    one_of = (("manual", "gateway", "none"),)

    manual: Opt[Mk8sTritonManual] = None
    """By instances that you describe."""
    gateway: Opt[Mk8sEnabled] = None
    """By a gateway."""
    none: Opt[Mk8sEnabled] = None
    """Not at all."""


class Mk8sTritonPool(ScaledPool):
    package_id: In[Uuid]
    """The nodes' size."""
    override_image_id: Opt[Uuid] = None
    """The image of this pool's nodes. Default: the cluster's image."""
    public_network_id: Opt[Uuid] = None
    """Gives the nodes a public address. Default: they have none."""
    private_network_ids: Opt[Annotated[Seq[Uuid], SORTED]] = None
    """Networks beside the cluster's."""
    triton_tags: Opt[_Tags] = None
    """Instance tags."""


class Mk8sTriton(ScaledProvider):
    connection: In[Mk8sTritonConnection]
    """How Control Plane reaches the data centre."""
    location: In[HomeLocation]
    """Where Control Plane runs the cluster's API server; choose one near the nodes."""
    private_network_id: In[Annotated[Uuid, IMMUTABLE]]
    """The network of the nodes."""
    image_id: In[str]
    """The nodes' image."""
    node_pools: Opt[Annotated[Seq[Mk8sTritonPool], BY_NAME]] = None
    """The groups of nodes."""
    networking: Opt[Mk8sNetworking] = None
    """Address ranges and DNS."""
    load_balancer: Opt[Annotated[Mk8sTritonLoadBalancer, Default({"gateway": {}})]] = None
    """How `LoadBalancer` services are served. Default: by a gateway."""
    firewall_enabled: Opt[bool] = None
    """Whether Triton's firewall guards the nodes."""
    ssh_keys: Opt[Seq[SshKey]] = None
    """Public keys that may log in to the nodes."""
