"""Installs the controller that serves Labelers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import urlsplit

import pulumi

from cpln_components.cluster import objects
from cpln_components.cluster.existing import refusing_existing
from cpln_components.cluster.labeler import admission, manifests
from cpln_components.cluster.labeler.crd import crd
from cpln_components.cluster.lookup import Json, provider_of, read
from cpln_components.cluster_access.kube_object import KubeObject, type_token
from cpln_components.errors import CplnError
from cpln_components.kube import ClusterUnreachable
from cpln_components.labeler.settings import LOG_LEVELS
from cpln_components.run.run import current

_MIN_MEMORY_MIB = 128


class LabelerController(pulumi.ComponentResource):
    """The Labeler CRD and its controller, with a namespace, a service account and a minimal role.

    The CRD and the namespace are taken as they are found, and outlive this resource: deleting them would
    delete every Labeler in the cluster, and whatever else the namespace holds.

    :param namespace: Where the controller runs.
    :param namespaces: Serve these alone, under Roles. They must exist. The default is the whole cluster.
    :param at_creation: Also label Deployments at admission. `True` asks the cluster which API version it
        serves, and warns if none; a version skips the question.
    :param log_level: What the ConfigMap `config-logging` says.
    :param image: An image built from the shipped Dockerfile. Without one, the source runs from a ConfigMap on
        `python_image`, and each new pod installs its dependencies.
    :param python_image: A mirror's copy of the official Python image.
    :param pip_index_url: A mirror of the Python package index.
    :param pull_secrets: Names of Secrets in `namespace` with which to pull the image.
    :param memory_mib: The memory limit.
    """

    namespace: str
    namespaces: tuple[str, ...] | None
    at_creation: pulumi.Output[bool]
    """Whether the admission policy is installed."""

    def __init__(
        self,
        name: str,
        *,
        namespace: str = "labeler",
        namespaces: Sequence[str] | None = None,
        at_creation: bool | Literal["v1", "v1beta1"] = False,
        log_level: Literal["debug", "info", "warn", "error"] = "info",
        image: pulumi.Input[str] | None = None,
        python_image: pulumi.Input[str] | None = None,
        pip_index_url: pulumi.Input[str] | None = None,
        pull_secrets: Sequence[pulumi.Input[str]] = (),
        memory_mib: int = 256,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._who = who = f"LabelerController {name!r}"
        self.namespace = objects.check_name(who, "namespace", namespace)
        self.namespaces = objects.check_namespaces(who, namespaces)
        if log_level not in LOG_LEVELS:
            raise CplnError(f"{who}: log_level is {log_level!r}. Use one of {', '.join(LOG_LEVELS)}")
        if not isinstance(at_creation, bool) and at_creation not in admission.VERSIONS:
            raise CplnError(f"{who}: at_creation is {at_creation!r}. Use True, False, 'v1' or 'v1beta1'")
        if not isinstance(memory_mib, int) or memory_mib < _MIN_MEMORY_MIB:
            raise CplnError(f"{who}: memory_mib is {memory_mib!r}. Give a number from {_MIN_MEMORY_MIB} up")
        if image is not None and (python_image is not None or pip_index_url is not None):
            raise CplnError(
                f"{who}: image has all that it needs, so leave out python_image and pip_index_url"
            )
        super().__init__("cpln:cluster:LabelerController", name, None, opts)

        account = manifests.service_account(namespace)
        rights = manifests.rights(namespace, self.namespaces)
        logging = manifests.logging_config(namespace, log_level)
        source = manifests.source(namespace) if image is None else None
        plain_python = manifests.PYTHON_IMAGE if python_image is None else python_image
        deployment = manifests.deployment(
            namespace,
            self.namespaces,
            image=plain_python if image is None else image,
            source_name=source["metadata"]["name"] if source else None,
            pip_index_url=None if pip_index_url is None else self._index_url(pip_index_url),
            pull_secrets=[pull_secrets] if isinstance(pull_secrets, str) else pull_secrets,
            memory_mib=memory_mib,
        )

        fix = "Remove the old controller first; the CRD, the Labelers and the labels can all stay:"
        free = objects.unclaimed(self, who, [deployment, account, logging, *rights.values()], fix)
        # These two are patches, because a patch creates what is missing and accepts what exists. They are
        # retained, so deleting them undoes nothing.
        lasting = pulumi.ResourceOptions(parent=self, depends_on=free, retain_on_delete=True)
        definition = KubeObject(f"{name}-crd", crd(), lasting, patch=True)
        home = KubeObject(
            f"{name}-namespace", objects.manifest("v1", "Namespace", namespace), lasting, patch=True
        )

        self._own = refusing_existing(who, provider_of(self)).merge(pulumi.ResourceOptions(parent=self))
        inside = self._own.merge(pulumi.ResourceOptions(depends_on=[home]))
        needs = [
            definition,
            KubeObject(f"{name}-service-account", account, inside),
            KubeObject(f"{name}-logging", logging, inside),
            *([_updated_in_place(f"{name}-source", source, inside)] if source else []),
            *objects.declare_grant(name, rights, inside),
        ]
        running = KubeObject(
            f"{name}-deployment", deployment, self._own.merge(pulumi.ResourceOptions(depends_on=needs))
        )

        policy: pulumi.Output[list[pulumi.Resource]]
        policy = pulumi.Output.from_input(self._admission(name, at_creation, definition))
        self._ready = policy.apply(lambda children: [running, *children])
        running.id.apply(lambda _: self._warn_if_down(deployment))
        self.at_creation = policy.apply(bool)
        self.register_outputs({"namespace": namespace, "at_creation": self.at_creation})

    async def _warn_if_down(self, deployment: Json) -> Any:
        """Warns if the controller has no ready pod.

        Pulumi does not look at an unchanged Deployment, so a Labeler would otherwise time out with no cause
        given.
        """
        with suppress(ClusterUnreachable):
            live = await read(self, objects.api_path(deployment))
            if not (live and live["status"].get("readyReplicas")):
                pulumi.log.warn(
                    f"{self._who} has no ready pod, so no change to a Labeler is applied. See "
                    f"`kubectl get pods -n {self.namespace}`; `pulumi up --refresh` undoes an edit by hand",
                    self,
                )

    def _index_url(self, url: pulumi.Input[str]) -> pulumi.Output[str]:
        def check(text: str) -> str:
            if not text.startswith(("https://", "http://")) or "@" in urlsplit(text).netloc:
                raise CplnError(
                    f"{self._who}: pip_index_url must be an http(s) URL without credentials, which the pod "
                    "would show to everyone. If the mirror needs them, build the Dockerfile and pass image="
                )
            return text

        return pulumi.Output.from_input(url).apply(check)

    async def _admission(
        self, name: str, wanted: bool | str, definition: KubeObject
    ) -> list[pulumi.Resource]:
        version = await self._served_version() if wanted is True else wanted
        if not version:
            return []
        children: list[pulumi.Resource] = []
        object_name = manifests.cluster_wide_name(self.namespace)
        bodies = admission.policy_and_binding(version, object_name, self.namespaces)
        for suffix, body in zip(("admission", "admission-binding"), bodies, strict=True):
            # All API versions serve the same object. Without aliases, a cluster upgrade would make Pulumi
            # delete it.
            aliases = [
                pulumi.Alias(type_=type_token(f"{admission.GROUP}/{other}", body["kind"]))
                for other in admission.VERSIONS
                if other != version
            ]
            opts = self._own.merge(
                pulumi.ResourceOptions(depends_on=[definition, *children], aliases=aliases)
            )
            children.append(KubeObject(f"{name}-{suffix}", body, opts))
        return children

    async def _served_version(self) -> str | None:
        try:
            version = await admission.served_version(self)
        except ClusterUnreachable as error:
            if not current().applying:
                return admission.VERSIONS[-1]
            raise CplnError(
                f"{self._who}: at_creation cannot ask the cluster whether it serves MutatingAdmissionPolicy: "
                f"{error}. If it does, name the version: at_creation='v1' or 'v1beta1'"
            ) from None
        if version is None:
            pulumi.log.warn(
                f"{self._who}: at_creation has no effect, because the cluster does not serve "
                "MutatingAdmissionPolicy. Deployments get their labels just after creation instead",
                self,
            )
        return version


def _updated_in_place(name: str, config_map: Json, opts: pulumi.ResourceOptions) -> KubeObject:
    """Declares a ConfigMap as an empty object plus a patch that holds its data.

    Pulumi replaces a ConfigMap whose data changes, as this one's does with each release, but it updates a
    patch in place.
    """
    empty = KubeObject(name, {key: value for key, value in config_map.items() if key != "data"}, opts)
    return KubeObject(name, config_map, opts.merge(pulumi.ResourceOptions(depends_on=[empty])), patch=True)
