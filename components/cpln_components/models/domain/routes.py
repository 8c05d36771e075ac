"""Which requests of a domain go to which workload."""

import re
from collections.abc import Iterator
from typing import Annotated

from cpln_components.models.base import Model
from cpln_components.models.common import PortNumber
from cpln_components.models.errors import Fault
from cpln_components.models.formats import RE2, Format
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import UNQUOTED, Default, Length, Pattern, Range
from cpln_components.models.values import In, Map, Opt, Seq, each, known

WorkloadLink = Annotated[str, LinkTo("workload", needs_gvc=True)]
_PATH = Pattern(r"^/[0-9a-zA-Z\-\._~/]*$", "a path that starts with '/', of letters, digits and -._~/")
_HOST = Pattern(r"^[0-9a-zA-Z\-\._]*$", "letters, digits and -._")
_PLACEHOLDERS = ("%REQUESTED_SERVER_NAME%", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%", "%START_TIME%")
_HEADER_VALUE = Format(
    "header-value",
    lambda text: all(found in _PLACEHOLDERS for found in re.findall(r"%[^%]+%", text)),
    "a value with known placeholders only",
    f"use only {', '.join(_PLACEHOLDERS)}",
)
_COOKIE = Pattern(r"^[-\w]+$", "letters, digits, - and _")


class RouteHeaderChanges(Model):
    set: Opt[Map[Annotated[str, _HEADER_VALUE, UNQUOTED]]] = None
    """Headers to add or overwrite, by name."""


class RouteHeaders(Model):
    request: Opt[RouteHeaderChanges] = None
    """Changes to a request before the workload gets it."""


class RouteMirror(Model):
    """Copies requests to a second workload, whose replies are thrown away."""

    workload_link: In[WorkloadLink]
    """The workload that gets the copies."""
    port: Opt[PortNumber] = None
    """Its container port. Default: its first."""
    percent: In[Annotated[float, Range(0, 100)]]
    """The share of requests copied, in percent."""


class RouteCanary(Model):
    """Sends a share of the requests to another workload instead."""

    workload_link: In[WorkloadLink]
    """The workload on trial."""
    port: Opt[PortNumber] = None
    """Its container port. Default: its first."""
    weight: In[Annotated[int, Range(0, 100)]]
    """Its share of the requests, in percent. The route's own workload gets the rest."""


class RouteCanaryAffinity(Model):
    cookie: In[Annotated[str, Length(hi=64), _COOKIE]]
    """The name of the cookie that remembers the choice."""


class RouteAffinity(Model):
    canary: In[RouteCanaryAffinity]
    """Keeps a client with the workload that it first reached."""


class RouteSpec(Model):
    """One route. The longest prefix wins, unless a route of the port has a regex: then the first match."""

    at_most_one = (("prefix", "regex"), ("hostPrefix", "hostRegex"))

    prefix: Opt[Annotated[str, _PATH, Default(lambda at: None if at.parent.get("regex") else "/")]] = None
    """Matches paths that start with this. Default: `/`, unless there is a regex."""
    regex: Opt[Annotated[str, RE2]] = None
    """Matches paths by an RE2 expression."""
    case_insensitive: Opt[bool] = None
    """Whether the prefix matches in any case. Default: false."""
    replace_prefix: Opt[Annotated[str, _PATH]] = None
    """What the workload sees in place of the matched prefix. Default: the path is unchanged."""
    workload_link: In[WorkloadLink]
    """The workload that gets the requests, as `//gvc/GVC/workload/NAME`."""
    port: Opt[PortNumber] = None
    """The container port. Default: the workload's first."""
    replica: Opt[Annotated[int, Range(0)]] = None
    """One replica of a stateful workload, counted from 0. Default: any."""
    host_prefix: Opt[Annotated[str, _HOST]] = None
    """Matches hosts that start with this. The domain must accept all hosts or all subdomains."""
    host_regex: Opt[Annotated[str, RE2]] = None
    """Matches hosts by an RE2 expression. The domain must accept all hosts or all subdomains."""
    headers: Opt[RouteHeaders] = None
    """Changes to headers."""
    mirror: Opt[Seq[RouteMirror]] = None
    """Workloads that get copies of the requests."""
    canaries: Opt[Seq[RouteCanary]] = None
    """Workloads that get a share of the requests."""
    session_affinity: Opt[RouteAffinity] = None
    """Keeps clients with one of the canaries."""

    def rules(self) -> Iterator[Fault]:
        if known(self.regex) is not None and known(self.case_insensitive) is not None:
            yield Fault(("caseInsensitive",), "is only for a prefix", "remove it; start the regex with (?i)")
        if sum(known(canary.weight) or 0 for _, canary in each(self.canaries)) > 100:
            yield Fault(("canaries",), "have weights that add up to more than 100", "lower them")
