"""Create, read, update, delete and diff for every kind that can be created."""

import secrets

from pulumi.dynamic import CreateResult, DiffResult, ReadResult, UpdateResult

from ..models.base import map_pending
from ..models.compare import canonical, minimal, reconciled
from .base import Json, Provider, changed, digest, plain
from .declared import INPUTS, Declared, split_data
from .edits import check_replace, immutable_changes, with_unmanaged
from .ownership import Owner
from .removal import remove
from .writing import Write


class ObjectProvider(Provider):
    def foresee(self, olds: Json, news: Json) -> None:
        new = Declared(news)
        if olds.get("object") == news["object"]:
            return
        if olds:
            old = Declared(olds)
            check_replace(
                new.org, old.body, new.body, allow_replace=new.flag("allowReplace"), was_kept=old.flag("keep")
            )
        elif live := self.session.listed(new.collection).get(new.body["name"]):
            Write(self.client, new, None, holder="api-new").check_claim(live)

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        olds, news = plain(_olds), plain(_news)
        fields = changed(olds, news, *INPUTS)
        if not fields:
            return DiffResult(changes=False)
        old, new = Declared(olds), Declared(news)
        if immutable_changes(old.body, new.body):
            return DiffResult(changes=True, replaces=["object"], delete_before_replace=True)
        return DiffResult(changes=bool(set(fields) - {"object", "data"}) or not _equivalent(old, new))

    def create(self, props: Json) -> CreateResult:
        new = Declared(plain(props))
        return CreateResult(new.path, self._write(new, None, f"api-{secrets.token_hex(6)}"))

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        return UpdateResult(self._write(Declared(plain(_news)), Declared(plain(_olds)), _olds["holder"]))

    def read(self, id_: str, props: Json) -> ReadResult:
        """Takes only real differences into the inputs. The holder and `keep` never change here."""
        state = Declared(plain(props))
        listed = {} if state.kind.name == "secret" else self.session.listed(state.collection)
        # A list shows only what the caller may view, so absence from it proves nothing.
        live = listed.get(state.body["name"]) or self.client.find(state.reveal_path)
        if live is None:
            return ReadResult("", {})
        outs = {**state.props, **_observed(live)}
        if not props["fingerprint"] or _fingerprint(state, live) != props["fingerprint"]:
            found = reconciled(state.body, state.managed_view(live), org=state.org, gvc=live.get("gvc"))
            outs |= split_data(found)
        if (tagged := Owner.of(live)) != state.owner(props["holder"]):
            outs["owner"] = f"(tagged {tagged})"
        return ReadResult(id_, outs, {name: outs[name] for name in INPUTS if name in outs})

    def delete(self, _id: str, _props: Json) -> None:
        remove(self.client, Declared(plain(_props)))

    def _write(self, new: Declared, old: Declared | None, holder: str) -> Json:
        write = Write(self.client, new, old, holder=holder)
        live = write.run()
        same_data = old is not None and old.props.get("data") == new.props.get("data")
        return {
            **new.props,
            **_observed(live),
            "holder": holder,
            "objectId": live["id"],
            "fingerprint": _fingerprint(new, live),
            "revision": old.props["revision"] if old and same_data else f"{live['id'][:8]}.{live['version']}",
            "bootstrap": write.bootstrap or (old.props.get("bootstrap") if old else None),
        }


def _equivalent(old: Declared, new: Declared) -> bool:
    unknown: list[object] = []
    map_pending(new.body, lambda leaf, _: unknown.append(leaf))
    if unknown:
        return False
    before, after = old.body, with_unmanaged(new.body, old.body, new.props.get("unmanaged", ()))
    return canonical(before, org=new.org) == canonical(after, org=new.org)


def _observed(live: Json) -> Json:
    status = {key: value for key, value in (live.get("status") or {}).items() if key != "bootstrapConfig"}
    return {"observed": {"status": status, "alias": live.get("alias")}}


def _fingerprint(declared: Declared, live: Json) -> str:
    """Of the object as the server stored our write, so a default that we don't know is no drift."""
    if declared.kind.name == "secret" or declared.secrets:
        return ""  # a short value could be guessed from it
    return digest(minimal(declared.managed_view(live), org=declared.org))
