"""What Control Plane reports about a workload."""

from cpln_components.models.base import Status


class HealthCheckStatus(Status):
    active: bool | None = None
    success: bool | None = None
    message: str | None = None
    last_checked: str | None = None


class ResolvedImage(Status):
    digest: str | None = None


class ResolvedImages(Status):
    error_messages: list[str] | None = None
    images: list[ResolvedImage] | None = None


class LoadBalancerStatus(Status):
    origin: str | None = None
    url: str | None = None


class WorkloadStatus(Status):
    canonical_endpoint: str | None = None
    """Its URL under Control Plane's own domain."""
    endpoint: str | None = None
    """Its public URL."""
    internal_name: str | None = None
    """The host name by which other workloads call it."""
    replica_internal_names: list[str] | None = None
    health_check: HealthCheckStatus | None = None
    current_replica_count: int | None = None
    resolved_images: ResolvedImages | None = None
    load_balancer: list[LoadBalancerStatus] | None = None
    suspended_status: str | None = None
