"""Parts and field types that several kinds share."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeAlias

from cpln_components.models.base import Model
from cpln_components.models.errors import Fault
from cpln_components.models.links import LinkTo, Refers, embeds_secret_link, split_link
from cpln_components.models.marks import SORTED, UNQUOTED, Default, Length, Not, Pattern, Range, Unique
from cpln_components.models.values import Choice, In, Map, Opt, Seq, known

__all__ = ["EnvVar", "Envoy", "EnvoyExclusion", "EnvoyVolume", "MultiZone", "Sidecar"]

NOT_RESERVED_PORT = Not(8012, 8022, 9090, 9091, 15000, 15001, 15006, 15020, 15021, 15090, 41000)
PortNumber: TypeAlias = Annotated[int, Range(80, 65535), NOT_RESERVED_PORT]
SecretLink: TypeAlias = Annotated[str, LinkTo("secret")]
RecoveryPolicy: TypeAlias = Annotated[Choice[Literal["retain", "recycle"]], Default("retain")]
_EnvName = Annotated[
    str,
    Length(hi=120),
    Not("CPLN_*", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"),
    Pattern(r"^[-._a-zA-Z][-._a-zA-Z0-9]*$", "letters, digits, '-', '.' and '_', not starting with a digit"),
]


class EnvVar(Model):
    """An environment variable."""

    name: In[_EnvName]
    """The variable's name."""
    value: Opt[Annotated[str, Length(hi=4096), UNQUOTED, Refers()]] = None
    """Text, or a whole `cpln://secret/NAME[.KEY]` link. `$(NAME)` stands for another variable."""

    def rules(self) -> Iterator[Fault]:
        value = known(self.value) or ""
        if embeds_secret_link(value):
            cause = "has a secret link inside longer text, where Control Plane does not resolve it"
            fix = "put the link alone in another variable, and refer to that as $(NAME)"
            yield Fault(("value",), cause, fix)
        elif value.startswith("cpln://secret/") and split_link(value) is None:
            fix = "write cpln://secret/NAME or cpln://secret/NAME.KEY, with the name in lower case"
            yield Fault(("value",), "is not a valid secret link", fix)


Env: TypeAlias = Annotated[Seq[EnvVar], Unique("name"), SORTED]


class MultiZone(Model):
    enabled: Opt[Annotated[bool, Default(False)]] = None
    """Spread replicas over a location's availability zones. Default: false."""


class EnvoyExclusion(Model):
    """Requests that skip a filter."""

    match: Opt[Map[Any]] = None
    """An Envoy route match, in Envoy's own spelling."""
    port: Opt[int] = None
    """The container port."""
    svc_port: Opt[int] = None
    """The service port."""


class EnvoyVolume(Model):
    uri: In[Annotated[str, Refers()]]
    """What to mount, such as `cpln://secret/NAME`."""
    path: In[str]
    """Where to mount it in the sidecar."""
    recovery_policy: Opt[RecoveryPolicy] = None
    """Whether a new replica keeps the data. Default: `retain`."""


class Envoy(Model):
    """Additions to the Envoy proxy beside each replica. Envoy's own schema is passed on unchecked."""

    access_log: Opt[Seq[Map[Any]]] = None
    """Access loggers."""
    clusters: Opt[Seq[Map[Any]]] = None
    """Upstream clusters that filters can call."""
    excluded_external_auth: Opt[Seq[EnvoyExclusion]] = None
    """Requests that skip external authorization."""
    excluded_rate_limit: Opt[Seq[EnvoyExclusion]] = None
    """Requests that skip rate limiting."""
    http: Opt[Seq[Map[Any]]] = None
    """HTTP filters, such as JWT authentication."""
    network: Opt[Seq[Any]] = None
    """Network filters."""
    volumes: Opt[Seq[EnvoyVolume]] = None
    """Files for the proxy."""


class Sidecar(Model):
    envoy: Opt[Envoy] = None
    """Additions to the proxy's configuration."""
