"""Kubeconfigs that the library hands out."""

from collections.abc import Mapping
from typing import Any


def single_context(
    name: str, cluster: Mapping[str, Any], user: Mapping[str, Any], **context: str
) -> dict[str, Any]:
    """A kubeconfig for one user of one cluster."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": dict(cluster)}],
        "users": [{"name": name, "user": dict(user)}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        "current-context": name,
    }
