"""Calls to one cluster, as one user."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

import httpx
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_incrementing

from cpln_components.kube.credential import Credential
from cpln_components.kube.errors import BadKubeconfig, ClusterUnreachable, KubeError
from cpln_components.kube.kubeconfig import KubeContext
from cpln_components.kube.login import impersonation_headers, log_in
from cpln_components.kube.transport import open_transport, server_url
from cpln_components.models.values import Json

PAGE_SIZE = 500

_TIMEOUT = httpx.Timeout(60, connect=10)
_JSON = "application/json"
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class _Login:
    """A credential, with the connections that present it."""

    credential: Credential
    http: httpx.Client


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, KubeError):
        return error.status in (429, 502, 503, 504)
    return isinstance(error, ClusterUnreachable) and not isinstance(error, BadKubeconfig)


class KubeClient:
    """A client for one cluster, which logs in at the first call and again when its credential lapses.

    A credential lapses when it expires or is refused. Threads may share the client. A failed call raises
    `ClusterUnreachable` or `KubeError`, and a temporary fault is tried four times before that.
    """

    def __init__(self, context: KubeContext) -> None:
        self.context = context
        with _well_typed():
            self.server = server_url(context)
        self._lock = threading.Lock()
        self._login: _Login | None = None

    def get(self, path: str) -> Json | None:
        """The object at a path, or None if there is none."""
        return self._get(path, {}, _JSON)

    def items(self, path: str, *, labels: str = "", metadata_only: bool = False) -> Iterator[Json]:
        """Yields the items of a collection, page by page. A kind that is not installed has none.

        With `metadata_only` the server sends only each item's metadata, and so none of a Secret's values.
        """
        params = {"limit": str(PAGE_SIZE)} | ({"labelSelector": labels} if labels else {})
        while page := self._get(path, params, _METADATA_ONLY if metadata_only else _JSON):
            yield from page.get("items") or ()
            params["continue"] = page.get("metadata", {}).get("continue")
            if not params["continue"]:
                return

    @retry(
        retry=retry_if_exception(_is_passing),
        stop=stop_after_attempt(4),
        wait=wait_incrementing(0.2, 0.2),
        reraise=True,
    )
    def request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        params: Mapping[str, str] | None = None,
        accept: str = _JSON,
    ) -> Json:
        """Sends one request and returns its JSON reply.

        `path` may have a query. The body of a PATCH is a merge patch.
        """
        url = httpx.URL(str(self.server).rstrip("/") + path).copy_merge_params(params or {})
        media = "application/merge-patch+json" if method == "PATCH" else _JSON

        def send(login: _Login) -> httpx.Response:
            try:
                return login.http.request(
                    method, url, json=body, headers={"Accept": accept, "Content-Type": media}
                )
            except Exception as error:  # httpx lets some errors of TLS and of the SOCKS library through.
                reason = " ".join(str(error).split()) or type(error).__name__
                raise ClusterUnreachable(f"{self.server}: {reason}") from None

        first = self._logged_in()
        reply = send(first)
        if reply.status_code == HTTPStatus.UNAUTHORIZED:
            second = self._logged_in(refused=first)
            if second.credential != first.credential:
                reply = send(second)
        return self._content(reply, f"{method} {path.partition('?')[0]}")

    def _get(self, path: str, params: Mapping[str, str], accept: str) -> Json | None:
        try:
            return self.request("GET", path, params=params, accept=accept)
        except KubeError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def _logged_in(self, refused: _Login | None = None) -> _Login:
        """The current login, renewed if it has expired or is the one that was `refused`.

        The lock lets many threads share one run of a login plugin, which can take seconds.
        """
        with self._lock, _well_typed():
            last = self._login
            if last is not None and last is not refused and time.time() < last.credential.expires_at:
                return last
            # Like kubectl, send no credential over plain HTTP.
            credential = log_in(self.context) if self.server.scheme == "https" else Credential()
            headers = [("User-Agent", "cpln-components"), *impersonation_headers(self.context.user)]
            if credential.authorization:
                headers.append(("Authorization", credential.authorization))
            http = httpx.Client(
                transport=open_transport(self.server, self.context.cluster, credential.certificate),
                headers=httpx.Headers(headers, encoding="utf-8"),
                timeout=_TIMEOUT,
                trust_env=False,
            )
            self._login = _Login(credential, http)
            return self._login

    def _content(self, reply: httpx.Response, request: str) -> Json:
        try:
            content = reply.json()
        except ValueError:
            content = None
        if not reply.is_success:
            message = content.get("message") if isinstance(content, dict) else reply.text[:200]
            raise KubeError(request, reply.status_code, " ".join(str(message or reply.reason_phrase).split()))
        if not isinstance(content, dict):
            raise ClusterUnreachable(
                f"{self.server}: its answer to {request} is not that of a Kubernetes API server"
            )
        return content


@contextmanager
def _well_typed() -> Iterator[None]:
    """Turns a kubeconfig field of the wrong type into `BadKubeconfig`, without quoting its value."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadKubeconfig(
            "a field of its kubeconfig's cluster or user has the wrong type (`kubectl config view` names it)"
        ) from None
