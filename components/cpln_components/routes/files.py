"""The files route: an object becomes a custom resource in a folder, for Argo CD or Flux."""

import asyncio
import os
from pathlib import Path

import pulumi

from cpln_components.errors import CplnError
from cpln_components.models.base import UNKNOWN
from cpln_components.models.values import Json
from cpln_components.providers.base import digest, has_pending
from cpln_components.providers.edits import REDEPLOY_TAG, check_replace
from cpln_components.providers.files import FileProvider
from cpln_components.providers.ownership import Owner
from cpln_components.providers.refusals import secret_values
from cpln_components.routes.access import Access
from cpln_components.routes.claims import check_claim, check_nothing_kept_inside, live_objects
from cpln_components.routes.declaration import Declaration, Placed
from cpln_components.routes.outputs import as_input
from cpln_components.routes.program import program
from cpln_components.routes.readiness import can_be_ready
from cpln_components.routes.resources import checked_namespace, namespace_for, resource_for


class FilesRoute:
    def __init__(self, access: Access, folder: str | os.PathLike[str], namespace: str | None) -> None:
        self.access = access
        self.folder = Path(os.path.relpath(folder)).as_posix()  # the same in every checkout
        self.namespace = checked_namespace(namespace)

    def place(self, declaration: Declaration, parent: pulumi.Resource) -> Placed:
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
        namespace = namespace_for(declaration, self.namespace)
        scope = f"{declaration.gvc}." if self.namespace and declaration.gvc else ""
        props = {
            "owner": program().stack,
            "folder": self.folder,
            "path": f"{namespace}/{declaration.kind.name}-{scope}{declaration.name}.yaml",
            "resource": program().task(self._resource(declaration, namespace)),
        }
        options = declaration.child_options(parent)
        resource = self.access.resource(FileProvider, "File", declaration.state_name, props, options)
        observed = program().task(self._observed(declaration))
        return Placed(resource, observed, revision=lambda: asyncio.sleep(0, ""), applies=False)

    async def _resource(self, declaration: Declaration, namespace: str) -> Json:
        body = (await declaration.resolved).value
        if secret_values(body):
            raise CplnError(
                f"{declaration.title} has a secret field, and no secret is written to a file. "
                "Remove it, or declare the object with Org.api."
            )
        owner = Owner(program().stack, f"files-{digest(self.folder, namespace)}", declaration.lifecycle.keep)
        if live := (await live_objects(self.access, declaration) or {}).get(declaration.name):
            if not owner.holds(Owner.of(live)):
                await check_claim(self.access, declaration, body, live, owner)
            check_replace(declaration.org, live, body, allow_replace=False, was_kept=False)
            if declaration.kind.name == "gvc":
                await check_nothing_kept_inside(self.access, declaration, live)
        if revisions := await declaration.revisions():
            stamp = UNKNOWN if has_pending(revisions) else digest(revisions)
            body = {**body, "tags": {**body.get("tags", {}), REDEPLOY_TAG: stamp}}
        resource = resource_for(declaration, body, namespace, owner)
        resource["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] = str(declaration.kind.rank)
        return dict(as_input(resource))

    async def _observed(self, declaration: Declaration) -> Json:
        """Whatever an earlier sync left in Control Plane; nothing before the first."""
        return (await live_objects(self.access, declaration) or {}).get(declaration.name, {})
