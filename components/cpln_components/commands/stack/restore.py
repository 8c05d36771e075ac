"""Puts a snapshot back into a volume, after a snapshot of the present that undoes it."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from cpln_components.commands.review.project import WrongCall
from cpln_components.commands.stack import live
from cpln_components.commands.stack.deployed import DeployedStack
from cpln_components.commands.stack.logs import secrets_in_state
from cpln_components.commands.stack.rights import LacksRight, needing
from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.providers.commands import (
    CommandFailed,
    await_command,
    send_command,
    stage_of,
    wait_until,
)
from cpln_components.providers.snapshots import restore_command, volumes_with_data
from cpln_components.rollouts.deployments import (
    CRASHING_RESTARTS,
    is_idle,
    unready,
    unready_containers,
)
from cpln_components.rollouts.explanation import explain_rollout
from cpln_components.run.previous import COMPONENT, PreviousObject
from cpln_components.terminal import printable

_DATABASES = {COMPONENT + "Postgres", COMPONENT + "Redis"}
_COMMAND_TIMEOUT_S = 3600
_READY_TIMEOUT_S = 900


@dataclass(frozen=True)
class Snapshot:
    volume_set: PreviousObject
    location: str
    index: int
    name: str
    created: str
    expires: str | None

    @property
    def spec(self) -> Json:
        return {"location": self.location, "volumeIndex": self.index, "snapshotName": self.name}


@dataclass(frozen=True)
class Restore:
    snapshot: Snapshot
    servers: list[Json]
    """The live workloads that mount the volume."""
    notes: list[str]


def volume_sets_of(stack: DeployedStack, name: str) -> list[PreviousObject]:
    """The volume set of this name, or those of the database of this name."""
    databases = _databases(stack)
    names = [*databases, *(each.stored.name for each in stack.objects("volumeset"))]
    found = [each for each in dict.fromkeys(names) if f"/{each}".endswith(f"/{name}")]
    if len(found) != 1:
        how_many, hint = ("more than one", "Write one of") if found else ("no", "It has")
        raise WrongCall(
            f"Stack {stack.name} has {how_many} database or volume set {name!r}. "
            f"{hint}: {', '.join(found or names) or 'none'}."
        )
    sets = [each for each in stack.objects("volumeset") if each.stored.name == found[0]]
    if sets and found[0] in databases:
        choices = ", ".join(each.stored.name for each in databases[found[0]])
        raise WrongCall(f"{name!r} is a database and a volume set. For the database, write: {choices}.")
    return sets or databases[found[0]]


def snapshots_of(stack: DeployedStack, volume_sets: list[PreviousObject]) -> list[Snapshot]:
    """The latest first."""
    found = [
        Snapshot(
            stored, location, volume["index"], each["name"], each.get("created", ""), each.get("expires")
        )
        for stored in volume_sets
        for location, volume in volumes_with_data(live.read(stack, stored))
        for each in volume.get("volumeSnapshots") or ()
    ]
    return sorted(found, key=lambda each: each.created, reverse=True)


def plan_restore(stack: DeployedStack, volume_sets: list[PreviousObject], name: str) -> Restore:
    """Refuses data that lies on several volumes, since their snapshots are not of one moment."""
    snapshots = snapshots_of(stack, volume_sets)
    if not (named := [each for each in snapshots if each.name == name]):
        names = ", ".join(list(dict.fromkeys(each.name for each in snapshots))[:10])
        raise WrongCall(f"There is no snapshot {name!r}. The latest are: {printable(names) or 'none'}.")
    snapshot, stored = named[0], named[0].volume_set
    database = next((key for key, sets in _databases(stack).items() if stored in sets), None)
    together = _databases(stack)[database] if database else [stored]
    count = sum(len(volumes_with_data(live.read(stack, each))) for each in together)
    if count > 1 and database:
        raise CplnError(
            f"Nothing was changed. The database {database} replicates between {count} volumes, so a restored "
            "member would only catch up from its leader. Declare a second database, load a backup into it, "
            "and point the application there."
        )
    if count > 1:
        raise CplnError(
            f"Nothing was changed. The {live.title_of(stored)} has {count} volumes, and restoring one is "
            "sound only if they do not depend on each other. If so, take a snapshot of the present, and run:"
            + "".join(f"\n  {_cpln_command(each)}" for each in named)
        )
    client = stack.client(stored.org)
    commands = client.list(f"{stored.path}/-command")
    if any(each["type"] == "restoreVolume" and stage_of(each) in ("pending", "running") for each in commands):
        raise CplnError(f"Nothing was changed. A restore of {live.title_of(stored)} is still under way.")
    servers = _servers(stack, stored)
    return Restore(snapshot, servers, _password_notes(stack, snapshot, servers))


def snapshot_the_present(stack: DeployedStack, restore: Restore) -> str:
    """Returns the new snapshot's name."""
    old = restore.snapshot
    taken = {each.name for each in snapshots_of(stack, [old.volume_set])}
    while (name := f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S}") in taken:
        time.sleep(0.2)
    try:
        _carry_out(stack, old, "createVolumeSnapshot", {"snapshotName": name})
    except LacksRight:
        raise
    except CplnError as error:
        raise CplnError(
            f"Nothing was restored, because no snapshot of the present could be taken: {error}\n"
            f"To restore without a way back: {_cpln_command(old)}"
        ) from None
    return name


