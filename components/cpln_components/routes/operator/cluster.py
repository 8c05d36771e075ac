"""Direct calls to the cluster that a provider points at, for what Pulumi cannot tell a program."""

import asyncio
import time
from typing import Any

import pulumi

from cpln_components.errors import CplnError
from cpln_components.models.values import Json
from cpln_components.routes.operator.kubeconfig import Connection, NotKnownYet, Unreachable
from cpln_components.routes.outputs import output_of
from cpln_components.routes.program import in_thread, program

_ATTEMPTS = 4


class KubeError(CplnError):
    def __init__(self, request: str, status: int, message: str) -> None:
        super().__init__(f"The Kubernetes API server answered {status} to {request}: {message}")
        self.status = status
        self.message = message


class Cluster:
    def __init__(self, connection: Connection, version: Json) -> None:
        self.connection = connection
        self.minor_version = int(version["minor"].rstrip("+"))
        self._next_lists: dict[str, asyncio.Future[dict[str, Json]]] = {}
        self._list_cost_s: dict[str, float] = {}

    async def get(self, path: str) -> Json | None:
        try:
            return await self.request("GET", path)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    async def peek(self, path: str) -> Json | None:
        """Like `get`, for what a tenant may not be allowed to see; that gives an empty object."""
        try:
            return await self.get(path)
        except KubeError as error:
            if error.status == 403:
                return {}
            raise

    async def items(self, path: str) -> list[Json]:
        """Nothing, for a kind that is not installed."""
        return list((await self.get(path) or {}).get("items") or [])

    async def fresh(self, path: str, name: str) -> Json | None:
        """An item as it is after this call began. All who wait on a collection share one list."""
        if path not in self._next_lists:
            self._next_lists[path] = asyncio.ensure_future(self._list_soon(path))
        return (await self._next_lists[path]).get(name)

    async def _list_soon(self, path: str) -> dict[str, Json]:
        await asyncio.sleep(min(0.05 + 4 * self._list_cost_s.get(path, 0), 3))
        del self._next_lists[path]
        start = time.monotonic()
        items = await self.items(path)
        self._list_cost_s[path] = time.monotonic() - start
        return {item["metadata"]["name"]: item for item in items}

    async def request(self, method: str, path: str, body: Json | None = None) -> Json:
        return await _request(self.connection, method, path, body)

    async def webhook_obstacle(self, path: str, probe: Json) -> str | None:
        """Why a dry run of creating `probe` gets no answer from its webhook. Any refusal is an answer."""
        try:
            await self.request("POST", f"{path}?dryRun=All", probe)
        except KubeError as error:
            if error.status >= 500 or (error.status == 404 and "namespaces" not in error.message):
                return error.message
        return None


async def cluster_of(provider: pulumi.ProviderResource) -> Cluster | None:
    """None where a preview or a test with mocks cannot see the cluster."""

    async def connect() -> Cluster | None:
        if program().mocked:
            return None
        try:
            connection = await Connection.of(provider)
            return Cluster(connection, await _request(connection, "GET", "/version", None))
        except NotKnownYet:
            return None
        except (Unreachable, KubeError) as error:
            text = (
                f"The Kubernetes cluster of provider {provider.pulumi_resource_name!r} cannot be reached: "
                f"{error}. Check KUBECONFIG, or the provider's kubeconfig and context, with `kubectl get "
                "namespaces`."
            )
            if program().applying:
                raise CplnError(text) from None
            program().warn_once(f"{text} This preview may show changes that an update would not make.")
            return None

    return await program().task_once(("cluster", provider), connect)


def once_reachable(provider: pulumi.ProviderResource) -> pulumi.Output[list[pulumi.Resource]]:
    """For `depends_on`: an unreachable cluster fails with one message, before any resource reports it."""

    async def nothing() -> list[pulumi.Resource]:
        await cluster_of(provider)
        return []

    return output_of(nothing())


async def _request(
    connection: Connection, method: str, path: str, body: Json | None, attempt: int = 1
) -> Json:
    media = "application/merge-patch+json" if method == "PATCH" else "application/json"

    def send() -> tuple[int, Any]:
        reply = connection.send(method, path, json=body, headers={"Content-Type": media})
        is_json = "json" in reply.headers.get("Content-Type", "")
        return reply.status_code, reply.json() if is_json else {"message": reply.text.strip()[:200]}

    try:
        status, content = await in_thread(send)
        if status < 300:
            return dict(content)
        raise KubeError(f"{method} {path.partition('?')[0]}", status, content.get("message", ""))
    except (Unreachable, KubeError) as error:
        passing = isinstance(error, Unreachable) or error.status in (429, 502, 503, 504)
        if not passing or attempt == _ATTEMPTS:
            raise
    await asyncio.sleep(0.2 * attempt)
    return await _request(connection, method, path, body, attempt + 1)
