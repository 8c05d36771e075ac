# Written by `make docs` from the status models.
# ruff: noqa: E501, I001
# fmt: off

from collections.abc import Callable
from typing import Any, TypeVar, overload

from pulumi import Output

from cpln_components.kinds.base import WithStatus
from cpln_components.models.agent import AgentBootstrapConfig
from cpln_components.models.agent import AgentStatus
from cpln_components.models.base import Status
from cpln_components.models.certificategenerator import CertificateGeneratorStatus
from cpln_components.models.cloudaccount import CloudAccountStatus
from cpln_components.models.domain.status import DnsRecord
from cpln_components.models.domain.status import DomainEndpoint
from cpln_components.models.domain.status import DomainLocation
from cpln_components.models.domain.status import DomainStatus
from cpln_components.models.identity import CloudAccessStatus
from cpln_components.models.identity import IdentityStatus
from cpln_components.models.ipset import IpSetAddress
from cpln_components.models.ipset import IpSetStatus
from cpln_components.models.location import LocationGeo
from cpln_components.models.location import LocationStatus
from cpln_components.models.mk8s.status import Mk8sAddOnsStatus
from cpln_components.models.mk8s.status import Mk8sAwsIdentityStatus
from cpln_components.models.mk8s.status import Mk8sLogsStatus
from cpln_components.models.mk8s.status import Mk8sMetricsStatus
from cpln_components.models.mk8s.status import Mk8sOidcProvider
from cpln_components.models.mk8s.status import Mk8sStatus
from cpln_components.models.mk8s.status import Mk8sTrustStatus
from cpln_components.models.mk8s.status import Mk8sWebStatus
from cpln_components.models.org.resource import OrgStatus
from cpln_components.models.volumeset import VolumeLocationStatus
from cpln_components.models.volumeset import VolumeSetStatus
from cpln_components.models.workload.status import HealthCheckStatus
from cpln_components.models.workload.status import LoadBalancerStatus
from cpln_components.models.workload.status import ResolvedImage
from cpln_components.models.workload.status import ResolvedImages
from cpln_components.models.workload.status import WorkloadStatus

S = TypeVar("S", bound=Status)
T = TypeVar("T", covariant=True)

class _WithFields(Output[T]):
    __getattr__: None  # type: ignore[assignment, misc]

class _LocationStatus(_WithFields[T]):
    geo: _LocationGeo[LocationGeo | None]
    ip_ranges: Output[list[str] | None]

class _LocationGeo(_WithFields[T]):
    lat: Output[float | None]
    lon: Output[float | None]
    country: Output[str | None]
    state: Output[str | None]
    city: Output[str | None]
    continent: Output[str | None]

class _AgentStatus(_WithFields[T]):
    bootstrap_config: _AgentBootstrapConfig[AgentBootstrapConfig | None]
    protocol_version: Output[str | None]

class _AgentBootstrapConfig(_WithFields[T]):
    registration_token: Output[str | None]
    agent_id: Output[str | None]
    agent_link: Output[str | None]
    hub_endpoint: Output[str | None]
    protocol_version: Output[str | None]

class _CloudAccountStatus(_WithFields[T]):
    usable: Output[bool | None]
    last_checked: Output[str | None]
    last_error: Output[str | None]

class _CertificateGeneratorStatus(_WithFields[T]):
    ready: Output[bool | None]
    message: Output[str | None]
    last_updated: Output[str | None]

class _Mk8sStatus(_WithFields[T]):
    server_url: Output[str | None]
    oidc_provider_url: Output[str | None]
    home_location: Output[str | None]
    add_ons: _Mk8sAddOnsStatus[Mk8sAddOnsStatus | None]

class _Mk8sAddOnsStatus(_WithFields[T]):
    dashboard: _Mk8sWebStatus[Mk8sWebStatus | None]
    headlamp: _Mk8sWebStatus[Mk8sWebStatus | None]
    metrics: _Mk8sMetricsStatus[Mk8sMetricsStatus | None]
    logs: _Mk8sLogsStatus[Mk8sLogsStatus | None]
    aws_workload_identity: _Mk8sAwsIdentityStatus[Mk8sAwsIdentityStatus | None]
    aws_ecr: _Mk8sTrustStatus[Mk8sTrustStatus | None]
    aws_efs: _Mk8sTrustStatus[Mk8sTrustStatus | None]
    aws_elb: _Mk8sTrustStatus[Mk8sTrustStatus | None]

