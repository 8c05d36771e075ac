"""The provider of every kind that can be created."""

from pulumi.dynamic import CreateResult, DiffResult, ReadResult, UpdateResult

from .base import Json, Provider, changed, plain

INPUTS = (
    *("org", "owner", "object", "data", "keep", "adopt", "allowReplace"),
    *("shared", "unmanaged", "secretRevisions", "waivers"),
)


class ObjectProvider(Provider):
    """Each method loads `steps` only once it has work: an update with no change never loads the models."""

    def foresee(self, olds: Json, news: Json) -> None:
        if olds.get("object") != news["object"]:
            from . import steps

            steps.foresee(self.session, olds, news)

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        if not (fields := changed(_olds, _news, *INPUTS)):
            return DiffResult(changes=False)
        from . import steps

        return steps.diff(plain(_olds), plain(_news), fields)

    def create(self, props: Json) -> CreateResult:
        from . import steps

        return steps.create(self.client, plain(props))

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        from . import steps

        return UpdateResult(steps.update(self.client, plain(_olds), plain(_news)))

    def read(self, id_: str, props: Json) -> ReadResult:
        from . import steps

        if (outs := steps.read(self.session, plain(props))) is None:
            return ReadResult("", {})
        return ReadResult(id_, outs, {name: outs[name] for name in INPUTS if name in outs})

    def delete(self, _id: str, _props: Json) -> None:
        from . import removal

        removal.remove(self.client, plain(_props))
