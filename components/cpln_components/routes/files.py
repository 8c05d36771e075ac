"""The files route: an object becomes a custom resource in a folder, for Argo CD or Flux."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pulumi

from cpln_components.engine.outputs import as_input, value_of
from cpln_components.errors import CplnError
from cpln_components.lifecycle.decisions import Absent, Found, Lookup
from cpln_components.lifecycle.gvcs import is_deleted_by
from cpln_components.lifecycle.owners import Claimant, Owner
from cpln_components.lifecycle.patches import undeclared_cloud_blocks
from cpln_components.lifecycle.redeploys import REDEPLOY_TAG
from cpln_components.lifecycle.values import digest, has_pending
from cpln_components.models.cluster_names import POLICY_ANNOTATION, PROTECTED_ANNOTATION
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import UNKNOWN, Json, known
from cpln_components.providers.files import FileProvider
from cpln_components.release.readiness import can_be_ready
from cpln_components.routes import cron
from cpln_components.routes.api import ApiRoute
from cpln_components.routes.claims import decide, look_up
from cpln_components.routes.custom_resources import checked_namespace, namespace_for, owner_for, resource_for
from cpln_components.routes.gvc_guards import GvcGuards
from cpln_components.routes.route import OrgRoute, child_options
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.run import current

_LONGEST_WAIT_FOR_FILES_S = 30


class FilesRoute(OrgRoute):
    def __init__(
        self, access: Access, folder: str | os.PathLike[str], namespace: str | None, allow_unchecked: bool
    ) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise CplnError(f"Org.files takes a folder's path, not a {type(folder).__name__}.")
        self.access = access
        # A relative path is the same in every checkout.
        self.folder = Path(os.path.relpath(folder)).as_posix()
        self.namespace = checked_namespace(namespace)
        self.guards = GvcGuards(access, allow_unchecked)

    def place(self, declaration: Declaration, parent: pulumi.Resource, needs: Prerequisites) -> Registration:
        place = self._place_cron if cron.is_cron(declaration.given) else self._place_file
        return place(declaration, parent, needs)

    def _place_file(
        self, declaration: Declaration, parent: pulumi.Resource, needs: Prerequisites
    ) -> Registration:
        _check_options(declaration)
        namespace = namespace_for(declaration, self.namespace)
        scope = f"{declaration.gvc}." if self.namespace and declaration.gvc else ""
        live = current().task(look_up(self.access, declaration))
        props = {
            "owner": current().stack,
            "folder": self.folder,
            "path": f"{namespace}/{declaration.kind.name}-{scope}{declaration.name}.yaml",
            "resource": current().task(self._resource(declaration, namespace, needs, live)),
        }
        options = child_options(
            declaration, parent, needs, *self.guards.needed_by(declaration), body_at="resource"
        )
        resource = self.access.resource(FileProvider, "File", declaration.state_name, props, options)
        if declaration.kind.name == "gvc":
            self.guards.add(declaration, parent, resource)

        async def synced() -> Json:
            """Whatever an earlier sync left in Control Plane; nothing before the first."""
            return found.body if isinstance(found := await live, Found) else {}

        async def declared() -> Any:
            return (await declaration.resolved).value

        return Registration(resource, current().task(synced()), lambda: asyncio.sleep(0, ""), declared)

    async def _resource(
        self,
        declaration: Declaration,
        namespace: str,
        needs: Prerequisites,
        looked_up: "asyncio.Task[Lookup]",
    ) -> Json:
        desired, live = declaration.desired((await declaration.resolved).value), await looked_up
        if desired.secrets:
            raise CplnError(
                f"{declaration.title} has a secret field, and no secret is written to a file. "
                "Remove it, or declare the object with Org.api."
            )
        cron.check_not_cron(declaration, desired.body, live)
        earlier = current().previous.object(declaration.kind, declaration.state_name, "files")
        claimant = Claimant(
            current().stack,
            f"files-{digest(self.folder, namespace)}",
            known(await value_of(self.access.stack_id)),
            recorded=earlier.owner if earlier else None,
        )
        if earlier and earlier.owner and not isinstance(live, Found | Absent):
            # Without a token, go by what the last update wrote.
            live = Found(earlier.owner.tagging(earlier.body))
        await decide(
            self.access, replace(desired, allow_unchecked=self.guards.allow_unchecked), live, claimant
        )
        before = live.body if isinstance(live, Found) else earlier.body if earlier else None
        if blocks := undeclared_cloud_blocks(desired.body, before or {}):
            pulumi.log.warn(
                f"{declaration.title} keeps its access to {' and '.join(blocks)}, because the operator "
                "cannot remove that. Once the folder is synced, remove it in the console."
            )
        body = desired.over(before)
        if revisions := await needs.revisions():
            stamp = UNKNOWN if has_pending(revisions) else digest(revisions)
            body = {**body, "tags": {**body.get("tags", {}), REDEPLOY_TAG: stamp}}
        resource = resource_for(declaration, body, namespace, owner_for(desired, claimant))
        annotations = resource["metadata"]["annotations"]
        annotations["argocd.argoproj.io/sync-wave"] = str(declaration.kind.rank)
        if not desired.keep and await self._holds_data(declaration):
            annotations |= {POLICY_ANNOTATION: "keep", PROTECTED_ANNOTATION: "true"}
        return dict(as_input(resource))

    async def _holds_data(self, declaration: Declaration) -> bool:
        """Whether pruning the object's file would delete a volume set that has no `allow_delete`.

        A reverted commit prunes a file without asking Pulumi, and a GVC takes all that is in it along.
        """
        if declaration.kind.name != "gvc":
            return declaration.kind.name == "volumeset" and not declaration.lifecycle.allow_delete
        run, collection = current(), KINDS["volumeset"].collection(declaration.org, declaration.name)
        listed = await self.access.listed(collection) or {}
        live = {f"{collection}/{name}": item for name, item in listed.items()}
        # The file of one of the stack's own may be gone, and not yet pruned.
        may_go = {path: is_deleted_by(Owner(run.stack, ""), path, item) for path, item in live.items()}
        for each in run.previous.objects():
            if each.path.startswith(f"{collection}/"):
                may_go[each.path] = each.desired.allow_delete and not each.desired.keep
        for path, declared in run.registry.items():
            if path.startswith(f"{collection}/"):
                may_go[path] = declared.lifecycle.allow_delete and not declared.lifecycle.keep
        return not all(may_go.values())

    def _place_cron(
        self, declaration: Declaration, parent: pulumi.Resource, needs: Prerequisites
    ) -> Registration:
        """Places a cron workload on the api route.

        State migration: format 1 wrote it as a file. That leaves the folder only once it is marked as kept,
        so that pruning its resource cannot delete it.
        """
        cron.require_token(self.access, declaration)
        earlier, client = (
            current().previous.object(declaration.kind, declaration.state_name, "files"),
            self.access.client,
        )
        if earlier and not cron.is_cron(earlier.body):
            raise cron.type_change(declaration)
        found = Owner.of(client.find(declaration.path) or {}) if earlier and client else None
        is_ours = found and earlier and earlier.owner and found.holder == earlier.owner.holder
        if found and is_ours and not found.keep:
            pulumi.log.warn(
                f"{declaration.title} must leave the folder, because {cron.WHY}. This update marks its file "
                "as kept. Commit that, let it sync, and update again: it then moves to the API with its id."
            )
            kept = replace(declaration, lifecycle=replace(declaration.lifecycle, keep=True))
            return self._place_file(kept, parent, needs)

        async def handed_over() -> str | None:
            await self._check_synced(declaration)
            return str(found) if is_ours else None

        return ApiRoute(self.access).place(declaration, parent, needs, current().task(handed_over()))

    async def _check_synced(self, workload: Declaration) -> None:
        """Fails the update if a cron workload needs an object whose file has not been synced yet.

        The API cannot create the workload before that.
        """
        links = [workload.collection.rpartition("/")[0]]
        links += [
            link.full(workload.org) for _, link in workload.links if link.kind in ("identity", "volumeset")
        ]
        in_files = [
            current().registry[link]
            for link in links
            if link in current().registry and not current().registry.registration(link).applies
        ]
        missing = [each.title for each in in_files if await look_up(self.access, each) == Absent()]
        if not missing:
            return None
        message = (
            f"{workload.title} is a cron workload, and goes through the API, where {' and '.join(missing)} "
            "must exist first. Commit the folder, let it sync, and run the update again."
        )
        if not current().applying:
            return pulumi.log.warn(f"This update will write the files and then fail: {message}")
        placed = (each.registration for each in current().registry.entries.values())
        files = [each.resource for each in placed if each and not each.applies]
        await asyncio.wait(
            [asyncio.ensure_future(each.written()) for each in files], timeout=_LONGEST_WAIT_FOR_FILES_S
        )
        raise CplnError(message)


def _check_options(declaration: Declaration) -> None:
    unsupported = {
        "unmanaged": declaration.unmanaged,
        "shared": declaration.shared,
        "allow_replace": declaration.lifecycle.allow_replace,
        'wait="ready"': declaration.lifecycle.wait == "ready" and can_be_ready(declaration.kind.name),
    }
    for option, given in unsupported.items():
        if given:
            raise CplnError(
                f"{declaration.title}: {option} cannot work on the files route, where Argo CD or Flux "
                "applies whole files after the update. Remove it, or declare the object on another route."
            )
