"""The managed cluster itself."""

from typing import Annotated

from cpln_components.models.base import SERVER_FIELDS, Model, Resource
from cpln_components.models.hosts import CIDR
from cpln_components.models.marks import Api, Default, Known
from cpln_components.models.mk8s.add_ons import Mk8sAddOns
from cpln_components.models.mk8s.aws import Mk8sAws
from cpln_components.models.mk8s.azure import Mk8sAzure
from cpln_components.models.mk8s.gcp import Mk8sGcp
from cpln_components.models.mk8s.gpu_hosts import Mk8sLambdaLabs, Mk8sOblivus, Mk8sPaperspace
from cpln_components.models.mk8s.hosts import (
    Mk8sDigitalOcean,
    Mk8sEphemeral,
    Mk8sGeneric,
    Mk8sHetzner,
    Mk8sLinode,
)
from cpln_components.models.mk8s.triton import Mk8sTriton
from cpln_components.models.values import In, Opt, Seq

_VERSIONS = Known(
    "1.26.0", "1.26.4", "1.27.3", "1.28.2", "1.28.4", "1.29.7", "1.30.3", "1.31.5", "1.31.13", "1.32.1",
    "1.32.9", "1.33.5", "1.34.2", "1.35.3", "1.35.9", "1.36.5",
)  # fmt: skip
_ALLOW_ALL = Default([{"sourceCIDR": "0.0.0.0/0", "description": "Default allow-all rule"}])


class Mk8sFirewallRule(Model):
    source_cidr: In[Annotated[str, CIDR, Api("sourceCIDR")]]
    """An address or range that may reach the API server."""
    description: Opt[str] = None
    """A note on whose address this is."""


class Mk8sProvider(Model):
    """Where the nodes are: exactly one of these."""

    one_of = (
        (
            *("generic", "hetzner", "aws", "linode", "oblivus", "lambdalabs"),
            *("paperspace", "ephemeral", "triton", "azure", "digitalocean", "gcp"),
        ),
    )

    generic: Opt[Mk8sGeneric] = None
    """On machines of your own."""
    ephemeral: Opt[Mk8sEphemeral] = None
    """On Control Plane, for trials."""
    aws: Opt[Mk8sAws] = None
    """On AWS."""
    azure: Opt[Mk8sAzure] = None
    """On Azure."""
    gcp: Opt[Mk8sGcp] = None
    """On Google Cloud."""
    hetzner: Opt[Mk8sHetzner] = None
    """At Hetzner."""
    linode: Opt[Mk8sLinode] = None
    """At Linode."""
    digitalocean: Opt[Mk8sDigitalOcean] = None
    """At DigitalOcean."""
    oblivus: Opt[Mk8sOblivus] = None
    """At Oblivus."""
    lambdalabs: Opt[Mk8sLambdaLabs] = None
    """At Lambda."""
    paperspace: Opt[Mk8sPaperspace] = None
    """At Paperspace."""
    triton: Opt[Mk8sTriton] = None
    """In a Triton data centre."""


class Mk8sSpec(Model):
    version: In[Annotated[str, _VERSIONS]]
    """The version of Kubernetes, such as `1.34.2`."""
    provider: In[Mk8sProvider]
    """Where the nodes are."""
    firewall: Opt[Annotated[Seq[Mk8sFirewallRule], _ALLOW_ALL]] = None
    """Who may reach the API server. Default: everyone."""
    add_ons: Opt[Mk8sAddOns] = None
    """What Control Plane installs in the cluster."""


class Mk8s(Resource):
    """A Kubernetes cluster whose API server Control Plane runs, with nodes at a provider of your choice."""

    kind = "mk8s"
    read_only = SERVER_FIELDS | {"alias"}

    spec: In[Mk8sSpec]
    """The cluster's version, nodes and add-ons."""
