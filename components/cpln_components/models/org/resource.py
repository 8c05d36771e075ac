"""The org itself: sign-in, retention and threat detection."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model, Name, Resource, Status
from cpln_components.models.common import NO_REPEATS, Whole
from cpln_components.models.errors import Fault, warning
from cpln_components.models.formats import Format, matching
from cpln_components.models.hosts import DOMAIN, EMAIL
from cpln_components.models.marks import IMMUTABLE, SORTED, Count, Default, Not, Range
from cpln_components.models.org.logging import Logging
from cpln_components.models.tracing import Tracing
from cpln_components.models.values import Choice, In, Opt, Seq, known

_SignIn = Choice[Literal["email", "github", "google", "microsoft"]]
_LABEL = r"[A-Za-z0-9](?:[-A-Za-z0-9]{0,61}[A-Za-z0-9])?"
_SYSLOG_HOST = Format(
    "syslog-host",
    matching(rf"{_LABEL}(?:\.{_LABEL})*"),
    "a host name or an IPv4 address",
    'write it like "logs.example.com", with no scheme or port',
)
_Retention = Annotated[int, Range(0, 3650), Default(30)]


class AuthConfig(Model):
    domain_auto_members: Opt[Annotated[Seq[Annotated[str, DOMAIN]], SORTED]] = None
    """Whoever signs in with an email address at one of these domains joins the org."""
    saml_only: Opt[Annotated[bool, Default(False)]] = None
    """Refuse every way of signing in but SAML. Default: false."""
    allowed_providers: Opt[Annotated[Seq[_SignIn], SORTED]] = None
    """The only ways of signing in that are allowed. Default: all.

    It cannot be combined with `saml_only` or `domain_auto_members`.
    """

    def rules(self) -> Iterator[Fault]:
        for field in ("samlOnly", "domainAutoMembers"):
            if known(self.allowed_providers) and known(self.api_value(field)):
                cause = f"rules out SAML, which {field} needs"
                yield Fault(("allowedProviders",), cause, "keep one of them")


class Observability(Model):
    logs_retention_days: Opt[_Retention] = None
    """How long logs are kept, in days. Default: 30."""
    metrics_retention_days: Opt[_Retention] = None
    """How long metrics are kept, in days. Default: 30."""
    traces_retention_days: Opt[_Retention] = None
    """How long traces are kept, in days. Default: 30."""
    default_alert_emails: Opt[Annotated[Seq[Annotated[str, EMAIL]], Default([])]] = None
    """Who gets Grafana's alerts unless an alert says otherwise. Default: nobody."""


class ThreatSyslog(Model):
    host: In[Annotated[str, _SYSLOG_HOST]]
    """The server's host name."""
    port: In[Annotated[int, Range(1, 100000)]]
    """The server's port."""
    transport: Opt[Annotated[Choice[Literal["tcp", "udp"]], Default("tcp")]] = None
    """The transport protocol. Default: `tcp`."""


class ThreatDetection(Model):
    enabled: In[bool]
    """Whether detected threats are forwarded."""
    minimum_severity: Opt[Choice[Literal["warning", "error", "critical"]]] = None
    """The least severity forwarded."""
    syslog: In[ThreatSyslog]
    """The syslog server to which threats are forwarded."""


class OrgSecurity(Model):
    threat_detection: Opt[ThreatDetection] = None
    """Forwarding of threats detected in running workloads."""


class OrgSpec(Model):
    logging: Opt[Logging] = None
    """Where logs are shipped."""
    extra_logging: Opt[Annotated[Seq[Logging], Count(hi=3), NO_REPEATS]] = None
    """More destinations, beside `logging`."""
    tracing: Opt[Tracing] = None
    """Tracing for every GVC that sets none of its own."""
    session_timeout_seconds: Opt[Annotated[Whole, Range(900), Default(900)]] = None
    """The idle time after which the console signs a user out, in seconds. Default: 900."""
    auth_config: Opt[AuthConfig] = None
    """Who may sign in, and how."""
    observability: Opt[Observability] = None
    """Retention and alerts."""
    security: Opt[OrgSecurity] = None
    """Threat detection."""

    def rules(self) -> Iterator[Fault]:
        if known(self.extra_logging) and self.logging is None:
            cause = "is refused unless the org also has logging"
            yield warning("extra-logging", ("extraLogging",), cause, "move the first destination to logging")


class Org(Resource):
    """An org's settings. The org itself is made in the console, and can never be deleted."""

    kind = "org"

    name: In[Annotated[Name, Not("index", "xserve-*"), IMMUTABLE]]
    """The org's name."""
    spec: Opt[OrgSpec] = None
    """Its settings."""


class OrgStatus(Status):
    account_link: str | None = None
    """The billing account."""
    active: bool | None = None
    endpoint_prefix: str | None = None
    """The org's part of workload host names, in GVCs that name endpoints by org."""
