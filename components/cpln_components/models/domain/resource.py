"""The domain itself, and the rules that span its ports."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from cpln_components.models.base import Model, Resource
from cpln_components.models.domain.ports import DomainPort
from cpln_components.models.domain.routes import RouteSpec, WorkloadLink
from cpln_components.models.errors import Fault, warning
from cpln_components.models.hosts import DOMAIN, labels_before_suffix
from cpln_components.models.links import LinkTo, parse_link
from cpln_components.models.marks import IMMUTABLE, Count, Default, Length, Mark
from cpln_components.models.values import Choice, In, Opt, Path, Seq, each, known, pending

_DNS_MODE = Default(lambda at: "ns" if at.parent.get("gvcLink") else "cname")
_MORE_ROUTES_TAG = "cpln/routeLimitOverride"


class DomainSpec(Model):
    """Traffic goes by routes, or to a GVC's workloads by subdomain, or to a workload's replicas."""

    at_most_one = (("gvcLink", "workloadLink"),)

    dns_mode: Opt[Annotated[Choice[Literal["cname", "ns"]], _DNS_MODE]] = None
    """`cname`: you keep the DNS records. `ns`: Control Plane does. Default: `ns` with a GVC, else `cname`."""
    gvc_link: Opt[Annotated[str, LinkTo("gvc")]] = None
    """Gives each workload of this GVC a subdomain, in place of routes."""
    workload_link: Opt[WorkloadLink] = None
    """Gives each replica of this stateful workload a subdomain. Each port needs one route, to it."""
    cert_challenge_type: Opt[Choice[Literal["http01", "dns01"]]] = None
    """How the certificate's issuer checks the domain. Default: Control Plane chooses."""
    certificate_generator_link: Opt[Annotated[str, LinkTo("certificategenerator")]] = None
    """Issues the certificate in Control Plane's place."""
    accept_all_hosts: Opt[Annotated[bool, Default(False)]] = None
    """Serve any Host header. It needs a dedicated load balancer. Default: false."""
    accept_all_subdomains: Opt[Annotated[bool, Default(False)]] = None
    """Serve every subdomain. It needs a dedicated load balancer. Default: false."""
    ports: Opt[Annotated[Seq[DomainPort], Count(hi=10), Default([{}])]] = None
    """The ports on which the domain listens. Default: port 443 with TLS."""

    def rules(self) -> Iterator[Fault]:
        if known(self.accept_all_hosts) and known(self.accept_all_subdomains):
            yield Fault(("acceptAllSubdomains",), "cannot be on together with acceptAllHosts", "keep one")
        yield from self._challenge_faults()
        yield from self._generator_faults()
        yield from self._target_faults()
        yield from self._gvc_faults()
        yield from self._host_faults()

    def _challenge_faults(self) -> Iterator[Fault]:
        if self.cert_challenge_type != "http01":
            return
        path, delegated = ("certChallengeType",), "does not work with dnsMode ns"
        if self.dns_mode == "ns":
            yield Fault(path, delegated, "use dns01, or set dnsMode to cname")
        elif self._is_delegated():
            cause = f"{delegated}, which a gvcLink implies, so no certificate will be issued"
            yield warning("http-challenge", path, cause, "use dns01")
        elif known(self.workload_link):
            yield Fault(path, "cannot prove the subdomains of a workloadLink", "use dns01")
        elif known(self.gvc_link) and self.dns_mode == "cname":
            ports = [DomainPort()] if self.ports in (None, []) else [port for _, port in each(self.ports)]
            if any(port.needs_issued_certificate() for port in ports):
                fix = "use dns01, or give each port with TLS a serverCertificate"
                yield Fault(path, "cannot prove the subdomains of a gvcLink", fix)

    def _generator_faults(self) -> Iterator[Fault]:
        if not known(self.certificate_generator_link):
            return
        cause = "cannot be set together with certificateGeneratorLink"
        if known(self.cert_challenge_type):
            yield Fault(("certChallengeType",), cause, "remove it; the generator has its own challenge")
        for number, port in each(self.ports):
            if port.has_own_certificate():
                yield Fault(("ports", number, "tls", "serverCertificate"), cause, "keep one of them")

    def _internal_faults(self) -> Iterator[Fault]:
        """Faults for the settings that a name under `.internal` cannot have.

        Neither public DNS nor a certificate issuer can see such a name.
        """
        cause, own = "is not for a name under .internal", "give each port with TLS a serverCertificate"
        if self.dns_mode == "ns":
            yield Fault(("dnsMode",), cause, "set it to cname")
        for field, fix in (
            ("gvcLink", "use routes"),
            ("certChallengeType", own),
            ("certificateGeneratorLink", own),
        ):
            if known(self.api_value(field)):
                yield Fault((field,), cause, fix)
        for number, port in each(self.ports):
            if known(port.routes) and port.needs_issued_certificate():
                path, fix = (
                    ("ports", number, "tls", "serverCertificate"),
                    "set its secretLink to a tls secret",
                )
                yield warning("internal-certificate", path, "is required for a name under .internal", fix)

    def _is_delegated(self) -> bool:
        return known(self.dns_mode) == "ns" or (self.dns_mode is None and known(self.gvc_link) is not None)

    def _routes(self) -> Iterator[tuple[Path, RouteSpec]]:
        for number, port in each(self.ports):
            yield from ((("ports", number, "routes", index), route) for index, route in each(port.routes))

    def _target_faults(self) -> Iterator[Fault]:
        only = known(self.workload_link)
        for number, port in each(self.ports):
            if known(self.gvc_link) and known(port.routes):
                yield Fault(("ports", number, "routes"), "cannot be set together with gvcLink", "keep one")
            elif only and not pending(port.routes) and len(known(port.routes) or ()) != 1:
                cause = "must be exactly one when the domain has a workloadLink"
                yield Fault(("ports", number, "routes"), cause, "give one route, to that workload")
        if only and self.ports in (None, []):
            cause = "are required when the domain has a workloadLink"
            yield Fault(("ports",), cause, "give a port with one route, to that workload")
        for path, route in self._routes():
            if only and (target := known(route.workload_link)) and parse_link(target) != parse_link(only):
                fix = "route to that workload, or remove spec.workloadLink"
                yield Fault((*path, "workloadLink"), "is not the domain's own workloadLink", fix)

    def _gvc_faults(self) -> Iterator[Fault]:
        """Faults for routes that lead to different GVCs.

        Within one port that is an error. Between ports it is a warning, as Control Plane's sources disagree
        on whether each port may have its own GVC.
        """
        gvc_of_port: dict[object, str | None] = {}
        for path, route in self._routes():
            links = {path: known(route.workload_link)}
            links |= {(*path, "canaries", i): known(one.workload_link) for i, one in each(route.canaries)}
            for at, gvc in ((at, parse_link(link).gvc) for at, link in links.items() if link):
                in_port = gvc_of_port.setdefault(path[1], gvc)
                where, cause = (*at, "workloadLink"), "is in another GVC than the routes before it"
                if gvc != in_port:
                    yield Fault(where, cause, "use a domain for each")
                elif gvc != next(iter(gvc_of_port.values())):
                    cause += ", which Control Plane may refuse"
                    yield warning("routes-in-two-gvcs", where, cause, "use a domain for each")

    def _host_faults(self) -> Iterator[Fault]:
        if self.accept_all_hosts not in (None, False) or self.accept_all_subdomains not in (None, False):
            return
        for path, route in self._routes():
            for field in ("hostPrefix", "hostRegex"):
                if known(route.api_value(field)):
                    cause = "is refused unless the domain accepts more than its own name"
                    yield warning(
                        "host-route", (*path, field), cause, "set acceptAllSubdomains or acceptAllHosts"
                    )


