"""Who is calling, and what they may do."""

import base64
import secrets
import time

from cpln_sandbox.api.kinds import implied_permissions
from cpln_sandbox.api.links import Address
from cpln_sandbox.api.queries import matches
from cpln_sandbox.api.replies import Json, Refusal, timestamp
from cpln_sandbox.api.state import Entry, Key, Org, World
from cpln_sandbox.api.trees import each


def add_key(
    world: World, account: Entry, description: str, delay_s: float, *, every_org: bool = False
) -> Json:
    """A new key, whose value is in this reply alone."""
    name = f"s{secrets.token_hex(8)}"
    owner = f"{account.at.org}.{account.at.name}.{secrets.token_hex(4)}"
    token = f"{name}.{base64.urlsafe_b64encode(owner.encode()).decode().rstrip('=')}.{secrets.token_hex(24)}"
    world.keys[token] = Key(name, account.at, time.monotonic() + delay_s, every_org)
    listed = {"name": name, "description": description, "created": timestamp()}
    set_keys(account, [*account.body["keys"], listed])
    return {**listed, "key": token}


def set_keys(account: Entry, keys: list[Json]) -> None:
    account.body = account.body | {"keys": keys, "version": account.body["version"] + 1}


def live_key(world: World, token: str) -> Key | None:
    key = world.keys.get(token)
    if key is None or time.monotonic() < key.works_from:
        return None
    account = world.orgs[key.account.org].find(key.account)
    return key if account and key.name in each(account.body, "keys.[].name", str) else None


class Caller:
    """A service account's rights in one org, for one request. No account means a person in the console."""

    def __init__(self, org: Org, account: str | None) -> None:
        self.org = org
        self.link = Address(org.name, "serviceaccount", account).link if account else None
        self._principals = {self.link}
        self._principals |= {
            at.link for at, group in org.entries["group"].items() if self.link in _members(group)
        }
        self._superuser = account is None or f"/org/{org.name}/group/superusers" in self._principals

    @classmethod
    def of(cls, world: World, token: str, org: str) -> "Caller":
        if not (key := live_key(world, token)):
            raise Refusal(401, "The token is missing, not valid or revoked")
        if org not in world.orgs or not (key.every_org or key.account.org == org):
            raise Refusal(403, f"You have no access to /org/{org}")
        return cls(world.org(org), key.account.name)

    def may(self, permission: str, at: Address) -> bool:
        if self._superuser or (permission, at.kind) == ("view", "org"):
            return True
        enough = {name for name, more in implied_permissions(at.kind).items() if permission in more}
        return any(
            self._binds(policy.body, {permission, *enough}) and self._targets(policy.body, at)
            for policy in self.org.entries["policy"].values()
            if policy.body.get("targetKind") == at.kind
        )

    def require(self, permission: str, at: Address) -> None:
        if not self.may(permission, at):
            raise Refusal(403, f"{self.link} is not granted [{permission}] on {at}")

    def _binds(self, policy: Json, permissions: set[str]) -> bool:
        return any(
            not permissions.isdisjoint(each(binding, "permissions.[]", str))
            and not self._principals.isdisjoint(each(binding, "principalLinks.[]", str))
            for binding in each(policy, "bindings.[]", dict)
        )

    def _targets(self, policy: Json, at: Address) -> bool:
        if policy.get("target") == "all" or at.link in each(policy, "targetLinks.[]", str):
            return True
        entry = self.org.find(at)
        return entry is not None and "targetQuery" in policy and matches(entry.public, policy["targetQuery"])


def _members(group: Entry) -> list[str]:
    """A `memberQuery` selects users only, and the sandbox has none."""
    return list(each(group.body, "memberLinks.[]", str))
