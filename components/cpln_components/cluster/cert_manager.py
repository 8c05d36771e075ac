"""cert-manager, which issues the certificate of the operator's webhook."""

from collections.abc import Mapping
from typing import Any, Self

import pulumi

from cpln_components.cluster.charts import Chart, chart_repository
from cpln_components.routes.operator.cluster import cluster_of, once_reachable
from cpln_components.routes.operator.provider import provider_for
from cpln_components.routes.outputs import refer
from cpln_components.routes.program import program, wait_out

_PROBE = {
    "apiVersion": "cert-manager.io/v1",
    "kind": "Issuer",
    "metadata": {"generateName": "probe-"},
    "spec": {"selfSigned": {}},
}


class CertManager(pulumi.ComponentResource):
    """Installs cert-manager with its CRDs, and is done when its API answers.

    `chart_repo` names a mirror (default: `CPLN_CERT_MANAGER_CHART_REPO`, then the public repository).
    `values` are further chart values. The CRDs and the namespace outlast the release.
    """

    _provider_used: pulumi.ProviderResource | None = None

    def __init__(
        self,
        name: str,
        *,
        version: str = "v1.16.3",
        namespace: str = "cert-manager",
        chart_repo: str | None = None,
        values: Mapping[str, Any] | None = None,
        timeout_s: float = 300,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("cpln:cluster:CertManager", name, None, opts)
        provider = self._provider_used = provider_for(self)
        repo = chart_repository(chart_repo, "CPLN_CERT_MANAGER_CHART_REPO", "https://charts.jetstack.io")
        release = Chart(
            name,
            chart="cert-manager",
            version=version,
            repo=repo,
            namespace=namespace,
            create_namespace=True,
            values={"crds": {"enabled": True}, "startupapicheck": {"enabled": False}, **(values or {})},
            opts=pulumi.ResourceOptions(parent=self, provider=provider, depends_on=once_reachable(provider)),
        )

        async def answering() -> None:
            if await release.written():
                await await_cert_manager(provider, namespace, timeout_s)

        release.hold_dependants(program().task(answering()))
        self.register_outputs({})

    @classmethod
    def existing(cls) -> Self:
        """The one that the cluster already has. `Operator` checks that it answers."""
        self = cls.__new__(cls)
        refer(self, "CertManager")
        return self


async def await_cert_manager(provider: pulumi.ProviderResource, namespace: str, timeout_s: float) -> None:
    cluster = await cluster_of(provider)
    if cluster is None or not program().applying:
        return

    async def obstacle() -> str | None:
        reason = await cluster.webhook_obstacle(
            f"/apis/cert-manager.io/v1/namespaces/{namespace}/issuers", _PROBE
        )
        if reason and "webhook" not in reason:
            return "its CRDs are not installed. Use CertManager(...) in place of CertManager.existing()."
        return reason and f"{reason}. Look at its pods."

    await wait_out(obstacle, "cert-manager to answer", timeout_s)
