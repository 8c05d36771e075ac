"""The volumes of a volume set, and their snapshots."""

import asyncio
from copy import deepcopy
from uuid import uuid4

from cpln_sandbox.api.deployments import locations_of, replicas_in
from cpln_sandbox.api.replies import Json, Refusal, timestamp
from cpln_sandbox.api.state import Entry, Org
from cpln_sandbox.api.trees import each, first

SNAPSHOT_S = 0.3


def provide_volumes(org: Org, workload: Entry) -> None:
    """Gives each replica a volume in the sets that its workload mounts. No volume is ever taken away."""
    for at in () if workload.deleting else workload.references:
        if at.kind != "volumeset" or not (volume_set := org.find(at)):
            continue
        status, is_shared = deepcopy(volume_set.body["status"]), _is_shared(volume_set)
        for name in locations_of(org, workload):
            if not (wanted := replicas_in(workload.body, name)):
                continue
            if not any(location["name"] == name for location in status["locations"]):
                status["locations"].append({"name": name, "volumes": []})
            volumes = next(place["volumes"] for place in status["locations"] if place["name"] == name)
            size = first(volume_set.body, "spec.initialCapacity")
            for index in range(len(volumes), 1 if is_shared else wanted):
                volumes.append(
                    {"index": index, "lifecycle": "bound", "currentSize": size, "driver": "sandbox"}
                )
        volume_set.body = volume_set.body | {"status": status}


def start_snapshot(org: Org, volume_set: Entry, sent: Json) -> Json:
    """Starts a snapshot of a volume, and returns its command, which ends a moment later."""
    if sent.get("type") != "createVolumeSnapshot":
        raise Refusal(400, '"type" must be createVolumeSnapshot: the sandbox runs no other command')
    if _is_shared(volume_set):
        raise Refusal(400, f"{volume_set.at} is shared, and does not support snapshots")
    if not isinstance(first(sent, "spec.snapshotName"), str):
        raise Refusal(400, '"spec.snapshotName" is required')
    spec = sent["spec"]
    if (volume := _volume(volume_set.body["status"], spec)) is None:
        raise Refusal(
            400, f"{volume_set.at} has no volume {spec.get('volumeIndex')} in {spec.get('location')}"
        )
    if spec["snapshotName"] in each(volume, "volumeSnapshots.[].name", str):
        raise Refusal(400, f"The volume already has a snapshot named {spec['snapshotName']}")
    uid = str(uuid4())
    command = {
        "id": uid,
        "kind": "command",
        "type": sent["type"],
        "created": timestamp(),
        "lifecycleStage": "running",
        "spec": spec,
        "status": {"stage": "create-snapshot"},
        "links": [{"rel": "self", "href": f"{volume_set.at}/-command/{uid}"}],
    }
    volume_set.commands.append(command)
    asyncio.get_running_loop().call_later(SNAPSHOT_S, _finish, org, volume_set, command)
    return command


def _finish(org: Org, volume_set: Entry, command: Json) -> None:
    if org.snapshot_error:
        command |= {
            "lifecycleStage": "failed",
            "status": {"stage": "revert", "messages": [org.snapshot_error]},
        }
        return
    status = deepcopy(volume_set.body["status"])
    snapshot = {"name": command["spec"]["snapshotName"], "id": f"snap-{uuid4().hex}", "created": timestamp()}
    (_volume(status, command["spec"]) or {}).setdefault("volumeSnapshots", []).append(snapshot)
    volume_set.body = volume_set.body | {"status": status}
    command |= {
        "lifecycleStage": "completed",
        "status": {"stage": "cleanup-k8s", "newSnapshotId": snapshot["id"]},
    }


def _volume(status: Json, spec: Json) -> Json | None:
    here = (location for location in status["locations"] if location["name"] == spec.get("location"))
    volumes = (volume for location in here for volume in location["volumes"])
    return next((volume for volume in volumes if volume["index"] == spec.get("volumeIndex")), None)


def _is_shared(volume_set: Entry) -> bool:
    return bool(first(volume_set.body, "spec.fileSystemType") == "shared")
