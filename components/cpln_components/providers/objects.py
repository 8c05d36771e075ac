"""The provider of every kind that can be created."""

from pulumi.dynamic import CreateResult, DiffResult, ReadResult, UpdateResult

from cpln_components.models.values import Json
from cpln_components.providers.base import Provider, changed, plain

INPUTS = (
    *("org", "owner", "object", "data", "keep", "adopt", "allowReplace"),
    *("shared", "unmanaged", "secretRevisions", "waivers"),
)


class ObjectProvider(Provider):
    """Each method loads `steps` only once it has work: an update with no change never loads the models."""

    def foresee(self, olds: Json, news: Json) -> None:
        if olds.get("object") != news["object"]:
            from cpln_components.providers import steps

            steps.foresee(self.session, olds, news)

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        if not (fields := changed(_olds, _news, *INPUTS)):
            return DiffResult(changes=False)
        from cpln_components.providers import steps

        return steps.diff(plain(_olds), plain(_news), fields)

    def create(self, props: Json) -> CreateResult:
        from cpln_components.providers import steps

        return steps.create(self.client, plain(props))

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        from cpln_components.providers import steps

        return UpdateResult(steps.update(self.client, plain(_olds), plain(_news)))

    def read(self, id_: str, props: Json) -> ReadResult:
        from cpln_components.providers import steps

        if (outs := steps.read(self.session, plain(props))) is None:
            return ReadResult("", {})
        return ReadResult(id_, outs, {name: outs[name] for name in INPUTS if name in outs})

    def delete(self, _id: str, _props: Json) -> None:
        from cpln_components.providers import removal

        removal.remove(self.client, plain(_props))
