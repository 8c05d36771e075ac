"""The api route: an object becomes a dynamic resource."""

from collections.abc import Awaitable
from typing import Any

import pulumi

from cpln_components.engine.outputs import as_input, spread, value_of
from cpln_components.engine.wire import plain
from cpln_components.lifecycle.drift import DELETED, OTHER_DATA
from cpln_components.lifecycle.secrets import hides_data
from cpln_components.models.values import UNKNOWN, Json
from cpln_components.providers.base import DRIFT, IN_STATE
from cpln_components.providers.objects import ObjectProvider
from cpln_components.providers.properties import body_properties, secret_properties
from cpln_components.providers.settings import SettingsProvider
from cpln_components.release.last_ready import undone_changes, was_rolled_back
from cpln_components.routes.drift import object_drift
from cpln_components.routes.route import OrgRoute, child_options
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.previous import PreviousObject
from cpln_components.run.registry import Prerequisites, Registration
from cpln_components.run.resource_options import ignored_fields
from cpln_components.run.run import current
from cpln_components.run.sharing import added_parts

_OUTPUTS = {"secret": ["revision"], "agent": ["bootstrap"]}
_SECRET_OUTPUTS = {"secret": ["data"], "agent": ["bootstrap"], "org": ["earlier"]}


class ApiRoute(OrgRoute):
    def __init__(self, access: Access) -> None:
        self.access = access

    def place(
        self,
        declaration: Declaration,
        parent: pulumi.Resource,
        needs: Prerequisites,
        handed_over: Awaitable[str | None] | None = None,
    ) -> Registration:
        """Registers the object's dynamic resource.

        `handed_over` gives the owner tag of an object that another route has released to this one.
        """
        self.access.require(f"{declaration.title}, which goes through the API")
        life, kind = declaration.lifecycle, declaration.kind
        earlier = current().previous.object(kind, declaration.state_name, "api")
        options = {
            "keep": life.keep,
            "adopt": life.adopt,
            "allowReplace": life.allow_replace,
            "allowDelete": life.allow_delete,
            "shared": declaration.shared,
            "unmanaged": list(declaration.unmanaged),
            "ignored": [list(steps) for steps in ignored_fields(declaration)],
            "waivers": life.waivers,
            "derivedFor": life.keep and life.derived_for,
            "handedOver": handed_over or _leaving_the_operator(declaration),
            IN_STATE: earlier and str(earlier.owner),
        }
        late = ["object", *([DRIFT] if earlier else ())]
        if hides_data(declaration.given):
            late.append("data")
        if needs.secrets:
            late.append("secretRevisions")
        if declaration.shared:
            late.append("spared")
        if was_rolled_back(declaration):
            late.append("rolledBack")
        inputs = current().task(self._late_inputs(declaration, needs, earlier))
        props = {
            "org": declaration.org,
            "owner": current().stack,
            "stackId": self.access.stack_id,
            **{name: value for name, value in options.items() if value},
            **spread(inputs, late),
            **dict.fromkeys(["observed", *_OUTPUTS.get(kind.name, ())]),
        }
        secret_outputs = _SECRET_OUTPUTS.get(kind.name)
        resource = self.access.resource(
            SettingsProvider if always_exists(declaration.given) else ObjectProvider,
            kind.title,
            declaration.state_name,
            props,
            child_options(
                declaration,
                parent,
                needs,
                body_at="object",
                additional_secret_outputs=secret_outputs,
                # Pulumi then says "retain", in a destroy's preview too. A derived object may become needless.
                retain_on_delete=(life.keep and not life.derived_for) or None,
            ),
        )

        async def output(name: str) -> Any:
            return plain(await value_of(vars(resource)[name])) or UNKNOWN

        async def revision() -> Any:
            found = await output("revision")
            if found is UNKNOWN and earlier and not current().applying:
                return _foreseen_revision(
                    earlier, (await declaration.resolved).value, (await inputs).get(DRIFT)
                )
            return found

        async def amend(fields: Json) -> None:
            def change(live: Json) -> Json:
                return {
                    f"$replace/{name}" if isinstance(value, dict) else name: value
                    for name, value in fields.items()
                    if live.get(name) != value
                }

            await self.access.call(lambda client: client.edit(declaration.path, change))

        return Registration(
            resource,
            accepted=current().task(output("observed")),
            revision=revision,
            in_state=lambda: output("object"),
            amend=amend,
        )

    async def _late_inputs(
        self, declaration: Declaration, needs: Prerequisites, earlier: PreviousObject | None
    ) -> Json:
        body = (await declaration.resolved).value
        inputs = {
            **body_properties(body),
            DRIFT: earlier and await object_drift(self.access, declaration, earlier, body),
            "secretRevisions": await needs.revisions(),
        }
        inputs["rolledBack"] = undone_changes(declaration, inputs["object"]) or None
        if earlier and declaration.shared:
            inputs["spared"] = sorted(earlier.desired.parts.keys() & added_parts(declaration)) or None
        return dict(as_input(inputs, secret_properties(declaration.kind.name)))


def _leaving_the_operator(declaration: Declaration) -> Awaitable[None] | None:
    """Removes the Secret of a kept secret that this route adopts, whichever route its org now has."""
    if declaration.kind.name != "secret" or not declaration.lifecycle.adopt:
        return None
    earlier = current().previous.object(declaration.kind, declaration.state_name, "k8s")
    if not (earlier and earlier.desired.keep):
        return None
    # Imported here, so that this route loads the Kubernetes libraries only then.
    from cpln_components.routes.operator.handover import hand_over_secret

    return current().task(hand_over_secret(declaration, earlier))


def _foreseen_revision(earlier: PreviousObject, secret: Json, drift: Any) -> Any:
    """The revision of a secret that a preview would update. An edit of only its labels keeps the old one."""
    new, stored = body_properties(secret), earlier.stored
    edited = {key for key in new["object"] | earlier.body if new["object"].get(key) != earlier.body.get(key)}
    restores_data = drift and (not isinstance(drift, list) or {DELETED, OTHER_DATA} & set(drift))
    if edited <= {"tags", "description"} and new.get("data") == stored.output("data") and not restores_data:
        return stored.output("revision") or UNKNOWN
    return UNKNOWN


def always_exists(body: Json) -> bool:
    """Whether the object is the org or a built-in location, which can only be adjusted."""
    return bool(body["kind"] == "org" or (body["kind"] == "location" and body["provider"] != "byok"))
