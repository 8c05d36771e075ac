"""Creating, changing and deleting objects, and the refusals that only a server can make."""

import re
import time
from collections.abc import Collection

from cpln_sandbox.api.deployments import resume_stalled, roll_out
from cpln_sandbox.api.domains import check_ownership
from cpln_sandbox.api.kinds import CLOUDS, COMMON_FIELDS, KINDS, ORDER, SERVER_FIELDS
from cpln_sandbox.api.links import Address, references
from cpln_sandbox.api.replies import Json, Refusal
from cpln_sandbox.api.rewrites import rewrite
from cpln_sandbox.api.server_fields import complete
from cpln_sandbox.api.state import Entry, Org, World
from cpln_sandbox.api.statuses import follow_change
from cpln_sandbox.api.trees import each, first, tidy

VANISH_S = 0.3
# Objects that hold one of several keys, and must keep the one that they were made with.
_FIXED_CHOICES = {"mk8s": "spec.provider", "certificategenerator": "spec.acme.challenge"}


def prepare(
    world: World, org: Org, at: Address, sent: Json, method: str, dropped: Collection[str] = ()
) -> Json:
    """The object that writing `sent` would store. Nothing is changed.

    For a PATCH, `sent` is the merged object and `dropped` the top-level fields that `$drop` named.
    """
    entry = org.find(at)
    old = entry.body if entry else None
    if entry and entry.deleting:
        raise Refusal(409, f"{at} is being deleted")
    body = _writable(at, tidy(sent))
    if old:
        body = {key: tidy(old[key]) for key in _lasting(org, at, method, dropped) if key in old} | body
    # Only a POST gets this default, so an update that omits the field loses it.
    elif (method, at.kind) == ("POST", "gvc"):
        for spec in each(body, "spec", dict):
            spec.setdefault("endpointNamingFormat", "org")
    rewrite(body, at, keep_duplicates=method == "PATCH")
    for extra in org.extra_rewrites:
        extra.apply(body, at.kind)
    if old:
        _check_update(at, old, body, sent)
    else:
        _check_create(world, org, at, body)
    if org.refuses_dangling_links:
        _check_links(org, at, references(body, at) - (entry.references if entry else frozenset()))
    whole = complete(world, org, at, body, old)
    if at.kind == "serviceaccount":  # A key survives only if the write names it.
        named = set(each(sent, "keys.[].name", str))
        whole["keys"] = [key for key in whole["keys"] if key["name"] in named]
    return whole


def _lasting(org: Org, at: Address, method: str, dropped: Collection[str]) -> list[str]:
    """The fields that keep their stored value when this write leaves them out or sets them to null."""
    if at.kind == "identity":
        return [cloud for cloud in CLOUDS if org.ignores_cloud_drop or cloud not in dropped]
    if (method, at.kind) == ("PATCH", "policy") and "targetLinks" not in dropped:
        return ["targetLinks"]
    return []


def store(org: Org, at: Address, body: Json) -> Entry:
    entry = org.entries[at.kind].setdefault(at, Entry(at, body))
    entry.body = body
    entry.references = references({key: body[key] for key in body.keys() - SERVER_FIELDS}, at)
    if at.kind == "workload":
        roll_out(org, entry)
        for slow in (entry, *_volume_sets_of(org, entry)):
            slow.deleted_slowly = True
    elif at.kind in ("secret", "identity", "policy"):
        resume_stalled(org)
    follow_change(org, at)
    return entry


