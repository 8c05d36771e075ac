"""The targets, each judged on the figures of one run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.results import (
    FIRST_UP,
    FLOOR,
    IMPORT,
    LIBRARY,
    PREVIEW,
    REFRESH,
    ROUTES,
    SANDBOX,
    SANDBOX_NO_CLUSTER,
    TOFU,
    UP,
    UP_REFRESH,
    Case,
    Results,
    ratio,
)
from cpln_sandbox.api.queries import PAGE_SIZE

MET, MISSED, NOT_MEASURED = "met", "missed", "not measured"


@dataclass(frozen=True)
class Target:
    what: str
    value: float | None
    limit: float
    unit: str = "x"
    below: bool = False
    """Whether reaching the limit is already a miss."""

    @property
    def verdict(self) -> str:
        if self.value is None:
            return NOT_MEASURED
        return MET if self.value < self.limit or (self.value == self.limit and not self.below) else MISSED


def targets(results: Results) -> list[Target]:
    return [
        *_against_others(results),
        *_calls(results),
        *_growth(results),
        Target("Importing what the api route needs, after `import pulumi`", results.start(IMPORT), 0.3, "s"),
        Target("Sandbox ready", results.start(SANDBOX), 8, "s"),
        Target("Sandbox ready, `--no-cluster`", results.start(SANDBOX_NO_CLUSTER), 1.5, "s"),
    ]


def _against_others(results: Results) -> Iterator[Target]:
    def against(
        other: str, route: str, size: int, operation: str, limit: float, below: bool = False
    ) -> Target:
        times = (results.median(Case(route, size, operation, subject)) for subject in (LIBRARY, other))
        what = f"{operation}, {route} route, {size:,} workloads, against {other}"
        return Target(what, ratio(*times), limit, below=below)

    for route in ROUTES:
        for operation in (PREVIEW, UP):
            yield against(FLOOR, route, 100, operation, 1.35)
    yield against(TOFU, "api", 100, UP_REFRESH, 1, below=True)
    yield against(TOFU, "api", 1000, UP_REFRESH, 0.5)
    yield against(TOFU, "api", 100, FIRST_UP, 1)


def _calls(results: Results) -> Iterator[Target]:
    """Counts are not noise, so the worst run is judged, at the largest size."""
    for route in ROUTES:
        size = max((case.size for case in results.samples if case.route == route), default=100)
        where = f"{route} route, {size:,} workloads"
        pages = 1 + math.ceil(size / PAGE_SIZE)  # of GVCs, and of workloads
        refresh = results.values(Case(route, size, REFRESH, LIBRARY), "calls")
        yield Target(f"refresh, {where}: one call a page", max(refresh, default=None), pages, "calls")
        unchanged = results.values(Case(route, size, UP, LIBRARY), "object_calls")
        yield Target(f"{UP}, {where}: calls to single objects", max(unchanged, default=None), 0, "calls")


def _growth(results: Results) -> Iterator[Target]:
    """The library's own time is what it takes beyond the floor."""

    def own_s(route: str, size: int, operation: str) -> float | None:
        ours, floor = (results.median(Case(route, size, operation, subject)) for subject in (LIBRARY, FLOOR))
        return None if ours is None or floor is None else ours - floor

    def peak_mib(route: str, size: int) -> float | None:
        cases = [c for c in results.samples if (c.route, c.size, c.subject) == (route, size, LIBRARY)]
        return max((mib for case in cases for mib in results.values(case, "program_mib")), default=None)

    for route in ROUTES:
        span = f"{route} route, 100 to 1,000 workloads"
        for operation in (PREVIEW, UP):
            own = (own_s(route, size, operation) for size in (1000, 100))
            yield Target(f"{operation}, {span}: time above the floor", ratio(*own), 10)
            cpu = (results.median(Case(route, n, operation, LIBRARY), "program_cpu_s") for n in (1000, 100))
            yield Target(f"{operation}, {span}: the program's CPU time", ratio(*cpu), 10)
        largest = peak_mib(route, 1000)
        yield Target(f"Program memory, {span}", ratio(largest, peak_mib(route, 100)), 10)
        yield Target(f"Program memory, {route} route, 1,000 workloads", largest, 300, "MiB", below=True)
