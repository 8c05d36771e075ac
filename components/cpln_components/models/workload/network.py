"""Who can reach a workload, and what it can reach."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import NOT_RESERVED_PORT, PortNumber
from cpln_components.models.errors import Fault, warning
from cpln_components.models.formats import RE2
from cpln_components.models.hosts import IP_OR_CIDR
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import (
    SORTED,
    UNQUOTED,
    Api,
    Count,
    Default,
    Length,
    Pattern,
    Range,
    first_wins,
)
from cpln_components.models.values import Choice, In, Opt, Seq, each, known, pending

_Cidrs = Annotated[Seq[Annotated[str, IP_OR_CIDR]], SORTED, Default([])]
_Header = Annotated[str, Length(hi=128)]
_HeaderValues = Annotated[Seq[Annotated[str, RE2]], UNQUOTED]
_Hostname = Annotated[
    str,
    Length(hi=128),
    Pattern(
        r"^(?![0-9]+$)(?!.*-$)([*]?)(?!-)[a-z0-9-.]+$",
        'a lower-case host name without scheme or port, like "api.example.com" or "*.example.com"',
    ),
]
_RetryCondition = Annotated[
    str,
    Length(hi=32),
    Pattern(
        r"^(5[0-9][0-9]|retriable-4[0-9][0-9]|gateway-error|reset|reset-before-request|connect-failure"
        r"|envoy-ratelimited|refused-stream|retriable-status-codes|http3-post-connect-failure|cancelled"
        r"|deadline-exceeded|internal|resource-exhausted|unavailable)$"
    ),
]
_RETRY_ON = [
    *("connect-failure", "refused-stream", "unavailable"),
    *("cancelled", "resource-exhausted", "retriable-status-codes"),
]


class OutboundPort(Model):
    protocol: In[Annotated[Choice[Literal["http", "tcp", "https"]], Default("tcp")]]
    """What is spoken on the port."""
    number: In[Annotated[int, Range(80, 65000), NOT_RESERVED_PORT]]
    """The remote port."""


class HeaderFilter(Model):
    """Admits or blocks requests by one header. An expression matches any part, unless it has ^ and $."""

    at_most_one = (("allowedValues", "blockedValues"),)

    key: In[_Header]
    """The header's name."""
    allowed_values: Opt[_HeaderValues] = None
    """RE2 expressions. A match admits the request, whatever the allow filters on other headers say."""
    blocked_values: Opt[_HeaderValues] = None
    """RE2 expressions. A request whose header matches any of them is refused."""


class HttpFirewall(Model):
    """Filters on inbound HTTP requests. Their patterns match substrings, and `tcp` ports skip them."""

    inbound_header_filter: Opt[Annotated[Seq[HeaderFilter], first_wins("key")]] = None
    """Any blocked value refuses a request. Allow filters are alternatives: one match admits it."""


class ExternalFirewall(Model):
    """Traffic from and to the internet. Nothing passes that is not allowed here."""

    inbound_allow_cidr: Opt[Annotated[_Cidrs, Api("inboundAllowCIDR"), Count(hi=250)]] = None
    """Addresses that may call it; `0.0.0.0/0` is everyone. Default: none."""
    inbound_blocked_cidr: Opt[Annotated[_Cidrs, Api("inboundBlockedCIDR")]] = None
    """Addresses that may not call it, even if `inbound_allow_cidr` covers them."""
    outbound_allow_hostname: Opt[Annotated[Seq[_Hostname], Default([])]] = None
    """Hosts that it may call; a leading `*` is a wildcard. Default: none."""
    outbound_allow_port: Opt[Seq[OutboundPort]] = None
    """The ports on which it may call the allowed hosts, in place of 80, 443 and 445."""
    outbound_allow_cidr: Opt[Annotated[_Cidrs, Api("outboundAllowCIDR")]] = None
    """Addresses that it may call. Default: none."""
    outbound_blocked_cidr: Opt[Annotated[_Cidrs, Api("outboundBlockedCIDR")]] = None
    """Addresses that it may not call, even if they are otherwise allowed."""
    http: Opt[HttpFirewall] = None
    """Filters on inbound HTTP requests. Traffic to `tcp` ports skips them."""


