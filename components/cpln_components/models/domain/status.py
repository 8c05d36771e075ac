"""What Control Plane reports about a domain."""

from cpln_components.models.base import Status


class DomainEndpoint(Status):
    url: str | None = None
    workload_link: str | None = None


class DomainLocation(Status):
    name: str | None = None
    certificate_status: str | None = None
    """Such as `ready`, `pendingDnsConfig` or `errored`."""


class DnsRecord(Status):
    type: str | None = None
    """Such as `CNAME`, `NS` or `TXT`."""
    host: str | None = None
    value: str | None = None
    ttl: int | None = None
    """In seconds."""


class DomainStatus(Status):
    status: str | None = None
    """Such as `ready`, `pendingDnsConfig`, `pendingCertificate` or `errored`."""
    warning: str | None = None
    endpoints: list[DomainEndpoint] | None = None
    """Each URL that the domain serves, and its workload."""
    locations: list[DomainLocation] | None = None
    dns_config: list[DnsRecord] | None = None
    """The records to create at your DNS provider."""
