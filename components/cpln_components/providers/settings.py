"""The org and built-in locations, which always exist: only the declared parts of them are changed."""

from collections.abc import Iterator

from pulumi.dynamic import CreateResult, DiffResult, ReadResult, UpdateResult

from cpln_components.client import ApiError, NotFound
from cpln_components.errors import CplnError
from cpln_components.models.compare import reconciled
from cpln_components.models.values import Json
from cpln_components.providers.base import Provider, changed, plain, say
from cpln_components.providers.declared import Declared
from cpln_components.providers.ownership import check_match
from cpln_components.providers.refusals import refusal

_INPUTS = ("org", "object", "keep", "adopt", "waivers")


class SettingsProvider(Provider):
    """A part is the description, one tag or one field of `spec`. Each gets its earlier value back when
    it is no longer declared."""

    def foresee(self, olds: Json, news: Json) -> None:
        if not olds:
            new = Declared(news)
            live = self._live(new)
            if new.flag("adopt"):
                check_match(new.org, new.body, _view(live, new.body))

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        return DiffResult(changes=bool(changed(_olds, _news, *_INPUTS)))

    def create(self, props: Json) -> CreateResult:
        new = Declared(plain(props))
        self.foresee({}, new.props)
        return CreateResult(new.path, self._set(new, dict(_parts(new.body)), {}))

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        new = Declared(plain(_news))
        return UpdateResult(self._set(new, dict(_parts(new.body)), plain(_olds["earlier"])))

    def read(self, id_: str, props: Json) -> ReadResult:
        state = Declared(plain(props))
        live = self._live(state)
        outs = {
            **state.props,
            "object": reconciled(state.body, _view(live, state.body), org=state.org),
            "observed": {"status": live.get("status") or {}},
        }
        return ReadResult(id_, outs, {name: outs[name] for name in _INPUTS if name in outs})

    def delete(self, _id: str, _props: Json) -> None:
        state = Declared(plain(_props))
        if state.flag("keep"):
            return say(f"{state.title} keeps its settings.")
        self._set(state, {}, state.props["earlier"])
        return say(f"{state.title} cannot be deleted; the settings declared here have their earlier values.")

    def _live(self, declared: Declared) -> Json:
        try:
            return self.client.get(declared.path)
        except NotFound:
            raise CplnError(
                f"{declared.title} does not exist, and cannot be created. Check its name."
            ) from None

    def _set(self, declared: Declared, wanted: Json, earlier: Json) -> Json:
        """`earlier` maps a part to a list of its earlier value, empty if it had none."""
        before = dict(_parts(self._live(declared)))
        remembered = {key: earlier.get(key, [before[key]] if key in before else []) for key in wanted}
        self.session.declared |= {(declared.path, key) for key in wanted}
        restored = {
            key: value[0] if value else None
            for key, value in earlier.items()
            if (declared.path, key) not in self.session.declared
        }

        def change(live: Json) -> Json | None:
            parts = dict(_parts(live))
            result = {key: value for key, value in (parts | restored | wanted).items() if value is not None}
            if result == parts:
                return None
            whole = _joined(result)
            return {"$replace/spec": whole.pop("spec"), "$replace/tags": whole.pop("tags"), **whole}

        try:
            live = self.client.edit(declared.path, change)
        except ApiError as error:
            raise refusal(declared.title, error.status, {"message": error.message}) from None
        return {**declared.props, "earlier": remembered, "observed": {"status": live.get("status") or {}}}


def _parts(body: Json) -> Iterator[tuple[str, object]]:
    if "description" in body:
        yield "description", body["description"]
    for section in ("spec", "tags"):
        if isinstance(body.get(section), dict):
            yield from ((f"{section}.{name}", value) for name, value in body[section].items())


def _joined(parts: Json) -> Json:
    body: Json = {"spec": {}, "tags": {}}
    for key, value in parts.items():
        section, _, name = key.partition(".")
        (body[section] if name else body)[name or section] = value
    return body


def _view(live: Json, declared: Json) -> Json:
    """The live values of the declared parts."""
    own = dict(_parts(declared))
    rest = {key: value for key, value in declared.items() if key not in ("description", "spec", "tags")}
    return rest | _joined({key: value for key, value in _parts(live) if key in own})
