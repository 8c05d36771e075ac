"""The rights of maintenance access."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cpln_components.errors import CplnError

__all__ = ["RbacRule"]


@dataclass(frozen=True, kw_only=True)
class RbacRule:
    """One rule of a Kubernetes role. The core group, `""`, is the default; a lone string is a list of one."""

    resources: Sequence[str]
    verbs: Sequence[str]
    api_groups: Sequence[str] = ("",)
    resource_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        who = f"RbacRule for {self.resources!r}"
        for field in ("resources", "verbs", "api_groups", "resource_names"):
            given = getattr(self, field)
            values = (given,) if isinstance(given, str) else given
            if not isinstance(values, list | tuple) or not all(isinstance(value, str) for value in values):
                raise CplnError(f"{who}: {field} must be a list of strings")
            if not values and field != "resource_names":
                raise CplnError(f"{who}: {field} is empty, so the rule allows nothing. Name at least one")
            object.__setattr__(self, field, tuple(values))
        # Kubernetes accepts each of the following mistakes silently, and the rule then allows nothing.
        for word in (*self.resources, *self.verbs, *self.api_groups):
            if word != word.lower() or "," in word or " " in word:
                raise CplnError(
                    f"{who}: {word!r} matches nothing. Use lower case, and one list item for each"
                )
        if "exec" in self.verbs:
            raise CplnError(f"{who}: 'exec' is not a verb. Use resources=['pods/exec'], verbs=['create']")
        if "core" in self.api_groups:
            raise CplnError(
                f"{who}: api_groups has 'core', but that group's name is ''. Leave api_groups out"
            )

    def _manifest(self) -> dict[str, Any]:
        rule = {"apiGroups": self.api_groups, "resources": self.resources, "verbs": self.verbs}
        rule |= {"resourceNames": self.resource_names} if self.resource_names else {}
        return {key: list(values) for key, values in rule.items()}


def _rule(group: str, resources: str, verbs: str) -> RbacRule:
    return RbacRule(api_groups=group, resources=resources.split(), verbs=verbs.split())


_READ = "get list watch"
_WRITE = "create delete patch update"

_BASE = (
    _rule("", "pods", f"{_READ} {_WRITE}"),
    _rule("", "pods/log replicationcontrollers", "get list"),
    _rule("", "persistentvolumeclaims services endpoints", _READ),
    _rule("", "namespaces", _READ),
    _rule("", "nodes", "get list"),
    _rule("apps", "deployments replicasets statefulsets daemonsets", _READ),
    _rule("autoscaling", "horizontalpodautoscalers", _READ),
    _rule("batch", "cronjobs jobs", _READ),
    _rule("policy", "poddisruptionbudgets", _READ),
)
_EXEC = (_rule("", "pods/exec", "get create"),)  # Over a WebSocket, exec is a `get`.
_DRAIN = (
    _rule("", "nodes", "patch update"),
    _rule("", "pods/eviction", "create"),  # The Eviction kind is in `policy`, but its path is under a pod's.
    _rule("policy", "poddisruptionbudgets", "patch update"),
)
_JOBS = (_rule("batch", "jobs", _WRITE),)


def rules(
    *, exec: bool, drain: bool, jobs: bool, nodes: bool, extra: Sequence[RbacRule]
) -> list[dict[str, Any]]:
    chosen = [*_BASE, *(_EXEC if exec else ()), *(_DRAIN if drain else ()), *(_JOBS if jobs else ())]
    return [
        rule._manifest() for rule in (*(r for r in chosen if nodes or "nodes" not in r.resources), *extra)
    ]