class InternalFirewall(Model):
    """Traffic from other workloads."""

    inbound_allow_type: Opt[
        Annotated[Choice[Literal["none", "same-gvc", "same-org", "workload-list"]], Default("none")]
    ] = None
    """Which workloads may call it. Default: `none`."""
    inbound_allow_workload: Opt[
        Annotated[Seq[Annotated[str, LinkTo("workload", "internal", "agent")]], SORTED, Default([])]
    ] = None
    """The callers for `workload-list`. They need not exist yet."""

    def rules(self) -> Iterator[Fault]:
        # A caller without its GVC only warns. Control Plane's validator and one of its examples accept
        # that form, but its guide rules it out.
        short = [index for index, link in each(self.inbound_allow_workload) if link.startswith("//workload/")]
        if short:
            cause = "does not name its GVC, which Control Plane may refuse"
            fix = "write each caller as //gvc/GVC/workload/NAME"
            yield warning("caller-without-gvc", ("inboundAllowWorkload", short[0]), cause, fix)


class FirewallConfig(Model):
    external: Opt[ExternalFirewall] = None
    """Traffic from and to the internet. Default: none."""
    internal: Opt[InternalFirewall] = None
    """Traffic from other workloads. Default: none."""


class DirectPort(Model):
    external_port: In[Annotated[int, Range(22, 32768)]]
    """The port on the load balancer."""
    protocol: In[Choice[Literal["TCP", "UDP"]]]
    """The transport."""
    scheme: Opt[Choice[Literal["http", "tcp", "https", "ws", "wss"]]] = None
    """The scheme of the URL shown for it."""
    container_port: Opt[PortNumber] = None
    """The container's port that takes the traffic."""


class DirectLoadBalancer(Model):
    """A cloud load balancer in each location, for this workload alone."""

    enabled: In[bool]
    """Whether it exists, and is charged for."""
    ports: Opt[Seq[DirectPort]] = None
    """The ports it exposes."""
    ip_set: Opt[Annotated[str, LinkTo("ipset")]] = None
    """Static addresses for it."""


class GeoHeaders(Model):
    asn: Opt[_Header] = None
    """The header for the caller's autonomous system number."""
    city: Opt[_Header] = None
    """The header for the caller's city."""
    country: Opt[_Header] = None
    """The header for the caller's country."""
    region: Opt[_Header] = None
    """The header for the caller's region."""


class GeoLocation(Model):
    enabled: Opt[Annotated[bool, Default(False)]] = None
    """Add headers that say where a request came from. Default: false."""
    headers: Opt[GeoHeaders] = None
    """The names of those headers. Give at least one."""

    def rules(self) -> Iterator[Fault]:
        if self.enabled is not True or pending(self.headers):
            return
        headers = known(self.headers) or GeoHeaders()
        names = {field: headers.api_value(field) for field in ("asn", "city", "country", "region")}
        if not any(names.values()):
            yield Fault(("headers",), "must name at least one header", "set asn, city, country or region")
        first: dict[str, str] = {}
        for field, name in names.items():
            if known(name) and first.setdefault(name, field) != field:
                yield Fault(("headers", field), f"is also the header for {first[name]}", "give each its own")


class WorkloadLoadBalancer(Model):
    direct: Opt[DirectLoadBalancer] = None
    """A load balancer of its own."""
    geo_location: Opt[GeoLocation] = None
    """Headers that locate the caller."""
    replica_direct: Opt[Annotated[bool, Default(False)]] = None
    """Give each replica of a stateful workload its own host name. Default: false."""


class RetryPolicy(Model):
    attempts: Opt[Annotated[int, Range(0, 4294967295), Default(2)]] = None
    """Retries of a failed request. Default: 2."""
    retry_on: Opt[Annotated[Seq[_RetryCondition], Default(_RETRY_ON)]] = None
    """Envoy's retry conditions, or status codes. Default: failures to connect and retriable statuses."""


class InternalNetworking(Model):
    routing: Opt[Choice[Literal["locationEndpoint", "gvcEndpoint"]]] = None
    """Whether internal calls go by the location's endpoint or the GVC's."""


class WorkloadNetworking(Model):
    internal: Opt[InternalNetworking] = None
    """Calls between workloads."""
