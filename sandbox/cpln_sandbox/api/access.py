"""Who is calling, and what they may do."""

import base64
import secrets
import time

from cpln_sandbox.api.kinds import KINDS, implied_permissions
from cpln_sandbox.api.links import Address, parse
from cpln_sandbox.api.queries import matches
from cpln_sandbox.api.replies import Json, Refusal, timestamp
from cpln_sandbox.api.state import Entry, Key, Org, World
from cpln_sandbox.api.trees import each


def add_key(
    world: World,
    account: Entry,
    description: str,
    delay_s: float,
    *,
    every_org: bool = False,
    saml: bool = False,
) -> Json:
    """Adds a key to a service account. The reply is the only place where the key's value appears."""
    name = f"s{secrets.token_hex(8)}"
    owner = f"{account.at.org}.{account.at.name}.{secrets.token_hex(4)}"
    token = f"{name}.{base64.urlsafe_b64encode(owner.encode()).decode().rstrip('=')}.{secrets.token_hex(24)}"
    world.keys[token] = Key(name, account.at, time.monotonic() + delay_s, every_org, saml)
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
    """The rights of a service account or an identity in one org. None stands for a person in the console."""

    def __init__(self, org: Org, principal: Address | None, *, saml: bool = False) -> None:
        self.org = org
        self.link = principal.link if principal else None
        self.used_saml = saml or principal is None
        # A `memberQuery` selects users only, and the sandbox has none.
        groups = {at for at, group in org.entries["group"].items() if principal in group.references}
        self._principals = {principal, *groups}
        self._superuser = principal is None or Address(org.name, "group", "superusers") in groups

    @classmethod
    def of(cls, world: World, token: str, org: str) -> "Caller":
        if not (key := live_key(world, token)):
            raise Refusal(401, "The token is missing, not valid or revoked")
        if org not in world.orgs or not (key.every_org or key.account.org == org):
            raise Refusal(403, f"You have no access to /org/{org}")
        return cls(world.org(org), key.account._replace(org=org), saml=key.saml)

    def may(self, permission: str, at: Address) -> bool:
        if self._superuser or (permission, at.kind) == ("view", "org"):
            return True
        return any(
            parse(link) in self._principals
            for policy in self.org.entries["policy"].values()
            if not self._principals.isdisjoint(policy.references) and _match(self.org, policy.body, at)
            for binding in _granting(policy.body, permission)
            for link in each(binding, "principalLinks.[]", str)
        )

    def require(self, permission: str, at: Address) -> None:
        if not self.may(permission, at):
            raise Refusal(403, f"{self.link} is not granted [{permission}] on {at}")


def access_report(org: Org, at: Address) -> Json:
    """Who holds each permission on one object, and through which policy. A group is listed as itself."""
    permissions = []
    for name in sorted(KINDS[at.kind].permissions.split()):
        bindings = [
            {
                "principalLink": link,
                "grantingPolicyLink": policy.at.link,
                "grantedPermissions": binding["permissions"],
                "match": match,
            }
            for policy in org.entries["policy"].values()
            if (match := _match(org, policy.body, at))
            for binding in _granting(policy.body, name)
            for link in each(binding, "principalLinks.[]", str)
        ]
        permissions.append({"name": name, "bindings": bindings})
    links = [{"rel": "self", "href": f"{at}/-accessreport"}]
    return {"kind": "accessreport", "permissions": permissions, "created": timestamp(), "links": links}


def _granting(policy: Json, permission: str) -> list[Json]:
    """The bindings of a policy that give the permission, or one that implies it."""
    implied = implied_permissions(policy["targetKind"])
    enough = {permission, *(name for name, more in implied.items() if permission in more)}
    bindings = each(policy, "bindings.[]", dict)
    return [binding for binding in bindings if not enough.isdisjoint(each(binding, "permissions.[]", str))]


def _match(org: Org, policy: Json, at: Address) -> str | None:
    """How a policy targets an object, in the access report's words, or None if it does not."""
    if policy.get("targetKind") != at.kind:
        return None
    if policy.get("target") == "all":
        return "all"
    # The registry asks about a whole repository, which has no link.
    if at.kind == "image" and at.name.endswith(":*"):
        repository = {"name": at.name, "repository": at.name.removesuffix(":*"), "tags": {}, "links": []}
        return "query" if "targetQuery" in policy and matches(repository, policy["targetQuery"]) else None
    if at.link in each(policy, "targetLinks.[]", str):
        return "link"
    entry = org.find(at)
    if entry and "targetQuery" in policy and matches(entry.public, policy["targetQuery"]):
        return "query"
    return None
