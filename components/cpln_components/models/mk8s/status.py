"""What Control Plane reports about a managed cluster."""

from typing import Any

from pydantic import Field

from cpln_components.models.base import Status


class Mk8sWebStatus(Status):
    url: str | None = None
    """Where to open it."""


class Mk8sTrustStatus(Status):
    trust_policy: dict[str, Any] | None = None
    """The trust policy to give the add-on's IAM role."""


class Mk8sOidcProvider(Status):
    provider_url: str | None = None
    audience: str | None = None


class Mk8sAwsIdentityStatus(Mk8sTrustStatus):
    oidc_provider_config: Mk8sOidcProvider | None = None
    """What to register in IAM as an identity provider."""


class Mk8sMetricsStatus(Status):
    prometheus_endpoint: str | None = None
    remote_write_config: dict[str, Any] | None = None
    """For a Prometheus of your own that writes to the org's store."""


class Mk8sLogsStatus(Status):
    loki_address: str | None = None


class Mk8sAddOnsStatus(Status):
    dashboard: Mk8sWebStatus | None = None
    headlamp: Mk8sWebStatus | None = None
    metrics: Mk8sMetricsStatus | None = None
    logs: Mk8sLogsStatus | None = None
    aws_workload_identity: Mk8sAwsIdentityStatus | None = None
    aws_ecr: Mk8sTrustStatus | None = Field(default=None, alias="awsECR")
    aws_efs: Mk8sTrustStatus | None = Field(default=None, alias="awsEFS")
    aws_elb: Mk8sTrustStatus | None = Field(default=None, alias="awsELB")


class Mk8sStatus(Status):
    server_url: str | None = None
    """The Kubernetes API server."""
    oidc_provider_url: str | None = None
    """The issuer of the cluster's service account tokens."""
    home_location: str | None = None
    """Where the API server runs."""
    add_ons: Mk8sAddOnsStatus | None = None
