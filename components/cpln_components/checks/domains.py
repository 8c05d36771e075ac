"""Domains, and the workloads and GVCs that they lead to."""

from collections.abc import Iterator

from cpln_components.checks.definition import check, resting_on
from cpln_components.checks.fields import Field
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.links import routes_of
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import all_ports, external_firewall, type_of
from cpln_components.models.errors import Fault
from cpln_components.models.links import Link


def _obstacle(domain: ObjectView, workload: ObjectView, port: int | None) -> tuple[str, str] | None:
    """Why the workload cannot answer the domain's requests, and the fix. None if it can, or may."""
    numbers = [number for _, number, _ in all_ports(workload)]
    if type_of(workload) == "cron":
        return "is a cron workload", "route to a workload that serves"
    if external_firewall(workload)["inboundAllowCIDR"].missing and not domain.name.endswith(".internal"):
        return "is closed to the internet", "open it: public= in Python, inboundAllowCIDR in YAML"
    if type_of(workload) in (None, "vm") or None in numbers:
        return None
    if not numbers:
        return "has no port", "give it the port that it listens on"
    if port and port not in numbers:
        return f"has no port {port}", f"use one of {', '.join(map(str, numbers))}"
    return None


@check("dead-route", "domain", "domainroute")
def dead_route(domain: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A route to a workload that is closed, is a cron workload, or lacks the port."""
    told = set()
    for route in routes_of(domain):
        workload = others.find(domain.link_in(route["workloadLink"]))
        obstacle = _obstacle(domain, workload, route["port"].number())
        if obstacle and (workload.link, obstacle) not in told:
            told.add((workload.link, obstacle))
            cause = f"workload {workload.name!r} {obstacle[0]}, so every request on this route fails"
            yield Fault(route["workloadLink"].path, cause, obstacle[1])


def _routed_gvc(domain: ObjectView, others: Neighbours) -> ObjectView:
    if link := domain.link_in(domain["spec"]["gvcLink"]):
        return others.find(link)
    targets = (domain.link_in(route["workloadLink"]) for route in routes_of(domain))
    return others.gvc_of(next(filter(None, targets), None))


def _needing_a_balancer(domain: ObjectView) -> Iterator[Field]:
    spec = domain["spec"]
    yield from (spec[key] for key in ("acceptAllHosts", "acceptAllSubdomains") if spec[key].flag())
    for port in spec["ports"]:
        if port["number"].number(443) not in (None, 80, 443):
            yield port["number"]
        elif port["protocol"].text() == "tcp":
            yield port["protocol"]


@check("dedicated-balancer", "domain", "domainroute")
def dedicated_balancer(domain: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """`tcp`, a port other than 80 and 443, or a wildcard host, without a dedicated load balancer."""
    for place in _needing_a_balancer(domain):
        gvc = _routed_gvc(domain, others)
        if gvc["spec"]["loadBalancer"]["dedicated"].flag() is False:
            cause = f"needs a dedicated load balancer, which GVC {gvc.name!r} lacks, so it is not served"
            yield Fault(place.path, cause, "set spec.loadBalancer.dedicated on the GVC", place.value)


@check("replica-domain", "domain", refused=True)
def replica_domain(domain: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A domain's own `workloadLink` to a workload that is not stateful."""
    place = domain["spec"]["workloadLink"]
    workload = others.find(domain.link_in(place))
    if type_of(workload) not in (None, "stateful"):
        cause = f"leads to a {type_of(workload)} workload, and Control Plane takes only a stateful one here"
        yield from resting_on(workload, [Fault(place.path, cause, "remove it, and keep the route")])


def _dns_mode(domain: ObjectView) -> str | None:
    gvc = domain["spec"]["gvcLink"]
    default = "ns" if gvc.given else "cname" if gvc.missing else None
    return domain["spec"]["dnsMode"].text(default)


@check("cname-under-ns", "domain", refused=True)
def cname_under_ns(domain: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A `cname` domain below a domain in `ns` mode."""
    if _dns_mode(domain) != "cname":
        return
    labels = domain.name.split(".")
    for start in range(1, len(labels) - 2):  # A name of two labels is an apex, which is never in ns mode.
        parent = others.find(Link("domain", ".".join(labels[start:])))
        if _dns_mode(parent) == "ns":
            cause = f"is cname below {parent.name}, whose DNS Control Plane keeps, and that is refused"
            yield from resting_on(parent, [Fault(domain["spec"]["dnsMode"].path, cause, "set it to ns")])
            return
