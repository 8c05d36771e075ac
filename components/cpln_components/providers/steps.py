"""What `ObjectProvider` does, on plain properties."""

import secrets

from pulumi.dynamic import CreateResult, DiffResult

from cpln_components.client import Client
from cpln_components.models.compare import canonical, minimal, reconciled
from cpln_components.models.values import Json
from cpln_components.providers.base import Session, digest, has_pending
from cpln_components.providers.declared import Declared, split_data
from cpln_components.providers.edits import check_replace, immutable_changes, with_unmanaged
from cpln_components.providers.ownership import Owner
from cpln_components.providers.writing import Write


def foresee(session: Session, olds: Json, news: Json) -> None:
    new = Declared(news)
    if olds:
        old = Declared(olds)
        check_replace(
            new.org, old.body, new.body, allow_replace=new.flag("allowReplace"), was_kept=old.flag("keep")
        )
    elif live := session.listed(new.collection).get(new.body["name"]):
        Write(session.client, new, None, holder="api-new").check_claim(live)


def diff(olds: Json, news: Json, fields: list[str]) -> DiffResult:
    """`fields` are the properties that are not the same to the letter."""
    old, new = Declared(olds), Declared(news)
    if immutable_changes(old.body, new.body):
        return DiffResult(changes=True, replaces=["object"], delete_before_replace=True)
    if set(fields) - {"object", "data"} or has_pending(new.body):
        return DiffResult(changes=True)
    wanted = with_unmanaged(new.body, old.body, news.get("unmanaged", ()))
    return DiffResult(changes=canonical(old.body, org=new.org) != canonical(wanted, org=new.org))


def create(client: Client, props: Json) -> CreateResult:
    new = Declared(props)
    return CreateResult(new.path, _write(client, new, None, f"api-{secrets.token_hex(6)}"))


def update(client: Client, olds: Json, news: Json) -> Json:
    return _write(client, Declared(news), Declared(olds), olds["holder"])


def read(session: Session, props: Json) -> Json | None:
    """Takes only real differences into the properties. The holder and `keep` never change here."""
    state = Declared(props)
    listed = {} if state.kind.name == "secret" else session.listed(state.collection)
    # A list shows only what the caller may view, so absence from it proves nothing.
    live = listed.get(state.body["name"]) or session.client.find(state.reveal_path)
    if live is None:
        return None
    outs = {**props, **_observed(live)}
    if not props["fingerprint"] or _fingerprint(state, live) != props["fingerprint"]:
        outs |= split_data(
            reconciled(state.body, state.managed_view(live), org=state.org, gvc=live.get("gvc"))
        )
    if (tagged := Owner.of(live)) != state.owner(props["holder"]):
        outs["owner"] = f"(tagged {tagged})"
    return outs


def _write(client: Client, new: Declared, old: Declared | None, holder: str) -> Json:
    write = Write(client, new, old, holder=holder)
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


def _observed(live: Json) -> Json:
    status = {key: value for key, value in (live.get("status") or {}).items() if key != "bootstrapConfig"}
    return {"observed": {"status": status, "alias": live.get("alias")}}


def _fingerprint(declared: Declared, live: Json) -> str:
    """Of the object as the server stored our write, so a default that we don't know is no drift."""
    if declared.kind.name == "secret" or declared.secrets:
        return ""  # a short value could be guessed from it
    return digest(minimal(declared.managed_view(live), org=declared.org))
