"""Decides what to write for one object, from what the cluster and Control Plane hold."""

import asyncio
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pulumi

from cpln_components.cluster_access.kube_object import KubeObject
from cpln_components.cluster_access.schema import opened, uncarried
from cpln_components.errors import CplnError
from cpln_components.lifecycle.annotations import COMPONENT, DECLARED, LEFT_ALONE, PROVIDER, REVISION, STORED
from cpln_components.lifecycle.decisions import Absent, Found, Lookup, Refuse, Replace, Unseen, decide_remake
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.drift import DELETED, drift_warning, undone_edits
from cpln_components.lifecycle.ignoring import with_field
from cpln_components.lifecycle.owners import Claimant, Owner
from cpln_components.lifecycle.parts import own_view
from cpln_components.lifecycle.patches import undeclared_cloud_blocks
from cpln_components.lifecycle.redaction import redacted
from cpln_components.lifecycle.redeploys import REDEPLOY_TAG
from cpln_components.lifecycle.values import digest, has_pending
from cpln_components.manifests.metadata import annotations_of
from cpln_components.manifests.names import metadata_for
from cpln_components.models.cluster_names import RESTORED_ANNOTATION
from cpln_components.models.kinds import Kind
from cpln_components.models.values import UNKNOWN, Json, dotted, known
from cpln_components.release.last_ready import undone_changes, was_rolled_back
from cpln_components.routes.claims import decide, look_up
from cpln_components.routes.cron import check_not_cron
from cpln_components.routes.custom_resources import owner_for, resource_for
from cpln_components.routes.drift import warn_of_drift
from cpln_components.routes.operator import guard, native_secrets
from cpln_components.routes.operator.drift import drift_in_cluster, drift_in_control_plane, synced_object
from cpln_components.routes.operator.health import Installation
from cpln_components.routes.operator.operator_cluster import OperatorCluster, is_native
from cpln_components.routes.operator.preserved import PreservedFields
from cpln_components.run.access import Access, stack_id
from cpln_components.run.declaration import Declaration
from cpln_components.run.previous import PreviousObject
from cpln_components.run.registry import Prerequisites
from cpln_components.run.resource_options import ignored_fields, ignores_field, without_ignored
from cpln_components.run.run import current
from cpln_components.run.sharing import added_parts
from cpln_components.run.waiting import shared_task

_FOR_PULUMI = {
    "pulumi.com/patchForce": "true",
    "pulumi.com/patchFieldManager": "cpln-components",
    "pulumi.com/deletionPropagationPolicy": "background",
}


@dataclass(frozen=True)
class Plan:
    resource: Json
    before: Json | None
    """The resource as this run found it, unless it is being replaced."""
    replacing: bool
    can_view: bool
    """Whether a token can view the object."""
    push_again: bool = False
    """Whether the operator must write again, because Control Plane differs and it has not noticed yet."""
    is_missing: bool = False
    """Whether the state has the resource and the cluster does not, as once its object was deleted."""

    @property
    def annotations(self) -> Json:
        return dict(self.resource["metadata"]["annotations"])

    @property
    def unchanged(self) -> bool:
        return not self.push_again and self.is_in(self.before or {})

    def is_in(self, resource: Json) -> bool:
        """Whether a resource was written from this plan, or from one like it."""
        found = annotations_of(resource)
        return all(found.get(key) == self.annotations.get(key) for key in (DECLARED, RESTORED_ANNOTATION))


