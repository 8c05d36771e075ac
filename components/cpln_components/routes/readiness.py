"""What `wait="ready"` waits for. It runs in the program's event loop, so any number wait at once."""

from collections.abc import Awaitable, Callable, Iterator

from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.routes.access import Access
from cpln_components.routes.declaration import Declaration
from cpln_components.routes.program import wait_out

Obstacle = Callable[[], Awaitable[str | None]]


async def await_ready(access: Access, declaration: Declaration) -> None:
    obstacle = await _OBSTACLES[declaration.kind.name](access, declaration)
    await wait_out(obstacle, f"{declaration.title} to be ready", declaration.timeout_s)


def can_be_ready(kind: str) -> bool:
    """Objects of other kinds are ready once they are accepted."""
    return kind in _OBSTACLES


async def _workload(access: Access, declaration: Declaration) -> Obstacle:
    workload = await access.call(lambda client: client.get(declaration.path))
    gvc = await access.call(
        lambda client: client.get(KINDS["gvc"].link(declaration.org, str(declaration.gvc)))
    )
    placement = gvc.get("spec", {}).get("staticPlacement", {})
    locations = {link.rpartition("/")[2] for link in placement.get("locationLinks", [])}
    if not locations and not placement.get("locationQuery"):
        raise CplnError(f"{declaration.title} cannot become ready, because its GVC has no location. Add one.")

    async def obstacle() -> str | None:
        deployments = await access.call(lambda client: client.list(f"{declaration.path}/deployment"))
        return unready(declaration.title, workload, locations, deployments)

    return obstacle


def unready(title: str, workload: Json, locations: set[str], deployments: list[Json]) -> str | None:
    """Why the workload's present version is not serving in every location, if it is not."""
    statuses: dict[str, Json] = {name: {} for name in locations} | {
        each["name"]: each.get("status", {}) for each in deployments
    }
    if not statuses:
        return "no location has reported yet"
    running = {name: status for name, status in statuses.items() if not _suspended(workload["spec"], name)}
    reasons = {name: _reason(title, workload, status) for name, status in sorted(running.items())}
    waiting = [f"in {name}, {reason}" for name, reason in reasons.items() if reason]
    one_is_enough = workload["spec"].get("type") == "cron" and len(waiting) < len(running)
    return None if one_is_enough else "; ".join(waiting) or None


def _suspended(spec: Json, location: str) -> bool:
    local = (each for each in spec.get("localOptions", []) if each["location"].endswith(f"/{location}"))
    options = next(local, spec.get("defaultOptions", {}))
    return bool(options.get("suspend")) or options.get("autoscaling", {}).get("maxScale") == 0


def _reason(title: str, workload: Json, status: Json) -> str | None:
    if status.get("lastProcessedVersion", -1) < workload["version"]:
        return f"version {workload['version']} has not been picked up"
    if status.get("internal", {}).get("syncFailed"):
        raise CplnError(f"{title} failed to deploy: {'; '.join(messages_of(status)) or 'no reason given'}")
    expected = status.get("expectedDeploymentVersion")
    version: Json = next(
        (each for each in status.get("versions", []) if each.get("workload") == expected), {}
    )
    if status.get("ready") and (version.get("ready") or workload["spec"].get("type") == "cron"):
        return None
    return "; ".join(messages_of(version)) or status.get("message") or "the new version is starting"


def messages_of(report: Json) -> Iterator[str]:
    """What the containers of a version or a job's execution say; failing that, the report itself."""
    containers = (report.get("containers") or {}).items()
    said = [f"container {name}: {each['message']}" for name, each in containers if each.get("message")]
    yield from said or filter(None, [report.get("message")])


async def _domain(access: Access, declaration: Declaration) -> Obstacle:
    async def obstacle() -> str | None:
        status = (await access.call(lambda client: client.get(declaration.path))).get("status", {})
        if status.get("status") in ("ready", "usedByGvc"):
            return None
        records = ", ".join(f"{r['type']} {r['host']} {r['value']}" for r in status.get("dnsConfig", []))
        return (
            f"it is {status.get('status')} {status.get('warning', '')}".strip()
            + f". Its DNS records: {records}"
        )

    return obstacle


async def _mk8s(access: Access, declaration: Declaration) -> Obstacle:
    return lambda: cluster_obstacle(access, declaration.path)


async def cluster_obstacle(access: Access, link: str) -> str | None:
    reply = await access.call(lambda client: client.get(f"{link}/-ready"))
    return None if reply.get("ready") else reply.get("message") or "the cluster is starting"


_OBSTACLES = {"workload": _workload, "domain": _domain, "mk8s": _mk8s}
