"""What the server does to an object beyond the defaults and the order that the fields' marks state.

Each rewrite is applied to both sides of a comparison, so it must be harmless to data that the server has
already rewritten. Where Control Plane's sources disagree on what is stored, every reading gets the same form.
The tables name models by class, so that using them imports none. A value may be pending, or of a wrong type.
"""

import posixpath
from collections.abc import Callable
from typing import Any

from cpln_components.models.base import Model, Resource
from cpln_components.models.formats import IMAGE
from cpln_components.models.links import split_link
from cpln_components.models.marks import Place
from cpln_components.models.scalars import coerce
from cpln_components.models.shapes import Shape
from cpln_components.models.values import Json

_RENAMED_CIPHERS = {
    "TLS_RSA_WITH_AES_256_GCM_SHA384": "ECDHE-RSA-AES256-GCM-SHA384",
    "TLS_RSA_WITH_AES_128_GCM_SHA256": "ECDHE-RSA-AES128-GCM-SHA256",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256": "ECDHE-RSA-CHACHA20-POLY1305",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384": "ECDHE-RSA-AES256-GCM-SHA384",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256": "ECDHE-RSA-AES128-GCM-SHA256",
    "TLS_CHACHA20_POLY1305_SHA256": "ECDHE-RSA-CHACHA20-POLY1305",
    "TLS_AES_256_GCM_SHA384": "AES256-GCM-SHA384",
    "TLS_AES_128_GCM_SHA256": "AES128-GCM-SHA256",
}


def rewritten(model: type[Model], data: Json) -> Json:
    """A model's plain data in one form, whether or not the server has stored it. `data` is not changed."""
    if issubclass(model, Resource) and isinstance(description := data.get("description"), str):
        data = data | {"description": description.strip() or None}
    for field, change in _FIELD_REWRITES.get(model.__name__, {}).items():
        if field in data:
            data = data | {field: change(data[field])}
    rewrite = _MODEL_REWRITES.get(model.__name__)
    return rewrite(data) if rewrite else data


def short_image(value: Any, shape: Shape, at: Place) -> Any:
    """An image of the org's own registry as `//image/NAME:TAG`. Any other value is left as it is."""
    if not isinstance(value, str) or IMAGE not in shape.marks:
        return value
    if at.org and value.startswith(registry := f"{at.org}.registry.cpln.io/"):
        return f"//image/{value.removeprefix(registry)}"
    org, link = split_link(value) or (None, None)
    return link.short if link and org == at.org else value


def _on_text(change: Callable[[str], str]) -> Callable[[Any], Any]:
    """Applies a change to a text, or to each text of a list."""

    def apply(value: Any) -> Any:
        if isinstance(value, list):
            return [apply(item) for item in value]
        return change(value) if isinstance(value, str) else value

    return apply


def _first_by(key: str) -> Callable[[Any], Any]:
    """Keeps the first of a list's objects that have the same text under `key`."""

    def apply(items: Any) -> Any:
        if not isinstance(items, list):
            return items
        kept: dict[str | int, Any] = {}
        for index, item in enumerate(items):
            name = item.get(key) if isinstance(item, dict) else None
            kept.setdefault(name if isinstance(name, str) else index, item)
        return list(kept.values())

    return apply


def _without(data: Any, *keys: str) -> Any:
    """An object, or each object of a list, without these keys."""
    if isinstance(data, list):
        return [_without(item, *keys) for item in data]
    return {key: value for key, value in data.items() if key not in keys} if isinstance(data, dict) else data


