"""Resources and options that do a little more than the SDK's own."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from typing import Any, Self

import pulumi
from pulumi.dynamic import ResourceProvider, dynamic

from cpln_components.engine.outputs import output_of


class ResourceWithWait(pulumi.CustomResource):
    """A resource whose dependants wait for more than its provider does.

    Whatever depends on a resource, by `depends_on` or through an Output, first awaits its URN.
    """

    failure: pulumi.Resource | None = None
    """A failed resource that dependants get in place of this one, so that the engine skips them."""
    _held_urn: pulumi.Output[str] | None = None

    @property
    def urn(self) -> pulumi.Output[str]:
        return self._held_urn or super().urn

    async def registered_urn(self) -> str:
        """The URN as soon as the engine has answered, for the wait itself."""
        return await super().urn.future() or ""

    def hold_dependants(self, until: Awaitable[object]) -> None:
        registered = self.urn

        async def released() -> str | None:
            await until
            return await (self.failure.urn if self.failure else registered).future()

        self._held_urn = output_of(released(), self)

    def released_output(self, name: str) -> pulumi.Output[Any]:
        """An output that even code which awaits it directly gets only after the wait."""
        return self.urn.apply(lambda _: vars(self)[name])

    async def written(self) -> bool:
        """Waits for the provider. False if the resource was not created, as when --target leaves it out."""
        return await self.id.is_known() and bool(await self.id.future())


def dynamic_resource(
    provider: Callable[[], ResourceProvider],
    title: str,
    name: str,
    props: Mapping[str, Any],
    opts: pulumi.ResourceOptions,
) -> ResourceWithWait:
    """What `pulumi.dynamic.Resource` registers, with the type `pulumi-python:dynamic/cpln:<title>`."""
    inputs = {**props, dynamic.PROVIDER_KEY: _pickled(provider)}
    return ResourceWithWait(f"pulumi-python:dynamic/cpln:{title}", name, inputs, opts)


@cache
def _pickled(provider: Callable[[], ResourceProvider]) -> str:
    """A provider, which holds nothing, so that all of its resources can share one pickle.

    Each time, the SDK wraps two of pickle's methods and leaves them so. After some hundred times, the
    program's own dynamic providers could no longer be pickled.
    """
    return str(dynamic.serialize_provider(provider()))


class LateOptions(pulumi.ResourceOptions):
    """Options that may still be set until the resource's inputs have resolved.

    The SDK reads most options only then, but from a copy. A transform is the published way, but it sends the
    inputs back too, and a secret field then makes the whole input secret.
    """

    @classmethod
    def of(cls, options: pulumi.ResourceOptions) -> Self:
        late = cls()
        vars(late).update(vars(options))
        return late

    def __copy__(self) -> Self:
        return self


def refer(component: pulumi.ComponentResource, name: str) -> None:
    """Sets up a component that stands for something owned elsewhere, without registering it.

    `depends_on` accepts such a component, to no effect.
    """
    pulumi.Resource.__init__(component, "", "", False, dependency=True)
    component._remote, component._type, component._name = False, type(component).__name__, name
