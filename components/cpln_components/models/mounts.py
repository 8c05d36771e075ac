"""What a container or its proxy mounts, and where."""

import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, TypeAlias

from cpln_components.models.errors import Fault, warning
from cpln_components.models.links import Refers, split_link
from cpln_components.models.marks import Mark, Not, Pattern

# For each scheme, the pattern of what may follow it, and the form that an error message suggests.
_SOURCES = {
    "s3": (r"[^/]*", "s3://BUCKET"),
    "gs": (r"[^/]*", "gs://BUCKET"),
    "azureblob": (r"[^/]*(/[^/]+)?", "azureblob://ACCOUNT/CONTAINER"),
    "azurefs": (r"[^/]*/[^/]+", "azurefs://ACCOUNT/SHARE"),
    "scratch": (r"[^/]*", "scratch://NAME"),
    "k8s": (r"secret(/.*)?", "k8s://secret/NAME"),
    "cpln": (r"(secret|volumeset)/[^/].*(?<! )", "cpln://secret/NAME[.KEY] or cpln://volumeset/NAME"),
}
_SCHEME = Pattern(
    r"^(s3|gs|azureblob|azurefs|cpln|scratch|k8s):\/\/.+",
    "a URI with the scheme cpln, scratch, s3, gs, azureblob, azurefs or k8s",
)
ABSOLUTE_PATH = Pattern(r"^/.*", "an absolute path, starting with /")


def clean_path(path: str) -> str:
    """An absolute path without repeated or final slashes, `.` and `..`."""
    return posixpath.normpath("/" + path.lstrip("/"))


class _Source(Mark):
    def faults(self, value: str) -> Iterator[Fault]:
        scheme, _, rest = value.partition("://")
        regex, form = _SOURCES[scheme]
        if not re.fullmatch(regex, rest.rstrip("/")):
            yield Fault((), "is not something that Control Plane can mount", f"write {form}")
        elif scheme == "cpln" and split_link(value.rstrip("/")) is None:
            cause = "has a name that no object can have, so the mount will fail"
            yield warning("link-name", (), cause, f"write {form}, with the name in lower case")


class _SystemPaths(Not):
    def faults(self, value: str) -> Iterator[Fault]:
        if clean_path(value) == "/":
            yield Fault((), "is the root of the file system", 'mount it in a folder, such as "/data"')
        else:
            yield from super().faults(clean_path(value))


MountUri: TypeAlias = Annotated[str, _SCHEME, _Source(), Refers()]
MountPath: TypeAlias = Annotated[
    str, ABSOLUTE_PATH, _SystemPaths("/dev", "/dev/log", "/tmp", "/var", "/var/log")
]