def _clean_path(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/")) if path.startswith("/") else path


def _lower_host(repository: str) -> str:
    host, slash, path = repository.partition("/")
    return host.lower() + slash + path


def _rounded_percentage(value: Any) -> Any:
    number = coerce(value, (float,))
    return round(number, 2) if isinstance(number, float) else value


def _cipher_suites(suites: Any) -> Any:
    """The cipher suites with older spellings renamed, and without the repeats that renaming makes."""
    if not isinstance(suites, list) or not all(isinstance(suite, str) for suite in suites):
        return suites
    return list(dict.fromkeys(_RENAMED_CIPHERS.get(suite, suite) for suite in suites))


def _envoy_filters(value: Any, field: object = None) -> Any:
    """Envoy's own data, at any depth, without the two defaults that the server gives a gRPC service."""
    if isinstance(value, list):
        return [_envoy_filters(item) for item in value]
    if not isinstance(value, dict):
        return value
    if field == "grpc_service" and value.get("timeout") == "0.200s":
        value = _without(value, "timeout")
    if field == "envoy_grpc" and value.get("authority") == value.get("cluster_name"):
        value = _without(value, "authority")
    return {key: _envoy_filters(item, key) for key, item in value.items()}


def _workload_spec(data: Json) -> Json:
    """A workload's spec without the fields that the server drops for its type."""
    kind = data.get("type")
    unused = _UNUSED_BY_TYPE.get(kind, {}) if isinstance(kind, str) else {}
    return {key: _without(value, *unused[key]) if key in unused else value for key, value in data.items()}


def _load_balancer(data: Json) -> Json:
    """Drops a direct load balancer that is off and has no settings, since that is the same as none."""
    direct = data.get("direct")
    if not isinstance(direct, dict) or any(_without(direct, "enabled").values()):
        return data
    return _without(data, "direct") if coerce(direct.get("enabled"), (bool,)) is False else data


def _tracing(data: Json) -> Json:
    """Folds `lightstep` into `provider`. The server keeps the two equal, so only the newer one counts."""
    if data.get("lightstep") is None:
        return data
    provider = data.get("provider") or {"lightstep": data["lightstep"]}
    return {**_without(data, "lightstep"), "provider": provider}


def _volume_set_spec(data: Json) -> Json:
    return data | {"performanceClass": "shared"} if data.get("fileSystemType") == "shared" else data


_UNUSED_BY_TYPE: dict[str, dict[str, tuple[str, ...]]] = {
    "cron": {"containers": ("readinessProbe", "livenessProbe")},
    "stateful": {"rolloutOptions": ("maxUnavailableReplicas",)},
    "vm": {"rolloutOptions": ("maxSurgeReplicas", "scalingPolicy", "rolloutOnReferenceChange")},
}
_FIELD_REWRITES: dict[str, dict[str, Callable[[Any], Any]]] = {
    "Binding": {"permissions": _on_text(str.strip)},
    "Container": {"image": _on_text(str.strip), "workingDir": _on_text(_clean_path)},
    "DomainSpec": {"ports": lambda ports: ports or None},  # An empty list gets the default port too.
    "DomainTls": {"cipherSuites": _cipher_suites},
    "EcrData": {"repos": _on_text(_lower_host)},
    "EnvVar": {"name": _on_text(str.strip)},
    "Envoy": {"accessLog": _envoy_filters, "http": _envoy_filters},
    "GcpServiceConnect": {"targetService": _on_text(lambda name: name.strip("/"))},
    "HttpFirewall": {"inboundHeaderFilter": _first_by("key")},
    "HttpProbe": {"httpHeaders": _first_by("name")},
    "NativeNetworkResource": {"FQDN": _on_text(str.lower)},
    "NetworkResource": {"FQDN": _on_text(str.lower)},
    "StaticPlacement": {"locationOptions": _first_by("locationLink")},
    "Tracing": {"sampling": _rounded_percentage},
    "Volume": {"path": _on_text(_clean_path), "uri": _on_text(lambda uri: uri.rstrip("/"))},
}
_MODEL_REWRITES: dict[str, Callable[[Json], Json]] = {
    "Tracing": _tracing,
    "VolumeSetSpec": _volume_set_spec,
    "WorkloadLoadBalancer": _load_balancer,
    "WorkloadSpec": _workload_spec,
}
