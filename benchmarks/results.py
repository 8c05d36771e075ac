"""What a run has measured so far."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

DISTANT, DISTANT_LATENCY_MS = "distant-api", 250
"""The api route with the latency of a caller on another continent."""
ROUTES = ("api", DISTANT, "operator")
FIRST_UP, PREVIEW, UP, UP_REFRESH, REFRESH, NEW_IMAGE, DESTROY = OPERATIONS = (
    "first-up",
    "preview",
    "unchanged-up",
    "up-refresh",
    "refresh",
    "new-image",
    "destroy",
)
"""`NEW_IMAGE` gives the last workload another image, and is timed until Control Plane gets that write."""
LIBRARY, FLOOR, WRAPPED, TOFU, CLI = SUBJECTS = ("library", "floor", "wrapped", "opentofu", "cpln")
IMPORT, SANDBOX, SANDBOX_NO_CLUSTER = "import", "sandbox", "sandbox --no-cluster"
FIRST_ANSWER, IDLE = "first answer", "idle"


class Case(NamedTuple):
    route: str
    size: int
    operation: str
    subject: str


@dataclass(frozen=True)
class Sample:
    """The figures of one run of a command.

    A figure that does not apply is None. OpenTofu and the vendor's CLI, for example, have no Pulumi program.
    """

    seconds: float
    tree_mib: float = 0
    """The peak of the summed resident memory of the command and all that it started."""
    program_mib: float | None = None
    program_cpu_s: float | None = None
    resources: int | None = None
    calls: int = 0
    """How many calls to Control Plane the command itself made, as opposed to the operator."""
    object_calls: int = 0
    """How many of `calls` name a single object."""
    operator_calls: int = 0


@dataclass
class Results:
    samples: dict[Case, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    starts: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """The seconds that each start took, by its name. `IDLE` is in percent of a core."""
    ratios: dict[str, float] = field(default_factory=dict)
    """The measured ratios, by their names in `ratios.py`."""

    def values(self, case: Case, figure: str) -> list[float]:
        found = (getattr(sample, figure) for sample in self.samples.get(case, []))
        return [value for value in found if value is not None]

    def median(self, case: Case, figure: str = "seconds") -> float | None:
        return _median(self.values(case, figure))

    def start(self, name: str) -> float | None:
        return _median(self.starts.get(name, []))


def ratio(value: float | None, base: float | None) -> float | None:
    """`value` divided by `base`, or None unless both were measured and the base is above 0."""
    return value / base if value is not None and base is not None and base > 0 else None


def _median(values: list[float]) -> float | None:
    return statistics.median(values) if values else None
