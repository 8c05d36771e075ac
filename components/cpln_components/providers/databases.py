"""Records what a database was first started with, since its files keep that whatever is declared later."""

import secrets

from pulumi.dynamic import CreateResult, DiffResult, UpdateResult

from cpln_components.client import NoCredentials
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

    def create(self, props: Json) -> CreateResult:
        props = plain(props)
        password = props.get("given") or self._adopted_password(props) or secrets.token_hex(24)
        return CreateResult(props["title"], _remembered(props, password))

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        return DiffResult(changes=bool(changed(plain(_olds), _after_edit(_olds, _news), *_REMEMBERED)))

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        return UpdateResult(_after_edit(_olds, _news))

    def _adopted_password(self, props: Json) -> str | None:
        """The password of a database that an earlier stack kept, or None if there is none."""
        try:
            live = self.client.find(f"{props['adoptFrom']}/-reveal") if props.get("adoptFrom") else None
        except NoCredentials:
            return None
        data = live["data"] if live else None
        return data.get("password") if isinstance(data, dict) else None


def _remembered(props: Json, password: object) -> Json:
    return {name: props.get(name) for name in _REMEMBERED} | {"password": password}


def _after_edit(olds: Json, news: Json) -> Json:
    olds, news = plain(olds), plain(news)
    for what, after in news["fixed"].items():
        before = olds["fixed"].get(what)
        if before is not None and after is not UNKNOWN and after != before:
            raise CplnError(
                f"{news['title']}: {what} cannot change from {before} to {after}, because the database would "
                "start without its data. Change it back, or declare a second database under another name, "
                "copy the data there, and then remove this one."
            )
    password = news.get("given") or olds["password"]
    is_new = password is not UNKNOWN and password != olds["password"]
    if is_new and news.get("howToChange") and news["passwordVersion"] == olds["passwordVersion"]:
        raise CplnError(
            f"{news['title']}: the password differs from the one that the database has, and it would never "
            f"learn the new one, so every caller would be locked out. Change it back, or first "
            f"{news['howToChange']}, and then give password_version={olds['passwordVersion'] + 1}."
        )
    return _remembered(news, password) | {"fixed": olds["fixed"] | news["fixed"]}
