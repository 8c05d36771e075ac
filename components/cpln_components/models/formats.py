"""Text formats that several kinds share."""

import ipaddress
import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from cpln_components.models.errors import Fault
from cpln_components.models.marks import Mark, Place


class Format(Mark):
    """A named format. `test` gives a false value or raises ValueError for text that is not in it."""

    def __init__(self, name: str, test: Callable[[str], object], what: str, fix: str) -> None:
        self.name, self.test, self.what, self.fix = name, test, what, fix

    def accepts(self, value: object) -> bool:
        try:
            return bool(self.test(str(value)))
        except (ValueError, RecursionError):
            return False

    def faults(self, value: Any) -> Iterator[Fault]:
        if not self.accepts(value):
            yield Fault((), f"is not {self.what}", self.fix)


def _matching(regex: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(regex, text, re.ASCII)


_BYTES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_MEMORY = re.compile(r"([0-9]+(?:\.[0-9]{1,3})?)([kmg]i?)?", re.IGNORECASE | re.ASCII)
_CPU = re.compile(r"[0-9]+(m|\.[0-9]{1,3})?")


def millicores(text: object) -> float | None:
    """A CPU quantity in millicores, or None if it is not one."""
    if not isinstance(text, str) or not _CPU.fullmatch(text):
        return None
    return float(text[:-1]) if text.endswith("m") else round(float(text) * 1000, 0)


def mebibytes(text: object) -> float | None:
    """A memory quantity in MiB, or None if it is not one."""
    match = _MEMORY.fullmatch(text) if isinstance(text, str) else None
    return float(match[1]) * _BYTES[(match[2] or "").lower()] / 2**20 if match else None


class Quantity(Format):
    """CPU or memory, with an optional least amount. Equal amounts compare equal however they are written."""

    def __init__(self, name: str, least: str | None = None) -> None:
        self.amount = millicores if name == "cpu" else mebibytes
        self.least = least
        fix = 'write it like "250m" or "0.5"' if name == "cpu" else 'write it like "512Mi" or "2Gi"'
        super().__init__(name, lambda text: self.amount(text) is not None, f"an amount of {name}", fix)

    def faults(self, value: Any) -> Iterator[Fault]:
        amount = self.amount(value)
        if amount is None:
            yield from super().faults(value)
        elif amount < (self.amount(self.least) or 0):
            yield Fault((), "is too little", f"use at least {self.least}")

    def stored(self, value: Any, at: Place) -> Any:
        amount = self.amount(value)
        return value if amount is None else f"{amount:.15g}{'m' if self.name == 'cpu' else 'Mi'}"


_CRON_FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 7, "sun mon tue wed thu fri sat"),
)


def _is_cron(text: str) -> bool:
    if re.fullmatch(r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \S+)", text):
        return True
    for field, (lo, hi, names) in zip(text.lower().split(), _CRON_FIELDS, strict=True):
        for part in field.split(","):
            match = re.fullmatch(r"(?:[*?]|(\w+)(?:-(\w+))?)(?:/0*[1-9][0-9]*)?", part)
            if not match or not all(e in names.split() or lo <= int(e) <= hi for e in match.groups() if e):
                return False
    return True


def _is_re2(text: str) -> bool:
    """Refuses what is surely not RE2. Python's dialect differs, so RE2's own escapes are blanked first."""
    plain = re.sub(r"\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[^1-9]", "x", text)
    plain = re.sub(r"\[\^?\]?(?:\[:\^?\w+:\]|[^\]])*+\]", "x", plain)
    if re.search(r"\(\?<?[=!]|\\[1-9](?![0-7])", plain):
        return False
    try:
        re.compile(re.sub(r"\(\?(?:P?<\w+>|[imsU-]+:)", "(", re.sub(r"\(\?[imsU-]+\)", "", plain)))
    except (re.error, OverflowError):
        return False
    return True


def _is_url(text: str) -> bool:
    parts = urlsplit(text)
    return bool(parts.scheme and parts.netloc) and not re.search(r"\s", text)


_LABEL = r"[a-zA-Z0-9_](?:[-a-zA-Z0-9_]{0,61}[a-zA-Z0-9])?"
_HOST = r"[a-zA-Z0-9][-a-zA-Z0-9.]*(?::[0-9]+)?"
_REPOSITORY = r"[a-z0-9][-a-z0-9._]*(?:/[a-z0-9][-a-z0-9._]*)*"
_IMAGE = (
    rf"(?:(?://|/org/[-a-z0-9]+/)image/|{_HOST}/)?{_REPOSITORY}"
    r"(?::\w[-\w.]{0,127})?(?:@[a-z0-9]+:[0-9a-fA-F]{32,})?"
)

CPU = Quantity("cpu")
MEMORY = Quantity("memory")
CRON = Format("cron", _is_cron, "a cron schedule", 'give five fields, like "0 3 * * *"')
DOMAIN = Format(
    "domain", _matching(rf"(?:{_LABEL}\.)+{_LABEL}"), "a domain name", 'write it like "app.example.com"'
)
EMAIL = Format("email", _matching(r"[^@\s]+@[^@\s]+"), "an email address", 'write it like "a@example.com"')
HTTPS_URI = Format(
    "https-uri",
    lambda text: text.startswith("https://") and _is_url(text),
    "an HTTPS address",
    'start it with "https://"',
)
IMAGE = Format(
    "image", _matching(_IMAGE), "an image reference", 'write it like "nginx:1.27" or "//image/api:1.4"'
)
INTEGER_OR_PERCENT = Format(
    "integer-or-percent", _matching(r"[0-9]+%?"), "a count or a percentage", 'write it like 1 or "25%"'
)
IP_OR_CIDR = Format(
    "ip-or-cidr",
    lambda text: ipaddress.ip_network(text, strict=False),
    "an IP address or CIDR range",
    'write it like "203.0.113.0/24"',
)
IPV4 = Format("ipv4", ipaddress.IPv4Address, "an IPv4 address", 'write it like "10.0.0.5"')
JSON = Format(
    "json", lambda text: isinstance(json.loads(text), dict), "a JSON object", "give the JSON as one string"
)
LOWERCASE = Format("lowercase", lambda text: text == text.lower(), "in lower case", "write it in lower case")
NAME_OR_DOMAIN = Format(
    "name-or-domain",
    _matching(rf"(?:{_LABEL}\.)*{_LABEL}"),
    "a name or a domain name",
    'write it like "orders-db" or "db.example.com"',
)
RE2 = Format(
    "re2", _is_re2, "an RE2 expression", "check its brackets; RE2 has no lookaround or backreference"
)
URI = Format("uri", _is_url, "a URL", 'write it like "https://example.com/path"')
UUID = Format(
    "uuid",
    _matching(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
    "a UUID",
    "write 32 hexadecimal digits, grouped 8-4-4-4-12",
)
