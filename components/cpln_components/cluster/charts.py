"""Helm releases whose readiness the program checks itself, so that a failure is reported with its cause."""

import os
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi_kubernetes.helm.v3 import Release

from cpln_components.cluster_access.cluster import Cluster
from cpln_components.engine.resources import ResourceWithWait


class HelmInstall(Release, ResourceWithWait):
    """A Helm release that is named after its chart, as its makers' instructions name it."""

    def __init__(
        self,
        name: str,
        *,
        chart: str,
        version: str,
        repo: str,
        namespace: pulumi.Input[str],
        values: Mapping[str, Any],
        opts: pulumi.ResourceOptions,
        **settings: Any,
    ) -> None:
        oci = repo.startswith("oci://")
        super().__init__(
            name,
            name=chart,
            chart=f"{repo.rstrip('/')}/{chart}" if oci else chart,
            repository_opts=None if oci else {"repo": repo},
            version=version,
            namespace=namespace,
            values=values,
            skip_await=True,
            opts=opts,
            **settings,
        )


def chart_repository(given: str | None, variable: str, public: str) -> str:
    return given or os.environ.get(variable) or public


async def rollout_obstacle(cluster: Cluster, namespace: str, name: str) -> str | None:
    """Why a Deployment's rollout is unfinished, or None once only ready pods of its current template run."""
    deployment = await cluster.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}")
    if deployment is None:
        return f"Deployment {namespace}/{name} does not exist. `pulumi up --refresh` installs it again."
    selector = ",".join(
        f"{key}%3D{value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items()
    )
    pods = await cluster.items(f"/api/v1/namespaces/{namespace}/pods?labelSelector={selector}")
    live = [pod for pod in pods if pod["status"].get("phase") not in ("Failed", "Succeeded")]
    status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
    counts = {
        len(live),
        *(status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")),
    }
    if status.get("observedGeneration", 0) >= deployment["metadata"]["generation"] and counts == {wanted}:
        return None
    waits = (
        each.get("state", {}).get("waiting", {})
        for pod in live
        for each in pod["status"].get("containerStatuses", [])
    )
    reasons = "; ".join(sorted({each.get("message") or each["reason"] for each in waits if each}))
    return (
        f"its pod is not ready ({reasons or 'no reason given'}). See `kubectl -n {namespace} describe pods`."
    )
