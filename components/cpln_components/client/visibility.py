"""Whether a list is complete. The API lists only what a token may view, and never says what it left out."""

import base64
import json
import secrets
from contextlib import suppress

from cpln_components.client.errors import ApiError
from cpln_components.client.rest import Client
from cpln_components.models.values import Json

_GROUPS_THAT_VIEW_ALL = ("superusers", "viewers")
_PERMISSIONS_THAT_VIEW = {"view", "edit", "manage"}


class Visibility:
    """Infers what one token may view in one org, since the API has no way to ask for a token's rights."""

    def __init__(self, client: Client, org: str, lists: dict[str, list[Json]] | None = None) -> None:
        """`lists` has the groups and the policies, by kind, if the caller has read them already."""
        self._client, self._org = client, org
        self._lists = dict(lists or {})

    def views_all(self, kind: str, collection: str) -> bool:
        """True only with proof that the token may view every object of a kind."""
        principals = self._principals()
        if any(f"/org/{self._org}/group/{name}" in principals for name in _GROUPS_THAT_VIEW_ALL):
            return True
        if any(_opens(policy, kind, principals) for policy in self._list("policy")):
            return True
        # The API may answer 403 for a missing object that the token could not view. If it does so for
        # policies but answers 404 for this kind, the token may view all of this kind.
        return self._shows_absence(collection) and not self._shows_absence(f"/org/{self._org}/policy")

    def _principals(self) -> set[str]:
        """The token's own link, and those of the groups that list it."""
        credentials = self._client.credentials
        if account := credentials.service_account:
            own = f"/org/{self._org}/serviceaccount/{account[1]}"
        else:
            own = f"/org/{self._org}/user/{_email(credentials.token)}"
        groups = (group for group in self._list("group") if own in (group.get("memberLinks") or ()))
        return {own, *(f"/org/{self._org}/group/{group['name']}" for group in groups)}

    def _list(self, kind: str) -> list[Json]:
        if kind not in self._lists:
            try:
                self._lists[kind] = self._client.list(f"/org/{self._org}/{kind}")
            except ApiError as error:
                if error.status != 403:
                    raise
                self._lists[kind] = []
        return self._lists[kind]

    def _shows_absence(self, collection: str) -> bool:
        try:
            return self._client.find(f"{collection}/absent-{secrets.token_hex(6)}") is None
        except ApiError as error:
            if error.status != 403:
                raise
            return False


def _opens(policy: Json, kind: str, principals: set[str]) -> bool:
    if (policy.get("targetKind"), policy.get("target")) != (kind, "all"):
        return False
    return any(
        _PERMISSIONS_THAT_VIEW.intersection(binding.get("permissions") or ())
        and principals.intersection(binding.get("principalLinks") or ())
        for binding in policy.get("bindings") or ()
    )


def _email(login: str) -> str | None:
    """The email address in a person's token, which is a JWT. It is None for any other token."""
    with suppress(IndexError, KeyError, TypeError, ValueError):
        return str(json.loads(base64.urlsafe_b64decode(login.split(".")[1] + "=="))["email"])
    return None
