"""Identities: what a workload may reach in clouds and private networks."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from cpln_components.models.base import GvcResource, Model, Status
from cpln_components.models.errors import Fault, warning
from cpln_components.models.formats import Format, matching
from cpln_components.models.hosts import DOMAIN, EMAIL, IPV4_OR_CIDR, is_domain
from cpln_components.models.links import LinkTo, is_object_name
from cpln_components.models.marks import SORTED, TRIMMED, Api, Count, Default, Length, Pattern, Range, Unique
from cpln_components.models.values import Choice, In, Map, Opt, Path, Seq, dotted, each, known

__all__ = [
    "AwsIdentity",
    "AwsPrivateLink",
    "AwsTrustPolicy",
    "AzureIdentity",
    "AzureRoleAssignment",
    "GcpBinding",
    "GcpCondition",
    "GcpIdentity",
    "GcpServiceConnect",
    "Identity",
    "IdentityStatus",
    "MemcacheAccess",
    "NativeNetworkResource",
    "NetworkResource",
    "NgsIdentity",
    "NgsResponses",
    "NgsSubjects",
    "SpicedbAccess",
]

_CloudAccountLink = Annotated[str, LinkTo("cloudaccount")]
_Fqdn = Annotated[str, Api("FQDN"), DOMAIN]
_Ports = Annotated[Seq[Annotated[int, Range(0, 65535)]], Count(1, 10), SORTED]
_NetworkName = Annotated[
    str,
    Format(
        "name-or-domain",
        lambda text: is_object_name(text) or is_domain(text),
        "a name or a domain name",
        'write it like "orders-db" or "db.example.com"',
    ),
]
_Subject = Annotated[
    str,
    TRIMMED,
    Format(
        "nats-subject",
        matching(r"(?:(?!>\.)[^.\s]+\.)*[^.\s]+"),
        "a NATS subject",
        'write words without spaces between dots, with ">" only as the last, like "orders.*.paid"',
    ),
]
_NgsLimit = Annotated[int, Range(lo=-1), Default(-1)]
_GcpRole = Annotated[
    str, Pattern(r"^roles/[a-zA-Z0-9]+(\.[a-zA-Z0-9]+)?$", 'a role like "roles/storage.admin"')
]


class AwsTrustPolicy(Model):
    version: Opt[Annotated[str, Api("Version"), Default("2012-10-17")]] = None
    """The policy language's version. Default: `2012-10-17`."""
    statement: Opt[Annotated[Seq[Map[Any]], Api("Statement")]] = None
    """IAM statements, in AWS's spelling."""


class AwsIdentity(Model):
    """Access to AWS, by a role that exists or by one that Control Plane makes from policies."""

    one_of = (("roleName", "policyRefs"),)
    at_most_one = (("roleName", "trustPolicy"),)

    cloud_account_link: In[_CloudAccountLink]
    """The AWS cloud account."""
    policy_refs: Opt[Seq[Annotated[str, TRIMMED, Pattern(r"^(aws::)?[a-zA-Z0-9/+=,.@_-]+$")]]] = None
    """Names of IAM policies; AWS's own start with `aws::`."""
    trust_policy: Opt[AwsTrustPolicy] = None
    """Who else may assume the role that is made."""
    role_name: Opt[Annotated[str, TRIMMED, Length(hi=64), Pattern(r"^[a-zA-Z0-9/+=,.@_-]+$")]] = None
    """The name of a role that exists."""


class GcpCondition(Model):
    title: In[str]
    """A short name."""
    expression: In[str]
    """The condition, in CEL."""
    description: Opt[str] = None
    """What it is for."""


class GcpBinding(Model):
    resource: Opt[str] = None
    """The Google Cloud resource."""
    roles: Opt[Annotated[Seq[_GcpRole], Count(lo=1)]] = None
    """The roles held on it."""
    condition: Opt[GcpCondition] = None
    """When they are held. Default: always."""


class GcpIdentity(Model):
    """Access to Google Cloud, by a service account that exists or by one made from bindings."""

    at_most_one = (("serviceAccount", "bindings"),)

    cloud_account_link: In[_CloudAccountLink]
    """The Google cloud account."""
    scopes: Opt[Annotated[Seq[str], Default(["https://www.googleapis.com/auth/cloud-platform"])]] = None
    """OAuth scopes. Default: `cloud-platform`."""
    service_account: Opt[
        Annotated[
            str, TRIMMED, EMAIL, Pattern(r"^.*\.gserviceaccount\.com$", "an address in gserviceaccount.com")
        ]
    ] = None
    """The address of a service account that exists."""
    bindings: Opt[Seq[GcpBinding]] = None
    """The roles of the account that is made."""

    def rules(self) -> Iterator[Fault]:
        if self.service_account is None and self.bindings is None and not self.extra:
            cause = "has neither serviceAccount nor bindings, which Control Plane may refuse"
            yield warning(
                "gcp-without-bindings", (), cause, "set one; an empty list of bindings grants nothing"
            )


class AzureRoleAssignment(Model):
    scope: Opt[str] = None
    """The Azure resource's id."""
    roles: Opt[Annotated[Seq[str], Count(lo=1)]] = None
    """The roles held on it."""


class AzureIdentity(Model):
    cloud_account_link: In[_CloudAccountLink]
    """The Azure cloud account."""
    role_assignments: Opt[Seq[AzureRoleAssignment]] = None
    """What it may do there."""


