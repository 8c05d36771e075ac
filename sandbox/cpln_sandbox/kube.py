"""The small part of the Kubernetes API that the stand-ins need: calls on plain objects, and watches."""

import asyncio
import base64
import json
import logging
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import aiohttp

Object = dict[str, Any]
Key = tuple[str, str]  # A namespace and a name.

_LONGEST_PAUSE_S = 1

log = logging.getLogger(__name__)


def key_of(obj: Object) -> Key:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def encode(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


class KubeError(Exception):
    """A call failed. The status is 0 when there was no answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Access:
    """The address of the cluster, with the CA and the token for it."""

    server: str
    ca_pem: str
    token: str

    def write(self, path: Path, namespace: str = "default") -> Path:
        cluster = {"server": self.server, "certificate-authority-data": encode(self.ca_pem)}
        context = {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": self.token}}],
            "contexts": [{"name": "sandbox", "context": context}],
        }
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read what `write` wrote."""
        config = json.loads(path.read_text())
        cluster = config["clusters"][0]["cluster"]
        ca_pem = base64.b64decode(cluster["certificate-authority-data"]).decode()
        return cls(cluster["server"], ca_pem, config["users"][0]["user"]["token"])


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str

    def path(self, namespace: str = "", *rest: str) -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        scope = ["namespaces", namespace] if namespace else []
        return "/".join([root, self.api_version, *scope, self.plural, *rest])


PODS = Resource("v1", "pods")
SECRETS = Resource("v1", "secrets")


class Kube:
    """A client. `agent` becomes the field manager of what it writes."""

    def __init__(self, access: Access, agent: str) -> None:
        self.access = access
        self._session = aiohttp.ClientSession(
            access.server,
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=access.ca_pem), limit=0),
            headers={"Authorization": f"Bearer {access.token}", "User-Agent": agent},
            timeout=aiohttp.ClientTimeout(total=None),
            read_bufsize=2**22,  # A watch event is one line, as long as the largest object.
        )

    async def close(self) -> None:
        await self._session.close()

    async def call(self, method: str, path: str, body: Object | None = None, **query: str) -> Object:
        """Make one call. PATCH takes a merge patch."""
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else None
        try:
            async with self._session.request(method, path, json=body, params=query, headers=headers) as reply:
                text = await reply.text()
        except (aiohttp.ClientError, OSError) as error:
            raise KubeError(0, str(error)) from None
        is_json = reply.content_type == "application/json"
        answer: Object = json.loads(text) if is_json else {"message": text}
        if not reply.ok:
            raise KubeError(reply.status, answer.get("message", text))
        return answer

    async def find(self, path: str) -> Object | None:
        try:
            return await self.call("GET", path)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    async def watch(self, path: str, on_event: Callable[[Object], None], **query: str) -> None:
        """Pass on events until the server ends the watch."""
        async with self._session.get(path, params={"watch": "true", **query}) as reply:
            reply.raise_for_status()
            async for line in reply.content:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return
                on_event(event)


class Mirror:
    """A live copy of one collection, which tells `on_change` the key of whatever changes."""

    def __init__(
        self, kube: Kube, resource: Resource, on_change: Callable[[Key], None], labels: str = ""
    ) -> None:
        self.objects: dict[Key, Object] = {}
        self.filled = asyncio.Event()
        self._kube = kube
        self._path = resource.path()
        self._on_change = on_change
        self._labels = labels

    async def run(self) -> None:
        pause = 0.1
        while True:
            try:
                listing = await self._kube.call("GET", self._path, labelSelector=self._labels)
                self._replace({key_of(item): item for item in listing["items"]})
                pause = 0.1
                since = listing["metadata"]["resourceVersion"]
                await self._kube.watch(
                    self._path, self._apply, labelSelector=self._labels, resourceVersion=since
                )
            except (KubeError, aiohttp.ClientError, OSError) as error:
                # Warn only once, and not for a CRD that has just been installed.
                if pause < _LONGEST_PAUSE_S <= pause * 2:
                    log.warning("cannot watch %s: %s", self._path, error)
                pause = min(pause * 2, _LONGEST_PAUSE_S)
            await asyncio.sleep(pause)

    def _replace(self, objects: dict[Key, Object]) -> None:
        before, self.objects = self.objects, objects
        self.filled.set()
        for key in before | objects:
            if _version(before.get(key)) != _version(objects.get(key)):
                self._on_change(key)

    def _apply(self, event: Object) -> None:
        key = key_of(event["object"])
        if event["type"] == "DELETED":
            self.objects.pop(key, None)
        else:
            self.objects[key] = event["object"]
        self._on_change(key)


def _version(obj: Object | None) -> str | None:
    return obj["metadata"]["resourceVersion"] if obj else None