def put_back(stack: DeployedStack, restore: Restore, say: Callable[[str], None]) -> None:
    """Restores the volume, and waits until what mounts it is ready."""
    try:
        _carry_out(stack, restore.snapshot, "restoreVolume", {})
    except CommandFailed as error:
        raise CplnError(f"Control Plane did not restore the volume: {error}") from None
    for server in restore.servers:
        if not is_idle(server):
            say(f"Waiting for workload {server['name']}.")
            _await_ready(stack, restore.snapshot.volume_set.org, server)


def _databases(stack: DeployedStack) -> dict[str, list[PreviousObject]]:
    """Each database's volume sets, by its name in state."""
    databases = [each for each in stack.state.resources() if each.types[-1] in _DATABASES]
    found: dict[str, list[PreviousObject]] = {each.name: [] for each in databases}
    for volume_set in stack.objects("volumeset"):
        name, types = volume_set.stored.name, volume_set.stored.types
        owners = (each.name for each in databases if each.types[-1] in types)
        # A chart calls it RELEASE-PART-vs, so that of `db-2` starts like one of `db`.
        if fitting := [each for each in owners if re.fullmatch(rf"{re.escape(each)}-.+-.+", name)]:
            found[max(fitting, key=len)].append(volume_set)
    return found


def _servers(stack: DeployedStack, volume_set: PreviousObject) -> list[Json]:
    org, gvc, name = volume_set.stored.name.split("/")
    mount = re.compile(rf"cpln://volumeset/{re.escape(name)}(?![-\w])")
    with needing("view", f"the workloads of gvc {org}/{gvc}"):
        workloads = dict(stack.session(org).listed(KINDS["workload"].collection(org, gvc)))
    for each in stack.objects("workload"):  # A list leaves out what the token may not view.
        is_hidden = each.stored.name.rpartition("/")[2] not in workloads
        if is_hidden and each.stored.name.startswith(f"{org}/{gvc}/") and mount.search(str(each.body)):
            workloads[each.stored.name] = live.listed(stack, org, each.path, live.title_of(each)) or {}
    return [each for each in workloads.values() if mount.search(str(each.get("spec")))]


def _password_notes(stack: DeployedStack, snapshot: Snapshot, servers: list[Json]) -> list[str]:
    """Postgres keeps its passwords in the volume, so a restore brings back those of that time."""
    if COMPONENT + "Postgres" not in snapshot.volume_set.stored.types:
        return []
    names = set(re.findall(r"cpln://secret/([-a-z0-9]+)\.password", str(servers)))
    secrets = (each for each in stack.objects("secret") if each.path.rpartition("/")[2] in names)
    return [
        f"The {live.title_of(each)} was written after this snapshot. If its password changed, callers are "
        "locked out until you run `ALTER ROLE ... PASSWORD` in the restored database."
        for each in secrets
        if live.read(stack, each).get("lastModified", "") > snapshot.created
    ]


def _carry_out(stack: DeployedStack, snapshot: Snapshot, kind: str, more: Json) -> None:
    stored = snapshot.volume_set
    client = stack.client(stored.org)
    with needing("exec", live.title_of(stored)):
        path = send_command(client, stored.path, {"type": kind, "spec": snapshot.spec | more})
    if not await_command(client, path, _COMMAND_TIMEOUT_S):
        raise CplnError(f"The command {path} has not ended in {_COMMAND_TIMEOUT_S} s, and may still do so.")


def _await_ready(stack: DeployedStack, org: str, server: Json) -> None:
    """Only new restarts count, since a server that needs a restore may have been crashing for long."""
    fewest: int | None = None
    deployments: list[Json] = []

    def has_settled() -> bool:
        nonlocal fewest, deployments
        deployments = live.deployments(stack, org, server)
        restarts = max((each.restarts for each in unready_containers(server, deployments)), default=0)
        fewest = restarts if fewest is None else min(fewest, restarts)
        return not unready(server, set(), deployments) or restarts - fewest >= CRASHING_RESTARTS

    wait_until(has_settled, _READY_TIMEOUT_S)
    if reason := unready(server, set(), deployments):
        containers, known = unready_containers(server, deployments), secrets_in_state(stack)
        why = explain_rollout(stack.client(org), org, server, reason, containers, known)
        raise CplnError(f"The volume was restored, but workload {server['name']} is not ready: {why}")


def _cpln_command(snapshot: Snapshot) -> str:
    return restore_command({**snapshot.spec, "volumeSet": snapshot.volume_set.path}, snapshot.volume_set.org)
