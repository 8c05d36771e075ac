"""Finds the objects in a document, and takes them out of lists and Kubernetes resources, unchecked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from cpln_components.manifests.custom_resources import (
    from_custom_resource,
    is_native_secret,
    misplaced,
    org_of,
)
from cpln_components.manifests.documents import Document
from cpln_components.manifests.findings import BadShape, FileFinding
from cpln_components.manifests.metadata import is_kept, waivers_of
from cpln_components.manifests.native_secrets import is_operator_credentials
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Path

_LISTS = ("list", "queryresult", "List")
_SCAFFOLDING = ("Namespace", "Kustomization")


@dataclass
class Entry:
    """One object in the API's spelling, and where its fields were written."""

    file: str
    document: Document
    at: Path
    data: dict[str, Any]
    wrapped: bool = False
    org: Any = None
    keep: bool = False
    waivers: Mapping[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        kind, name = self.data.get("kind"), self.data.get("name")
        if not isinstance(kind, str) or kind not in KINDS:
            return "the object"
        return f"{kind} {name[:253]!r}" if isinstance(name, str) else kind

    @property
    def spellings(self) -> dict[Path, str]:
        size = len(self.at)
        found = {at[size:]: text for at, text in self.document.spellings.items() if at[:size] == self.at}
        return {("data", *at[1:]) if at[:1] == ("stringData",) else at: text for at, text in found.items()}

    def line_of(self, path: Path) -> int:
        if self.wrapped and path == ("name",):
            path = ("metadata", "name")
        elif self.wrapped and path[:1] == ("data",) and (*self.at, *path[:2]) not in self.document.lines:
            path = ("stringData", *path[1:]) if (*self.at, "stringData") in self.document.lines else path
        return self.document.line_of((*self.at, *path))

    def fault(self, path: Path, message: str) -> FileFinding:
        return FileFinding(self.file, self.line_of(path), message)

    def warning(self, path: Path, message: str) -> FileFinding:
        return FileFinding(self.file, self.line_of(path), message, "warning")


def entries_of(document: Document, file: str) -> Iterator[Entry | FileFinding]:
    yield from _entries(document.data, (), document, file, None)


def _entries(
    value: Any, at: Path, document: Document, file: str, item_kind: Any
) -> Iterator[Entry | FileFinding]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            if item is not None:
                yield from _entries(item, (*at, index), document, file, item_kind)
        return
    if not isinstance(value, dict):
        message = "this is not a manifest; write an object with `kind` and `name`, and start comments with #"
        yield FileFinding(file, document.line_of(at), message)
        return
    entry = Entry(file, document, at, ({"kind": item_kind} if item_kind else {}) | value)
    if value.get("kind") in _LISTS:
        yield from _list_faults(entry)
        if isinstance(value.get("items"), list):
            yield from _entries(value["items"], (*at, "items"), document, file, value.get("itemKind"))
    elif "apiVersion" in value or ("metadata" in value and is_native_secret(value)):
        try:
            yield from _unwrapped(entry)
        except BadShape as error:
            yield from (entry.fault(path, message) for path, message in error.reasons)
    elif "metadata" in value and "name" not in value:
        yield entry.fault((), "this has `metadata` but no `apiVersion`; add `apiVersion: cpln.io/v1`")
    else:
        yield entry


def _list_faults(entry: Entry) -> Iterator[FileFinding]:
    if not isinstance(entry.data.get("items"), list):
        yield entry.fault(("items",), "a list needs `items`; put its objects there, each after a dash")
    links = entry.data.get("links")
    if isinstance(links, list) and any(
        isinstance(link, dict) and link.get("rel") == "next" for link in links
    ):
        yield entry.warning(("links",), "this list is only the first page; fetch it again with `--max 0`")


def _unwrapped(entry: Entry) -> Iterator[Entry | FileFinding]:
    resource = entry.data
    kind, version = resource.get("kind"), resource.get("apiVersion")
    is_ours = str(version).partition("/")[0] == "cpln.io"
    if is_native_secret(resource) and is_operator_credentials(resource):
        yield entry.warning((), "skipped the operator's credentials Secret, which is no Control Plane object")
    elif is_ours or is_native_secret(resource):
        yield from (entry.fault(path, message) for path, message in misplaced(resource))
        entry.org, entry.keep = org_of(resource) or None, is_kept(resource)
        entry.waivers = waivers_of(resource)
        entry.data, entry.wrapped = from_custom_resource(resource), True
        yield entry
    elif isinstance(kind, str) and (kind in KINDS or "cpln" in str(version)):
        fix = "write `apiVersion: cpln.io/v1` for a custom resource, or remove it for `cpln apply`"
        yield entry.fault(("apiVersion",), f"{entry.title}: apiVersion is not the operator's; {fix}")
    elif kind not in _SCAFFOLDING:
        yield entry.warning((), f"skipped a Kubernetes {kind}, which is no Control Plane object")
