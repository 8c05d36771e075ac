"""What the providers share: the client, one list per collection, and Pulumi's value conventions."""

import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from threading import Lock
from typing import Any

from pulumi.dynamic import CheckFailure, CheckResult, ConfigureRequest, ResourceProvider
from pulumi.output import Unknown

from cpln_components.client import ApiError, Client, Credentials, NoCredentials, NotFound, find_credentials
from cpln_components.errors import CplnError
from cpln_components.models.values import UNKNOWN, Json, pending


class Session:
    """The calls of one Pulumi operation. Credentials are looked for only when a call needs them."""

    def __init__(self, **settings: str | None) -> None:
        self._settings = settings
        self._client: Client | None = None
        self._lists: dict[str, dict[str, Json]] = {}
        self._locks: defaultdict[str, Lock] = defaultdict(Lock)
        self.declared: set[object] = set()
        """What this operation created or found. Pulumi deletes last, and must not delete these."""

    @cached_property
    def credentials(self) -> Credentials:
        return find_credentials(**self._settings)

    @property
    def client(self) -> Client:
        with self.lock("client"):
            self._client = self._client or Client(self.credentials)
            return self._client

    def lock(self, name: str) -> Lock:
        return self._locks[name]

    def listed(self, collection: str) -> dict[str, Json]:
        """The collection by name, as it was when first asked for. A missing GVC holds nothing."""
        with self.lock(collection):
            if collection not in self._lists:
                try:
                    items = self.client.list(collection)
                except NotFound:
                    items = []
                self._lists[collection] = {item["name"]: item for item in items}
            return self._lists[collection]


class Provider(ResourceProvider):
    """Holds nothing when it is pickled: settings arrive in `configure`, and CPLN_TOKEN is never saved."""

    serialize_as_secret_always = False
    session: Session

    def configure(self, req: ConfigureRequest) -> None:
        sys.tracebacklimit = 0  # the host prints whatever a provider raises
        if not hasattr(Provider, "session"):
            settings = {name: req.config.get(f"cpln:{name}") for name in ("token", "endpoint", "profile")}
            Provider.session = Session(**settings)

    @property
    def client(self) -> Client:
        return self.session.client

    def check(self, _olds: Json, news: Json) -> CheckResult:
        """Runs at preview too, where there may be no credentials. Writing checks everything again."""
        try:
            self.foresee(plain(_olds), plain(news))
        except NoCredentials:
            pass
        except CplnError as error:
            if not (isinstance(error, ApiError) and error.status == 403):
                return CheckResult(news, [CheckFailure("", str(error))])
        return CheckResult(news, [])

    def foresee(self, olds: Json, news: Json) -> None:
        """Raises what the write would. `olds` is empty before a create."""


def plain(value: Any) -> Any:
    """Undoes Pulumi's transport, in which every number is a float."""
    return rebuilt(value, _plain_leaf)


def _plain_leaf(value: object) -> object:
    if isinstance(value, Unknown):
        return UNKNOWN
    return int(value) if isinstance(value, float) and value.is_integer() else value


def rebuilt(value: Any, leaf: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: rebuilt(item, leaf) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rebuilt(item, leaf) for item in value]
    return leaf(value)


def has_pending(value: object) -> bool:
    """Whether plain data holds an Output or an unknown."""
    if isinstance(value, Mapping):
        return any(map(has_pending, value.values()))
    return any(map(has_pending, value)) if isinstance(value, list | tuple) else pending(value)


def changed(olds: Json, news: Json, *names: str) -> list[str]:
    return [name for name in names if olds.get(name) != news.get(name)]


def digest(*values: object) -> str:
    """A short stable fingerprint. Never give it a secret: short ones could be guessed from it."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:12]


def say(message: str) -> None:
    """Pulumi shows a provider's standard error among its diagnostics."""
    print(message, file=sys.stderr, flush=True)
