"""Which identities the declared policies let reveal which secrets."""

from collections import defaultdict

from cpln_components.checks.fields import Field, items_of
from cpln_components.checks.views import ObjectView
from cpln_components.models.links import Link

REVEALING_PERMISSIONS = ("reveal", "edit", "manage")
"""On a secret, `edit` implies `reveal`, and `manage` implies every permission."""
_EVERY_SECRET = "*"


class SecretGrants:
    """The grants on one org's secrets. A partly unknown policy is taken to grant all that it might."""

    def __init__(self) -> None:
        self._revealed: defaultdict[Link, set[str]] = defaultdict(set)
        self._revealed_to_unknown: set[str] = set()

    def add(self, policy: ObjectView) -> None:
        if policy["targetKind"].text("") not in (None, "secret"):
            return
        secrets = _targets(policy)
        for binding in items_of(policy["bindings"]):
            permissions = {each.text() for each in items_of(binding["permissions"])}
            revealed = secrets if permissions & {*REVEALING_PERMISSIONS, None} else set()
            for principal in items_of(binding["principalLinks"]):
                self._grant(policy, principal, revealed)

    def binds(self, identity: Link) -> bool:
        """Whether a policy on secrets names the identity, with whatever permission."""
        return identity in self._revealed

    def may_reveal(self, identity: Link, secret: str) -> bool:
        granted = (self._revealed.get(identity, set()), self._revealed_to_unknown)
        return any(secret in names or _EVERY_SECRET in names for names in granted)

    def _grant(self, policy: ObjectView, principal: Field, secrets: set[str]) -> None:
        if not principal.known:
            self._revealed_to_unknown |= secrets
        elif (link := policy.link_in(principal)) and link.kind == "identity":
            self._revealed[link] |= secrets
            # The link without its GVC serves a workload whose file names no GVC.
            self._revealed[Link(link.kind, link.name)] |= secrets


def _targets(policy: ObjectView) -> set[str]:
    """The names of the secrets that a policy covers. A query is taken to select every secret."""
    if policy["target"].value is not None or policy["targetQuery"].value is not None:
        return {_EVERY_SECRET}
    links = [policy.link_in(each) for each in items_of(policy["targetLinks"])]
    return {link.name if link else _EVERY_SECRET for link in links}
