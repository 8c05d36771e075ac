"""Says at preview which objects an update adopts, since Pulumi shows each of them as a create."""

import pulumi

from cpln_components.client.helm_releases import revision_secrets
from cpln_components.lifecycle.adoption import adoption_notice, other_tool_warning, release_warning
from cpln_components.models.kinds import KINDS
from cpln_components.models.managers import manager_of
from cpln_components.models.values import Json
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.run import current
from cpln_components.run.waiting import shared_task


async def announce_adoption(access: Access, declaration: Declaration, component: pulumi.Resource) -> None:
    """Announces that an object with adopt=True is being adopted.

    One that is in the stack's state already, or does not exist, is not announced.
    """
    if current().previous.object(declaration.kind, declaration.state_name):
        return
    if live := await _live(access, declaration):
        manager = manager_of({"kind": declaration.kind.name, **live})
        pulumi.log.info(adoption_notice(declaration.title, manager), component)
        if (
            manager
            and manager.tool == "helm"
            and await warn_of_release(access, declaration.org, manager.name)
        ):
            return
        if warning := other_tool_warning(manager):
            current().warn_once(warning)


@shared_task
async def warn_of_release(access: Access, org: str, name: str) -> list[str]:
    """Says how to let go of a Helm release, if the token sees it. Returns the names of its secrets."""
    listed = await access.listed(KINDS["secret"].collection(org)) or {}
    secrets = revision_secrets(listed.values()).get(name, [])
    if secrets:
        current().warn_once(release_warning(org, name, secrets))
    return secrets


async def _live(access: Access, declaration: Declaration) -> Json | None:
    if declaration.kind.name == "org" and access.client:
        return await access.call(lambda client: client.find(declaration.path))
    listed = await access.listed(declaration.collection)
    return (listed or {}).get(declaration.name)
