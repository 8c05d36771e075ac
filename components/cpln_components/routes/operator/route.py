"""Registers an object's resource between its checks and its wait."""

from typing import Any

import pulumi

from cpln_components.errors import CplnError
from cpln_components.manifests.names import metadata_for
from cpln_components.models.base import UNKNOWN
from cpln_components.models.cluster_names import API_VERSION
from cpln_components.models.values import Json
from cpln_components.providers.edits import immutable_paths
from cpln_components.providers.refusals import secret_fields
from cpln_components.providers.shares import SHARED_FIELD
from cpln_components.routes.access import Access
from cpln_components.routes.declaration import Declaration, Placed
from cpln_components.routes.operator.acceptance import Acceptance
from cpln_components.routes.operator.kube_object import KubeObject
from cpln_components.routes.operator.plan import REVISION, Plan, Planner
from cpln_components.routes.operator.provider import ClusterProvider, provider_for
from cpln_components.routes.operator.site import Installation, site_of
from cpln_components.routes.outputs import as_input, output_of, spread
from cpln_components.routes.program import program
from cpln_components.routes.resources import checked_namespace, namespace_for


class OperatorRoute:
    def __init__(
        self,
        access: Access,
        provider: pulumi.ProviderResource | None,
        namespace: str | None,
        create_namespaces: bool,
        installation: Installation | None = None,
    ) -> None:
        self.access = access
        self.provider = provider
        self.namespace = checked_namespace(namespace)
        self.create_namespaces = create_namespaces
        self.installation = installation

    def place(self, declaration: Declaration, parent: pulumi.Resource) -> Placed:
        kind, life = declaration.kind, declaration.lifecycle
        site = site_of(self.provider or provider_for(parent))
        namespace = namespace_for(declaration, self.namespace)
        self._check(declaration, site.provider, namespace)
        patch = site.namespace(namespace) if self.create_namespaces else None
        planner = Planner(self.access, site, self.installation, declaration, namespace, patch, parent)
        plan = program().task(planner.plan())
        if isinstance(site.provider, ClusterProvider):
            site.provider.checks.append(planner.check_provider)

        async def inputs() -> Json:
            planned = await plan
            await program().task_once(
                (site, "crowded", kind.name), lambda: site.warn_if_crowded(kind, self.installation)
            )
            if program().applying and not planned.unchanged:
                await site.await_operator(declaration, namespace)
            return dict(as_input(planned.resource, secret_fields(kind.name)))

        async def alias() -> Any:
            earlier = (await plan).earlier_component
            return pulumi.Alias(parent=earlier) if earlier else UNKNOWN  # Pulumi passes over an unknown alias

        is_secret = kind.name == "secret"
        options = declaration.child_options(
            parent,
            *filter(None, (patch, self.installation.connected if self.installation else None)),
            provider=site.provider,
            aliases=[output_of(alias())],
            additional_secret_outputs=["data"] if is_secret else None,
            custom_timeouts=pulumi.CustomTimeouts(delete=f"{life.timeout_s or 300:g}s"),
            replace_on_changes=immutable_paths(kind.name) if life.allow_replace else None,
            delete_before_replace=life.allow_replace or None,
        )
        version, crd_kind = ("v1", "Secret") if is_secret else (API_VERSION, kind.crd_kind)
        fields = spread(program().task(inputs()), _fields(declaration))
        resource = KubeObject(
            declaration.state_name, {**fields, "apiVersion": version, "kind": crd_kind}, options
        )

        async def acceptance() -> Acceptance | None:
            cluster = await site.cluster()
            waits = cluster and program().applying and await resource.written()
            return Acceptance(cluster, site, declaration, await plan) if cluster and waits else None

        async def accepted() -> Any:
            waiter = await acceptance()
            return _observed(await waiter.run() if waiter else (await plan).before)

        async def look_again() -> Json | None:
            waiter = await acceptance()
            return dict(_observed(await waiter.read())) if waiter else None

        async def revision() -> Any:
            planned: Plan = await plan
            return planned.annotations[REVISION]

        return Placed(resource, program().task(accepted()), revision, look_again)

    def _check(self, declaration: Declaration, provider: pulumi.ProviderResource, namespace: str) -> None:
        kind, title, given = declaration.kind, declaration.title, declaration.lifecycle.opts.provider
        if given is not None and given.package == "kubernetes" and given is not provider:
            raise CplnError(f"{title} names another provider than its org's. Remove it from opts.")
        if kind.name == "secret" and not isinstance(provider, ClusterProvider):
            raise CplnError(
                f"{title} is on a plain Kubernetes provider, where a new value would replace the Secret and "
                "the operator would delete the real one. Make the provider with "
                "cpln_components.cluster_provider(...), under the same name."
            )
        managed = self.installation and self.installation.manage_kinds
        if managed and kind.name != "secret" and kind.crd_kind not in managed:
            raise CplnError(
                f"{title}: the operator does not manage this kind. Add {kind.name!r} to manage_kinds."
            )
        slot = (provider, namespace, kind.name, metadata_for(declaration.name, namespace)["name"])
        if (first := program().once(slot, lambda: title)) != title:
            raise CplnError(
                f"{title} and {first} would be the same resource in namespace {namespace!r}. "
                "Rename one, or give them different namespaces."
            )


def _fields(declaration: Declaration) -> set[str]:
    """The top-level fields that the resource may have."""
    if declaration.kind.name == "secret":
        return {"metadata", "type", "data"}
    shared = [SHARED_FIELD[declaration.kind.name]] if declaration.shared else []
    return {"metadata", "org", "tags", *declaration.given, *shared} - {"kind", "name"}


def _observed(resource: Json | None) -> Any:
    if resource is None:
        return UNKNOWN
    status = resource.get("status", {})
    return {
        "status": {
            key: value for key, value in status.items() if key not in ("operator", "phase", "conditions")
        }
    }
