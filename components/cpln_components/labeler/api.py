"""The controller's reads and writes. kopf does the watching, but has no public client for other calls."""

import json
import ssl
from http import HTTPStatus
from typing import Any

import aiohttp

from .plan import KEEPING_MANAGER, Deployment, Hold, Json, Remove
from .settings import Settings

GROUP, VERSION, PLURAL = "clusterops.io", "v1alpha1", "labelers"
PAGE_SIZE = 250

_CONNECTIONS = 32
_TIMEOUT_S = 40  # This is longer than the slowest admission webhook may take.
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class ApiError(Exception):
    """The API server refused a call or could not be reached."""


class Outdated(ApiError):
    """The object has changed or gone since it was read."""


class Api:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        tls = ssl.create_default_context(cafile=settings.ca_file)
        self._session = aiohttp.ClientSession(
            settings.server,
            connector=aiohttp.TCPConnector(ssl=tls, limit=_CONNECTIONS),
            timeout=aiohttp.ClientTimeout(sock_connect=_TIMEOUT_S, sock_read=_TIMEOUT_S),
            headers={"User-Agent": KEEPING_MANAGER},
        )

    async def close(self) -> None:
        await self._session.close()

    async def check_access(self, namespace: str | None) -> None:
        """Fails unless Labelers are served, and may be listed."""
        await self._call("GET", f"/apis/{GROUP}/{VERSION}")
        scope = f"namespaces/{namespace}/" if namespace else ""
        await self._call("GET", f"/apis/{GROUP}/{VERSION}/{scope}{PLURAL}", params={"limit": "1"})

    async def labelers(self, namespace: str) -> list[Json]:
        found = await self._call("GET", _labelers(namespace))
        return [item for item in found["items"] if is_live(item["metadata"])]

    async def set_status(self, labeler: Json, status: Json) -> None:
        metadata = labeler["metadata"]
        await self._call(
            "PUT",
            f"{_labelers(metadata['namespace'])}/{metadata['name']}/status",
            body={**labeler, "status": status},
        )

    async def deployments(self, namespace: str) -> list[Deployment]:
        found: list[Deployment] = []
        params = {"limit": str(PAGE_SIZE)}
        while True:
            page = await self._call("GET", _deployments(namespace), params=params, accept=_METADATA_LIST)
            listed = (item["metadata"] for item in page["items"] or ())
            found += (Deployment.from_metadata(metadata) for metadata in listed if is_live(metadata))
            if not page["metadata"].get("continue"):
                return found
            params["continue"] = page["metadata"]["continue"]

    async def deployment(self, namespace: str, name: str) -> Deployment | None:
        try:
            found = await self._call("GET", f"{_deployments(namespace)}/{name}", accept=_METADATA)
        except Outdated:
            return None
        return Deployment.from_metadata(found["metadata"]) if is_live(found["metadata"]) else None

    async def write(self, namespace: str, deployment: Deployment, write: Hold | Remove) -> Deployment:
        # The uid keeps an apply from creating a Deployment that was deleted. The version makes the write fail
        # if the Deployment has changed since it was read.
        metadata: dict[str, Any] = {
            "name": deployment.name,
            "uid": deployment.uid,
            "resourceVersion": deployment.version,
        }
        if isinstance(write, Remove):
            metadata["labels"] = dict.fromkeys(write.keys)
            content_type, params = "application/merge-patch+json", {}
        else:
            if write.labels:
                metadata["labels"] = write.labels
            content_type = "application/apply-patch+yaml"
            params = {"fieldManager": write.manager, "force": "true"}
        written = await self._call(
            "PATCH",
            f"{_deployments(namespace)}/{deployment.name}",
            body={"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata},
            params=params,
            accept=_METADATA,
            content_type=content_type,
        )
        return Deployment.from_metadata(written["metadata"])

    async def _call(
        self,
        method: str,
        path: str,
        *,
        body: Json | None = None,
        params: dict[str, str] | None = None,
        accept: str = "application/json",
        content_type: str = "application/json",
    ) -> Any:
        try:
            token = self._settings.token()
            headers = {"Authorization": f"Bearer {token}", "Accept": accept, "Content-Type": content_type}
            async with self._session.request(
                method, path, json=body, params=params, headers=headers
            ) as reply:
                text = await reply.text()
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(f"cannot reach the API server: {error or type(error).__name__}") from error
        if reply.ok:
            return json.loads(text)
        message = json.loads(text).get("message", text) if reply.content_type == "application/json" else text
        outdated = reply.status in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)
        raise (Outdated if outdated else ApiError)(f"{message.strip()} (HTTP {reply.status})")


def is_live(metadata: Json) -> bool:
    return not metadata.get("deletionTimestamp")


def _labelers(namespace: str) -> str:
    return f"/apis/{GROUP}/{VERSION}/namespaces/{namespace}/{PLURAL}"


def _deployments(namespace: str) -> str:
    return f"/apis/apps/v1/namespaces/{namespace}/deployments"
