"""cert-manager, which issues the certificate of the operator's webhook."""

import re
from collections.abc import Mapping
from typing import Any, Self

import pulumi

from cpln_components.cluster.charts import HelmInstall, chart_repository
from cpln_components.cluster.existing import before_create
from cpln_components.cluster.lookup import read_through
from cpln_components.cluster_access.cluster import cluster_of, once_reachable
from cpln_components.cluster_access.provider import provider_for
from cpln_components.engine.resources import refer
from cpln_components.run.run import current
from cpln_components.run.waiting import wait_out

DEFAULT_VERSION = "v1.21.3"

_CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/certificates.cert-manager.io"
_PROBE = {
    "apiVersion": "cert-manager.io/v1",
    "kind": "Issuer",
    "metadata": {"generateName": "probe-"},
    "spec": {"selfSigned": {}},
}


class CertManager(pulumi.ComponentResource):
    """Installs cert-manager with its CRDs, and is done when its API answers.

    Without `version`, a new install gets a supported one and an existing one keeps what it has, because
    cert-manager must be upgraded one minor version at a time.

    `chart_repo` names a mirror (default: `CPLN_CERT_MANAGER_CHART_REPO`, then the public repository).
    `values` are further chart values. The CRDs and the namespace outlast it.
    """

    _provider_used: pulumi.ProviderResource | None = None

    def __init__(
        self,
        name: str,
        *,
        version: str | None = None,
        namespace: str = "cert-manager",
        chart_repo: str | None = None,
        values: Mapping[str, Any] | None = None,
        timeout_s: float = 300,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("cpln:cluster:CertManager", name, None, opts)
        provider = self._provider_used = provider_for(self)
        repo = chart_repository(chart_repo, "CPLN_CERT_MANAGER_CHART_REPO", "https://charts.jetstack.io")
        chart_values = _chart_values(namespace, values or {})
        with_crds = chart_values["crds"] == {"enabled": True}
        alone = before_create(
            f"CertManager {name!r}", lambda _: _other_install(provider, namespace, with_crds)
        )
        options = pulumi.ResourceOptions(
            parent=self,
            provider=provider,
            depends_on=once_reachable(provider),
            ignore_changes=None if version else ["version"],
        )
        release = HelmInstall(
            name,
            chart="cert-manager",
            version=version or DEFAULT_VERSION,
            repo=repo,
            namespace=namespace,
            create_namespace=True,
            values=chart_values,
            opts=options.merge(alone),
        )
        if not version:
            release.version.apply(self._warn_if_old)

        async def answering() -> None:
            if await release.written():
                await await_cert_manager(provider, namespace, timeout_s)

        release.hold_dependants(current().task(answering()))
        self.register_outputs({})

    def _warn_if_old(self, installed: str | None) -> None:
        if installed and _minor(installed) < _minor(DEFAULT_VERSION):
            major, minor = _minor(installed)
            pulumi.log.warn(
                f"cert-manager stays at {installed}, while a new install gets {DEFAULT_VERSION}. To upgrade, "
                f"set version= to the last patch of v{major}.{minor + 1}, deploy, and go on by one minor "
                f"at a time. To stay without this warning, set version={installed!r}.",
                self,
            )

    @classmethod
    def existing(cls) -> Self:
        """Refers to the cert-manager that the cluster already has. `Operator` checks that it answers."""
        self = cls.__new__(cls)
        refer(self, "CertManager")
        return self


def _minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _chart_values(namespace: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The chart's values, with leader election moved to the release's namespace.

    By default the chart elects its leader in kube-system, where GKE Autopilot lets nobody write.
    """

    def with_election(shared: Mapping[str, Any] | None) -> dict[str, Any]:
        election = {"namespace": namespace, **((shared or {}).get("leaderElection") or {})}
        return {**(shared or {}), "leaderElection": election}

    return {
        "crds": {"enabled": True},
        "startupapicheck": {"enabled": False},
        **given,
        "global": pulumi.Output.from_input(given.get("global")).apply(with_election),
    }


async def _other_install(provider: pulumi.ProviderResource, namespace: str, with_crds: bool) -> str | None:
    """Why Helm would refuse a new install of cert-manager, or None.

    CRDs that an earlier install of ours left behind are no obstacle, because Helm takes them back.
    """
    fix = "Use it as it is, with CertManager.existing() in place of CertManager(...)."
    if await read_through(provider, f"/apis/apps/v1/namespaces/{namespace}/deployments/cert-manager"):
        return f"namespace {namespace} already has a cert-manager that is not in this stack. {fix}"
    crd = await read_through(provider, _CRD) if with_crds else None
    if crd is None:
        return None
    notes = crd["metadata"].get("annotations", {})
    owner = (notes.get("meta.helm.sh/release-namespace"), notes.get("meta.helm.sh/release-name"))
    if owner == (namespace, "cert-manager"):
        return None
    return (
        f"the cluster has the CRDs of another install of cert-manager. {fix} If only its CRDs are left, pass "
        "values={'crds': {'enabled': False}}."
    )


async def await_cert_manager(provider: pulumi.ProviderResource, namespace: str, timeout_s: float) -> None:
    cluster = await cluster_of(provider)
    if cluster is None or not current().applying:
        return

    async def obstacle() -> str | None:
        reason = await cluster.webhook_obstacle(
            f"/apis/cert-manager.io/v1/namespaces/{namespace}/issuers", _PROBE
        )
        if reason and "webhook" not in reason:
            return "its CRDs are not installed. Use CertManager(...) in place of CertManager.existing()."
        return reason and f"{reason}. Look at its pods."

    await wait_out(obstacle, "cert-manager to answer", timeout_s)
