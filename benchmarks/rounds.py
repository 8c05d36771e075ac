"""What a run measures: by default all that has a target, or else every combination that is asked for."""

from argparse import Namespace
from dataclasses import dataclass

from benchmarks.results import DESTROY, DISTANT, FIRST_UP, OPERATIONS, PREVIEW, REFRESH, ROUTES, UP

SIZES = (10, 100, 1000)


@dataclass(frozen=True)
class Round:
    """New stacks of one size, and what is timed on them."""

    route: str
    size: int
    operations: tuple[str, ...]
    with_peers: bool = True


_FOR_THE_TARGETS = (
    Round("api", 100, OPERATIONS),
    Round("api", 1000, (FIRST_UP, PREVIEW, UP, REFRESH, DESTROY), with_peers=False),
    Round(DISTANT, 100, (FIRST_UP, DESTROY)),
    Round("operator", 100, (PREVIEW, UP, REFRESH)),
    Round("operator", 1000, (PREVIEW, UP)),
)


def rounds(options: Namespace) -> list[Round]:
    routes = ROUTES if options.routes is None else options.routes
    if options.sizes is None and options.operations is None:
        return [each for each in _FOR_THE_TARGETS if each.route in routes]
    operations = tuple(options.operations or OPERATIONS)
    return [Round(route, size, operations) for route in routes for size in sorted(options.sizes or SIZES)]
