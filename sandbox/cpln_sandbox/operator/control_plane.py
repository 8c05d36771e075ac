"""The operator's calls to the Control Plane API."""

import json
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from cpln_sandbox.kube import Mirror, Object
from cpln_sandbox.operator.stores import HOME_NAMESPACE, annotations_of, name_in_control_plane

_GVC_SCOPED = ("identity", "volumeset", "workload")


class SyncError(Exception):
    """A sync failed. The error's text goes to the log, and usually to `validationError` too."""


@dataclass(frozen=True)
class Target:
    """Where one resource lives in Control Plane, and the key that opens it."""

    org: str
    gvc: str
    token: str
    url: str
    read_url: str


class ControlPlane:
    def __init__(self, session: aiohttp.ClientSession, endpoint: str, labelled_secrets: Mirror) -> None:
        self._session = session
        self._endpoint = endpoint
        self._secrets = labelled_secrets
        self._tokens: dict[str, str] = {}

    def target(self, resource: Object) -> Target:
        kind = resource["kind"]
        org = annotations_of(resource).get("cpln.io/org") if kind == "Secret" else resource.get("org")
        gvc = resource.get("gvc", "")
        if not org:
            raise SyncError("CRD resource has no org field")
        if kind in _GVC_SCOPED and not gvc:
            raise SyncError(f"CRD resource is of a gvc-scoped kind ({kind}), but has no gvc field")
        scope = f"{self._endpoint}/org/{org}" + (f"/gvc/{gvc}" if gvc else "")
        url = f"{scope}/{kind.lower()}/{name_in_control_plane(resource)}"
        return Target(org, gvc, self._token(org), url, f"{url}/-reveal" if kind == "Secret" else url)

    def _token(self, org: str) -> str:
        """An org's token.

        As in the real operator, it is read once and kept until the process ends, even if empty.
        """
        if org not in self._tokens:
            if not (secret := self._secrets.objects.get((HOME_NAMESPACE, org))):
                raise SyncError(f"unable to sync resources because the secret {org} could not be found")
            self._tokens[org] = b64decode(secret.get("data", {}).get("token", "")).decode()
        if not self._tokens[org]:
            raise SyncError("secret missing required field: token")
        return self._tokens[org]

    async def get(self, target: Target, below: str = "") -> str | None:
        """The reply's body, or None if there is no such object."""
        status, text = await self._send("GET", target.read_url + below, target)
        return None if status == 404 else _checked("GET", target.read_url + below, status, text)

    async def put(self, target: Target, body: Object, *, dry_run: bool = False) -> str:
        url = target.url + ("?dryRun=true" if dry_run else "")
        return _checked("PUT", target.url, *await self._send("PUT", url, target, body))

    async def delete(self, target: Target) -> None:
        with suppress(SyncError):
            if await self.get(target) is None:
                return
        status, text = await self._send("DELETE", target.url, target)
        if status == 400:
            raise SyncError(f"unable to delete Control Plane resource: {text}")
        if status != 404:
            _checked("DELETE", target.url, status, text)

    async def _send(
        self, method: str, url: str, target: Target, body: Object | None = None
    ) -> tuple[int, str]:
        headers = {"Authorization": f"Bearer {target.token}", "User-Agent": "Go-http-client/1.1"}
        try:
            async with self._session.request(method, url, json=body, headers=headers) as reply:
                return reply.status, await reply.text()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise SyncError(f'{method.capitalize()} "{url}": {error}') from None


def parse(text: str) -> Object:
    try:
        return dict(json.loads(text))
    except (TypeError, ValueError):
        raise SyncError("Control Plane's reply is not a JSON object") from None


def _checked(method: str, url: str, status: int, text: str) -> str:
    if status >= 300:
        raise SyncError(f"{method} {url} -> status {status}: {text}")
    return text
