"""The formats of host names, addresses and URLs, as Control Plane reads them."""

import ipaddress
import re
from functools import cache
from typing import Any

from cpln_components.models.formats import Format

_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_URL_CHARACTERS = r"-\w.~%!$&'()*+,;="
_AUTHORITY = rf"(?:[{_URL_CHARACTERS}:]*@)?(?:\[[0-9a-fA-F:.]+\]|[{_URL_CHARACTERS}]{{1,255}})(?::[0-9]*)?"
_URL = re.compile(
    rf"(?P<scheme>[a-zA-Z][-+.a-zA-Z0-9]*):(?://(?P<authority>{_AUTHORITY})(?=[/?#]|\Z)|(?!//[^/])(?=[^?#]))"
    rf"[{_URL_CHARACTERS}:@/?]*(?:#[{_URL_CHARACTERS}:@/?]*)?",
    re.ASCII,
)
_MAILBOX_WORD = re.compile(r"[-\w!#$%&'*+/=?^`{|}~\x80-\U0010ffff]+")


def _ascii_labels(name: str) -> list[str]:
    """A name's labels as DNS stores them: in lower case, and in Punycode if they are not ASCII."""
    if name.isascii():
        return name.lower().split(".")
    import idna  # Imported late, because only an international name needs it.

    labels = idna.uts46_remap(name, std3_rules=False).split(".")
    return [label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels]


def is_host_name(text: str) -> bool:
    """Whether the text is a DNS name of one or more labels. An IP address does not count."""
    if len(text) > 256:
        return False
    labels = _ascii_labels(text)
    return all(map(_LABEL.fullmatch, labels)) and labels[-1][0].isalpha()


def is_domain(text: str) -> bool:
    return is_host_name(text) and len(_ascii_labels(text)) > 1


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # Loaded late, because reading the list takes a moment.

    return PublicSuffixList(only_icann=True, accept_unknown=False)


def labels_before_suffix(domain: str) -> int | None:
    """How many labels stand before the domain's public suffix, or None if it has no known suffix.

    That is 0 for `co.uk`, 1 for an apex such as `example.co.uk`, and so on.
    """
    labels = _ascii_labels(domain)
    suffix = _public_suffixes().publicsuffix(".".join(labels))
    return None if suffix is None else len(labels) - len(suffix.split("."))


def is_public_domain(text: str) -> bool:
    return is_domain(text) and labels_before_suffix(text) is not None


def _is_email(text: str) -> bool:
    mailbox, _, domain = text.partition("@")
    return (
        len(text) <= 254
        and len(mailbox.encode()) <= 64
        and all(map(_MAILBOX_WORD.fullmatch, mailbox.split(".")))
        and is_public_domain(domain)
    )


def _ip_version(text: str) -> int | None:
    """The IP version (4 or 6) of an address or a CIDR range, or None for other text.

    Leading zeros are allowed, because Control Plane accepts them although Python does not.
    """
    match = re.fullmatch(r"([0-9a-fA-F:.]+)(/[0-9]{1,3})?", text)
    if match is None:
        return None
    address = match[1]
    if re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){3}", address):
        address = ".".join(str(int(octet)) for octet in address.split("."))
    try:
        return ipaddress.ip_network(address + (match[2] or ""), strict=False).version
    except ValueError:
        return None


def is_host(text: str) -> bool:
    return is_host_name(text) or ("/" not in text and _ip_version(text) is not None)


def _is_url(text: str, *schemes: str) -> bool:
    match = _URL.fullmatch(text)
    if match is None or (schemes and match["scheme"] not in schemes):
        return False
    return match["authority"] is not None or match["scheme"].lower() not in ("http", "https")


DOMAIN = Format("domain", is_domain, "a domain name", 'write it like "app.example.com"')
PUBLIC_DOMAIN = Format(
    "domain", is_public_domain, "a domain name with a public ending", 'write it like "app.example.com"'
)
HOST = Format("host", is_host, "a host name or an IP address", 'write it like "logs.example.com"')
EMAIL = Format("email", _is_email, "an email address at a public domain", 'write it like "a@example.com"')

_RANGE_FIX = 'write it like "203.0.113.0/24"'
IP_OR_CIDR = Format("ip-or-cidr", _ip_version, "an IP address or CIDR range", _RANGE_FIX)
CIDR = Format(
    "cidr",
    lambda text: "/" in text and _ip_version(text),
    "a CIDR range",
    f'{_RANGE_FIX}, or "203.0.113.7/32" for one address',
)
IPV4 = Format(
    "ipv4",
    lambda text: "/" not in text and _ip_version(text) == 4,
    "an IPv4 address",
    'write it like "10.0.0.5"',
)
IPV4_OR_CIDR = Format(
    "ipv4-or-cidr",
    lambda text: _ip_version(text) == 4,
    "an IPv4 address or range",
    'write it like "10.0.0.5"',
)

URI = Format("uri", _is_url, "a URL", 'write it like "https://example.com/path"')
HTTP_URI = Format(
    "http-uri",
    lambda text: _is_url(text, "http", "https"),
    "an HTTP or HTTPS address",
    'write it like "https://example.com/path"',
)
HTTPS_URI = Format(
    "https-uri",
    lambda text: _is_url(text, "https"),
    "an HTTPS address",
    'write it like "https://example.com"',
)
