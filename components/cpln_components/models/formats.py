"""Text formats that several kinds share."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cpln_components.models.errors import Fault, warning
from cpln_components.models.marks import Mark, Place
from cpln_components.models.values import Path


class Format(Mark):
    """A named text format.

    For text that is not in the format, `test` returns a false value or raises ValueError.
    """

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

    def faults_at(self, path: Path, value: object) -> Iterator[Fault]:
        """The value's faults, placed at `path`. This serves rules that require the format only sometimes."""
        return (replace(fault, path=path) for fault in self.faults(value))


def matching(regex: str) -> Callable[[str], object]:
    """A test for a `Format`: whether the whole text matches."""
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


def counted_mebibytes(text: object) -> float | None:
    """A memory quantity in MiB as Control Plane counts it against limits: only `Gi` keeps a fraction."""
    amount = mebibytes(text)
    if amount is None or math.isinf(amount) or str(text).lower().endswith("gi"):
        return amount
    rounds = str(text).lower().endswith("ki") or str(text)[-1].isdigit()
    return math.floor(amount + 0.5 if rounds else amount)


class Quantity(Format):
    """CPU or memory, with an optional least amount. Equal amounts compare equal however they are written."""

    def __init__(self, name: str, least: str | None = None) -> None:
        self.amount = millicores if name == "cpu" else mebibytes
        self.counted = millicores if name == "cpu" else counted_mebibytes
        self.least = least
        fix = 'write it like "250m" or "0.5"' if name == "cpu" else 'write it like "512Mi" or "2Gi"'
        super().__init__(name, lambda text: self.amount(text) is not None, f"an amount of {name}", fix)

    def faults(self, value: Any) -> Iterator[Fault]:
        amount = self.counted(value)
        if amount is None:
            yield from super().faults(value)
        elif amount < (self.amount(self.least) or 0):
            yield Fault((), "is too little", f"use at least {self.least}")

    def stored(self, value: Any, at: Place) -> Any:
        amount = self.amount(value)
        return value if amount is None else f"{amount:.15g}{'m' if self.name == 'cpu' else 'Mi'}"


_CLASS = re.compile(r"\[\^?(\]?(?:\[:\^?\w+:\]|[^\]])*+)\]")


def _is_re2(text: str) -> bool:
    """Whether the text may be an RE2 expression. Only what is certainly not RE2 is refused.

    Python's `re` does the parsing. Its dialect differs, so the syntax that only RE2 has is blanked out first.
    """
    plain = re.sub(r"\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[^1-9ceghijklmoquyCE-OR-VX-Z]|\\[CS]", "\0", text)
    for members in _CLASS.findall(plain):
        ranges = re.findall(r"([^\0])-([^\0\]])", re.sub(r"\[:\^?\w+:\]", "\0", members), re.DOTALL)
        if re.search(r"\\[^1-7]", members) or any(first > last for first, last in ranges):
            return False
    plain = re.sub(r"[\0^$]", "x", _CLASS.sub("x", plain))
    plain = re.sub(r"\(\?(?:P?<\w+>|[imsU-]*:)", "(", re.sub(r"\(\?[imsU-]+\)", "", plain))
    plain = re.sub(r"\\[1-7][0-7]|\{,", "x", plain)
    repeats = [
        int(count) for counts in re.findall(r"\{([0-9]+)(?:,([0-9]*))?\}", plain) for count in counts if count
    ]
    if re.search(r"\(\?|\\|(?:[*+?]|\{[0-9,]+\})\+", plain) or max(repeats, default=0) > 1000:
        return False
    try:
        re.compile(plain)
    except (re.error, OverflowError):
        return False
    return True


_IMAGE_LINK = r"(?://|/org/[^/\s]+/)image/"
_DIGEST = r"@sha256:[0-9a-f]{64}"
_TAG = r"\w[-\w.]{0,127}"
_REPOSITORY = r"[-a-z0-9._/]+"
_COMPONENT = r"[a-z0-9][-a-z0-9._]*"
_PULLABLE = re.compile(
    rf"(?:{_IMAGE_LINK}|{_COMPONENT}:[0-9]+/)?{_COMPONENT}(?:/{_COMPONENT})*(?::{_TAG})?(?:{_DIGEST})?",
    re.ASCII,
)


def _is_image(text: str) -> bool:
    """Whether Control Plane accepts the text as an image. It accepts some that no registry would."""
    if text.startswith("/"):
        return re.fullmatch(rf"{_IMAGE_LINK}\S+", text) is not None
    name = re.sub(rf"{_DIGEST}\Z", "", text)
    rest, colon, last = name.rpartition(":")
    # A tag made of digits is read as a port too.
    is_port = ":" not in rest and re.match(r"[0-9]*(/|\Z)", last)
    if colon and not is_port:
        if not re.fullmatch(_TAG, last, re.ASCII) or (":" in rest and not re.search(r":[0-9]*/", rest)):
            return False
        name = rest
    return (
        2 <= len(name) <= 128
        and not name.isdigit()
        and bool(re.fullmatch(rf"{_REPOSITORY}(:{_REPOSITORY})?", name))
    )


class _Image(Format):
    def tidied(self, text: str) -> str:
        return text.strip()

    def faults(self, value: str) -> Iterator[Fault]:
        yield from super().faults(value)
        if self.accepts(value) and not _PULLABLE.fullmatch(value):
            yield warning(
                "image-form", (), "is not in a form that a registry serves, so the pull will fail", self.fix
            )


IMAGE = _Image("image", _is_image, "an image reference", 'write it like "nginx:1.27" or "//image/api:1.4"')
_LABEL_WORD = r"[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?"
_LABEL_FIX = "use letters, digits and -_., starting and ending with a letter or digit"

BASE64 = Format(
    "base64",
    matching(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"),
    "valid base64",
    "give it padded, on one line and with no final newline",
)
CPU = Quantity("cpu")
MEMORY = Quantity("memory")
INTEGER_OR_PERCENT = Format(
    "integer-or-percent",
    matching(r"[-+]?[0-9]+|[0-9]+(\.[0-9]+)?%"),
    "a count or a percentage",
    'write it like 1 or "25%"',
)
JSON = Format(
    "json", lambda text: isinstance(json.loads(text), dict), "a JSON object", "give the JSON as one string"
)
LABEL_VALUE = Format(
    "label-value", matching(rf"(?=.{{1,63}}\Z){_LABEL_WORD}"), "a label's value", f"{_LABEL_FIX}, 63 at most"
)
LOWERCASE = Format("lowercase", lambda text: text == text.lower(), "in lower case", "write it in lower case")
RE2 = Format(
    "re2", _is_re2, "an RE2 expression", "check its brackets; RE2 has no lookaround or backreference"
)
UUID = Format(
    "uuid",
    lambda text: re.fullmatch(
        r"[0-9a-f]{8}([-:]?)(\1?[0-9a-f]{4}){3}\1?[0-9a-f]{12}", _unbracketed(text.lower())
    ),
    "a UUID",
    "write 32 hexadecimal digits, grouped 8-4-4-4-12",
)


def _unbracketed(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ("{}", "[]", "()") else text
