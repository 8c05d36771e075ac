"""GET requests to a cluster, which are all that the doctor sends."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from cpln_components.doctor.findings import Finding
from cpln_components.errors import CplnError
from cpln_components.models.values import Json
from cpln_components.routes.operator.kubeconfig import Connection, Unreachable

_PAGE_SIZE = 500
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class Forbidden(CplnError):
    """What may not be read must not be taken for missing, so the check that wanted it is left out."""


class Cluster:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self.gaps: list[Finding] = []
        """One warning for each thing that could not be read."""
        try:
            self._connection = Connection.parse(kubeconfig, context)
        except Unreachable as error:
            raise CplnError(f"No cluster to examine: {error}. Give --kubeconfig or --context.") from None

    def get(self, path: str, *, accept: str = "application/json", **params: object) -> Json | None:
        """None after a 404."""
        server = self._connection.cluster.get("server")
        try:
            reply = self._connection.send("GET", path, params=params, headers={"Accept": accept})
        except Unreachable as error:
            raise CplnError(f"Cannot reach the cluster at {error}. Check that kubectl can.") from None
        if reply.status_code == HTTPStatus.NOT_FOUND:
            return None
        if reply.status_code == HTTPStatus.FORBIDDEN:
            fix = "Run the doctor as a user who may read it."
            gap = Finding("not-checked", path, "You may not read this, so it went unchecked.", fix, "warning")
            self.gaps += [gap] * (gap not in self.gaps)
            raise Forbidden(path)
        if not reply.is_success:
            raise CplnError(
                f"The cluster at {server} answered {reply.status_code} {reply.reason_phrase} to GET {path}. "
                "Check that kubectl can read it."
            )
        return dict(reply.json())

    def items(self, path: str, *, labels: str = "", metadata_only: bool = False) -> Iterator[Json]:
        """With `metadata_only` the server leaves out the rest, such as a Secret's values."""
        accept = _METADATA_ONLY if metadata_only else "application/json"
        params: Json = {"limit": _PAGE_SIZE, "labelSelector": labels}
        while page := self.get(path, accept=accept, **params):
            yield from page.get("items") or ()
            params["continue"] = page["metadata"].get("continue")
            if not params["continue"]:
                return


def at(tree: Any, *path: str) -> Any:
    """The value at a path, or None."""
    for key in path:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def readable(findings: Iterator[Finding]) -> Iterator[Finding]:
    """A check's findings, up to the first thing that it may not read."""
    try:
        yield from findings
    except Forbidden:
        return