class _Registrable(Mark):
    def faults(self, value: str) -> Iterator[Fault]:
        if _is_internal(value):
            if not value.isascii():
                yield Fault(
                    (), "has other than ASCII, which a name under .internal cannot", "write it in ASCII"
                )
            return
        depth, ending = labels_before_suffix(value), value.rpartition(".")[2]
        if depth is None:
            yield Fault((), "does not have a public ending", "check it, or end a private name in .internal")
        elif depth == 0:
            yield Fault((), "is a public suffix, which nobody can own", "give a name below it")
        elif ending != ending.lower():
            yield Fault((), "has capitals in its ending", "write it in lower case")


def _is_internal(name: str) -> bool:
    return name.lower().endswith(".internal")


class Domain(Resource):
    """A host name that you own. Creating it needs a TXT record as proof, unless the org has its apex."""

    kind = "domain"

    name: In[Annotated[str, Length(hi=253), DOMAIN, _Registrable(), IMMUTABLE]]
    """The DNS name, such as `app.example.com`."""
    spec: Opt[DomainSpec] = None
    """Where its traffic goes. Default: nowhere, which suits an apex that only proves ownership."""

    def rules(self) -> Iterator[Fault]:
        spec = known(self.spec)
        if spec is None:
            return
        name = known(self.name)
        if name and _is_internal(name):
            yield from (replace(fault, path=("spec", *fault.path)) for fault in spec._internal_faults())
        elif name and spec._is_delegated() and labels_before_suffix(name) == 1:
            cause = "cannot be ns for an apex domain"
            if spec.dns_mode is None:
                cause += ", which a gvcLink makes it unless it is set"
            yield Fault(("spec", "dnsMode"), cause, "set it to cname")
        most = 200 if pending(self.tags) or _MORE_ROUTES_TAG in (known(self.tags) or ()) else 150
        for number, port in each(spec.ports):
            if (count := len(known(port.routes) or ())) > most:
                fix = f"give at most 150, or 200 with the tag {_MORE_ROUTES_TAG}"
                yield Fault(("spec", "ports", number, "routes"), f"has {count} entries", fix)
