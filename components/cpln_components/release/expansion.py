"""Grows a volume set's volumes to its size. Control Plane gives `initialCapacity` only to new volumes."""

import asyncio
from dataclasses import replace
from typing import Any

import pulumi

from cpln_components.checks.catalog import NOT_RESIZED
from cpln_components.client import ApiError
from cpln_components.engine.wire import plain
from cpln_components.errors import CplnError
from cpln_components.models.values import UNKNOWN, Json, pending
from cpln_components.providers.commands import FAILED, send_command
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.registry import Registration
from cpln_components.run.resource_options import ignored_fields
from cpln_components.run.run import current
from cpln_components.run.waiting import wait_out

_TIMEOUT_S = 600
"""Control Plane's own limit for an expansion."""


async def plan_expansion(access: Access, declaration: Declaration, body: Json) -> None:
    """Names the volumes that the update expands. Without a token to do that, a larger size is refused."""
    earlier = current().previous.object(declaration.kind, declaration.state_name)
    live = await _listed(access, declaration) if access.client else earlier and earlier.body
    if not live or pending(body["spec"]) or NOT_RESIZED in declaration.lifecycle.waivers:
        return
    size = _size_of(replace(declaration.desired(body), ignored=ignored_fields(declaration)).over(live))
    if pending(size):
        return
    if access.client is None and current().applying and size > _size_of(live):
        raise CplnError(
            f"{declaration.title}: its volumes grow to {size} GB by a command, which takes a Control Plane "
            "token with `exec` on it. Set CPLN_TOKEN or the config cpln:token."
        )
    for location, volume in _smaller_than(size, live):
        pulumi.log.warn(
            f"{declaration.title}: an update expands volume {volume['index']} in {location} from "
            f"{volume['currentSize']:g} to {size} GB."
        )


async def expand(access: Access, declaration: Declaration, registration: Registration) -> None:
    """Expands the volumes once the volume set is written. It goes by their live sizes, so it can be rerun."""
    if await registration.accepted is UNKNOWN or not current().applying:
        return
    if NOT_RESIZED in declaration.lifecycle.waivers:
        return
    size = _size_of(plain(await registration.in_state()))
    if not _smaller_than(size, await _listed(access, declaration) or {}):
        return
    live = await access.call(lambda client: client.get(declaration.path))
    await asyncio.gather(*(_expand(access, declaration, *each, size) for each in _smaller_than(size, live)))


async def _expand(access: Access, declaration: Declaration, location: str, volume: Json, size: int) -> None:
    what = f"volume {volume['index']} in {location} of {declaration.title}"
    spec = {"location": location, "volumeIndex": volume["index"], "newStorageCapacity": size}

    def failure(cause: object) -> CplnError:
        return CplnError(f"Control Plane did not expand {what}, and the next update tries again: {cause}")

    try:
        path = await access.call(
            lambda client: send_command(client, declaration.path, {"type": "expandVolume", "spec": spec})
        )
    except ApiError as error:
        raise failure(error) from None

    async def obstacle() -> str | None:
        command = await access.call(lambda client: client.get(path))
        if (stage := command.get("lifecycleStage")) in FAILED:
            raise failure("; ".join((command.get("status") or {}).get("messages") or ()) or stage)
        return None if stage == "completed" else f"the command is {stage}"

    await wait_out(obstacle, f"{what} to expand", declaration.lifecycle.timeout_s or _TIMEOUT_S)


async def _listed(access: Access, declaration: Declaration) -> Json | None:
    listed = await access.listed(declaration.collection)
    return (listed or {}).get(declaration.name)


def _size_of(volume_set: Json) -> Any:
    return volume_set["spec"]["initialCapacity"]


def _smaller_than(size: int, volume_set: Json) -> list[tuple[str, Json]]:
    """The volumes that are smaller than `size`, each with its location."""
    return [
        (location["name"].rpartition("/")[2], volume)
        for location in (volume_set.get("status") or {}).get("locations") or ()
        for volume in location.get("volumes") or ()
        if volume.get("lifecycle") not in ("creating", "deleting", "deleted")
        and 0 < volume.get("currentSize", 0) < size
    ]
