"""Certificate generators: an ACME authority of your choice, in place of Control Plane's own issuer."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model, Resource, Status
from cpln_components.models.common import SecretLink
from cpln_components.models.errors import Fault
from cpln_components.models.hosts import EMAIL, HTTPS_URI
from cpln_components.models.marks import IMMUTABLE, Default
from cpln_components.models.values import Choice, In, Opt, known, pending

__all__ = [
    "Acme",
    "AcmeAccountBinding",
    "AcmeAzureDns",
    "AcmeChallenge",
    "AcmeCloudDns",
    "AcmeCloudflare",
    "AcmeDns01",
    "AcmeHttp01",
    "AcmeRoute53",
    "CertificateGenerator",
    "CertificateGeneratorSpec",
    "CertificateGeneratorStatus",
]

_DnsProvider = Literal["cpln", "route53", "cloudDns", "azureDns", "cloudflare"]


class AcmeRoute53(Model):
    region: In[str]
    """The AWS region whose API is called."""
    secret_link: In[SecretLink]
    """An aws secret that may change the zone's TXT records."""
    hosted_zone_id: Opt[str] = None
    """The only zone to write to. Default: the one that holds the domain."""


class AcmeCloudDns(Model):
    project: In[str]
    """The Google Cloud project that has the zone."""
    secret_link: In[SecretLink]
    """A gcp secret that may change the zone's records."""


class AcmeAzureDns(Model):
    resource_group_name: In[str]
    """The resource group that has the zone."""
    secret_link: In[SecretLink]
    """An azure-sdk secret that may change the zone's records."""
    hosted_zone_name: Opt[str] = None
    """The only zone to write to. Default: the one that holds the domain."""


class AcmeCloudflare(Model):
    secret_link: In[SecretLink]
    """An opaque secret that holds an API token which may edit the zone's DNS."""


class AcmeDns01(Model):
    """Proof by a TXT record. Give the settings of the chosen provider, and of no other."""

    switch = True

    provider: Opt[Annotated[Choice[_DnsProvider], Default("cpln")]] = None
    """Who serves the record. Default: `cpln`, to which you point `_acme-challenge` with a CNAME."""
    route53: Opt[AcmeRoute53] = None
    """For Amazon Route 53."""
    cloud_dns: Opt[AcmeCloudDns] = None
    """For Google Cloud DNS."""
    azure_dns: Opt[AcmeAzureDns] = None
    """For Azure DNS."""
    cloudflare: Opt[AcmeCloudflare] = None
    """For Cloudflare."""

    def rules(self) -> Iterator[Fault]:
        if pending(self.provider):
            return
        for name in ("route53", "cloudDns", "azureDns", "cloudflare"):
            if self.provider == name and self.api_value(name) is None:
                yield Fault((name,), f"is required with the provider {name}", "set it")
            elif self.provider != name and known(self.api_value(name)):
                yield Fault((name,), f"is only for the provider {name}", "set provider to that, or remove it")


class AcmeHttp01(Model):
    """Proof by a request to the domain itself. It has no settings, and cannot prove a wildcard."""


class AcmeChallenge(Model):
    """How a domain is proved: exactly one of these. A change from one to the other needs a new generator."""

    one_of = (("http01", "dns01"),)

    http01: Opt[Annotated[AcmeHttp01, IMMUTABLE]] = None
    """Proves the domain over HTTP."""
    dns01: Opt[AcmeDns01] = None
    """Proves the domain through DNS, which wildcard certificates need."""


class AcmeAccountBinding(Model):
    key_id: In[str]
    """The id of the key that the authority gave you."""
    secret_link: In[SecretLink]
    """An opaque secret that holds that key as it was given, with the encoding `plain`."""


class Acme(Model):
    server: In[Annotated[str, HTTPS_URI, IMMUTABLE]]
    """The URL of the authority's ACME directory."""
    challenge: In[AcmeChallenge]
    """How the authority checks a domain."""
    email: Opt[Annotated[str, EMAIL]] = None
    """Where the authority sends its notices."""
    external_account_binding: Opt[AcmeAccountBinding] = None
    """Ties the generator to an account that you have with the authority."""


class CertificateGeneratorSpec(Model):
    provider: In[Annotated[Choice[Literal["acme"]], IMMUTABLE]]
    """The protocol by which certificates are obtained."""
    acme: In[Acme]
    """The authority, and how it checks a domain."""


class CertificateGenerator(Resource):
    """Issues the certificates of the domains that name it in `certificateGeneratorLink`."""

    kind = "certificategenerator"

    spec: In[CertificateGeneratorSpec]
    """Where certificates come from."""


class CertificateGeneratorStatus(Status):
    ready: bool | None = None
    """Whether it has registered with the authority."""
    message: str | None = None
    """Why the generator has not registered."""
    last_updated: str | None = None
