"""The check of a sidecar's Envoy settings as a whole."""

from collections.abc import Iterator, Mapping
from typing import Any

from cpln_components.models.envoy.clusters import cluster
from cpln_components.models.envoy.filters import ACCESS_LOG, http_filter
from cpln_components.models.envoy.layouts import below, list_of
from cpln_components.models.envoy.shared import CONSOLE_PREFIX, ROUTE_MATCH
from cpln_components.models.errors import Fault
from cpln_components.models.values import pending


def _exclusion(value: Mapping[str, Any]) -> Iterator[Fault]:
    return below("match", ROUTE_MATCH, value.get("match"))


_LAYOUTS = {
    "accessLog": ACCESS_LOG,
    "clusters": cluster,
    "http": http_filter,
    "excludedExternalAuth": _exclusion,
    "excludedRateLimit": _exclusion,
}


def envoy_faults(envoy: Mapping[str, Any]) -> list[Fault]:
    """The faults of an `Envoy` model's plain data."""
    faults = [fault for key, item in _LAYOUTS.items() for fault in below(key, list_of(item), envoy.get(key))]
    if faults or _has_pending(envoy):
        return faults
    return list(_console_faults(envoy.get("clusters", []), envoy.get("http", [])))


def _has_pending(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_has_pending, value.values()))
    return any(map(_has_pending, value)) if isinstance(value, list) else pending(value)


def _providers(entry: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """The names of the JWT providers that a filter defines, and of those that its rules require."""
    config = entry.get("typed_config") or {}
    requirements = [rule.get("requires") or {} for rule in config.get("rules") or () if rule]
    return list(config.get("providers") or ()), [one.get("provider_name") or "" for one in requirements]


def _cluster_names(entry: Mapping[str, Any]) -> list[str]:
    return [entry["name"], (entry.get("load_assignment") or {}).get("cluster_name", "")]


def _console_faults(clusters: list[Any], filters: list[Any]) -> Iterator[Fault]:
    """Faults for a console name (`cpln_...`) that lacks its cluster, its JWT provider or its rule.

    The console always creates those three together. The server checks only the last such name, and counts
    only the first such provider of each filter.
    """
    names = [name for entry in clusters for name in _cluster_names(entry)]
    for defined, required in map(_providers, filters):
        names += [name for name in defined if name.startswith(CONSOLE_PREFIX)][:1] + required
    name = next((name for name in reversed(names) if name.startswith(CONSOLE_PREFIX)), None)
    if name is None:
        return
    otherwise = f"or use a name that does not start with {CONSOLE_PREFIX}"
    if [name, name] not in map(_cluster_names, clusters):
        fix = f"add one with that as its name and its load_assignment.cluster_name, {otherwise}"
        yield Fault(("clusters",), f"has no cluster for the provider {name!r}", fix)
    elif not any(name in defined and name in required for defined, required in map(_providers, filters)):
        fix = f"add a jwt_authn filter with that provider and a rule that requires it, {otherwise}"
        yield Fault(("http",), f"has no provider for the cluster {name!r}", fix)
