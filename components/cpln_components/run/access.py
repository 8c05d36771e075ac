"""An org's API as a program reaches it: directly for reads, through the dynamic providers for writes."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import pulumi
import pulumi.dynamic

from cpln_components.client import ApiError, Client, NoCredentials, find_endpoint
from cpln_components.client.session import Session
from cpln_components.engine.outputs import output_of, value_of
from cpln_components.engine.overhead import lean_registrations
from cpln_components.engine.resources import ResourceWithWait, dynamic_resource
from cpln_components.engine.wire import UNKNOWN_ID
from cpln_components.errors import CplnError
from cpln_components.lifecycle.values import digest
from cpln_components.models.values import UNKNOWN, Json
from cpln_components.providers.base import Provider
from cpln_components.run.aliases import earlier_selves
from cpln_components.run.previous import DYNAMIC
from cpln_components.run.run import current
from cpln_components.run.toolchain import toolchain_warning
from cpln_components.run.waiting import in_thread, shared_task

T = TypeVar("T")


class Access:
    """The client and the provider for one token. A program has one `Access` for each token."""

    def __init__(self, token_key: str | None) -> None:
        config = pulumi.runtime.get_config
        if token_key is not None and ":" not in token_key:
            token_key = f"{pulumi.get_project()}:{token_key}"
        if token_key is not None and not config(token_key):
            raise CplnError(
                f"The config {token_key} is not set. Run `pulumi config set --secret {token_key}`."
            )
        self.token_key = token_key
        self._settings: dict[str, str | None] = {
            "token": config(token_key or "cpln:token"),
            "endpoint": config("cpln:endpoint"),
            "profile": config("cpln:profile"),
        }
        self.session = Session(**self._settings)

    @property
    def endpoint(self) -> str:
        return find_endpoint(endpoint=self._settings["endpoint"], profile=self._settings["profile"])

    @cached_property
    def client(self) -> Client | None:
        """The API client, or None without credentials or under Pulumi's mocks."""
        try:
            return None if current().mocked else self.session.client
        except NoCredentials:
            return None

    def require(self, needed_for: str) -> None:
        """Raises if an update has no credentials, so that it fails once and not in every provider call."""
        if current().applying:
            try:
                self.session.credentials  # noqa: B018
            except NoCredentials as error:
                raise NoCredentials(f"{error} They are needed for {needed_for}.") from None

    async def call(self, read: Callable[[Client], T]) -> T:
        return await in_thread(read, self.session.client)

    @shared_task
    async def listed(self, collection: str) -> dict[str, Json] | None:
        """The collection as it was when this run first asked; None if it cannot be asked."""
        try:
            return await in_thread(self.session.listed, collection) if self.client else None
        except ApiError as error:
            if error.status != 403:
                raise
            return None

    @cached_property
    def provider(self) -> pulumi.ProviderResource:
        """The provider of the dynamic resources.

        It is explicit, so that it works with default providers disabled and holds only these settings.
        """
        if warning := toolchain_warning(pulumi.get_root_directory()):
            current().warn_once(warning)
        settings: dict[str, Any] = {f"cpln:{name}": value for name, value in self._settings.items() if value}
        if "cpln:token" in settings:
            settings["cpln:token"] = pulumi.Output.secret(settings["cpln:token"])
        name = "cpln" if self.token_key is None else f"cpln-{self.token_key.replace(':', '-')}"
        return pulumi.ProviderResource("pulumi-python", name, settings)

    @cached_property
    def stack_id(self) -> pulumi.Output[str]:
        return output_of(stack_id(self.provider))

    def resource(
        self,
        provider: type[Provider],
        title: str,
        name: str,
        props: Mapping[str, Any],
        opts: pulumi.ResourceOptions,
    ) -> ResourceWithWait:
        """A dynamic resource of type `pulumi-python:dynamic/cpln:<title>`. It survives a change of parent."""
        aliases = earlier_selves(name, opts.parent, DYNAMIC + title)
        opts = pulumi.ResourceOptions.merge(
            opts, pulumi.ResourceOptions(provider=self.provider, aliases=aliases)
        )
        with lean_registrations():
            return dynamic_resource(provider, title, name, props, opts)


def access_for(token_key: str | None = None) -> Access:
    if not isinstance(token_key, str | None):
        raise CplnError(f"token_key is the name of a config key, not a {type(token_key).__name__}.")
    accesses = current().accesses
    if token_key not in accesses:
        accesses[token_key] = Access(token_key)
    return accesses[token_key]


async def stack_id(provider: pulumi.ProviderResource) -> Any:
    """An id that tells this stack from one of the same name in another backend.

    It is unknown in the stack's first preview. It comes from the provider's id, which Pulumi chooses at
    random and stores before the provider writes anything.
    """
    provider_id = await value_of(provider.id)
    return UNKNOWN if provider_id in (None, "", UNKNOWN, UNKNOWN_ID) else digest(provider_id)[:8]