def delete(org: Org, entry: Entry) -> None:
    at, now = entry.at, time.monotonic()
    if entry.deleting:
        raise Refusal(404, f"{at} does not exist")
    if at.kind in ("org", "auditctx"):
        raise Refusal(405, f"An object of kind {at.kind} cannot be deleted")
    if entry.body.get("origin") == "builtin":
        raise Refusal(400, f"{at} is built in and cannot be deleted")
    if entry.body["tags"].get("cpln/protected") == "true":
        raise Refusal(400, f"{at} is protected: remove the tag cpln/protected first")
    if at.kind != "secret":  # The real service deletes a secret whatever uses it.
        _check_unused(org, entry)
    if at.kind == "workload":
        for volume_set in _volume_sets_of(org, entry):
            volume_set.attached_until = now + VANISH_S + org.detach_delay_s
    for doomed in org.all():
        if doomed is entry or doomed.at.parent == at:
            doomed.deleting = True
            if entry.deleted_slowly:
                org.vanishing.append((now + VANISH_S, doomed))
            else:
                org.remove(doomed)
    follow_change(org, at)


def _volume_sets_of(org: Org, workload: Entry) -> list[Entry]:
    return [found for at in workload.references if at.kind == "volumeset" and (found := org.find(at))]


def _check_unused(org: Org, entry: Entry) -> None:
    at = entry.at
    for user in org.all():
        if at in user.references and _needs(user.at, at) and user.at.kind not in ("policy", "group"):
            bound = at.kind in ("ipset", "volumeset") and not user.deleting
            raise Refusal(400 if bound else 409, f"{at} is in use by {user.at}")
    if time.monotonic() < entry.attached_until:
        raise Refusal(409, f"{at} is in use: its volumes are still attached")


def _needs(user: Address, target: Address) -> bool:
    return target.org == user.org and ORDER.get(target.kind, len(ORDER)) < ORDER[user.kind]


def _writable(at: Address, sent: Json) -> Json:
    kind = KINDS[at.kind]
    writable = COMMON_FIELDS | set(kind.fields.split())
    if unknown := sorted(sent.keys() - writable - SERVER_FIELDS - set(kind.read_only.split())):
        raise Refusal(400, f'"{unknown[0]}" is not allowed')
    for field, expected in (("kind", at.kind), ("name", at.name), ("gvc", at.gvc)):
        if sent.get(field, expected) != expected:
            raise Refusal(400, f'"{field}" must be {expected}, as in the path')
    for field in ("tags", "spec"):
        if not isinstance(sent.get(field, {}), dict):
            raise Refusal(400, f'"{field}" must be of type object')
    return {"name": at.name, **{key: value for key, value in sent.items() if key in writable}}


def _check_create(world: World, org: Org, at: Address, body: Json) -> None:
    if not re.fullmatch(r"[^-/?#\s][^/?#\s]*", at.name):
        raise Refusal(400, f'"name" is not valid: {at.name}')
    if at.kind in ("image", "user", "quota"):
        raise Refusal(405, f"An object of kind {at.kind} cannot be created this way")
    if at.kind == "location" and body.get("provider") != "byok":
        raise Refusal(400, 'Only a location with "provider" byok can be created')
    if at.kind == "domain":
        check_ownership(world, org, body)


def _check_update(at: Address, old: Json, body: Json, sent: Json) -> None:
    for field in ("id", "version"):
        if sent.get(field) not in (None, old[field]):
            raise Refusal(409, f"{at} has been modified: its {field} is {old[field]}, not {sent[field]}")
    if old.get("origin") == "builtin" and at.kind in ("policy", "auditctx"):
        raise Refusal(400, f"{at} is built in and cannot be changed")
    for path in KINDS[at.kind].immutable.split():
        before, after = first(old, path), first(body, path)
        if before is not None and before != after:
            raise Refusal(400, f'"{path}" is immutable: it is {before}, and cannot become {after}')
    if choice := _FIXED_CHOICES.get(at.kind):
        chosen, wanted = (", ".join(next(each(side, choice, dict), ())) for side in (old, body))
        if chosen != wanted:
            raise Refusal(400, f'"{choice}" is immutable: it is {chosen}, and cannot become {wanted}')


def _check_links(org: Org, at: Address, added: frozenset[Address]) -> None:
    for target in sorted(added, key=str):
        if _needs(at, target) and not ((entry := org.find(target)) and not entry.deleting):
            raise Refusal(400, f"{at} refers to {target}, which does not exist")