@dataclass
class Planner:
    access: Access
    cluster: OperatorCluster
    installation: Installation | None
    declaration: Declaration
    needs: Prerequisites
    namespace: str
    namespace_patch: KubeObject | None
    allow_unchecked: bool

    @cached_property
    def earlier(self) -> PreviousObject | None:
        return current().previous.object(self.declaration.kind, self.declaration.state_name, "k8s")

    @cached_property
    def ignored(self) -> tuple[tuple[str, ...], ...]:
        """The fields that keep their live values. A Secret's are left to Pulumi, since they are not read."""
        return () if is_native(self.declaration.kind) else ignored_fields(self.declaration)

    async def plan(self) -> Plan:
        declaration = self.declaration
        body = (await declaration.resolved).value
        desired = replace(declaration.desired(body), allow_unchecked=self.allow_unchecked)
        if self.installation:
            await self.installation.connected.urn.future()
        place, live, here = await asyncio.gather(
            self.cluster.place(self.namespace, self.namespace_patch),
            look_up(self.access, declaration),
            self._resource_here(),
        )
        check_not_cron(declaration, desired.body, live)
        claimant = await self._claimant(place, live, here)
        replacing = await self._check_claim(desired, claimant, live, here)
        ours = here if here and guard.owner_of(here) else None
        notes = dict(annotations_of(ours or {}))

        preserved = PreservedFields(desired, synced_object(ours) if ours else None, notes)
        current = await self._current(desired, live, here)
        spared = added_parts(declaration) if desired.shared else ()
        body = preserved.body(current, await self.needs.revisions(), spared)
        owner = owner_for(desired, claimant) if place else None
        resource = resource_for(declaration, body, self.namespace, owner)
        await self._check_carried(body, resource)
        annotations = resource["metadata"]["annotations"]
        annotations |= _FOR_PULUMI | preserved.annotations
        annotations[PROVIDER] = guard.provider_mark(desired.title, notes, *await self.cluster.identity())
        if desired.unmanaged or self.ignored:
            left_alone = {"unmanaged": sorted(desired.unmanaged), "ignored": sorted(self.ignored)}
            annotations[LEFT_ALONE] = json.dumps(left_alone)
        if COMPONENT in notes:
            annotations[COMPONENT] = notes[COMPONENT]
        if is_native(declaration.kind):
            ignored = ignores_field(declaration, "data")
            annotations[REVISION] = native_secrets.revision_of(resource, ours, data_ignored=ignored)
        annotations[DECLARED] = _fingerprint(without_ignored(declaration, _own(desired, resource)), desired)
        if RESTORED_ANNOTATION in notes:
            annotations[RESTORED_ANNOTATION] = notes[RESTORED_ANNOTATION]
        if self.ignored and current and not replacing:
            written = resource_for(declaration, self._yielding(body, current), self.namespace, owner)
            resource = written | {"metadata": resource["metadata"]}
        plan = Plan(resource, None if replacing else here, replacing, can_view=not isinstance(live, Unseen))
        if here is None and place and claimant.recorded and claimant.recorded.place == place:
            return await self._made_again(plan, live)
        return await self._with_drift(plan, desired, ours, live) if ours and not replacing else plan

    def is_settled(self, plan: Plan) -> bool:
        """Whether both the cluster and the state have all that the program declares of the object."""
        return plan.unchanged and self._is_in_state(plan)

    def _is_in_state(self, plan: Plan) -> bool:
        return bool(self.earlier and plan.is_in({"metadata": {"annotations": self.earlier.annotations}}))

    async def check_provider(self) -> None:
        """Raises if the provider's new settings would make Pulumi replace every resource.

        This runs before the provider is registered.
        """
        here = await self._resource_here()
        if here and self.earlier:
            guard.provider_mark(self.declaration.title, annotations_of(here), *await self.cluster.identity())

    async def _resource_here(self) -> Json | None:
        """The resource that has our namespace and name, whoever's it is."""
        found = await self.cluster.resources(self.declaration.kind, self.namespace)
        return next(iter(found.get(self._resource_name, ())), None)

    @property
    def _resource_name(self) -> str:
        return str(metadata_for(self.declaration.name, self.namespace)["name"])

    async def _claimant(self, place: str | None, live: Lookup, here: Json | None) -> Claimant:
        recorded = self.earlier.owner if self.earlier else None
        if place is None and await self.cluster.cluster() is None:  # This preview cannot see the cluster.
            found = recorded or (Owner.of(live.body) if isinstance(live, Found) else None)
            place = found.place if found and found.route == "k8s" else None
        held = guard.owner_of(here) if here else None
        claimant = Claimant(current().stack, place or "k8s-new", recorded=recorded)
        # Getting the stack's id waits for the provider to start, so it is skipped where possible.
        if not (recorded and claimant.holds(held)):
            claimant = replace(claimant, stack_id=known(await stack_id(self.cluster.provider)))
        return replace(claimant, same_object=bool(here and recorded))

    async def _check_claim(
        self, desired: Desired, claimant: Claimant, live: Lookup, here: Json | None
    ) -> bool:
        """Raises unless the object may be written. Says whether that replaces its resource."""
        if here:
            guard.check_resource_here(desired, here, claimant)
        if isinstance(live, Unseen):  # The tags cannot be read, so go by the resources in the cluster.
            everywhere = await self.cluster.resources(desired.kind, None)
            for each in everywhere.get(self._resource_name, ()):
                if each["metadata"]["namespace"] != self.namespace and guard.is_same_object(desired, each):
                    guard.check_resource_elsewhere(desired, each, claimant)
        was_deleted = self.earlier and live == Absent() and (here is None or _was_synced(here))
        if was_deleted and isinstance(remake := decide_remake(desired), Refuse):
            raise CplnError(remake.reason)
        seen = guard.held_object(here) if here and isinstance(live, Unseen) else live
        if isinstance(await decide(self.access, desired, seen, claimant), Replace):
            return here is not None
        # Pulumi replaces a Secret whose type changes even if Control Plane never had it; that loses nothing.
        return bool(here and is_native(desired.kind) and here["type"].lower() != desired.body["type"])

    async def _current(self, desired: Desired, live: Lookup, here: Json | None) -> Json | None:
        """The object as it is, from the best source that there is."""
        if isinstance(live, Found):
            carries_live_values = desired.shared or desired.unmanaged or self.ignored
            if carries_live_values and current().applying:  # The list may be old by now.
                return await self.access.call(lambda client: client.find(desired.path))
            return live.body
        found = synced_object(here) if here else None
        if found is None and self.earlier and isinstance(live, Unseen):
            found = self.earlier.body
        if isinstance(live, Unseen) and current().applying:
            needs_token = "needs a Control Plane token that can"
            if desired.shared:
                raise CplnError(f"{desired.title}: shared=True {needs_token} view it.")
            if blocks := undeclared_cloud_blocks(desired.body, found or {}):
                raise CplnError(
                    f"{desired.title}: the operator cannot remove its access to {' and '.join(blocks)}. That "
                    f"{needs_token} edit it. Set CPLN_TOKEN, or give the identity another name."
                )
        return found

    async def _check_carried(self, body: Json, resource: Json) -> None:
        kind, title = self.declaration.kind, self.declaration.title
        if is_native(kind):
            return native_secrets.check_carried(title, body, resource)
        # This update may be the one that installs the opened CRDs.
        crd = await (_opened_crd(self.cluster, kind) if self.installation else self.cluster.crd(kind))
        if crd and (paths := uncarried(crd, resource)):
            raise CplnError(
                f"{title}: the operator's CRD in this cluster would drop or refuse "
                f"{', '.join(map(dotted, paths))}. Install the operator with Operator(...), whose CRDs carry "
                "every field that the library knows, or declare the object with Org.api."
            )
        return None

    async def _with_drift(self, plan: Plan, desired: Desired, ours: Json, live: Lookup) -> Plan:
        """Marks the resource if it has drifted, so that Pulumi sees a change and writes it."""
        declaration, notes = self.declaration, annotations_of(ours)
        wanted, found, mark, push_again = _own(desired, plan.resource), [], "", False
        if not plan.is_in(ours):
            if self._is_in_state(plan):
                found = ["its resource is not the one in state, as after an update that was killed"]
                mark = digest(notes.get(DECLARED), notes.get(RESTORED_ANNOTATION), ours["metadata"]["uid"])
            elif _was_synced(ours):
                await self._name_undone_edits(desired, ours, live)
                # An edit of annotations alone starts no new generation, so the operator would write nothing.
                is_comparable = plan.can_view and not has_pending(wanted) and not is_native(desired.kind)
                if is_comparable and self._unpulled(desired, wanted, ours, live):
                    return replace(plan, push_again=True)
        elif undone := undone_changes(declaration, desired.body):
            plan.resource["metadata"]["annotations"][RESTORED_ANNOTATION] = digest(
                undone, ours["metadata"]["generation"]
            )
        elif found := self._unignored(
            drift_in_cluster(declaration.org, self._yielding(wanted, ours), _own(desired, ours))
        ):
            mark = digest(found, ours["metadata"].get("generation"))
        elif plan.can_view and _was_synced(ours):
            found = self._unpulled(desired, wanted, ours, live)
            mark, push_again = digest(found), True
        if not found:
            return plan
        plan.resource["metadata"]["annotations"][RESTORED_ANNOTATION] = mark
        await self._warn(found, live)
        return replace(plan, push_again=push_again)

    def _unpulled(self, desired: Desired, wanted: Json, ours: Json, live: Lookup) -> list[str]:
        """How Control Plane differs from the resource, but for what it rewrote when it stored that."""
        body = _own(desired, live.body) if isinstance(live, Found) else None
        found, notes = drift_in_control_plane(desired.org, wanted, body), annotations_of(ours)
        return [] if notes.get(STORED) == digest(notes.get(DECLARED), found) else self._unignored(found)

    async def _made_again(self, plan: Plan, live: Lookup) -> Plan:
        """Marks a resource that only the state has, so that Pulumi replaces it."""
        assert self.earlier is not None
        plan.resource["metadata"]["annotations"][RESTORED_ANNOTATION] = digest(
            self.earlier.metadata.get("uid")
        )
        line = DELETED if live == Absent() else "its resource was deleted"
        await self._warn([line], live)
        return replace(plan, is_missing=True)

    async def _name_undone_edits(self, desired: Desired, ours: Json, live: Lookup) -> None:
        """Names the edits made outside Pulumi that writing the program's own edit undoes as well."""
        if not self.earlier or is_native(desired.kind) or was_rolled_back(self.declaration):
            return
        body = live.body if isinstance(live, Found) else synced_object(ours)
        if lines := undone_edits(self.earlier.desired, replace(desired, ignored=self.ignored), body):
            await self._warn(lines, live)

    async def _warn(self, lines: list[str], live: Lookup) -> None:
        if self.earlier:
            await warn_of_drift(self.access, self.declaration.title, self.earlier.desired, live, lines)
        else:
            pulumi.log.warn(drift_warning(self.declaration.title, lines))

    def _yielding(self, ours: Json, theirs: Json) -> Json:
        """An object or its resource, with the ignored fields as `theirs` has them."""
        tags = ours.get("tags")
        for steps in self.ignored:
            ours = with_field(ours, theirs, steps)
        if isinstance(tags, dict) and REDEPLOY_TAG in tags:
            return ours | {"tags": ours.get("tags", {}) | {REDEPLOY_TAG: tags[REDEPLOY_TAG]}}
        return ours

    def _unignored(self, drift: list[str]) -> list[str]:
        """The drift, or none for a Secret under `ignore_changes`, since it would be restored whole."""
        is_ignored = is_native(self.declaration.kind) and self.declaration.lifecycle.opts.ignore_changes
        return [] if is_ignored else drift


@shared_task
async def _opened_crd(cluster: OperatorCluster, kind: Kind) -> Json | None:
    crd = await cluster.crd(kind)
    return opened(crd) if crd else None


def _own(desired: Desired, whole: Json) -> Json:
    """An object or its resource without others' parts, so that changes to those do not count as ours."""
    return own_view(whole, desired.body, desired.org) if desired.shared and not has_pending(whole) else whole


def _fingerprint(resource: Json, desired: Desired) -> Any:
    """A digest of the resource without its secret values, which could be guessed from it.

    For a Secret, the revision annotation stands in for the data.
    """
    if has_pending(resource):
        return UNKNOWN
    if is_native(desired.kind):
        return digest({**resource, "data": None})
    return digest(redacted(json.dumps(resource, sort_keys=True), desired.secrets))


def _was_synced(resource: Json) -> bool:
    """Whether the operator has synced this generation. True for a Secret, which has none."""
    synced = resource.get("status", {}).get("operator", {}).get("lastSyncedGeneration")
    return bool(synced == resource["metadata"].get("generation"))
