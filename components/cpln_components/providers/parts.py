"""Members, bindings and routes added to an object that is owned elsewhere."""

from collections.abc import Collection

from pulumi.dynamic import CreateResult, DiffResult, ReadResult, UpdateResult

from cpln_components.client import ApiError, NotFound
from cpln_components.errors import CplnError
from cpln_components.models.compare import differences
from cpln_components.models.values import Json
from cpln_components.providers import shares
from cpln_components.providers.base import Provider, Session, changed, plain
from cpln_components.providers.declared import Declared
from cpln_components.providers.ownership import Owner
from cpln_components.providers.refusals import refusal

_INPUTS = ("org", "owner", "object", "adopt", "waivers")


class PartProvider(Provider):
    """`object` is the target's kind and name, with only the parts to add."""

    def foresee(self, olds: Json, news: Json) -> None:
        new = Declared(news)
        if olds.get("object") == news["object"] or not (live := self.client.find(new.path)):
            return  # the target may be made earlier in this update
        _check_free(new, live, _own_parts(olds, new))
        if (owner := Owner.of(live)) and owner.stack != news["owner"]:
            check_shared(new.title, live)

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        moved = Declared(plain(_olds)).path != Declared(plain(_news)).path
        return DiffResult(changes=bool(changed(_olds, _news, *_INPUTS)), replaces=["object"] * moved)

    def create(self, props: Json) -> CreateResult:
        new = Declared(plain(props))
        self._add(new, ())
        return CreateResult(new.path, props)

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        new = Declared(plain(_news))
        self._add(new, _own_parts(plain(_olds), new))
        return UpdateResult(_news)

    def read(self, id_: str, props: Json) -> ReadResult:
        state = Declared(plain(props))
        if (live := self.client.find(state.path)) is None:
            return ReadResult("", {})
        own = shares.parts_of(state.body, state.org)
        present = {key: part for key, part in shares.parts_of(live, state.org).items() if key in own}
        outs = dict(state.props)
        if differences(
            shares.with_parts(state.body, own), found := shares.with_parts(state.body, present), org=state.org
        ):
            outs["object"] = found
        return ReadResult(id_, outs, {name: outs[name] for name in _INPUTS if name in outs})

    def delete(self, _id: str, _props: Json) -> None:
        state = Declared(plain(_props))
        withdraw(self.session, state.org, state.path, shares.parts_of(state.body, state.org))

    def _add(self, new: Declared, formerly: Collection[str]) -> None:
        live = self.client.find(new.path)
        if live is None:
            raise CplnError(f"{new.title} does not exist, so nothing can be added to it. Check its name.")
        check_shared(new.title, live)
        _check_free(new, live, formerly)
        try:
            contribute(self.session, new.org, new.path, shares.parts_of(new.body, new.org), formerly)
        except ApiError as error:
            raise refusal(new.title, error.status, {"message": error.message}) from None


def check_shared(title: str, live: Json) -> None:
    if (owner := Owner.of(live)) and not owner.shared:
        raise CplnError(
            f"{title} is declared whole by stack {owner.stack}, which would undo this addition. "
            "Deploy it there with shared=True first."
        )


def contribute(
    session: Session, org: str, path: str, parts: shares.Parts, formerly: Collection[str] = ()
) -> None:
    """Adds `parts` and drops those of `formerly` that nothing in this update declares."""
    session.declared |= {(path, key) for key in parts}
    seen: set[str] | None = None

    def change(live: Json) -> Json | None:
        nonlocal seen
        present = shares.parts_of(live, org)
        seen = set(present) if seen is None else seen
        rest = {k: v for k, v in present.items() if k not in formerly or (path, k) in session.declared}
        wanted = shares.with_parts(live, parts | rest | parts)
        if not differences(wanted, live, org=org):
            return None
        if raced := (parts.keys() & present.keys()) - seen:
            raise CplnError(f"{path}: another writer has just added {min(raced)}. Choose another.")
        field = shares.SHARED_FIELD[live["kind"]]
        return {f"$replace/{field}" if field == "spec" else field: wanted[field]}

    with session.lock(path):
        session.client.edit(path, change)


def withdraw(session: Session, org: str, path: str, keys: Collection[str]) -> None:
    try:
        contribute(session, org, path, {}, keys)
    except NotFound:
        return


def _own_parts(olds: Json, new: Declared) -> Collection[str]:
    if not olds or Declared(olds).path != new.path:
        return ()
    return shares.parts_of(olds["object"], new.org)


def _check_free(new: Declared, live: Json, formerly: Collection[str]) -> None:
    present = shares.parts_of(live, new.org)
    taken = [key for key in shares.parts_of(new.body, new.org) if key in present and key not in formerly]
    if taken and not new.flag("adopt"):
        raise CplnError(
            f"{new.title} already has {taken[0]}, which removing this resource would take from whoever added "
            "it. Leave it out, or take it over with adopt=True."
        )
