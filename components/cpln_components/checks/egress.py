"""Whether a workload can reach what it calls."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from ipaddress import ip_network

from cpln_components.checks.addresses import addresses_of
from cpln_components.checks.definition import check
from cpln_components.checks.fields import items_of
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.locations import is_managed, locations_of
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import containers_of, external_firewall
from cpln_components.models.errors import Fault
from cpln_components.models.links import Link

_DEFAULT_PORTS = {80, 443, 445}
_DATABASE_HOST = (
    r"^(db|database|postgres|postgresql|mysql|mariadb|redis|mongo|mongodb)\d*\.[^.]+\."
    r"|\.(rds|cache)\.amazonaws\.com\z|\.mongodb\.net\z|\.database\.(azure\.com|windows\.net)\z"
)
_PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8"),
    *("169.254.0.0/16", "100.64.0.0/10", "fc00::/7"),
)


@check("egress-port", "workload")
def egress_port(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """An allowed host that is called on a closed port, or a list of ports that closes both 80 and 443."""
    firewall = external_firewall(workload)
    hosts, listed = firewall["outboundAllowHostname"], firewall["outboundAllowPort"]
    ports = {port["number"].number() for port in items_of(listed)}
    if not hosts.given or None in ports:
        return
    if ports and not ports & {80, 443}:
        cause = (
            "replaces the ports that are open by default, so HTTP and HTTPS to the allowed hosts are blocked"
        )
        yield Fault(listed.path, cause, "list 80 and 443 too")
    if not ports and not firewall["outboundAllowCIDR"].missing:
        return  # An allowed range opens every port, and the host may be in it.
    called = list(addresses_of(workload))
    variables = (each for one in items_of(containers_of(workload)) for each in items_of(one["env"]))
    may_guess = not ports and all(each["name"].known and each["value"].known for each in variables)
    for host in hosts:
        on = {each.port for each in called if each.port and fnmatchcase(each.host, host.text() or "")}
        closed = sorted(on - (ports or _DEFAULT_PORTS))
        fix = 'give its port: "HOST:PORT" in egress=, or outboundAllowPort with 80 and 443'
        if closed:
            yield Fault(host.path, f"is called on port {closed[0]}, which is closed", fix, host.text())
        elif may_guess and not on and host.matches(_DATABASE_HOST):
            cause = "looks like a database, but only ports 80, 443 and 445 are open to a host"
            yield Fault(host.path, cause, fix, host.text())


def _is_private(text: str) -> bool:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        return False
    ranges = map(ip_network, _PRIVATE)
    return any(network.prefixlen >= each.prefixlen and network.network_address in each for each in ranges)


@check("private-egress", "workload")
def private_egress(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A private range in `outboundAllowCIDR`, unless the GVC is known to be in a location of your own."""
    private = [
        each for each in external_firewall(workload)["outboundAllowCIDR"] if _is_private(each.text() or "")
    ]
    if private and all(map(is_managed, locations_of(others.gvc_of(workload.link)) or ())):
        cause = "is a private range, which Control Plane's own locations discard, so it stays out of reach"
        fix = "reach it through an agent and the identity's networkResources"
        yield Fault(private[0].path, cause, fix, private[0].text())


def _may_be_network_resource(workload: ObjectView, host: str, others: Neighbours) -> bool:
    """Whether `host` may be the name that the workload's identity gives to a server in a private network."""
    link = workload["spec"]["identityLink"]
    if link.missing:
        return False
    identity = others.find(workload.link_in(link))
    resources = [*items_of(identity["networkResources"]), *items_of(identity["nativeNetworkResources"])]
    return any(each["name"].text() in (None, host) or each["FQDN"].text() == host for each in resources)


@check("short-host", "workload")
def short_host(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """A variable that names a workload without its GVC, as in `postgres://db/orders`."""
    for place, host, _, is_url in addresses_of(workload):
        if "." in host or host == "localhost":
            continue
        is_workload = others.is_declared(Link("workload", host, workload.link.gvc))
        if is_workload or (is_url and not _may_be_network_resource(workload, host, others)):
            # Only a declared workload's name is shown: any other text of a variable may be a credential.
            full = f"{host if is_workload else 'NAME'}.{workload.link.gvc or 'GVC'}.cpln.local"
            cause = "has a short host name, which may not resolve"
            yield Fault(place.path, cause, f"write {full}, which is the workload's .host in Python")
