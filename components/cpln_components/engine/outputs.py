"""Converts between Pulumi's Outputs and plain values in which a preview's unknowns are marked.

`Output.from_input` makes a whole structure unknown or secret if one leaf is. Resolving leaf by leaf lets
rules and policies judge the other leaves.
"""

import asyncio
from collections.abc import Awaitable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import pulumi

from cpln_components.engine.wire import with_secrets
from cpln_components.models.base import UNKNOWN, map_pending
from cpln_components.models.values import Path


@dataclass
class Resolved:
    """Data whose Outputs are replaced by their values, with their paths, secrecy and dependencies."""

    value: Any = None
    output_paths: list[Path] = field(default_factory=list)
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
                result.output_paths.append(path)
                if await leaf.is_secret():
                    result.secret_paths.append(path)
                leaves[path] = await settle(await leaf.future(), path) if await leaf.is_known() else UNKNOWN
        return map_pending(value, lambda _, path: leaves[path], at) if leaves else value

    result.value = await settle(data, ())
    return result


async def value_of(output: Any) -> Any:
    """The plain value of an Output, or `UNKNOWN` if a preview does not know it."""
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
    """Turns plain data into a resource's input, with Outputs for its unknowns and secrets.

    In `secret_paths`, `*` stands for any item of a list or map.
    """
    return with_secrets(_with_unknowns(value), secret_paths, pulumi.Output.secret)


def _with_unknowns(value: Any) -> Any:
    if value is UNKNOWN:
        return output_of(asyncio.sleep(0, UNKNOWN))
    if isinstance(value, dict):
        return {key: _with_unknowns(item) for key, item in value.items()}
    return [_with_unknowns(item) for item in value] if isinstance(value, list) else value


def spread(inputs: "asyncio.Future[dict[str, Any]]", names: Iterable[str]) -> dict[str, Any]:
    """Splits a future of all inputs into one future for each name.

    A resource must be given the names of its properties before their values are known.
    """

    async def pick(name: str) -> Any:
        return (await inputs).get(name)

    return {name: asyncio.ensure_future(pick(name)) for name in names}
