"""An IP set and the load balancer that uses it, which must name each other."""

from collections.abc import Iterator

from cpln_components.checks.definition import check
from cpln_components.checks.fields import Field
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.views import ObjectView, may_be_same
from cpln_components.checks.workload_fields import direct_balancer
from cpln_components.models.errors import Fault


def _ip_set_field(target: ObjectView) -> Field:
    balancer = target["spec"]["loadBalancer"] if target.link.kind == "gvc" else direct_balancer(target)
    return balancer["ipSet"]


def _names_another(holder: ObjectView, place: Field, expected: ObjectView) -> bool:
    """Whether the field is known to be empty, or to link to something other than `expected`."""
    link = holder.link_in(place)
    return place.missing or (link is not None and not may_be_same(link, expected.link))


@check("ip-set-without-link", "ipset")
def ip_set_without_link(ip_set: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """An IP set without `spec.link`."""
    link = ip_set["spec"]["link"]
    if link.missing:
        cause = "is not set, so no address is allocated, whatever the locations say"
        fix = "link to the workload or GVC whose load balancer is to use it (target= in Python)"
        yield Fault(link.path, cause, fix)


@check("ip-set-link-back", "ipset", "workload", "gvc")
def ip_set_link_back(view: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """An IP set and its workload or GVC, of which only one names the other.

    If both are declared, the workload or GVC gets the warning: a policy pack sees it after the IP set.
    """
    effect = "so the addresses stay unbound"
    if view.link.kind == "ipset":
        target = others.find(view.link_in(view["spec"]["link"]))
        if not target.is_declared and _names_another(target, _ip_set_field(target), view):
            cause = f"the load balancer of {target.link.short} does not name this IP set, {effect}"
            yield Fault(view["spec"]["link"].path, cause, f"set its ipSet to {view.link.short}")
        return
    place, linking = _ip_set_field(view), others.ip_set_linking_here()
    named = others.find(view.link_in(place))
    back = named["spec"]["link"]
    if linking and _names_another(view, place, linking):
        cause = f"does not name IP set {linking.name!r}, which links here, {effect}"
        yield Fault(place.path, cause, f"set it to {linking.link.short}")
    elif _names_another(named, back, view) and not (named.is_declared and back.missing):
        cause = f"IP set {named.name!r} does not link back here, {effect}"
        yield Fault(place.path, cause, f"set its spec.link to {view.link.short}")
