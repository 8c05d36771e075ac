"""Between Pulumi's Outputs and plain values in which a preview's unknowns are marked.

`Output.from_input` makes a whole structure unknown or secret for the sake of one leaf. Going leaf by leaf
lets rules and policies judge the rest.
"""

import asyncio
from collections.abc import Awaitable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import pulumi

from cpln_components.models.base import UNKNOWN, map_pending
from cpln_components.models.values import Path


@dataclass
class Resolved:
    value: Any = None
    secret_paths: list[Path] = field(default_factory=list)
    resources: set[pulumi.Resource] = field(default_factory=set)


async def resolve(data: Any) -> Resolved:
    result = Resolved()

    async def settle(value: Any, at: Path) -> Any:
        leaves: dict[Path, Any] = {}
        value = map_pending(value, lambda leaf, path: leaves.setdefault(path, leaf), at)
        for path, leaf in leaves.items():
            if leaf is not UNKNOWN:
                result.resources |= await leaf.resources()
                result.secret_paths += [path] * await leaf.is_secret()
                leaves[path] = await settle(await leaf.future(), path) if await leaf.is_known() else UNKNOWN
        return map_pending(value, lambda _, path: leaves[path], at) if leaves else value

    result.value = await settle(data, ())
    return result


async def value_of(output: Any) -> Any:
    """The plain value, or `UNKNOWN`."""
    return (await resolve(output)).value


def output_of(value: Awaitable[Any], *resources: pulumi.Resource) -> pulumi.Output[Any]:
    """An Output that is unknown if `value` gives `UNKNOWN`, and makes its users depend on `resources`."""
    future = asyncio.ensure_future(value)

    async def known() -> bool:
        return await future is not UNKNOWN

    async def plain() -> Any:
        return await future if await known() else None

    return pulumi.Output(set(resources), asyncio.ensure_future(plain()), asyncio.ensure_future(known()))


def as_input(value: Any, secret_paths: Collection[tuple[str, ...]] = ()) -> Any:
    """Plain data as a resource takes it. In `secret_paths`, `*` is any item of a list or map."""
    if () in secret_paths:
        return pulumi.Output.secret(as_input(value))
    if value is UNKNOWN:
        return output_of(asyncio.sleep(0, UNKNOWN))
    if isinstance(value, dict):
        return {key: as_input(item, _below(secret_paths, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [as_input(item, _below(secret_paths, "*")) for item in value]
    return value


def _below(paths: Collection[tuple[str, ...]], step: str) -> list[tuple[str, ...]]:
    return [path[1:] for path in paths if path[0] in ("*", step)]


def spread(inputs: "asyncio.Future[dict[str, Any]]", names: Iterable[str]) -> dict[str, Any]:
    """A resource's properties, whose names must be known before their values."""

    async def pick(name: str) -> Any:
        return (await inputs).get(name)

    return {name: asyncio.ensure_future(pick(name)) for name in names}


def refer(component: pulumi.ComponentResource, name: str) -> None:
    """Makes a component that stands for something owned elsewhere: `depends_on` takes it, to no effect."""
    pulumi.Resource.__init__(component, "", "", False, dependency=True)
    component._remote, component._type, component._name = False, type(component).__name__, name


class Gated(pulumi.CustomResource):
    """A resource whose dependants wait for more than its provider does.

    Whatever depends on a resource, by `depends_on` or through an Output, first awaits its URN.
    """

    _gated_urn: pulumi.Output[str] | None = None

    @property
    def urn(self) -> pulumi.Output[str]:
        return self._gated_urn or super().urn

    def hold_dependants(self, until: Awaitable[object]) -> None:
        registered = self.urn

        async def released() -> str | None:
            await until
            return await registered.future()

        self._gated_urn = output_of(released(), self)

    def released_output(self, name: str) -> pulumi.Output[Any]:
        """An output that even code which awaits it directly gets only after the wait."""
        return self.urn.apply(lambda _: vars(self)[name])

    async def written(self) -> bool:
        """Waits for the provider. False if the engine passed the resource over, as `--target` does."""
        return await self.id.is_known() and bool(await self.id.future())
