"""What a workload's deployments, one for each location, say about its present version."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from cpln_components.models.values import Json

CRASHING_RESTARTS = 3
"""A container that has restarted this often, and is not ready, is taken to be broken."""
_STEADY_S = 15
"""How long a container must have run since its last restart to count as ready.

A container that has no probe is reported as ready between its crashes.
"""


@dataclass(frozen=True)
class Container:
    """One container of a workload's version, or of a job's run, in one location."""

    location: str
    version: int | None
    name: str
    status: Json

    @property
    def restarts(self) -> int:
        return _restarts(self.status)

    @property
    def is_crashing(self) -> bool:
        return self.restarts >= CRASHING_RESTARTS

    @property
    def last_exit(self) -> str | None:
        """A phrase for how the container last exited, or None if Control Plane does not say."""
        last = self.status.get("restarts") or {}
        if last.get("exitCode") is None and not last.get("reason"):
            return None
        code = "" if last.get("exitCode") is None else f" with code {last['exitCode']}"
        reason = f" ({last['reason']})" if last.get("reason") else ""
        return f"container {self.name} exited{code}{reason}"


def crash_summary(crashing: list[Container]) -> str:
    """Describes in which locations the containers crash, and how the first of them exits."""
    first = crashing[0]
    locations = ", ".join(sorted({each.location for each in crashing}))
    ended = first.last_exit or f"container {first.name} exited"
    said = f" Control Plane says: {first.status['message']}" if first.status.get("message") else ""
    return f"keeps crashing in {locations}: {ended}, and has restarted {times(first.restarts)}.{said}"


def unready(workload: Json, locations: set[str], deployments: list[Json]) -> str | None:
    """Why the workload's present version is not serving in every location where it runs, if it is not."""
    if not locations and not deployments:
        return "no location has reported yet"
    running = _statuses(workload, locations, deployments)
    reasons = {name: _reason(workload, status) for name, status in running.items()}
    waiting = [f"in {name}, {reason}" for name, reason in reasons.items() if reason]
    one_is_enough = workload["spec"].get("type") == "cron" and len(waiting) < len(running)
    return None if one_is_enough else "; ".join(waiting) or None


def not_runnable(job: Json, location: str, deployments: list[Json]) -> str | None:
    """Why a run in the location would not be one of the job's present version, if it would not.

    A job is suspended, so its deployment need never say that it is ready.
    """
    status = _status_in(location, deployments)
    if _has_picked_up(job, status) and not _is_paused(status):
        return None
    return f"in {location}, {_reason(job, status) or 'its updates are paused'}"


def is_idle(workload: Json) -> bool:
    """Whether the workload is meant to run nowhere, as when it is suspended."""
    named = [each["location"].rpartition("/")[2] for each in workload["spec"].get("localOptions") or ()]
    return not any(_runs_in(workload["spec"], location) for location in (*named, "any other"))


def is_paused(workload: Json, deployments: list[Json], location: str | None = None) -> bool:
    """Whether Control Plane has stopped rolling the workload out in this location, or wherever it runs."""
    if location:
        return _is_paused(_status_in(location, deployments))
    return any(map(_is_paused, _statuses(workload, set(), deployments).values()))


def progress(workload: Json, locations: set[str], deployments: list[Json]) -> str:
    """The rollout's stage in each location, in a few words.

    It quotes no container's message, which could hold a secret.
    """
    statuses = _statuses(workload, locations, deployments)
    return "; ".join(f"{name}: {_stage(workload, status)}" for name, status in statuses.items())


@dataclass(frozen=True)
class Health:
    """How a workload fares in one location where it is meant to run."""

    location: str
    is_serving: bool
    """Whether any version serves. An old one may, while the present one does not start."""
    problem: str | None
    replicas: int | None
    ready_replicas: int | None


def health_of(workload: Json, locations: set[str], deployments: list[Json]) -> Iterator[Health]:
    def count(versions: list[Json], name: str) -> int | None:
        """A replica is ready once all of its containers are."""
        counts = [
            min(found)
            for version in versions
            if (found := [each[name] for each in _resources_of(version) if each.get(name) is not None])
        ]
        return sum(counts) if counts else None

    for location, status in _statuses(workload, locations, deployments).items():
        versions = status.get("versions") or []
        ready = [each for each in versions if each.get("ready")]
        is_flapping = bool(ready) and all(map(_keeps_restarting, ready))
        is_serving, problem = bool(status.get("ready")) and not is_flapping, _reason(workload, status)
        yield Health(
            location, is_serving, problem, count(versions, "replicas"), count(versions, "replicasReady")
        )


def _resources_of(version: Json) -> list[Json]:
    return [each.get("resources") or {} for each in (version.get("containers") or {}).values()]


def _keeps_restarting(version: Json) -> bool:
    containers = (version.get("containers") or {}).values()
    return any(_has_just_restarted(each) and _restarts(each) >= CRASHING_RESTARTS for each in containers)


