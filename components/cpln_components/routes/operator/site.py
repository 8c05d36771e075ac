"""One cluster as the operator route sees it: its namespaces, its resources and the operator's state."""

import math
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

import pulumi

from cpln_components.models.cluster_names import (
    API_VERSION,
    MANAGED_BY_LABEL,
    MANAGED_BY_OPERATOR,
    OPERATOR_DEPLOYMENT,
    OPERATOR_NAMESPACE,
)
from cpln_components.models.kinds import Kind
from cpln_components.models.values import Json
from cpln_components.providers.base import digest
from cpln_components.routes.declaration import Declaration, declarations
from cpln_components.routes.operator.cluster import Cluster, KubeError, cluster_of
from cpln_components.routes.operator.kube_object import KubeObject
from cpln_components.routes.outputs import value_of
from cpln_components.routes.program import program, wait_out

DEFAULT_INTERVAL_S = 30
_RECENT_S = 5
_PULL_COST_S = 0.1
"""The operator's one worker for a kind makes two calls for each object, each interval."""


@dataclass(frozen=True)
class Installation:
    """The operator that this program installs."""

    interval_s: int
    manage_kinds: tuple[str, ...] | None
    connected: pulumi.Resource


def collection(kind: Kind, namespace: str | None) -> str:
    scope = f"namespaces/{namespace}/" if namespace else ""
    return f"/api/v1/{scope}secrets" if kind.name == "secret" else f"/apis/{API_VERSION}/{scope}{kind.plural}"


