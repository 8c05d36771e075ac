"""Records what a database was first started with, since its files keep that whatever is declared later."""

import secrets
from contextlib import suppress

from pulumi.dynamic import CreateResult, DiffResult, UpdateResult

from cpln_components.client import ApiError, NoCredentials
from cpln_components.engine.wire import plain
from cpln_components.errors import CplnError
from cpln_components.models.values import UNKNOWN, Json
from cpln_components.providers.base import Provider, changed

_REMEMBERED = ("password", "passwordVersion", "fixed")


class DatabaseProvider(Provider):
    """Makes the password once, and refuses the edits that the running database could not follow.

    It writes nothing to Control Plane and reads nothing in a refresh, so a secret that was edited or deleted
    in the console gets the database's real password back.
    """

    def precheck(self, olds: Json, news: Json) -> None:
        if not olds:
            self._refuse_other_password(news)

    def create(self, props: Json) -> CreateResult:
        props = plain(props)
        self._refuse_other_password(props)
        password = props.get("given") or self._adopted_password(props) or secrets.token_hex(24)
        remembered = {name: props.get(name) for name in _REMEMBERED}
        return CreateResult(props["title"], remembered | {"password": password})

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        return DiffResult(changes=bool(changed(plain(_olds), _after_edit(_olds, _news), *_REMEMBERED)))

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        return UpdateResult(_after_edit(_olds, _news))

    def _refuse_other_password(self, props: Json) -> None:
        """Keeps a password that a kept database does not have from being recorded as its own."""
        if not isinstance(given := props.get("given"), str):
            return
        with suppress(ApiError):  # A token that may not reveal the kept secret has to rely on `password`.
            if self._adopted_password(props) not in (None, given):
                raise CplnError(
                    f"{props['title']}: it exists already, and its secret {props['adoptFrom']} has another "
                    "password. Leave out password= to go on with that one, and change it in a later update."
                )

    def _adopted_password(self, props: Json) -> str | None:
        """The password of a database that an earlier stack kept, or None if there is none."""
        try:
            live = self.client.find(f"{props['adoptFrom']}/-reveal") if props.get("adoptFrom") else None
        except NoCredentials:
            return None
        data = live["data"] if live else None
        return data.get("password") if isinstance(data, dict) else None


def _after_edit(olds: Json, news: Json) -> Json:
    olds, news = plain(olds), plain(news)
    for what, after in news["fixed"].items():
        before = olds["fixed"].get(what)
        if before is not None and after is None:
            raise CplnError(
                f"{news['title']}: {what} was {before}, and is no longer stated. With another one the "
                f"database would start without its data, so name {before} in the image's tag."
            )
        if before is not None and after is not UNKNOWN and after != before:
            raise CplnError(
                f"{news['title']}: {what} cannot change from {before} to {after}, because the database would "
                "start without its data. Change it back, or declare a second database under another name, "
                "copy the data there, and then remove this one."
            )
    password = news.get("given") or olds["password"]
    is_new = password is not UNKNOWN and password != olds["password"]
    if is_new and news.get("howToChange") and news["passwordVersion"] <= olds["passwordVersion"]:
        raise CplnError(
            f"{news['title']}: the password differs from the one that the database has, and it would never "
            f"learn the new one, so every caller would be locked out. Change it back, or first "
            f"{news['howToChange']}, and then give password_version={olds['passwordVersion'] + 1}."
        )
    # The highest version is kept, so that going back to an earlier commit confirms no password.
    version = max(news["passwordVersion"], olds["passwordVersion"])
    return {"password": password, "passwordVersion": version, "fixed": olds["fixed"] | news["fixed"]}
