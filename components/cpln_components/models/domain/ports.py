"""A port on which a domain listens, with its TLS and CORS settings."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from cpln_components.models.base import Model
from cpln_components.models.common import SecretLink
from cpln_components.models.domain.routes import RouteSpec
from cpln_components.models.errors import Fault
from cpln_components.models.formats import LOWERCASE, RE2, Format
from cpln_components.models.marks import SORTED, Default, KeepsOrder, Pattern, Place
from cpln_components.models.values import Choice, Opt, Seq, each, known, pending

_Cipher = Literal[
    "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305", "ECDHE-ECDSA-AES128-GCM-SHA256",
    "ECDHE-RSA-AES256-GCM-SHA384", "ECDHE-RSA-CHACHA20-POLY1305", "ECDHE-RSA-AES128-GCM-SHA256",
    "AES256-GCM-SHA384", "AES128-GCM-SHA256", "DES-CBC3-SHA", "ECDHE-RSA-AES128-SHA", "ECDHE-RSA-AES256-SHA",
    "AES128-SHA", "AES256-SHA", "TLS_RSA_WITH_AES_256_GCM_SHA384", "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_256_GCM_SHA384",
    "TLS_AES_128_GCM_SHA256",
]  # fmt: skip
_DEFAULT_CIPHERS = [
    "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305", "ECDHE-ECDSA-AES128-GCM-SHA256",
    "ECDHE-RSA-AES256-GCM-SHA384", "ECDHE-RSA-CHACHA20-POLY1305", "ECDHE-RSA-AES128-GCM-SHA256",
    "AES256-GCM-SHA384", "AES128-GCM-SHA256",
]  # fmt: skip


def _has_regex(routes: list[Any]) -> bool:
    """Whether any of a port's routes has a regex. If none has, the server sorts them by prefix."""
    return any(isinstance(route, Mapping) and route.get("regex") for route in routes)


def _default_tls(at: Place) -> object:
    return {} if at.parent.get("number", 443) == 443 and at.parent.get("protocol") != "tcp" else None


class _LowerCased(Format):
    """A format for text that the server converts to lower case instead of refusing it."""

    def stored(self, value: Any, at: Place) -> Any:
        return value.lower() if isinstance(value, str) else value


_Header = Annotated[
    str, _LowerCased(**vars(LOWERCASE)).as_warning("header-case", "so Control Plane will change it")
]
_Ciphers = Annotated[Seq[Choice[_Cipher]], Default(_DEFAULT_CIPHERS)]
_TlsVersion = Literal["TLSV1_3", "TLSV1_2", "TLSV1_1", "TLSV1_0"]


class DomainCorsOrigin(Model):
    one_of = (("exact", "regex"),)

    exact: Opt[str] = None
    """One origin, such as `https://example.com`, or `*`."""
    regex: Opt[Annotated[str, RE2]] = None
    """The origins that an RE2 expression matches."""


class DomainCors(Model):
    """What browsers on other origins may ask for."""

    switch = True

    allow_origins: Opt[Seq[DomainCorsOrigin]] = None
    """The origins allowed."""
    allow_methods: Opt[Seq[str]] = None
    """The HTTP methods allowed."""
    allow_headers: Opt[Seq[_Header]] = None
    """The request headers allowed, in lower case."""
    expose_headers: Opt[Seq[_Header]] = None
    """The response headers that scripts may read, in lower case."""
    max_age: Opt[Annotated[str, Pattern(r"^[\d\.]+[hms]+$", 'a duration like "24h"'), Default("24h")]] = None
    """How long a browser may cache a preflight, in `h`, `m` or `s`. Default: `24h`."""
    allow_credentials: Opt[Annotated[bool, Default(False)]] = None
    """Whether requests may carry cookies. Default: false."""


class DomainCertificate(Model):
    switch = True

    secret_link: Opt[SecretLink] = None
    """The secret that holds the certificate, in PEM."""


class DomainTls(Model):
    switch = True

    min_protocol_version: Opt[Annotated[Choice[_TlsVersion], Default("TLSV1_2")]] = None
    """The oldest TLS accepted. Default: `TLSV1_2`."""
    cipher_suites: Opt[_Ciphers] = None
    """The suites offered below TLS 1.3. Default: the eight with AES-GCM or ChaCha20."""
    client_certificate: Opt[DomainCertificate] = None
    """Asks clients for a certificate, and checks it against this authority if there is one."""
    server_certificate: Opt[DomainCertificate] = None
    """Your own certificate. Default: Control Plane obtains and renews one."""


class DomainPort(Model):
    number: Opt[Annotated[int, Default(443)]] = None
    """The public port. Others than 80 and 443 need a dedicated load balancer. Default: 443."""
    protocol: Opt[Annotated[Choice[Literal["http", "http2", "tcp"]], Default("http2")]] = None
    """The port's protocol. Default: `http2`, which serves HTTP/1.1 too."""
    routes: Opt[Annotated[Seq[RouteSpec], SORTED, KeepsOrder(_has_regex)]] = None
    """At most 150, or 200 with the tag `cpln/routeLimitOverride`, all to workloads of one GVC."""
    cors: Opt[DomainCors] = None
    """Cross-origin rules. Default: none are added."""
    tls: Opt[Annotated[DomainTls, Default(_default_tls)]] = None
    """The port's TLS settings. Default: on for port 443 unless the protocol is `tcp`, otherwise off."""

    def has_own_certificate(self) -> bool | None:
        """Whether the port names a secret as its server certificate, or None if that is not known yet."""
        value: Any = self
        for field in ("tls", "serverCertificate", "secretLink"):
            value = value.api_value(field)
            if value is None or pending(value):
                return False if value is None else None
        return True

    def needs_issued_certificate(self) -> bool:
        """Whether the port is known to have TLS, stated or by default, and no certificate of its own."""
        by_default = self.number in (None, 443) and self.protocol in (None, "http", "http2")
        return (self.tls is not None or by_default) and self.has_own_certificate() is False

    def rules(self) -> Iterator[Fault]:
        seen: dict[tuple[str, str | None], list[tuple[int, str, RouteSpec]]] = {}
        for index, route in each(self.routes):
            if any(map(pending, (route.prefix, route.regex, route.host_prefix, route.host_regex))):
                continue
            path = known(route.regex) or known(route.prefix) or "/"
            alike = seen.setdefault((path.lower(), known(route.host_prefix) or known(route.host_regex)), [])
            for earlier, other_path, other in alike:
                ignores_case = route.case_insensitive is True or other.case_insensitive is True
                if path == other_path or (ignores_case and route.regex is None and other.regex is None):
                    fix = "give it another prefix or host, or remove it"
                    yield Fault(("routes", index), f"matches the same requests as route {earlier}", fix)
                    break
            alike.append((index, path, route))
