"""Domains: your own host names in front of workloads."""

from cpln_components.models.domain.ports import (
    DomainCertificate,
    DomainCors,
    DomainCorsOrigin,
    DomainPort,
    DomainTls,
)
from cpln_components.models.domain.resource import Domain, DomainSpec
from cpln_components.models.domain.routes import (
    RouteAffinity,
    RouteCanary,
    RouteCanaryAffinity,
    RouteHeaderChanges,
    RouteHeaders,
    RouteMirror,
    RouteSpec,
)
from cpln_components.models.domain.status import DnsRecord, DomainEndpoint, DomainLocation, DomainStatus

__all__ = [
    "DnsRecord",
    "Domain",
    "DomainCertificate",
    "DomainCors",
    "DomainCorsOrigin",
    "DomainEndpoint",
    "DomainLocation",
    "DomainPort",
    "DomainSpec",
    "DomainStatus",
    "DomainTls",
    "RouteAffinity",
    "RouteCanary",
    "RouteCanaryAffinity",
    "RouteHeaderChanges",
    "RouteHeaders",
    "RouteMirror",
    "RouteSpec",
]
