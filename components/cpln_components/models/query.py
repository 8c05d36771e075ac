"""Queries, which select objects by their tags and properties instead of by name."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias

from cpln_components.models.base import Model
from cpln_components.models.errors import Fault
from cpln_components.models.marks import Default, Stored
from cpln_components.models.scalars import as_text
from cpln_components.models.values import Choice, In, Opt, Seq, pending

__all__ = ["Query", "QuerySort", "QuerySpec", "QueryTerm"]

TargetKind: TypeAlias = Literal[
    "accessreport", "agent", "auditctx", "certificategenerator", "cloudaccount", "command", "dbcluster",
    "deployment", "domain", "event", "group", "gvc", "identity", "image", "imagesummary", "ipset", "location",
    "memcachecluster", "mk8s", "org", "permissions", "policy", "policymembership", "quota", "resource",
    "resourcepolicy", "sandboximage", "secret", "serviceaccount", "spicedbcluster", "task", "tenant", "user",
    "volumeset", "workload",
]  # fmt: skip
_Operator: TypeAlias = Literal["=", ">", ">=", "<", "<=", "!=", "~", "exists", "!exists", "=~", "contains"]


class QueryTerm(Model):
    """One condition, on exactly one of a property, a relation or a tag."""

    one_of = (("property", "rel", "tag"),)

    op: Opt[Annotated[Choice[_Operator], Default("=")]] = None
    """How to compare. Default: `=`."""
    property: Opt[str] = None
    """A property of the object, such as `name`."""
    rel: Opt[str] = None
    """A relation of the object, such as `gvc`."""
    tag: Opt[str] = None
    """A tag's key."""
    value: Opt[Annotated[str | float | bool, Stored(as_text)]] = None
    """What to compare with. `exists` and `!exists` take none."""

    def rules(self) -> Iterator[Fault]:
        if self.value in (None, "") and not pending(self.op) and self.op not in ("exists", "!exists"):
            yield Fault(("value",), "is required", "set it, or use the op exists")


class QuerySort(Model):
    by: In[str]
    """The property to sort by."""
    order: Opt[Annotated[Choice[Literal["asc", "desc"]], Default("asc")]] = None
    """The direction of the sort. Default: `asc`."""


class QuerySpec(Model):
    match: Opt[Annotated[Choice[Literal["all", "any", "none"]], Default("all")]] = None
    """How many of the terms must hold. Default: `all`."""
    terms: Opt[Seq[QueryTerm]] = None
    """The conditions. With none, everything matches."""
    sort: Opt[QuerySort] = None
    """The order of the results."""


class Query(Model):
    """Selects objects. An empty query selects all of them."""

    switch = True
    read_only = frozenset({"context"})

    kind: Opt[Choice[TargetKind]] = None
    """The kind of object to select."""
    fetch: Opt[Annotated[Choice[Literal["links", "items"]], Default("items")]] = None
    """Whether results are whole objects or links. Default: `items`."""
    spec: Opt[QuerySpec] = None
    """The conditions and the order."""
