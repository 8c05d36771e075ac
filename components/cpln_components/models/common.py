"""Parts and field types that several kinds share."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeAlias

from cpln_components.models.base import Model, to_api
from cpln_components.models.errors import Fault, warning
from cpln_components.models.formats import LABEL_VALUE
from cpln_components.models.links import LinkTo, Refers, embeds_secret_link, is_object_name, split_link
from cpln_components.models.marks import (
    MAY_BE_EMPTY,
    SORTED,
    TRIMMED,
    UNQUOTED,
    WHOLE,
    Default,
    Length,
    Mark,
    Not,
    Pattern,
    Range,
    Unique,
)
from cpln_components.models.mounts import MountPath, MountUri
from cpln_components.models.values import Choice, In, Map, Opt, Seq, known

__all__ = ["EnvVar", "Envoy", "EnvoyExclusion", "EnvoyVolume", "MultiZone", "Sidecar"]

NOT_RESERVED_PORT = Not(8012, 8022, 9090, 9091, 15000, 15001, 15006, 15020, 15021, 15090, 41000)
PortNumber: TypeAlias = Annotated[int, Range(80, 65535), NOT_RESERVED_PORT]
SecretLink: TypeAlias = Annotated[str, LinkTo("secret")]
RecoveryPolicy: TypeAlias = Annotated[Choice[Literal["retain", "recycle"]], Default("retain")]
Whole: TypeAlias = Annotated[float, WHOLE]
LabelValue: TypeAlias = Annotated[str, MAY_BE_EMPTY, LABEL_VALUE]
_SECRET_FORM = "write cpln://secret/NAME or cpln://secret/NAME.KEY, with the name in lower case"
_POD_FIELDS = (
    *("metadata.name", "metadata.namespace", "spec.nodeName"),
    *("status.hostIP", "status.podIP", "status.podIPs"),
)
_EnvName = Annotated[
    str,
    TRIMMED,
    Length(hi=120),
    Not("CPLN_*", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"),
    Pattern(r"^[-._a-zA-Z][-._a-zA-Z0-9]*$", "letters, digits, '-', '.' and '_', not starting with a digit"),
]


class _NoRepeats(Mark):
    def faults(self, value: list[Any]) -> Iterator[Fault]:
        first: dict[str, int] = {}
        for index, item in enumerate(value):
            try:
                text = json.dumps(to_api(item), sort_keys=True)
            except TypeError:  # Part of the item is an unresolved Output.
                continue
            if first.setdefault(text, index) != index:
                yield Fault((index,), f"repeats entry {first[text]}", "remove it")


NO_REPEATS = _NoRepeats()
"""Marks a list in which no two items may be the same."""


class EnvVar(Model):
    """An environment variable."""

    name: In[_EnvName]
    """The variable's name."""
    value: Opt[Annotated[str, MAY_BE_EMPTY, Length(hi=4096), UNQUOTED, Refers()]] = None
    """Text, or a whole `cpln://secret/NAME[.KEY]` link. `$(NAME)` stands for another variable."""

    def rules(self) -> Iterator[Fault]:
        value = known(self.value) or ""
        if value.startswith("cpln://") and (fix := _reference_mistake(value)):
            yield Fault(("value",), "is not a reference that Control Plane takes", fix)
        elif value.startswith("cpln://secret/") and value.count("cpln://") == 1:
            if embeds_secret_link(value) or split_link(value) is None:
                cause = "has more than a secret's name and one key, so it may not be resolved"
                yield warning("secret-link-in-text", ("value",), cause, _SECRET_FORM)
        elif embeds_secret_link(value):
            cause = "has a secret link inside longer text, where Control Plane does not resolve it"
            fix = "put the link alone in another variable, and refer to that as $(NAME)"
            yield warning("secret-link-in-text", ("value",), cause, fix)


def _reference_mistake(value: str) -> str | None:
    """How to fix a `cpln://` value that Control Plane refuses, or None if it accepts the value."""
    kind, _, rest = value.removeprefix("cpln://").partition("/")
    target = rest.partition("/")[0]
    if value.endswith(" "):
        return "remove the space at its end"
    if kind == "secret":
        return None if is_object_name(target.partition(".")[0]) else _SECRET_FORM
    if kind == "reference":
        return None if target in _POD_FIELDS else f"end it in one of {', '.join(_POD_FIELDS)}"
    return "start it with cpln://secret/ or cpln://reference/"


Env: TypeAlias = Annotated[Seq[EnvVar], Unique("name"), SORTED]


class MultiZone(Model):
    enabled: Opt[Annotated[bool, Default(False)]] = None
    """Spread replicas over a location's availability zones. Default: false."""


class EnvoyExclusion(Model):
    """Requests that skip a filter."""

    match: Opt[Map[Any]] = None
    """An Envoy route match, in Envoy's own spelling."""
    port: Opt[PortNumber] = None
    """The container port."""
    svc_port: Opt[PortNumber] = None
    """The service port."""


class EnvoyVolume(Model):
    uri: In[MountUri]
    """What to mount, such as `cpln://secret/NAME`."""
    path: Opt[MountPath] = None
    """Where to mount it in the sidecar."""
    recovery_policy: Opt[RecoveryPolicy] = None
    """Whether a new replica keeps the data. Default: `retain`."""

    def rules(self) -> Iterator[Fault]:
        if self.path is None:
            cause = "is not set, so the proxy has no place for the volume"
            yield warning("envoy-volume-path", ("path",), cause, "give the folder to mount it in")


class Envoy(Model):
    """Additions to the Envoy proxy beside each replica. Envoy's own settings keep Envoy's spelling."""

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

    def rules(self) -> Iterator[Fault]:
        # Imported late, because few programs need Envoy's tables.
        from cpln_components.models.envoy.rules import envoy_faults

        yield from envoy_faults(to_api(self))


class Sidecar(Model):
    envoy: Opt[Envoy] = None
    """Additions to the proxy's configuration."""
