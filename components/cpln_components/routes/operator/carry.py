"""Live values that a resource must carry along, because the operator writes objects whole."""

import json
from dataclasses import dataclass, field
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.base import UNKNOWN
from cpln_components.models.values import Json
from cpln_components.providers import shares
from cpln_components.providers.base import has_pending
from cpln_components.providers.edits import REDEPLOY_TAG, needs_redeploy, timestamp, with_unmanaged
from cpln_components.routes.access import Access
from cpln_components.routes.declaration import Declaration
from cpln_components.routes.operator.drift import synced_object
from cpln_components.routes.program import program

_PARTS = "cpln-components/parts"
_SECRET_REVISIONS = "cpln-components/secret-revisions"
_REDEPLOYED = "cpln-components/redeployed"


@dataclass
class Carry:
    declaration: Declaration
    here: Json | None
    """The resource as it is in the cluster."""
    notes: Json
    """Its annotations, if it is ours."""
    annotations: Json = field(default_factory=dict)
    """What the next run must know of this one."""

    async def over(self, access: Access, body: Json, live: Json | None, *, can_read: bool) -> Json:
        declaration = self.declaration
        if declaration.shared and not can_read and program().applying:
            raise CplnError(f"{declaration.title}: shared=True needs a Control Plane token that can view it.")
        if (declaration.shared or declaration.unmanaged) and can_read and program().applying:
            live = await access.call(
                lambda client: client.find(declaration.path)
            )  # the list may be old by now
        current = live or (synced_object(self.here) if self.here else None)
        if declaration.shared:
            body = self._with_others_parts(body, current)
        if current:
            body = with_unmanaged(body, current, declaration.unmanaged)
        return self._with_redeploy_tag(body, await declaration.revisions())

    def _with_others_parts(self, body: Json, current: Json | None) -> Json:
        org = self.declaration.org
        self.annotations[_PARTS] = _noted(body, sorted(shares.parts_of(body, org)))
        if _PARTS in self.notes:
            formerly = json.loads(self.notes[_PARTS])
        else:  # before it was shared, all of its parts were its owner's
            formerly = shares.parts_of(synced_object(self.here), org) if self.here and self.notes else ()
        return shares.merged(body, current, org, formerly=formerly) if current else body

    def _with_redeploy_tag(self, body: Json, revisions: Json) -> Json:
        """Once we have set the tag, it stays at its live value until a secret changes again."""
        if revisions:
            self.annotations[_SECRET_REVISIONS] = _noted(revisions, revisions)
        stamp = self.notes.get(_REDEPLOYED)
        tag = (self.here or {}).get("tags", {}).get(REDEPLOY_TAG, stamp)
        if needs_redeploy(json.loads(self.notes.get(_SECRET_REVISIONS, "{}")), revisions):
            stamp = tag = timestamp() if program().applying else UNKNOWN
        if stamp is None or body.get("tags") is UNKNOWN:
            return body
        self.annotations[_REDEPLOYED] = stamp
        return {**body, "tags": {**body.get("tags", {}), REDEPLOY_TAG: tag}}


def _noted(source: Json, value: object) -> Any:
    return UNKNOWN if has_pending(source) else json.dumps(value, sort_keys=True)