class Site:
    def __init__(self, provider: pulumi.ProviderResource) -> None:
        self.provider = provider

    def cluster(self) -> Awaitable[Cluster | None]:
        return cluster_of(self.provider)

    def namespace(self, name: str) -> KubeObject:
        """A patch creates and never deletes; deleting a namespace would delete other stacks' objects."""
        options = pulumi.ResourceOptions(provider=self.provider, retain_on_delete=True)
        state_name = f"{self.provider.pulumi_resource_name}/{name}"
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        return program().once(
            (self, "namespace", name), lambda: KubeObject(state_name, body, options, patch=True)
        )

    def holder(self, namespace: str, patch: KubeObject | None) -> Awaitable[str | None]:
        """A namespace's UID stands for it and its cluster. None until it exists."""

        async def metadata() -> Json:
            cluster = await self.cluster()
            found = await cluster.get(f"/api/v1/namespaces/{namespace}") if cluster else None
            return dict(found["metadata"]) if found else {}

        async def read() -> str | None:
            found = await metadata()  # first, so that objects are planned while the provider starts
            if patch is not None and (not found or found.get("deletionTimestamp")):
                await patch.written()
                found = await metadata()
            return f"k8s-{digest(found['uid'])}" if found else None

        return program().task_once((self, "holder", namespace), read)

    def resources(self, kind: Kind, namespace: str, *, everywhere: bool) -> Awaitable[dict[str, list[Json]]]:
        """By name, as they were before this run wrote any."""

        async def read(scope: str | None) -> dict[str, list[Json]]:
            cluster = await self.cluster()
            only = f"?labelSelector={MANAGED_BY_LABEL}%3D{MANAGED_BY_OPERATOR}" * (
                kind.name == "secret" and not scope
            )
            found: dict[str, list[Json]] = {}
            for item in await cluster.items(collection(kind, scope) + only) if cluster else ():
                typed = {"apiVersion": "v1", "kind": "Secret"} if kind.name == "secret" else {}
                found.setdefault(item["metadata"]["name"], []).append(typed | item)
            return found

        async def widest() -> dict[str, list[Json]] | None:
            try:
                return await read(None)
            except KubeError as error:
                if error.status != 403:
                    raise
                return None

        async def visible() -> dict[str, list[Json]]:
            listed = await program().task_once((self, "in", kind.name, namespace), lambda: read(namespace))
            own = {name: list(items) for name, items in listed.items()}
            others = (
                await program().task_once((self, "everywhere", kind.name), widest) if everywhere else None
            )
            for name, items in (others or {}).items():
                own.setdefault(name, []).extend(i for i in items if i["metadata"]["namespace"] != namespace)
            return own

        return program().task_once((self, "resources", kind.name, namespace, everywhere), visible)

    def crd(self, kind: Kind) -> Awaitable[Json | None]:
        async def read() -> Json | None:
            cluster = await self.cluster()
            path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{kind.plural}.cpln.io"
            return await cluster.peek(path) if cluster else None

        return program().task_once((self, "crd", kind.name), read)

    def identity(self) -> Awaitable[tuple[Any, str]]:
        """What Pulumi tells clusters apart by: the provider's identifier if it has one, else the address."""

        async def read() -> tuple[Any, str]:
            cluster = await self.cluster()
            address = digest(cluster.connection.cluster) if cluster else ""
            return await value_of(getattr(self.provider, "given", {}).get("cluster_identifier")), address

        return program().task_once((self, "identity"), read)

    def await_operator(self, declaration: Declaration, namespace: str) -> Awaitable[None]:
        """Before a write: a resource that the operator cannot sync cannot be deleted either."""
        kind, org, patient = declaration.kind, declaration.org, declaration.lifecycle.wait != "none"

        async def obstacle() -> str | None:
            cluster = await self.cluster()
            assert cluster is not None
            return await webhook_obstacle(cluster, namespace) or (
                await self.obstacle(kind, org) if patient else None
            )

        what = f"the operator to take {declaration.title}"
        key = (self, "operator", kind.name, org, patient, declaration.lifecycle.timeout_s)
        return program().task_once(key, lambda: wait_out(obstacle, what, declaration.timeout_s))

    def recent_obstacle(self, kind: Kind, org: str) -> Awaitable[str | None]:
        """`obstacle`, asked once in a while however many objects wait."""
        period = time.monotonic() // _RECENT_S
        return program().task_once(
            (self, "obstacle", kind.name, org, period), lambda: self.obstacle(kind, org)
        )

    async def obstacle(self, kind: Kind, org: str) -> str | None:
        """Why the operator would write no status at all, as far as the caller may look."""
        cluster = await self.cluster()
        assert cluster is not None
        if await cluster.peek(f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/secrets/{org}") is None:
            return (
                f"there is no credentials Secret {OPERATOR_NAMESPACE}/{org}. "
                f"Create it with operator.connect({org!r}) or `cpln operator install`."
            )
        deployment = await cluster.peek(OPERATOR_DEPLOYMENT)
        if deployment and not deployment.get("status", {}).get("availableReplicas"):
            return _down("it has no running pod")
        managed = _setting(deployment, "MANAGE_KINDS")
        if managed and kind.name != "secret" and kind.crd_kind not in map(str.strip, managed.split(",")):
            return f"it does not manage the kind {kind.crd_kind}. Add that to its MANAGE_KINDS ({managed})."
        return None

    async def warn_if_crowded(self, kind: Kind, installation: Installation | None) -> None:
        count = sum(each.kind is kind for each in declarations().values())
        if count * _PULL_COST_S < 1:
            return
        cluster = None if installation else await self.cluster()
        live = (
            _setting(await cluster.peek(OPERATOR_DEPLOYMENT), "RECONCILE_INTERVAL_SECONDS")
            if cluster
            else None
        )
        interval_s = installation.interval_s if installation else int(live or DEFAULT_INTERVAL_S)
        if count * _PULL_COST_S > interval_s * 2 / 3:
            pulumi.log.warn(
                f"The operator reads all {count} objects of kind {kind.name} every {interval_s} s with one "
                "worker, which leaves it little time for updates. Set "
                f"Operator(interval_s={advised_interval_s(count)}), or RECONCILE_INTERVAL_SECONDS in its "
                "chart."
            )


def advised_interval_s(count: int) -> int:
    """One at which pulling takes a fifth of the worker's time."""
    return math.ceil(count * _PULL_COST_S * 5 / DEFAULT_INTERVAL_S) * DEFAULT_INTERVAL_S


def site_of(provider: pulumi.ProviderResource) -> Site:
    return program().once(("site", provider), lambda: Site(provider))


async def webhook_obstacle(cluster: Cluster, namespace: str) -> str | None:
    """The operator's pod has no probes, so it is ready before its webhook listens."""
    probe = {"apiVersion": API_VERSION, "kind": "gvc", "metadata": {"generateName": "probe-"}, "org": "probe"}
    reason = await cluster.webhook_obstacle(f"/apis/{API_VERSION}/namespaces/{namespace}/gvcs", probe)
    if reason and "webhook" not in reason:
        return "it is not installed in this cluster. Install it with Operator(...), or use Org.api."
    return reason and _down("its webhook does not answer")


def _down(sign: str) -> str:
    return (
        f"the operator is down ({sign}). See `kubectl -n {OPERATOR_NAMESPACE} describe pods -l app=operator`."
    )


def _setting(deployment: Json | None, name: str) -> str | None:
    containers = deployment["spec"]["template"]["spec"]["containers"] if deployment else [{}]
    return next((each.get("value") for each in containers[0].get("env", []) if each["name"] == name), None)
