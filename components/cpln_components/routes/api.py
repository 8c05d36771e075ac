"""The api route: an object becomes a dynamic resource."""

from typing import Any

import pulumi

from cpln_components.models.base import UNKNOWN
from cpln_components.models.values import Json
from cpln_components.providers.base import has_pending, plain
from cpln_components.providers.declared import split_data
from cpln_components.providers.objects import ObjectProvider
from cpln_components.providers.refusals import secret_fields
from cpln_components.providers.settings import SettingsProvider
from cpln_components.routes.access import Access
from cpln_components.routes.declaration import Declaration, Placed
from cpln_components.routes.outputs import as_input, spread, value_of
from cpln_components.routes.program import program


class ApiRoute:
    def __init__(self, access: Access) -> None:
        self.access = access

    def place(self, declaration: Declaration, parent: pulumi.Resource) -> Placed:
        self.access.require(f"{declaration.title}, which goes through the API")
        life, kind = declaration.lifecycle, declaration.kind
        late = [
            "object",
            *["data"] * (kind.name == "secret"),
            *["secretRevisions"] * bool(declaration.secrets),
        ]
        options = {
            "keep": life.keep,
            "adopt": life.adopt,
            "allowReplace": life.allow_replace,
            "shared": declaration.shared,
            "unmanaged": list(declaration.unmanaged),
            "waivers": life.waivers,
        }
        secret_outputs = {"secret": ["data"], "agent": ["bootstrap"]}.get(kind.name)
        props = {
            "org": declaration.org,
            "owner": program().stack,
            **{name: value for name, value in options.items() if value},
            **spread(program().task(_inputs(declaration)), late),
            **dict.fromkeys(
                ["observed", *{"secret": ["revision"], "agent": ["bootstrap"]}.get(kind.name, [])]
            ),
        }
        resource = self.access.resource(
            SettingsProvider if always_exists(declaration.given) else ObjectProvider,
            kind.title,
            declaration.state_name,
            props,
            declaration.child_options(parent, additional_secret_outputs=secret_outputs),
        )

        async def accepted() -> Any:
            return plain(await value_of(vars(resource)["observed"])) or UNKNOWN

        return Placed(resource, program().task(accepted()), lambda: value_of(vars(resource)["revision"]))


def always_exists(body: Json) -> bool:
    """The org and built-in locations can only be adjusted."""
    return bool(body["kind"] == "org" or (body["kind"] == "location" and body["provider"] != "byok"))


async def _inputs(declaration: Declaration) -> Json:
    body = (await declaration.resolved).value
    if declaration.kind.name != "secret":
        return {
            "object": as_input(body, secret_fields(declaration.kind.name)),
            "secretRevisions": as_input(await declaration.revisions()),
        }
    if has_pending(body["data"]):
        body = {**body, "data": UNKNOWN}
    return dict(as_input(split_data(body), [("data",)]))
