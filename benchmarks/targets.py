"""The targets, each judged on the figures of one run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.ratios import RATIOS
from benchmarks.results import (
    DESTROY,
    DISTANT,
    FIRST_ANSWER,
    FIRST_UP,
    FLOOR,
    IDLE,
    IMPORT,
    LIBRARY,
    NEW_IMAGE,
    PREVIEW,
    REFRESH,
    SANDBOX,
    SANDBOX_NO_CLUSTER,
    TOFU,
    UP,
    Case,
    Results,
    ratio,
)
from cpln_sandbox.api.queries import PAGE_SIZE

MET, MISSED, NOT_MEASURED = "met", "missed", "not measured"
_ROUTES = ("api", "operator")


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
        *(
            Target(each.what, results.ratios.get(name), each.limit, each.unit)
            for name, each in RATIOS.items()
        ),
        *_calls(results),
        *_growth(results),
        Target("Importing what the api route needs, after `import pulumi`", results.start(IMPORT), 0.3, "s"),
        Target("Sandbox ready", results.start(SANDBOX), 8, "s"),
        Target("Sandbox ready, `--no-cluster`", results.start(SANDBOX_NO_CLUSTER), 1.5, "s"),
        Target("`--containers`: a built image answers, from its write", results.start(FIRST_ANSWER), 5, "s"),
        Target("`--containers`: idle, with three workloads", results.start(IDLE), 2, "% of a core", True),
    ]


def _against_others(results: Results) -> Iterator[Target]:
    def against(other: str, route: str, size: int, operation: str, limit: float) -> Target:
        times = (results.median(Case(route, size, operation, subject)) for subject in (LIBRARY, other))
        what = f"{operation}, {route} route, {size:,} workloads, against {other}"
        return Target(what, ratio(*times), limit)

    for operation in (PREVIEW, UP):
        yield against(FLOOR, "api", 100, operation, 1.25)
        yield against(TOFU, "api", 100, operation, 0.55)
        yield against(FLOOR, "operator", 100, operation, 1.35)
    yield against(FLOOR, "api", 100, NEW_IMAGE, 1.3)
    yield against(FLOOR, "api", 100, FIRST_UP, 1.3)
    yield against(TOFU, "api", 100, FIRST_UP, 0.75)
    yield against(FLOOR, "api", 100, DESTROY, 1.5)
    yield against(TOFU, "api", 100, DESTROY, 0.6)
    for operation in (FIRST_UP, DESTROY):
        yield against(FLOOR, "api", 1000, operation, 1.5)
        yield against(TOFU, DISTANT, 100, operation, 1)
    yield against(FLOOR, "operator", 1000, PREVIEW, 1.5)


def _calls(results: Results) -> Iterator[Target]:
    """The targets for numbers of API calls. Counts have no noise, so the worst run is judged."""
    for route in _ROUTES:
        refreshed = (case for case in results.samples if (case.route, case.operation) == (route, REFRESH))
        size = max((case.size for case in refreshed), default=100)
        where = f"{route} route, {size:,} workloads"
        pages = 1 + math.ceil(size / PAGE_SIZE)  # There is one page of GVCs, and the rest are workloads.
        refresh = results.values(Case(route, size, REFRESH, LIBRARY), "calls")
        yield Target(f"refresh, {where}: one call a page", max(refresh, default=None), pages, "calls")
        cases = [c for c in results.samples if (c.route, c.operation, c.subject) == (route, UP, LIBRARY)]
        # The first run also looks at the rollouts that the first update did not wait for.
        calls = [count for case in cases for count in results.values(case, "object_calls")[-1:]]
        yield Target(f"{UP}, {route} route: calls to its own objects", max(calls, default=None), 0, "calls")


def _growth(results: Results) -> Iterator[Target]:
    """The targets for how time and memory grow from 100 to 1,000 workloads.

    The library's own time is what it takes beyond the floor.
    """

    def own_s(route: str, size: int, operation: str) -> float | None:
        ours, floor = (results.median(Case(route, size, operation, subject)) for subject in (LIBRARY, FLOOR))
        return None if ours is None or floor is None else ours - floor

    def peak_mib(route: str, size: int) -> float | None:
        cases = [c for c in results.samples if (c.route, c.size, c.subject) == (route, size, LIBRARY)]
        return max((mib for case in cases for mib in results.values(case, "program_mib")), default=None)

    for route, most_mib in (("api", 193), ("operator", 300)):
        span = f"{route} route, 100 to 1,000 workloads"
        for operation in (PREVIEW, UP):
            own = (own_s(route, size, operation) for size in (1000, 100))
            yield Target(f"{operation}, {span}: time above the floor", ratio(*own), 10)
            cpu = (results.median(Case(route, n, operation, LIBRARY), "program_cpu_s") for n in (1000, 100))
            yield Target(f"{operation}, {span}: the program's CPU time", ratio(*cpu), 10)
        largest = peak_mib(route, 1000)
        yield Target(f"Program memory, {span}", ratio(largest, peak_mib(route, 100)), 10)
        yield Target(f"Program memory, {route} route, 1,000 workloads", largest, most_mib, "MiB")
