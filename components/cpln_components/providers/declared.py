"""The stored properties of one object on the api route, read as what they mean."""

import json
from dataclasses import dataclass
from functools import cached_property

from cpln_components.models.base import UNKNOWN
from cpln_components.models.kinds import KINDS, Kind
from cpln_components.models.values import Json
from cpln_components.providers import shares
from cpln_components.providers.edits import with_unmanaged
from cpln_components.providers.naming import path_of, title_of
from cpln_components.providers.ownership import Owner
from cpln_components.providers.refusals import secret_values


@dataclass(frozen=True)
class Declared:
    """A secret's data is apart from `object`, as JSON text, so that all of it is one Pulumi secret."""

    props: Json

    @property
    def org(self) -> str:
        return str(self.props["org"])

    @cached_property
    def body(self) -> Json:
        data = self.props.get("data")
        if data is None:
            return dict(self.props["object"])
        return {**self.props["object"], "data": data if data is UNKNOWN else json.loads(data)}

    @property
    def kind(self) -> Kind:
        return KINDS[self.body["kind"]]

    @property
    def title(self) -> str:
        return title_of(self.org, self.body)

    @property
    def collection(self) -> str:
        return self.kind.collection(self.org, self.body.get("gvc"))

    @property
    def path(self) -> str:
        return path_of(self.org, self.body)

    @property
    def reveal_path(self) -> str:
        """Where the whole object can be read, a secret's data included."""
        return f"{self.path}/-reveal" if self.kind.name == "secret" else self.path

    @cached_property
    def secrets(self) -> list[object]:
        """The values that no message may quote."""
        return secret_values(self.body)

    def flag(self, name: str) -> bool:
        return bool(self.props.get(name))

    def owner(self, holder: str) -> Owner:
        return Owner(self.props["owner"], holder, self.flag("keep"), self.flag("shared"))

    def managed_view(self, live: Json) -> Json:
        """The live object, as far as this declaration answers for it."""
        live = with_unmanaged(live, self.body, self.props.get("unmanaged", ()))
        return shares.own_view(live, self.body, self.org) if self.flag("shared") else live

    def over(self, live: Json, before: "Declared | None") -> Json:
        """What to store: the declaration, and what others manage as it is live."""
        body = with_unmanaged(self.body, live, self.props.get("unmanaged", ()))
        if not self.flag("shared"):
            return body
        formerly = shares.parts_of(before.body, self.org) if before else ()
        return shares.merged(body, live, self.org, formerly=formerly)


def split_data(body: Json) -> Json:
    """The `object` and `data` properties for an API-spelled object."""
    if body["kind"] != "secret":
        return {"object": body}
    data = body["data"]
    text = data if data is UNKNOWN else json.dumps(data, sort_keys=True)
    return {"object": {key: value for key, value in body.items() if key != "data"}, "data": text}
