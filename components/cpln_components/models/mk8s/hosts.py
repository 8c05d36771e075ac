"""Managed clusters on your own machines, on Control Plane's, and at the smaller general-purpose clouds."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.errors import Fault
from cpln_components.models.formats import CPU, MEMORY
from cpln_components.models.hosts import IPV4
from cpln_components.models.marks import (
    IMMUTABLE,
    SORTED,
    Api,
    Count,
    Default,
    Keys,
    Known,
    Length,
    Pattern,
    Range,
)
from cpln_components.models.mk8s.nodes import (
    BY_NAME,
    Fixed,
    HomeLocation,
    Mk8sNetworking,
    Mk8sPool,
    ScaledPool,
    ScaledProvider,
    SshKey,
    Text,
    Uuid,
    repeated_pool_names,
)
from cpln_components.models.values import Choice, In, Map, Opt, Seq

_HetznerLabels = Annotated[
    Map[Annotated[Text, Length(hi=255)]], Keys(r"^[-\w/]{1,63}$", "at most 63 letters, digits and /_-")
]
_SELECTOR = (r"^[^,=]+$", "neither , nor =")
_Selector = Annotated[Map[Annotated[Text, Pattern(*_SELECTOR)]], Keys(*_SELECTOR)]
_DigitalOceanTag = Annotated[str, Length(hi=254), Pattern(r"^[-\w:]+$", "letters, digits and :_-")]
_DIGITALOCEAN_REGIONS = Known(
    "ams3", "blr1", "fra1", "lon1", "nyc1", "nyc2", "nyc3", "sfo2", "sfo3", "sgp1", "syd1", "tor1"
)


class Mk8sGeneric(Model):
    """Machines of your own, each joined with a script."""

    location: In[HomeLocation]
    """Where Control Plane runs the cluster's API server; choose one near the nodes."""
    node_pools: Opt[Annotated[Seq[Mk8sPool], BY_NAME]] = None
    """The pools that nodes can join."""
    networking: Opt[Mk8sNetworking] = None
    """Address ranges and DNS."""


class Mk8sEphemeralPool(Mk8sPool):
    count: In[Annotated[int, Range(0, 4)]]
    """How many nodes."""
    arch: In[Choice[Literal["any", "arm64", "amd64"]]]
    """The nodes' processor architecture."""
    flavor: In[Annotated[Choice[Literal["debian", "ubuntu", "fedora"]], Default("debian")]]
    """The nodes' Linux distribution; usually `debian`."""
    cpu: In[Annotated[str, Length(hi=20), CPU]]
    """Each node's CPU, in cores (`"2"`) or millicores (`"500m"`)."""
    memory: In[Annotated[str, Length(hi=20), MEMORY]]
    """Each node's memory, such as `"4Gi"`."""


class Mk8sEphemeral(Model):
    """Short-lived nodes that Control Plane runs itself, for trials."""

    location: In[HomeLocation]
    """Where the cluster runs."""
    node_pools: Opt[Annotated[Seq[Mk8sEphemeralPool], BY_NAME]] = None
    """The groups of nodes."""


class Mk8sHetznerPool(ScaledPool):
    server_type: In[str]
    """The server type, such as `cpx31`."""
    override_image: Opt[str] = None
    """The image of this pool's nodes. Default: the cluster's image."""


class Mk8sHetzner(ScaledProvider):
    region: In[Annotated[str, Known("ash", "fsn1", "hel1", "hil", "nbg1"), IMMUTABLE]]
    """Where the nodes run."""
    token_secret_link: In[SecretLink]
    """An opaque secret that holds a Hetzner API token."""
    network_id: In[Fixed]
    """The private network of the nodes."""
    image: In[Annotated[str, Default("ubuntu-20.04")]]
    """The nodes' image, such as `ubuntu-22.04`."""
    node_pools: Opt[Annotated[Seq[Mk8sHetznerPool], BY_NAME]] = None
    """The groups of cloud servers."""
    dedicated_server_node_pools: Opt[Seq[Mk8sPool]] = None
    """Pools for dedicated servers, which you join yourself."""
    networking: Opt[Mk8sNetworking] = None
    """Address ranges and DNS."""
    firewall_id: Opt[str] = None
    """A Hetzner firewall for the nodes."""
    ssh_key: Opt[str] = None
    """The name of a key in the Hetzner project that may log in to the nodes."""
    hetzner_labels: Opt[_HetznerLabels] = None
    """Labels for the servers."""
    floating_ip_selector: Opt[Annotated[_Selector, Api("floatingIPSelector")]] = None
    """Nodes take the floating addresses that have these labels."""

    def rules(self) -> Iterator[Fault]:
        return repeated_pool_names(self, "dedicatedServerNodePools")


class Mk8sLinodePool(ScaledPool):
    server_type: In[str]
    """The server type, such as `g6-standard-4`."""
    subnet_id: In[str]
    """The VPC subnet of the nodes."""
    override_image: Opt[str] = None
    """The image of this pool's nodes. Default: the cluster's image."""


class Mk8sLinode(ScaledProvider):
    region: In[Fixed]
    """Where the nodes run."""
    token_secret_link: In[SecretLink]
    """An opaque secret that holds a Linode API token."""
    vpc_id: In[Fixed]
    """The VPC of the nodes."""
    image: In[str]
    """The nodes' image, such as `linode/ubuntu24.04`."""
    node_pools: Opt[Annotated[Seq[Mk8sLinodePool], BY_NAME]] = None
    """The groups of nodes."""
    networking: Opt[Mk8sNetworking] = None
    """Address ranges and DNS."""
    firewall_id: Opt[str] = None
    """A Linode firewall for the nodes."""
    authorized_users: Opt[Annotated[Seq[str], SORTED]] = None
    """Linode users whose keys may log in to the nodes."""
    authorized_keys: Opt[Annotated[Seq[str], SORTED]] = None
    """Public keys that may log in to the nodes."""


class Mk8sDigitalOceanPool(ScaledPool):
    droplet_size: In[str]
    """The droplet size, such as `s-4vcpu-8gb`."""
    override_image: Opt[str] = None
    """The image of this pool's nodes. Default: the cluster's image."""


class Mk8sDigitalOcean(ScaledProvider):
    region: In[Annotated[str, _DIGITALOCEAN_REGIONS, IMMUTABLE]]
    """Where the nodes run."""
    token_secret_link: In[SecretLink]
    """An opaque secret that holds a DigitalOcean API token."""
    vpc_id: In[Annotated[Uuid, IMMUTABLE]]
    """The VPC of the nodes."""
    image: In[str]
    """The nodes' image, such as `ubuntu-24-04-x64`."""
    ssh_keys: In[Annotated[Seq[str], Count(1)]]
    """Keys of the DigitalOcean account that may log in to the nodes."""
    extra_ssh_keys: Opt[Seq[SshKey]] = None
    """Other public keys that may log in."""
    node_pools: Opt[Annotated[Seq[Mk8sDigitalOceanPool], BY_NAME]] = None
    """The groups of nodes."""
    networking: Opt[Mk8sNetworking] = None
    """Address ranges and DNS."""
    digital_ocean_tags: Opt[Annotated[Seq[_DigitalOceanTag], SORTED]] = None
    """Tags for the droplets."""
    reserved_ips: Opt[Annotated[Seq[Annotated[str, IPV4]], SORTED, Api("reservedIPs")]] = None
    """Reserved addresses for the nodes to take."""
