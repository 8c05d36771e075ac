"""GVCs: the locations, settings and variables that a group of workloads shares."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import SERVER_FIELDS, Model, Resource
from cpln_components.models.common import Env, MultiZone, SecretLink, Sidecar
from cpln_components.models.errors import Fault
from cpln_components.models.hosts import PUBLIC_DOMAIN, URI
from cpln_components.models.links import LinkTo, links_outside_gvc
from cpln_components.models.marks import SORTED, Api, Default, Deprecated, Range, first_wins
from cpln_components.models.query import Query
from cpln_components.models.tracing import Tracing
from cpln_components.models.values import Choice, In, Opt, Seq

__all__ = [
    "Gvc",
    "GvcKeda",
    "GvcLoadBalancer",
    "GvcRedirect",
    "GvcRedirectClass",
    "GvcSpec",
    "LocationRouting",
    "StaticPlacement",
]

_LocationLink = Annotated[str, LinkTo("location")]


class LocationRouting(Model):
    """How DNS weighs one location against the others."""

    location_link: In[_LocationLink]
    """The location."""
    routing_tier: Opt[Annotated[int, Range(lo=0)]] = None
    """Lower tiers take the traffic while they are healthy."""
    latency_offset_ms: Opt[int] = None
    """Milliseconds added to its measured latency."""
    latency_tolerance_ms: Opt[Annotated[int, Range(lo=0)]] = None
    """Milliseconds of latency beyond which it counts as unavailable."""


class StaticPlacement(Model):
    location_links: Opt[Annotated[Seq[_LocationLink], SORTED]] = None
    """Where its workloads run, as `//location/NAME`."""
    location_query: Opt[Query] = None
    """Selects locations by their tags."""
    location_options: Opt[Annotated[Seq[LocationRouting], first_wins("locationLink")]] = None
    """How traffic is shared among the locations. Default: it goes to the nearest."""


class GvcRedirectClass(Model):
    status5xx: Opt[Annotated[str, URI]] = None
    """Where to send callers on a server error."""
    status401: Opt[str] = None
    """Where to send callers on a 401. Envoy's `%REQ(...)%` placeholders work."""


class GvcRedirect(Model):
    class_: Opt[Annotated[GvcRedirectClass, Api("class")]] = None
    """Redirects by the class of the response."""


class GvcLoadBalancer(Model):
    dedicated: Opt[bool] = None
    """A load balancer for this GVC alone in each location, which is charged for."""
    multi_zone: Opt[MultiZone] = None
    """Whether the load balancer is spread over availability zones."""
    trusted_proxies: Opt[Annotated[int, Range(0, 2), Default(0)]] = None
    """Proxies in front whose `X-Forwarded-For` is believed. Default: 0."""
    redirect: Opt[GvcRedirect] = None
    """Pages to show in place of errors."""
    ip_set: Opt[Annotated[str, LinkTo("ipset")]] = None
    """The IP set that gives the load balancer static addresses."""


class GvcKeda(Model):
    enabled: Opt[Annotated[bool, Default(False)]] = None
    """Let workloads scale with KEDA. Default: false."""
    identity_link: Opt[Annotated[str, LinkTo("identity")]] = None
    """The identity through which KEDA reaches its event sources."""
    secrets: Opt[Annotated[Seq[SecretLink], SORTED]] = None
    """Secrets that triggers may authenticate with."""


class GvcSpec(Model):
    static_placement: Opt[StaticPlacement] = None
    """Where its workloads run."""
    pull_secret_links: Opt[Annotated[Seq[SecretLink], SORTED]] = None
    """Secrets of type docker, ecr or gcp, for private registries."""
    env: Opt[Env] = None
    """Variables for the containers that set `inheritEnv`."""
    endpoint_naming_format: Opt[Annotated[Choice[Literal["default", "legacy", "org"]], Default("org")]] = None
    """The form of its workloads' host names. Default: `org`."""
    tracing: Opt[Tracing] = None
    """Tracing, in place of the org's."""
    sidecar: Opt[Sidecar] = None
    """Additions to every workload's proxy."""
    load_balancer: Opt[GvcLoadBalancer] = None
    """How traffic enters."""
    keda: Opt[GvcKeda] = None
    """Scaling on events."""
    alias_workload_link: Opt[Annotated[str, LinkTo("workload")]] = None
    """The workload that answers at the GVC's own host name."""
    domain: Opt[Annotated[str, PUBLIC_DOMAIN, Deprecated("declare a domain with a gvcLink")]] = None
    """The older way to give it a domain."""


class Gvc(Resource):
    """A global virtual cloud. Deleting one deletes everything in it."""

    kind = "gvc"
    read_only = SERVER_FIELDS | {"alias"}

    spec: Opt[GvcSpec] = None
    """Its locations and settings."""

    def rules(self) -> Iterator[Fault]:
        return links_outside_gvc(self, ("spec", "keda", "identityLink"), ("spec", "aliasWorkloadLink"))