def unready_containers(workload: Json, deployments: list[Json]) -> list[Container]:
    """The containers of the present version that are not ready, with the most restarted first.

    Only the locations that have picked up that version count.
    """
    found = [
        Container(location, status.get("expectedDeploymentVersion"), name, reported)
        for location, status in _statuses(workload, set(), deployments).items()
        if _has_picked_up(workload, status) and _reason(workload, status)
        for name, reported in (_new_version(status).get("containers") or {}).items()
        if not reported.get("ready") or _has_just_restarted(reported)
    ]
    return sorted(found, key=lambda each: -each.restarts)


def _statuses(workload: Json, locations: set[str], deployments: list[Json]) -> dict[str, Json]:
    """The status in each location where the workload runs. It is empty for one that has not reported."""
    reported = {each["name"]: each.get("status", {}) for each in deployments}
    names = sorted(locations | reported.keys())
    return {name: reported.get(name, {}) for name in names if _runs_in(workload["spec"], name)}


def _status_in(location: str, deployments: list[Json]) -> Json:
    return next((each.get("status") or {} for each in deployments if each["name"] == location), {})


def _stage(workload: Json, status: Json) -> str:
    if _reason(workload, status) is None:
        return "ready"
    if _is_paused(status):
        return "paused"
    if not _has_picked_up(workload, status):
        return "not picked up yet"
    version = _new_version(status)
    if version.get("ready") and not _just_restarted(version):
        return "taking over from the old version"
    restarts = max(map(_restarts, (version.get("containers") or {}).values()), default=0)
    return f"restarted {times(restarts)}" if restarts else "starting"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _restarts(container: Json) -> int:
    return int((container.get("restarts") or {}).get("count") or 0)


def _has_just_restarted(container: Json) -> bool:
    """Whether the container restarted within `_STEADY_S` seconds of now.

    A time far in the future counts as little as one long past, since this machine's clock may be wrong.
    """
    when = (container.get("restarts") or {}).get("lastRestartTime")
    if not (when and _restarts(container)):
        return False
    return abs(datetime.now(UTC).timestamp() - datetime.fromisoformat(when).timestamp()) < _STEADY_S


def _just_restarted(version: Json) -> list[str]:
    """The names of the version's containers that have just restarted."""
    return [name for name, each in (version.get("containers") or {}).items() if _has_just_restarted(each)]


def _is_paused(status: Json) -> bool:
    return _sync_failed(status) or "updates are paused" in (_new_version(status).get("message") or "")


def _has_picked_up(workload: Json, status: Json) -> bool:
    return bool(status.get("lastProcessedVersion", -1) >= workload["version"])


def _runs_in(spec: Json, location: str) -> bool:
    """Whether the workload is meant to run in the location.

    A location that is suspended or scaled to zero reports `ready: false` for good.
    """
    local = (each for each in spec.get("localOptions") or [] if each["location"].endswith(f"/{location}"))
    options = next(local, spec.get("defaultOptions", {}))
    return not options.get("suspend") and options.get("autoscaling", {}).get("maxScale") != 0


def _reason(workload: Json, status: Json) -> str | None:
    version = _new_version(status)
    said = "; ".join(messages_of(version)) or status.get("message")
    if _sync_failed(status):  # A failed sync is temporary, and its cause may be reported on any version.
        causes = [each["message"] for each in status.get("versions") or [] if each.get("message")]
        return (
            "; ".join(dict.fromkeys(causes)) or said or "Control Plane could not sync it, and will try again"
        )
    if not _has_picked_up(workload, status):
        return f"version {workload['version']} has not been picked up"
    if not (status.get("ready") and (version.get("ready") or workload["spec"].get("type") == "cron")):
        return said or _exits(version) or "the new version is starting"
    if restarted := _just_restarted(version):
        return f"container {restarted[0]} has only just restarted"
    # Until the rollout ends, `ready` may still speak of the replicas that are on their way out.
    return "the new version is still being rolled out" if status.get("deploying") else None


def _exits(version: Json) -> str:
    """Which of the version's containers have ended and been started again, and how often."""
    containers = (version.get("containers") or {}).items()
    return "; ".join(
        f"container {name} has exited and restarted {times(_restarts(each))}"
        for name, each in containers
        if _restarts(each) and not each.get("ready")
    )


def _sync_failed(status: Json) -> bool:
    return bool((status.get("internal") or {}).get("syncFailed"))


def _new_version(status: Json) -> Json:
    expected = status.get("expectedDeploymentVersion")
    return next((each for each in status.get("versions") or [] if each.get("workload") == expected), {})


def messages_of(report: Json) -> Iterator[str]:
    """The messages of the containers in a version or a job's run, or else the report's own message."""
    containers = (report.get("containers") or {}).items()
    said = [f"container {name}: {each['message']}" for name, each in containers if each.get("message")]
    yield from said or filter(None, [report.get("message")])
