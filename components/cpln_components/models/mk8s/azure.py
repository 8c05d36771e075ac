"""A managed cluster whose nodes are on Azure."""

from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.marks import IMMUTABLE, SORTED, Count, Default, Keys, Known, Length, Range
from cpln_components.models.mk8s.nodes import (
    BY_NAME,
    Fixed,
    Mk8sNetworking,
    ScaledPool,
    ScaledProvider,
    SshKey,
    Text,
    Uuid,
)
from cpln_components.models.values import In, Map, Opt, Seq

_IMAGES = Known(
    "debian/bookworm-12",
    "debian/bullseye-11",
    "ubuntu/focal-20.04",
    "ubuntu/jammy-22.04",
    "ubuntu/noble-24.04",
)
_Tags = Annotated[
    Map[Annotated[Text, Length(hi=256)]],
    Keys(
        r"^(?!microsoft|azure|windows)[^<>%&\\?/]{1,512}$",
        "none of <>%&\\?/, and start with other than microsoft, azure or windows",
    ),
]


class Mk8sAzureImageReference(Model):
    """An image of the Azure Marketplace, by the four parts of its URN."""

    publisher: In[str]
    """Who publishes it."""
    offer: In[str]
    """The group of related images."""
    sku: In[str]
    """The release."""
    version: In[str]
    """Its version, or `latest`."""


class Mk8sAzureImage(Model):
    one_of = (("recommended", "reference"),)

    recommended: Opt[Annotated[str, _IMAGES]] = None
    """The newest image of a supported system, such as `ubuntu/noble-24.04`."""
    reference: Opt[Mk8sAzureImageReference] = None
    """One image."""


class Mk8sAzurePool(ScaledPool):
    size: In[str]
    """The virtual machine size, such as `Standard_D4s_v5`."""
    subnet_id: In[str]
    """The subnet of the nodes."""
    zones: In[Annotated[Seq[Literal[1, 2, 3]], SORTED]]
    """The availability zones that nodes are spread over."""
    boot_disk_size: In[Annotated[int, Range(30), Default(30)]]
    """The boot disk's size in GB; usually 30."""
    override_image: Opt[Mk8sAzureImage] = None
    """The image of this pool's nodes. Default: the cluster's image."""


class Mk8sAzure(ScaledProvider):
    location: In[Fixed]
    """The Azure region."""
    subscription_id: In[Annotated[Uuid, IMMUTABLE]]
    """The subscription that pays for the nodes."""
    resource_group: In[Fixed]
    """The resource group that holds the nodes."""
    network_id: In[Fixed]
    """The nodes' virtual network."""
    sdk_secret_link: In[SecretLink]
    """An azure-sdk secret that may create the nodes."""
    image: In[Mk8sAzureImage]
    """The nodes' image."""
    ssh_keys: In[Annotated[Seq[SshKey], Count(1)]]
    """Public keys that may log in to the nodes."""
    node_pools: Opt[Annotated[Seq[Mk8sAzurePool], BY_NAME]] = None
    """The groups of nodes."""
    networking: Opt[Mk8sNetworking] = None
    """Address ranges and DNS."""
    tags: Opt[Annotated[_Tags, Count(hi=10)]] = None
    """Tags for all that is made in Azure."""