class NgsSubjects(Model):
    allow: Opt[Seq[_Subject]] = None
    """NATS subjects that are allowed."""
    deny: Opt[Seq[_Subject]] = None
    """NATS subjects that are denied."""


class NgsResponses(Model):
    max: Opt[Annotated[int, Range(lo=-1), Default(1)]] = None
    """Replies allowed to one request; -1 is no limit. Default: 1."""
    ttl: Opt[Annotated[str, Pattern(r"^[0-9]+(ms|s|m|h)$", 'a duration like "30s"')]] = None
    """How long it may reply for, in `ms`, `s`, `m` or `h`."""


class NgsIdentity(Model):
    """Access to NATS."""

    cloud_account_link: In[_CloudAccountLink]
    """The NGS cloud account."""
    pub: Opt[NgsSubjects] = None
    """Where it may publish."""
    sub: Opt[NgsSubjects] = None
    """What it may subscribe to."""
    resp: Opt[NgsResponses] = None
    """How it may reply."""
    subs: Opt[_NgsLimit] = None
    """The most subscriptions. Default: -1, no limit."""
    data: Opt[_NgsLimit] = None
    """The most bytes in all. Default: -1, no limit."""
    payload: Opt[_NgsLimit] = None
    """The most bytes in a message. Default: -1, no limit."""


class NetworkResource(Model):
    """A host in a private network, reached through an agent."""

    one_of = (("IPs", "FQDN"),)

    name: In[_NetworkName]
    """The host name by which workloads call it."""
    ports: In[_Ports]
    """The ports that workloads may use."""
    agent_link: Opt[Annotated[str, LinkTo("agent")]] = None
    """The agent in that network."""
    ips: Opt[Annotated[Seq[Annotated[str, IPV4_OR_CIDR]], Api("IPs"), Count(1, 5)]] = None
    """Its addresses, or ranges of them."""
    fqdn: Opt[_Fqdn] = None
    """Its host name in the private network, in place of `ips`."""
    resolver_ip: Opt[Annotated[str, Api("resolverIP"), IPV4_OR_CIDR]] = None
    """The DNS server that resolves `fqdn`."""


class AwsPrivateLink(Model):
    endpoint_service_name: In[str]
    """The endpoint service's name."""


class GcpServiceConnect(Model):
    target_service: In[
        Annotated[
            str,
            Pattern(
                r"^/?projects/(.+)/regions/(.+)/serviceAttachments/(.+)/?$",
                "projects/PROJECT/regions/REGION/serviceAttachments/NAME",
            ),
        ]
    ]
    """The service attachment."""


class NativeNetworkResource(Model):
    """A service reached by a cloud's own private networking, without an agent."""

    one_of = (("awsPrivateLink", "gcpServiceConnect"),)

    name: In[_NetworkName]
    """The host name by which workloads call it."""
    ports: In[_Ports]
    """The ports that workloads may use."""
    fqdn: Opt[_Fqdn] = None
    """The name on its certificate."""
    aws_private_link: Opt[AwsPrivateLink] = None
    """By AWS PrivateLink."""
    gcp_service_connect: Opt[GcpServiceConnect] = None
    """By Google's Private Service Connect."""


class MemcacheAccess(Model):
    cluster_link: In[Annotated[str, LinkTo("memcachecluster")]]
    """The Memcached cluster."""
    role: In[Choice[Literal["readWrite"]]]
    """What it may do there."""


class SpicedbAccess(Model):
    cluster_link: In[Annotated[str, LinkTo("spicedbcluster")]]
    """The SpiceDB cluster."""
    role: In[Choice[Literal["checkPermission", "read", "write"]]]
    """What it may do there."""


class Identity(GvcResource):
    """What a workload acts as. Policies grant it secrets; its own fields grant clouds and networks."""

    kind = "identity"

    aws: Opt[AwsIdentity] = None
    """Access to AWS."""
    gcp: Opt[GcpIdentity] = None
    """Access to Google Cloud."""
    azure: Opt[AzureIdentity] = None
    """Access to Azure."""
    ngs: Opt[NgsIdentity] = None
    """Access to NATS."""
    network_resources: Opt[Annotated[Seq[NetworkResource], Count(hi=50)]] = None
    """Private hosts behind agents."""
    native_network_resources: Opt[Annotated[Seq[NativeNetworkResource], Count(hi=50)]] = None
    """Private services of AWS and Google Cloud."""
    memcache_access: Opt[Annotated[Seq[MemcacheAccess], Count(hi=5), Unique("clusterLink")]] = None
    """Access to Memcached clusters."""
    spicedb_access: Opt[Annotated[Seq[SpicedbAccess], Count(hi=5), Unique("clusterLink")]] = None
    """Access to SpiceDB clusters."""

    def rules(self) -> Iterator[Fault]:
        first: dict[str, Path] = {}
        for field in ("networkResources", "nativeNetworkResources"):
            hosts: Iterator[tuple[int, Model]] = each(self.api_value(field))
            for index, host in hosts:
                for key in ("name", "FQDN"):
                    path, name = (field, index, key), known(host.api_value(key))
                    if name and first.setdefault(name, path) != path:
                        fix = "give each name and each FQDN only once"
                        yield Fault(path, f"repeats {dotted(first[name])}", fix)


class CloudAccessStatus(Status):
    last_error: str | None = None
    usable: bool | None = None


class IdentityStatus(Status):
    object_name: str | None = None
    """The name of the role or account made for it in the clouds."""
    aws: CloudAccessStatus | None = None
    gcp: CloudAccessStatus | None = None
    azure: CloudAccessStatus | None = None
