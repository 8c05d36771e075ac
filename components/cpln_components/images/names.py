"""The names of images in an org's registry."""

import re
from dataclasses import dataclass
from typing import Self

from cpln_components.errors import CplnError

HASH_LENGTH = 20
"""How many hexadecimal digits of a hash make a tag."""
_STACK_MARK = ".stack-"
_LONGEST = 128
_REPOSITORY = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    r"(?://image/|/org/(?P<org>[^/]+)/image/|(?P<host_org>[^/.]+)\.registry\.cpln\.io/)?"
    rf"(?P<repository>{_REPOSITORY})(?::(?P<tag>\w[-\w.]{{0,127}}))?(?:@(?P<digest>sha256:[0-9a-f]{{64}}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class ImageName:
    """`NAME:TAG`, as the API calls an image."""

    repository: str
    tag: str

    def __str__(self) -> str:
        return f"{self.repository}:{self.tag}"

    @classmethod
    def read(cls, text: str) -> Self:
        repository, _, tag = text.partition(":")
        return cls(repository, tag)

    @property
    def ref(self) -> str:
        """How a workload of the same org names it."""
        return f"//image/{self}"

    def path(self, org: str) -> str:
        return f"/org/{org}/image/{self}"

    @property
    def stack(self) -> str | None:
        """The review environment that has this tag to itself."""
        return self.tag.partition(_STACK_MARK)[2] or None

    def for_stack(self, stack: str) -> "ImageName":
        tag = f"{self.tag.partition(_STACK_MARK)[0]}{_STACK_MARK}{stack}"
        if len(tag) > _LONGEST:
            raise CplnError(f"the tag {tag} is longer than {_LONGEST} characters. Shorten the stack's name.")
        return ImageName(self.repository, tag)


@dataclass(frozen=True)
class Reference:
    """An image of an org's registry, by its tag, its digest or both."""

    repository: str
    tag: str | None
    digest: str | None

    def __str__(self) -> str:
        tag, digest = f":{self.tag}" if self.tag else "", f"@{self.digest}" if self.digest else ""
        return f"{self.repository}{tag}{digest}"

    @classmethod
    def read(cls, text: object, org: str) -> Self:
        match = _REFERENCE.fullmatch(text.strip()) if isinstance(text, str) else None
        if not match or not (match["tag"] or match["digest"]):
            raise CplnError(
                f"{text!r} is not an image of an org's registry. Write it as //image/NAME:TAG or NAME:TAG, "
                "with @sha256:... after it if you like."
            )
        if (named := match["org"] or match["host_org"] or org) != org:
            raise CplnError(f"{text!r} is in org {named}, but source= is org {org}. Correct one of them.")
        return cls(match["repository"], match["tag"], match["digest"])


def check_repository(name: object) -> None:
    if not isinstance(name, str):
        raise CplnError("a name must be plain text, since it names the resource in Pulumi's state.")
    if len(name) > _LONGEST or not re.fullmatch(_REPOSITORY, name):
        raise CplnError(
            f"a name has at most {_LONGEST} lower-case letters and digits, with -, _ or . between them. "
            "Give no tag and no registry, since both are chosen for you."
        )