class _Mk8sWebStatus(_WithFields[T]):
    url: Output[str | None]

class _Mk8sMetricsStatus(_WithFields[T]):
    prometheus_endpoint: Output[str | None]
    remote_write_config: Output[dict[str, Any] | None]

class _Mk8sLogsStatus(_WithFields[T]):
    loki_address: Output[str | None]

class _Mk8sAwsIdentityStatus(_WithFields[T]):
    trust_policy: Output[dict[str, Any] | None]
    oidc_provider_config: _Mk8sOidcProvider[Mk8sOidcProvider | None]

class _Mk8sOidcProvider(_WithFields[T]):
    provider_url: Output[str | None]
    audience: Output[str | None]

class _Mk8sTrustStatus(_WithFields[T]):
    trust_policy: Output[dict[str, Any] | None]

class _IpSetStatus(_WithFields[T]):
    ip_addresses: Output[list[IpSetAddress] | None]
    error: Output[str | None]
    warning: Output[str | None]

class _IdentityStatus(_WithFields[T]):
    object_name: Output[str | None]
    aws: _CloudAccessStatus[CloudAccessStatus | None]
    gcp: _CloudAccessStatus[CloudAccessStatus | None]
    azure: _CloudAccessStatus[CloudAccessStatus | None]

class _CloudAccessStatus(_WithFields[T]):
    last_error: Output[str | None]
    usable: Output[bool | None]

class _VolumeSetStatus(_WithFields[T]):
    used_by_workload: Output[str | None]
    workload_links: Output[list[str] | None]
    binding_id: Output[str | None]
    locations: Output[list[VolumeLocationStatus] | None]

class _WorkloadStatus(_WithFields[T]):
    canonical_endpoint: Output[str | None]
    endpoint: Output[str | None]
    internal_name: Output[str | None]
    replica_internal_names: Output[list[str] | None]
    health_check: _HealthCheckStatus[HealthCheckStatus | None]
    current_replica_count: Output[int | None]
    resolved_images: _ResolvedImages[ResolvedImages | None]
    load_balancer: Output[list[LoadBalancerStatus] | None]
    suspended_status: Output[str | None]

class _HealthCheckStatus(_WithFields[T]):
    active: Output[bool | None]
    success: Output[bool | None]
    message: Output[str | None]
    last_checked: Output[str | None]

class _ResolvedImages(_WithFields[T]):
    error_messages: Output[list[str] | None]
    images: Output[list[ResolvedImage] | None]

class _DomainStatus(_WithFields[T]):
    status: Output[str | None]
    warning: Output[str | None]
    endpoints: Output[list[DomainEndpoint] | None]
    locations: Output[list[DomainLocation] | None]
    dns_config: Output[list[DnsRecord] | None]

class _OrgStatus(_WithFields[T]):
    account_link: Output[str | None]
    active: Output[bool | None]
    endpoint_prefix: Output[str | None]

class status_property:
    def __init__(self, getter: Callable[..., object]) -> None: ...
    @overload
    def __get__(self, instance: WithStatus[LocationStatus], owner: object = ...) -> _LocationStatus[LocationStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[AgentStatus], owner: object = ...) -> _AgentStatus[AgentStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[CloudAccountStatus], owner: object = ...) -> _CloudAccountStatus[CloudAccountStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[CertificateGeneratorStatus], owner: object = ...) -> _CertificateGeneratorStatus[CertificateGeneratorStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[Mk8sStatus], owner: object = ...) -> _Mk8sStatus[Mk8sStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[IpSetStatus], owner: object = ...) -> _IpSetStatus[IpSetStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[IdentityStatus], owner: object = ...) -> _IdentityStatus[IdentityStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[VolumeSetStatus], owner: object = ...) -> _VolumeSetStatus[VolumeSetStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[WorkloadStatus], owner: object = ...) -> _WorkloadStatus[WorkloadStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[DomainStatus], owner: object = ...) -> _DomainStatus[DomainStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[OrgStatus], owner: object = ...) -> _OrgStatus[OrgStatus]: ...
    @overload
    def __get__(self, instance: WithStatus[S], owner: object = ...) -> Output[S]: ...
