"""The table of kinds, which lets the routes treat all kinds alike. A model is imported on first use."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from types import MappingProxyType
from typing import Any, cast

from cpln_components.errors import CplnError
from cpln_components.models.base import Resource, Source, Status
from cpln_components.models.errors import Fault, InvalidObject
from cpln_components.models.links import IN_GVC
from cpln_components.models.marks import IMMUTABLE
from cpln_components.models.open_paths import OPEN_PATHS
from cpln_components.models.reading import nearest
from cpln_components.models.shapes import marked, shape_of
from cpln_components.models.values import Path

__all__ = ["KINDS", "Kind", "parse"]


@dataclass(frozen=True)
class Kind:
    name: str
    """The kind's name, as the API spells it."""
    title: str
    """The name of its component class."""
    plural: str
    """The plural name of the kind's custom resource, if it has one."""
    crd_kind: str
    """The `kind` of its custom resource. Empty if the operator has no CRD for it."""
    deletable: bool = True
    """False if no object of the kind can be deleted. Built-in groups and locations cannot be either."""
    rank: int = 0
    """The kind's place in the order of creation. An object waits only for linked objects of a lower rank."""
    api_only: bool = False
    """Whether it is written through the API on every route, because the operator cannot sync it."""

    @property
    def in_gvc(self) -> bool:
        return self.name in IN_GVC

    @property
    def open_paths(self) -> tuple[str, ...]:
        """The topmost paths (`a.b[].c`) that Control Plane's CRDs cannot carry."""
        return OPEN_PATHS.get(self.name, ())

    @property
    def model_name(self) -> str:
        return self.title.removesuffix("Settings")

    @cached_property
    def model(self) -> type[Resource]:
        return cast(type[Resource], getattr(import_module(f"{__package__}.{self.name}"), self.model_name))

    @cached_property
    def status_model(self) -> type[Status] | None:
        return getattr(import_module(f"{__package__}.{self.name}"), f"{self.model_name}Status", None)

    @cached_property
    def immutable(self) -> tuple[str, ...]:
        """Dotted paths that cannot change once the object exists."""
        return tuple(marked(shape_of(self.model), IMMUTABLE))

    def collection(self, org: str, gvc: str | None = None) -> str:
        """The API path that lists the kind. Without `gvc`, a kind that lives in one is listed across all."""
        if self.name == "org":
            return "/org"
        return f"/org/{org}/gvc/{gvc}/{self.name}" if self.in_gvc and gvc else f"/org/{org}/{self.name}"

    def link(self, org: str, name: str, gvc: str | None = None) -> str:
        """An object's full link, which is also its API path."""
        if self.in_gvc and not gvc:
            raise CplnError(f"{self.name} {name!r} lives in a GVC; say which one with gvc")
        return f"{self.collection(org, gvc)}/{name}"


_IN_ORDER = (
    Kind("location", "Location", "locations", "location"),
    Kind("serviceaccount", "ServiceAccount", "serviceaccounts", "serviceaccount", api_only=True),
    Kind("group", "Group", "groups", "group"),
    Kind("agent", "Agent", "agents", "agent", api_only=True),
    Kind("auditctx", "AuditContext", "auditcontexts", "auditctx", deletable=False),
    Kind("secret", "Secret", "secrets", "secret"),
    Kind("cloudaccount", "CloudAccount", "cloudaccounts", "cloudaccount"),
    Kind("certificategenerator", "CertificateGenerator", "certificategenerators", "", api_only=True),
    Kind("mk8s", "Mk8s", "mk8sclusters", "mk8scluster", api_only=True),
    Kind("ipset", "IpSet", "ipsets", "ipset"),
    Kind("gvc", "Gvc", "gvcs", "gvc"),
    Kind("identity", "Identity", "identities", "identity"),
    Kind("volumeset", "VolumeSet", "volumesets", "volumeset"),
    Kind("policy", "Policy", "policies", "policy"),
    Kind("workload", "Workload", "workloads", "workload"),
    Kind("domain", "Domain", "domains", "domain"),
    Kind("org", "OrgSettings", "orgs", "org", deletable=False),
)
KINDS: Mapping[str, Kind] = MappingProxyType(
    {kind.name: replace(kind, rank=rank) for rank, kind in enumerate(_IN_ORDER)}
)
CRD_KINDS = tuple(kind for kind in KINDS.values() if kind.crd_kind)
"""The kinds that the operator has a CRD for. All code that talks to a cluster uses this list."""
KIND_OF_CRD = {kind.crd_kind: kind.name for kind in CRD_KINDS if kind.name != "secret"}
"""The kind's name for each custom resource that people declare.

Secrets are left out, because they are declared as native Kubernetes Secrets.
"""


def parse(
    data: Mapping[str, Any],
    *,
    source: Source = None,
    allow_unknown: bool = False,
    secret_paths: Collection[Path] = (),
    partial: bool = False,
) -> Resource:
    """The model of the object that `data["kind"]` names, without the fields that the server writes.

    `source` is a `file:line` for messages, or gives one for a field's path. `allow_unknown` keeps unknown
    fields under `extra` instead of refusing them. Values at or below `secret_paths` are never quoted.
    `partial` says that the data is merged into a live object, which may have a field that the data needs.
    """
    name = data.get("kind") if isinstance(data, Mapping) else None
    if isinstance(name, str) and name in KINDS:
        return KINDS[name].model.from_api(
            data, source=source, allow_unknown=allow_unknown, secret_paths=secret_paths, partial=partial
        )
    shown = name if isinstance(name, str) else None
    close = shown and nearest(shown, KINDS)
    fault = Fault(
        ("kind",),
        "is required" if name is None else "is not a kind of Control Plane object",
        f"did you mean {close!r}?" if close else f"use one of {', '.join(sorted(KINDS))}",
        shown,
        source=source(("kind",)) if callable(source) else source,
    )
    raise InvalidObject("the object", [fault])
