"""The operator route itself: it checks an object, registers its resource, and waits for the operator."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import pulumi

from cpln_components.cluster_access.clusters import clusters
from cpln_components.cluster_access.kube_object import KubeObject, type_token
from cpln_components.cluster_access.kubeconfig import client_of
from cpln_components.cluster_access.provider import ClusterProvider, provider_for
from cpln_components.engine.outputs import as_input, spread, value_of
from cpln_components.engine.resources import LateOptions
from cpln_components.errors import CplnError
from cpln_components.kube import ClusterUnreachable, KubeError
from cpln_components.lifecycle.annotations import REVISION
from cpln_components.lifecycle.immutables import immutable_paths
from cpln_components.lifecycle.parts import SHARED_FIELD
from cpln_components.lifecycle.secrets import secret_fields
from cpln_components.manifests.custom_resources import org_of
from cpln_components.manifests.names import metadata_for
from cpln_components.models.cluster_names import POLICY_ANNOTATION
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import UNKNOWN, Json
from cpln_components.routes import cron
from cpln_components.routes.api import ApiRoute
from cpln_components.routes.custom_resources import checked_namespace, namespace_for
from cpln_components.routes.gvc_guards import GvcGuards
from cpln_components.routes.operator import guard, health
from cpln_components.routes.operator.acceptance import Acceptance
from cpln_components.routes.operator.edits import tell_edit
from cpln_components.routes.operator.handover import hand_over
from cpln_components.routes.operator.operator_cluster import (
    OperatorCluster,
    collection,
    is_native,
    resource_type,
)
from cpln_components.routes.operator.plan import Plan, Planner
from cpln_components.routes.operator.replacing import replace_guard
from cpln_components.routes.route import OrgRoute, child_options
from cpln_components.run.access import Access
from cpln_components.run.aliases import earlier_selves
from cpln_components.run.declaration import Declaration
from cpln_components.run.failed_waits import failing_as_a_step
from cpln_components.run.previous import PreviousObject
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.resource_options import ignored_fields
from cpln_components.run.run import current
from cpln_components.run.waiting import in_thread


class OperatorRoute(OrgRoute):
    def __init__(
        self,
        access: Access,
        provider: pulumi.ProviderResource | None,
        namespace: str | None,
        create_namespaces: bool,
        allow_unchecked: bool,
        installation: health.Installation | None = None,
    ) -> None:
        self.access = access
        self.provider = provider
        self.namespace = checked_namespace(namespace)
        self.create_namespaces = create_namespaces
        self.guards = GvcGuards(access, allow_unchecked)
        self.installation = installation
        self._providers_used: set[pulumi.ProviderResource | None] = set()

    def place(self, declaration: Declaration, parent: pulumi.Resource, needs: Prerequisites) -> Registration:
        cluster, namespace = self._cluster_for(parent), namespace_for(declaration, self.namespace)
        if cron.is_cron(declaration.given):
            cron.require_token(self.access, declaration)
            handed_over = current().task(hand_over(self.access, cluster, declaration, namespace))
            return ApiRoute(self.access).place(declaration, parent, needs, handed_over)
        self._check(declaration, cluster, namespace)
        patch = cluster.namespace(namespace) if self.create_namespaces else None
        planner = Planner(
            self.access,
            cluster,
            self.installation,
            declaration,
            needs,
            namespace,
            patch,
            self.guards.allow_unchecked,
        )
        if isinstance(cluster.provider, ClusterProvider):
            cluster.provider.checks.append(planner.check_provider)
        plan = current().task(planner.plan())
        resource = self._register(planner, plan, parent)
        if declaration.kind.name == "gvc":
            self.guards.add(declaration, parent, resource)
        return self._registration(planner, plan, resource, parent)

    def _cluster_for(self, parent: pulumi.Resource) -> OperatorCluster:
        provider = self.provider or provider_for(parent)
        self._providers_used.add(provider)
        return clusters().with_operator.setdefault(provider, OperatorCluster(provider))

    def _register(self, planner: Planner, plan: Awaitable[Plan], parent: pulumi.Resource) -> KubeObject:
        declaration, kind = planner.declaration, planner.declaration.kind
        typed, name = resource_type(kind), declaration.state_name
        token = type_token(typed["apiVersion"], typed["kind"])
        aliases = earlier_selves(name, parent, token)
        given = child_options(
            declaration,
            parent,
            planner.needs,
            *filter(
                None, (planner.namespace_patch, self.installation.connected if self.installation else None)
            ),
            *self.guards.needed_by(declaration),
            body_at=None,
            provider=planner.cluster.provider,
            aliases=aliases,
            # The operator copies into the resource what is added in the console, and a refresh reads that.
            additional_secret_outputs=sorted({path[0] for path in secret_fields(kind.name)}) or None,
            custom_timeouts=pulumi.CustomTimeouts(delete=f"{declaration.lifecycle.timeout_s or 300:g}s"),
            hooks=None
            if current().mocked
            else pulumi.ResourceHookBinding(before_create=[replace_guard().hook]),
        )
        options = LateOptions.of(given)

        async def inputs() -> Json:
            planned, cluster = await plan, await planner.cluster.cluster()
            await health.warn_if_crowded(planner.cluster, kind, self.installation)
            if cluster and not current().applying and not self.installation:
                await health.warn_if_not_installed(cluster)
            if cluster and current().applying and not planned.unchanged:
                await health.await_operator(cluster, declaration, planner.namespace)
            if planned.before and not (current().applying or planned.unchanged or is_native(kind)):
                tell_edit(declaration.org, planned.resource, planned.before, resource)
            if planner.ignored and planned.before:
                # The plan has the live values. Pulumi would put the last update's in their place.
                tops = {steps[0] for steps in planner.ignored} if planner.is_settled(planned) else set()
                own = [path for path in options.ignore_changes or () if path.startswith("metadata")]
                options.ignore_changes = [*own, *sorted(tops)]
            if declaration.shared and planner.is_settled(planned):  # Others' parts are no reason to write.
                options.ignore_changes = [*(options.ignore_changes or ()), SHARED_FIELD[kind.name]]
            if planned.replacing:
                options.replace_on_changes, options.delete_before_replace = immutable_paths(kind.name), True
            elif planned.is_missing:
                options.replace_on_changes, options.delete_before_replace = ["metadata.annotations"], True
            elif planned.before and planner.earlier:
                replace_guard().existing[token, name] = declaration.title
            # The provider refuses to create what exists, so the resource is imported.
            elif planned.before:
                options.import_ = f"{planner.namespace}/{planned.before['metadata']['name']}"
            return dict(as_input(planned.resource, secret_fields(kind.name)))

        resource = KubeObject(name, spread(current().task(inputs()), _fields(declaration)) | typed, options)
        return resource

    def _registration(
        self, planner: Planner, plan: Awaitable[Plan], resource: KubeObject, parent: pulumi.Resource
    ) -> Registration:
        declaration = planner.declaration

        async def acceptance() -> Acceptance | None:
            """The wait for the operator, or None unless an update has had the engine handle the resource."""
            cluster = await planner.cluster.cluster()
            if (
                cluster
                and current().applying
                and await resource.written()
                and await resource.metadata.is_known()
            ):
                return Acceptance(cluster, self.access, declaration, await plan)
            return None

        async def accepted() -> Any:
            if waiter := await acceptance():
                return _observed(await waiter.run(await value_of(resource.metadata)))
            return UNKNOWN if current().applying else _observed((await plan).before)

        async def look_again() -> Json | None:
            waiter = await acceptance()
            return dict(_observed(await waiter.read())) if waiter else None

        async def revision() -> Any:
            return (await plan).annotations[REVISION]

        async def in_state() -> Any:
            fields = _fields(declaration) - {"metadata", "org"}
            stored = {name: await value_of(vars(resource)[name]) for name in fields}
            return {"kind": declaration.kind.name, "name": declaration.name, **stored}

        async def amend(fields: Json) -> None:
            if waiter := await acceptance():
                await waiter.amend(fields)

        outcome = current().task(failing_as_a_step(accepted(), resource, parent, self.access))
        return Registration(resource, outcome, revision, in_state, look_again, amend)

    def _check(self, declaration: Declaration, cluster: OperatorCluster, namespace: str) -> None:
        kind, title, given = declaration.kind, declaration.title, declaration.lifecycle.opts.provider
        if given is not None and given.package == "kubernetes" and given is not cluster.provider:
            raise CplnError(f"{title} names another provider than its org's. Remove it from opts.")
        if is_native(kind) and not isinstance(cluster.provider, ClusterProvider):
            raise CplnError(
                f"{title} is on a plain Kubernetes provider, where a new value would replace the Secret and "
                "the operator would delete the real one. Make the provider with "
                "cpln_components.cluster_provider(...), under the same name."
            )
        managed = self.installation and self.installation.manage_kinds
        if managed and not is_native(kind) and kind.crd_kind not in managed:
            raise CplnError(
                f"{title}: the operator does not manage this kind. Add {kind.name!r} to manage_kinds."
            )
        slot = (namespace, kind.name, metadata_for(declaration.name, namespace)["name"])
        if (first := cluster.slots.setdefault(slot, title)) != title:
            raise CplnError(
                f"{title} and {first} would be the same resource in namespace {namespace!r}. "
                "Rename one, or give them different namespaces."
            )

    async def others_in_gvc(self, gvc: PreviousObject) -> list[Json]:
        found: list[Json] = []
        for provider in self._providers_used or {self.provider}:
            for kind in (kind for kind in KINDS.values() if kind.in_gvc):
                # A tenant may not be allowed to list other namespaces.
                with suppress(KubeError, ClusterUnreachable):
                    found += await in_thread(list, (await client_of(provider)).items(collection(kind, None)))
        inside = [each for each in found if (org_of(each), each.get("gvc")) == (gvc.org, gvc.body["name"])]
        return [
            guard.held_object(each).body for each in inside if not each["metadata"].get("deletionTimestamp")
        ]

    async def stop_keeping(self, derived: PreviousObject) -> None:
        if derived.route != "k8s":
            return
        metadata = derived.metadata
        path = f"{collection(derived.kind, metadata['namespace'])}/{metadata['name']}"
        for provider in self._providers_used:
            client = await client_of(provider)
            found = await in_thread(client.get, path)
            if found and found["metadata"]["uid"] == metadata["uid"]:
                await in_thread(
                    client.request, "PATCH", path, {"metadata": {"annotations": {POLICY_ANNOTATION: None}}}
                )


def _fields(declaration: Declaration) -> set[str]:
    """The top-level fields that the resource may have."""
    if is_native(declaration.kind):
        return {"metadata", "type", "data"}
    fields = {"metadata", "org", "tags", *declaration.given} - {"kind", "name"}
    fields |= {steps[0] for steps in ignored_fields(declaration)}
    if declaration.shared:
        fields.add(SHARED_FIELD[declaration.kind.name])
    if declaration.kind.name == "gvc":
        fields.add("spec")
    return fields


def _observed(resource: Json | None) -> Any:
    if resource is None:
        return UNKNOWN
    status = resource.get("status", {})
    return {
        "status": {
            key: value for key, value in status.items() if key not in ("operator", "phase", "conditions")
        }
    }
