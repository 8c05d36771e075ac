"""What goes wrong when Control Plane's operator applies an object."""

from collections.abc import Iterator

from cpln_components.checks.definition import check
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.views import ObjectView, Origin
from cpln_components.checks.workload_fields import type_of
from cpln_components.models.errors import Fault

CRON_CRASHES_OPERATOR = (
    "a cron workload written as a custom resource crashes the operator once it has run, and again after each "
    "restart, and no cpln.io resource of the cluster can be written meanwhile"
)


@check("operator-cron", "workload")
def operator_cron(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """In `validate`: a cron workload written as a custom resource."""
    if workload.origin is Origin.CUSTOM_RESOURCE and type_of(workload) == "cron":
        fix = "apply it through the API, as `cpln apply` does"
        yield Fault(workload["spec"]["type"].path, CRON_CRASHES_OPERATOR, fix)
