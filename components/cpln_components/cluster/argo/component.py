"""An Argo CD Application for a folder of custom resources, and the health checks that order its sync."""

import asyncio
from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

import pulumi

from cpln_components.cluster import objects
from cpln_components.cluster.existing import refusing_existing
from cpln_components.cluster.lookup import provider_of, read
from cpln_components.cluster_access.kube_object import KubeObject
from cpln_components.errors import CplnError
from cpln_components.kube import ClusterUnreachable
from cpln_components.models.kinds import CRD_KINDS
from cpln_components.run.run import current

_OWN_SCRIPT = "-- cpln-components:"
_REPORTED_KINDS = (
    "containerstatus",
    "deployment",
    "deploymentversion",
    "image",
    "jobexecutionstatus",
    "persistentvolumestatus",
    "user",
    "volumesetstatuslocation",
)
# Syncs are retried, because the operator calls a workload unhealthy while it first starts, which fails a sync
# that is waiting for it.
_RETRY = {"limit": 10, "backoff": {"duration": "10s", "factor": 2, "maxDuration": "3m"}}


def health_entries() -> dict[str, str]:
    script = files(__package__).joinpath("health.lua").read_text(encoding="utf-8")
    kinds = sorted([*(kind.crd_kind for kind in CRD_KINDS), *_REPORTED_KINDS])
    return {f"resource.customizations.health.cpln.io_{kind}": script for kind in kinds}


class ArgoApplication(pulumi.ComponentResource):
    """Has Argo CD, which must be installed, sync one folder of a Git repository.

    :param repository: Its URL, without credentials; Argo CD holds those.
    :param path: The folder, from the repository's root.
    :param revision: A branch, tag or commit.
    :param destination: The API server's URL, or the name that Argo CD knows the cluster by.
    :param destination_namespace: For resources that name none. The files route's all do.
    :param namespace: Where Argo CD runs.
    :param project: The Argo CD project.
    :param prune: A file that leaves the folder deletes its object, in Control Plane too.
    :param self_heal: Undo edits made in the cluster or in the console.
    :param health_checks: Add one for each `cpln.io` kind to `argocd-cm`; sync waves wait only for a kind that
        has one. A check that someone else wrote under the same key stays.
    :param cascade: Removing this resource deletes all that it synced. By default that stays.
    """

    def __init__(
        self,
        name: str,
        *,
        repository: pulumi.Input[str],
        path: pulumi.Input[str],
        revision: pulumi.Input[str] = "HEAD",
        destination: pulumi.Input[str] = "https://kubernetes.default.svc",
        destination_namespace: str | None = None,
        namespace: str = "argocd",
        project: str = "default",
        prune: bool = True,
        self_heal: bool = True,
        health_checks: bool = True,
        cascade: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._who = who = f"ArgoApplication {name!r}"
        objects.check_name(who, "name", name, dots=True)  # Argo CD puts the name in a label.
        objects.check_flags(
            who, prune=prune, self_heal=self_heal, health_checks=health_checks, cascade=cascade
        )
        place = {}
        if destination_namespace is not None:
            place["namespace"] = objects.check_name(who, "destination_namespace", destination_namespace)
        body = objects.manifest(
            "argoproj.io/v1alpha1",
            "Application",
            name,
            objects.check_name(who, "namespace", namespace),
            spec={
                "project": objects.check_name(who, "project", project, max_length=253, dots=True),
                "source": {
                    "repoURL": self._text("repository", repository, self._repository),
                    "path": self._text("path", path, self._path),
                    "targetRevision": self._text("revision", revision, str),
                },
                "destination": self._text(
                    "destination", destination, lambda to: {"server" if "://" in to else "name": to, **place}
                ),
                "syncPolicy": {"automated": {"prune": prune, "selfHeal": self_heal}, "retry": _RETRY},
            },
        )
        if cascade:
            body["metadata"]["finalizers"] = ["resources-finalizer.argocd.argoproj.io"]
        identity = f"{namespace}/{name}"
        super().__init__("cpln:cluster:ArgoApplication", identity, None, opts)

        fix = (
            "Choose another name, or delete that Application (without its finalizer, or its objects go too):"
        )
        named = objects.manifest(body["apiVersion"], body["kind"], name, namespace)
        free = objects.unclaimed(self, who, [named], fix)
        own = pulumi.ResourceOptions(parent=self, depends_on=free)
        own = own.merge(refusing_existing(who, provider_of(self)))
        if health_checks:
            settings = asyncio.ensure_future(self._settings(namespace))
            config = objects.manifest("v1", "ConfigMap", "argocd-cm", namespace)
            config["data"] = pulumi.Output.from_input(settings)
            del config["metadata"]["annotations"][objects.MARK]  # The ConfigMap belongs to Argo CD.
            checks = KubeObject(f"{identity}-health", config, pulumi.ResourceOptions(parent=self), patch=True)
            own = own.merge(pulumi.ResourceOptions(depends_on=[checks]))
        KubeObject(identity, body, own)
        self.register_outputs({})

    def _text(self, field: str, value: Any, convert: Callable[[str], object]) -> Any:
        """Checks a plain value at once, and an Output when it resolves."""
        if isinstance(value, pulumi.Output):
            return value.apply(lambda resolved: self._text(field, resolved, convert))
        if not isinstance(value, str) or not value or value != value.strip():
            raise CplnError(f"{self._who}: {field} must be text, not empty and without spaces around it")
        return convert(value)

    def _repository(self, url: str) -> str:
        login = url.partition("://")[2].partition("/")[0].rpartition("@")[0]
        long_as_a_token = url.lower().startswith("http") and len(login) > 30
        if ":" in login or long_as_a_token:
            raise CplnError(
                f"{self._who}: repository holds a password or token, which everyone who sees the Application "
                "could read. Give the bare URL, and register the credentials with `argocd repo add`"
            )
        return url

    def _path(self, path: str) -> str:
        folder = PurePosixPath(path.replace("\\", "/"))
        if folder.is_absolute() or ".." in folder.parts:
            raise CplnError(f"{self._who}: path leaves the repository. Write it from the root, like 'deploy'")
        return str(folder)

    async def _settings(self, namespace: str) -> dict[str, str]:
        """The health checks to add to `argocd-cm`, without those whose keys hold someone else's script."""
        # The URN resolves after `depends_on`, which may include Argo CD's own install.
        await self.urn.future()
        wanted, preview = health_entries(), pulumi.runtime.is_dry_run()
        try:
            live = await read(self, f"/api/v1/namespaces/{namespace}/configmaps/argocd-cm")
        except ClusterUnreachable as error:
            if preview or current().mocked:
                return wanted
            raise CplnError(
                f"{self._who}: cannot read argocd-cm to see which health checks it has: {error}. "
                "Fix that, or pass health_checks=False"
            ) from None
        # A patch would create the ConfigMap, and Argo CD's install would then fail.
        if live is None and not preview:
            raise CplnError(
                f"{self._who}: namespace {namespace!r} has no ConfigMap argocd-cm. Install Argo CD first "
                "(in this stack, name it in depends_on), or give its namespace="
            )
        there = (live or {}).get("data") or {}
        foreign = [key for key in wanted if not there.get(key, _OWN_SCRIPT).startswith(_OWN_SCRIPT)]
        if foreign:
            kinds = ", ".join(key.rpartition("_")[2] for key in foreign)
            pulumi.log.info(f"{self._who}: argocd-cm has its own health checks for {kinds}, which stay", self)
        return {key: script for key, script in wanted.items() if key not in foreign}
