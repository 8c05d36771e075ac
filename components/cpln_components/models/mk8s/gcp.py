"""A managed cluster whose nodes are on Google Cloud."""

from typing import Annotated

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.marks import SORTED, Api, Count, Default, Keys, Known, Length, Pattern, Range
from cpln_components.models.mk8s.nodes import (
    BY_NAME,
    Fixed,
    Mk8sVpcNetworking,
    ScaledPool,
    ScaledProvider,
    Text,
)
from cpln_components.models.values import In, Map, Opt, Seq

_IMAGES = Known(
    "debian/bookworm-12", "debian/trixie-13", "google/cos-stable", "ubuntu/jammy-22.04", "ubuntu/noble-24.04"
)
_LABEL = (r"^[a-z0-9][-a-z0-9_]{1,62}$", "2 to 63 lower-case letters, digits, - and _")
_Labels = Annotated[Map[Annotated[Text, Pattern(*_LABEL)]], Keys(*_LABEL)]
_Tag = Annotated[str, Length(hi=63), Pattern(r"[a-z]", "lower-case letters, digits and hyphens")]
_METADATA_KEY = Keys(
    r"^(?!goog-|google-)(?=.*[-\w]).{1,128}$", "at most 128 characters, not starting with goog- or google-"
)
_IMAGE_PATH = Pattern(
    r"^projects/[a-z][-a-z0-9]{4,28}[a-z0-9]/global/images/(family/)?[a-z][-a-z0-9]{0,62}$",
    "projects/PROJECT/global/images/NAME",
)


class Mk8sGcpImageFamily(Model):
    project: In[str]
    """The project that publishes the images."""
    family: In[str]
    """The family's name."""


class Mk8sGcpImage(Model):
    one_of = (("recommended", "exact", "family"),)

    recommended: Opt[Annotated[str, _IMAGES]] = None
    """The newest image of a supported system, such as `ubuntu/noble-24.04`."""
    family: Opt[Mk8sGcpImageFamily] = None
    """The newest image of a family."""
    exact: Opt[Annotated[str, _IMAGE_PATH]] = None
    """One image, by its path."""


class Mk8sGcpPool(ScaledPool):
    machine_type: In[str]
    """The machine type, such as `n2-standard-4`."""
    zone: In[str]
    """The zone of the nodes."""
    subnet: In[str]
    """The subnet of the nodes."""
    boot_disk_size: In[Annotated[int, Range(20), Default(20)]]
    """The boot disk's size in GB; usually 20."""
    assign_public_ip: Opt[Annotated[bool, Api("assignPublicIP")]] = None
    """Whether each node gets a public address."""
    preemptible: Opt[bool] = None
    """Whether to use cheaper machines that Google may take back."""
    local_persistent_disks: Opt[Annotated[int, Range(0)]] = None
    """How many local disks each node gets."""
    override_image: Opt[Mk8sGcpImage] = None
    """The image of this pool's nodes. Default: the cluster's image."""


class Mk8sGcp(ScaledProvider):
    project_id: In[str]
    """The project that holds the nodes."""
    region: In[Fixed]
    """Where the nodes run."""
    network: In[Fixed]
    """The nodes' VPC network."""
    sa_key_link: In[SecretLink]
    """A gcp secret that may create the nodes."""
    image: In[Mk8sGcpImage]
    """The nodes' image."""
    node_pools: Opt[Annotated[Seq[Mk8sGcpPool], BY_NAME]] = None
    """The groups of nodes."""
    networking: Opt[Mk8sVpcNetworking] = None
    """Address ranges and DNS."""
    labels: Opt[Annotated[_Labels, Count(hi=10)]] = None
    """Labels for all that is made in Google Cloud."""
    tags: Opt[Annotated[Seq[_Tag], Count(hi=61), SORTED]] = None
    """Network tags for the nodes, which firewall rules select by."""
    metadata: Opt[Annotated[Map[str], _METADATA_KEY]] = None
    """Instance metadata for the nodes."""
