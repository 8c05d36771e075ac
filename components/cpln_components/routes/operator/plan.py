"""Decides what to write for one object, from what the cluster and Control Plane hold."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

import pulumi

from cpln_components.errors import CplnError
from cpln_components.manifests.metadata import annotations_of
from cpln_components.manifests.names import metadata_for
from cpln_components.models.base import UNKNOWN
from cpln_components.models.cluster_names import RESTORED_ANNOTATION
from cpln_components.models.values import Json, dotted
from cpln_components.providers.base import digest, has_pending
from cpln_components.providers.edits import check_replace, timestamp
from cpln_components.providers.ownership import Owner
from cpln_components.providers.refusals import redacted, secret_values
from cpln_components.routes.access import Access
from cpln_components.routes.claims import check_claim, check_nothing_kept_inside, live_objects
from cpln_components.routes.declaration import Declaration
from cpln_components.routes.operator import guard
from cpln_components.routes.operator.carry import Carry
from cpln_components.routes.operator.drift import drift_in_cluster, drift_in_control_plane, synced_object
from cpln_components.routes.operator.kube_object import KubeObject
from cpln_components.routes.operator.schema import opened, uncarried
from cpln_components.routes.operator.site import Installation, Site
from cpln_components.routes.outputs import value_of
from cpln_components.routes.program import program
from cpln_components.routes.resources import resource_for

DECLARED = "cpln-components/declared"
"""A fingerprint of what was last written, which tells drift from an edit to the program."""
REVISION = "cpln-components/revision"
COMPONENT = "cpln-components/urn"
"""Lets a resource that was given another parent alias its earlier self, and so not be deleted."""
_FOR_PULUMI = {
    "pulumi.com/patchForce": "true",
    "pulumi.com/patchFieldManager": "cpln-components",
    "pulumi.com/deletionPropagationPolicy": "background",
}


@dataclass(frozen=True)
class Plan:
    resource: Json
    before: Json | None
    """Our resource as this run found it, unless it is being replaced."""
    replacing: bool
    push_again: bool
    """Control Plane differs, and the operator has not noticed yet."""

    @property
    def annotations(self) -> Json:
        return dict(self.resource["metadata"]["annotations"])

    @property
    def earlier_component(self) -> str | None:
        earlier = annotations_of(self.before or {}).get(COMPONENT)
        return None if earlier == self.annotations[COMPONENT] else earlier

    @property
    def unchanged(self) -> bool:
        return not self.push_again and self.is_in(self.before or {})

    def is_in(self, resource: Json) -> bool:
        """Whether a resource in the cluster was written from this plan, or from one like it."""
        found = annotations_of(resource)
        return all(found.get(key) == self.annotations.get(key) for key in (DECLARED, RESTORED_ANNOTATION))


@dataclass
class Planner:
    access: Access
    site: Site
    installation: Installation | None
    declaration: Declaration
    namespace: str
    namespace_patch: KubeObject | None
    component: pulumi.Resource

    async def plan(self) -> Plan:
        declaration, life = self.declaration, self.declaration.lifecycle
        body = (await declaration.resolved).value
        if self.installation:
            await self.installation.connected.urn.future()
        holder, listed = await asyncio.gather(
            self.site.holder(self.namespace, self.namespace_patch), live_objects(self.access, declaration)
        )
        live = (listed or {}).get(declaration.name)
        owner = Owner(
            program().stack, holder or await self._likely_holder(live), life.keep, declaration.shared
        )
        here = await self._checked_resource(body, owner, listed)
        ours = here if here and guard.owner_of(here) else None
        if live and not owner.holds(Owner.of(live)) and not (ours and Owner.of(live) is None):
            await check_claim(self.access, declaration, body, live, owner)
        if live and declaration.kind.name == "gvc":
            await check_nothing_kept_inside(self.access, declaration, live)
        replacing = self._check_immutable(body, here, live, known_absent=listed is not None and not live)

        notes = dict(annotations_of(ours or {}))
        carry = Carry(declaration, here, notes)
        body = await carry.over(self.access, body, live, can_read=listed is not None)
        resource = resource_for(declaration, body, self.namespace, owner if holder else None)
        await self._check_carried(body, resource)
        annotations = resource["metadata"]["annotations"]
        annotations |= _FOR_PULUMI | carry.annotations | {COMPONENT: await value_of(self.component.urn)}
        annotations[guard.PROVIDER] = guard.provider_mark(
            declaration.title, notes, *await self.site.identity()
        )
        if declaration.kind.name == "secret":
            annotations[REVISION] = _revision(resource, ours)
        annotations[DECLARED] = _fingerprint(resource, body)

        same = notes.get(DECLARED) == annotations[DECLARED]
        if restored := notes.get(RESTORED_ANNOTATION):
            annotations[RESTORED_ANNOTATION] = restored
        watched = same and not replacing and not life.opts.ignore_changes
        push_again = self._note_drift(resource, ours, listed) if ours and watched else False
        return Plan(resource, None if replacing else here, replacing, push_again)

    async def _likely_holder(self, live: Json | None) -> str:
        """For a preview in which the namespace is new, or the cluster cannot be seen."""
        found = Owner.of(live or {})
        return found.holder if found and found.route == "k8s" and not await self.site.cluster() else "k8s-new"

    async def check_provider(self) -> None:
        found = await self.site.resources(self.declaration.kind, self.namespace, everywhere=False)
        for resource in found.get(metadata_for(self.declaration.name, self.namespace)["name"], ()):
            if (held := guard.owner_of(resource)) and held.stack == program().stack:
                guard.provider_mark(
                    self.declaration.title, annotations_of(resource), *await self.site.identity()
                )

    async def _checked_resource(
        self, body: Json, owner: Owner, listed: dict[str, Json] | None
    ) -> Json | None:
        """The resource that has our namespace and name. Other namespaces matter when tags cannot be read."""
        declaration, here = self.declaration, None
        found = await self.site.resources(declaration.kind, self.namespace, everywhere=listed is None)
        for resource in found.get(metadata_for(declaration.name, self.namespace)["name"], ()):
            if resource["metadata"]["namespace"] == self.namespace:
                guard.check_resource_here(declaration, body, resource, owner)
                here = resource
            elif guard.is_same_object(declaration, resource):
                guard.check_resource_elsewhere(declaration, resource, owner)
        if declaration.lifecycle.adopt and here is None and listed is None and program().applying:
            raise CplnError(
                f"{declaration.title}: adopt=True compares it with what exists, which takes a Control Plane "
                "token that can view it. Set CPLN_TOKEN or the config cpln:token."
            )
        return here

    def _check_immutable(
        self, body: Json, here: Json | None, live: Json | None, *, known_absent: bool
    ) -> bool:
        before = live or (synced_object(here) if here else None)
        # Pulumi replaces a Secret whose type changes even if Control Plane never had it; that loses nothing.
        if before is None or known_absent:
            return False
        held = guard.owner_of(here) if here else Owner.of(before)
        allowed = self.declaration.lifecycle.allow_replace
        return check_replace(
            self.declaration.org, before, body, allow_replace=allowed, was_kept=bool(held and held.keep)
        )

    async def _check_carried(self, body: Json, resource: Json) -> None:
        declaration = self.declaration
        if declaration.kind.name == "secret":
            return _check_secret(declaration, body, resource)
        crd = await self.site.crd(declaration.kind)
        if crd and self.installation:  # this update may be the one that opens it
            crd = program().once((self.site, "opened", declaration.kind.name), lambda: opened(crd or {}))
        if crd and (paths := uncarried(crd, resource)):
            raise CplnError(
                f"{declaration.title}: the operator's CRD in this cluster would drop or refuse "
                f"{', '.join(map(dotted, paths))}. Install the operator with Operator(...), whose CRDs carry "
                "every field that this release knows, or declare the object with Org.api."
            )
        return None

    def _note_drift(self, resource: Json, ours: Json, listed: dict[str, Json] | None) -> bool:
        """Marks the resource if it has drifted, and says whether only Control Plane shows that."""
        declaration = self.declaration
        found = drift_in_cluster(declaration.org, resource, ours)
        mark = digest(found, ours["metadata"].get("generation"))
        push_again = not found and listed is not None and _was_synced(ours)
        if push_again and listed is not None:
            found = drift_in_control_plane(declaration.org, resource, listed.get(declaration.name))
            mark = digest(found)
        if not found:
            return False
        resource["metadata"]["annotations"][RESTORED_ANNOTATION] = mark
        lines = "".join(f"\n  {line}" for line in found)
        pulumi.log.warn(f"{declaration.title} was changed outside Pulumi; an update restores it:{lines}")
        return push_again


def _fingerprint(resource: Json, body: Json) -> Any:
    """Without secret values, which could be guessed from it. A Secret's revision stands for its data."""
    if has_pending(resource):
        return UNKNOWN
    if resource["kind"] == "Secret":
        return digest({**resource, "data": None})
    return digest(redacted(json.dumps(resource, sort_keys=True), secret_values(body)))


def _was_synced(resource: Json) -> bool:
    """A Secret has neither number."""
    synced = resource.get("status", {}).get("operator", {}).get("lastSyncedGeneration")
    return bool(synced == resource["metadata"].get("generation"))


def _revision(resource: Json, ours: Json | None) -> Any:
    if ours and ours.get("data") == resource["data"] and REVISION in annotations_of(ours):
        return annotations_of(ours)[REVISION]
    return timestamp() if program().applying or program().mocked else UNKNOWN


def _check_secret(declaration: Declaration, body: Json, resource: Json) -> None:
    if not resource["data"]:
        raise CplnError(
            f"{declaration.title} has no values, and the operator cannot sync an empty Secret. Add one."
        )
    tags = body.get("tags")
    lost = [key for key in tags if not key.startswith("cpln.io/")] if isinstance(tags, dict) else []
    parts = [f"tags {', '.join(lost)}"] * bool(lost)
    if body.get("description", body["name"]) != body["name"]:
        parts.insert(0, "description")
    if parts:
        pulumi.log.warn(
            f"{declaration.title}: the operator cannot carry a secret's {' and '.join(parts)}. "
            "It carries only tags that start with cpln.io/; Org.api carries everything."
        )
