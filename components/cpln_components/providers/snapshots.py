"""Snapshots of volume sets, which a job takes before its run."""

import shlex
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from cpln_components.client import ApiError, Client
from cpln_components.errors import CplnError
from cpln_components.models.links import parse_link
from cpln_components.models.values import Json
from cpln_components.providers.base import say
from cpln_components.providers.commands import CommandFailed, await_command, send_command

_WITHOUT_DATA = ("creating", "deleted")
_DETACHED = ("unbound", "unused")
_LONGEST_JOB_NAME = 36


def take_snapshots(client: Client, job: str, volume_sets: Sequence[str], timeout_s: float) -> list[Json]:
    """Takes a snapshot of each volume, all under one name.

    Returns when all are complete, and raises otherwise.
    """
    name = f"before-{job.rpartition('/')[2][:_LONGEST_JOB_NAME]}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    deadline = time.monotonic() + timeout_s
    try:
        taken = [
            {"volumeSet": link, "location": location, "volumeIndex": index, "snapshotName": name}
            for link in volume_sets
            for location, index in _volumes(client, link)
        ]
        commands = [_start(client, snapshot) for snapshot in taken]
        for snapshot, command in zip(taken, commands, strict=True):
            _await_snapshot(client, snapshot, command, deadline - time.monotonic())
    except CplnError as error:
        if isinstance(error, ApiError) and error.status == 403:
            error = CplnError(f"{error} A snapshot takes `view` and `exec` on the volume set.")
        raise CplnError(
            f"The job {job} was not run, because its snapshot could not be taken. {error}"
        ) from None
    if taken:  # Say so now, because a rollout may fail after the job has succeeded.
        say(f"The snapshot {name} has the data from before the run of {job}.")
    return taken


def restore_command(snapshot: Json, org: str) -> str:
    """The call of Control Plane's CLI that puts one volume back as it was."""
    volume_set = parse_link(snapshot["volumeSet"])
    return shlex.join(
        [
            *("cpln", "volumeset", "snapshot", "restore", volume_set.name),
            *("--snapshot-name", snapshot["snapshotName"], "--location", snapshot["location"]),
            *("--volume-index", str(snapshot["volumeIndex"]), "--gvc", str(volume_set.gvc), "--org", org),
        ]
    )


def volumes_with_data(volume_set: Json) -> list[tuple[str, Json]]:
    """The volumes that may hold data, each with its location."""
    return [
        (location["name"].rpartition("/")[2], volume)
        for location in (volume_set.get("status") or {}).get("locations") or ()
        for volume in location.get("volumes") or ()
        if _may_hold_data(volume)
    ]


def _volumes(client: Client, link: str) -> Iterator[tuple[str, int]]:
    """The location and the index of each volume that may hold data."""
    volume_set = client.get(link)
    if volume_set["spec"].get("fileSystemType") == "shared":
        raise CplnError(f"{link} is a shared volume set, and those have no snapshots.")
    found = [(location, volume["index"]) for location, volume in volumes_with_data(volume_set)]
    if not found:
        say(f"{link} has no volume yet, so there is nothing to take a snapshot of.")
    yield from found


def _may_hold_data(volume: Json) -> bool:
    """A volume that was never attached has no disk, and a snapshot of it would fail."""
    lifecycle = volume.get("lifecycle")
    return lifecycle not in _WITHOUT_DATA and (
        lifecycle not in _DETACHED or bool(volume.get("storageDeviceId"))
    )


def _start(client: Client, snapshot: Json) -> str:
    spec = {name: value for name, value in snapshot.items() if name != "volumeSet"}
    return send_command(client, snapshot["volumeSet"], {"type": "createVolumeSnapshot", "spec": spec})


def _await_snapshot(client: Client, snapshot: Json, path: str, timeout_s: float) -> None:
    volume = f"Volume {snapshot['volumeIndex']} of {snapshot['volumeSet']} in {snapshot['location']}"
    try:
        is_complete = await_command(client, path, timeout_s)
    except CommandFailed as error:
        raise CplnError(f"{volume}: {error}.") from None
    if not is_complete:
        raise CplnError(f"{volume}: it was not complete in time. Raise the job's timeout_s.")
