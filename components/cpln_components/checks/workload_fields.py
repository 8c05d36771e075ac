"""The parts of a workload that several checks read. A value that is unknown comes back as None."""

from collections.abc import Iterator

from cpln_components.checks.fields import Field, items_of
from cpln_components.checks.views import ObjectView
from cpln_components.models.links import Link

DEFAULT_MIN_SCALE, DEFAULT_MAX_SCALE = 1, 5


def type_of(workload: ObjectView) -> str | None:
    return workload["spec"]["type"].text("serverless")


def containers_of(workload: ObjectView) -> Field:
    return workload["spec"]["containers"]


def external_firewall(workload: ObjectView) -> Field:
    return workload["spec"]["firewallConfig"]["external"]


def internal_firewall(workload: ObjectView) -> Field:
    return workload["spec"]["firewallConfig"]["internal"]


def direct_balancer(workload: ObjectView) -> Field:
    return workload["spec"]["loadBalancer"]["direct"]


def options_of(workload: ObjectView) -> list[Field]:
    """The default options, and then those of single locations."""
    return [workload["spec"]["defaultOptions"], *workload["spec"]["localOptions"]]


def variables_of(holder: ObjectView) -> Iterator[Field]:
    """The variables of a GVC, or of each container of a workload."""
    for place in [holder["spec"]] if holder.link.kind == "gvc" else containers_of(holder):
        yield from place["env"]


def volumes_of(workload: ObjectView) -> Iterator[Field]:
    for container in containers_of(workload):
        yield from container["volumes"]


def mounted_sets(workload: ObjectView) -> Iterator[tuple[Field, Link]]:
    """The volume sets that the containers mount, each with the field that names it."""
    for volume in volumes_of(workload):
        if (link := workload.link_in(volume["uri"])) and link.kind == "volumeset":
            yield volume["uri"], link


def ports_of(container: Field) -> list[tuple[Field, int | None, str | None]]:
    """Each port's field, number and protocol. A list that is unknown counts as one unknown port."""
    if container["port"].given:
        return [(container["port"], container["port"].number(), "http")]
    ports = items_of(container["ports"] if container["port"].known else container["port"])
    return [(port, port["number"].number(), port["protocol"].text("http")) for port in ports]


def all_ports(workload: ObjectView) -> list[tuple[Field, int | None, str | None]]:
    return [port for container in items_of(containers_of(workload)) for port in ports_of(container)]
