"""Reads from the cluster that a Kubernetes provider points at, for what Pulumi cannot tell a program."""

import asyncio
import base64
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import pulumi
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..errors import CplnError

Json = Mapping[str, Any]

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Unreachable(CplnError):
    """The program cannot ask the cluster. The provider, which knows more ways to log in, still may."""


@dataclass(frozen=True)
class Connection:
    """One context of a kubeconfig, with its file references made absolute."""

    cluster: Json
    user: Json

    @classmethod
    async def of(cls, resource: pulumi.Resource) -> Self:
        """Follows the resource's provider; the default one takes stack config, then the environment."""
        provider = resource.get_provider("kubernetes:core/v1:Namespace")
        config = pulumi.Config("kubernetes")
        given: dict[str, str | None] = {}
        for key in ("kubeconfig", "context", "cluster"):
            if provider is None:
                given[key] = await pulumi.Output.from_input(config.get_secret(key)).future()
                continue
            value: pulumi.Output[str | None] = pulumi.Output.from_input(getattr(provider, key, None))
            # Only this one can be waited for: a preview also calls a setting that was left out unknown.
            if key == "kubeconfig" and not await value.is_known():
                raise Unreachable("its kubeconfig is not known yet")
            given[key] = await value.future()
        return cls.parse(**given)

    @classmethod
    def parse(cls, kubeconfig: str | None, context: str | None = None, cluster: str | None = None) -> Self:
        """`kubeconfig` is the text or the paths of one. Of several files the first wins, as in kubectl."""
        try:
            documents = _documents(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
            context = context or next(
                (d["current-context"] for d, _ in documents if d.get("current-context")), ""
            )
            chosen = _entry(documents, "context", context)
            user = _entry(documents, "user", chosen["user"]) if chosen.get("user") else {}
            return cls(_entry(documents, "cluster", cluster or chosen["cluster"]), user)
        except (OSError, YAMLError, AttributeError, KeyError, TypeError) as error:
            # A parser's message would quote the line, which may hold a credential.
            raise Unreachable(f"its kubeconfig cannot be read ({type(error).__name__})") from None

    def portable_cluster(self) -> dict[str, Any]:
        """The cluster's entry as it would work on another machine."""
        keys = (
            "server",
            "certificate-authority-data",
            "tls-server-name",
            "insecure-skip-tls-verify",
            "proxy-url",
        )
        entry = {key: self.cluster[key] for key in keys if self.cluster.get(key)}
        if file := self.cluster.get("certificate-authority"):
            entry.setdefault("certificate-authority-data", base64.b64encode(Path(file).read_bytes()).decode())
        return entry

    async def get(self, path: str) -> Json | None:
        """What the API server has at the path, or None."""
        return await asyncio.to_thread(self._get, path)

    def _get(self, path: str) -> Json | None:
        try:
            reply = _client(json.dumps([self.cluster, self.user], default=str)).get(path)
            return (
                None if reply.status_code == HTTPStatus.NOT_FOUND else dict(reply.raise_for_status().json())
            )
        except Exception as error:  # TLS, a login plugin, the network: the caller does the same for all
            raise Unreachable(str(error).partition("\n")[0] or type(error).__name__) from None


@cache
def _client(entries: str) -> Any:
    """One for each cluster, because a login plugin can take seconds."""
    from lightkube.config import client_adapter
    from lightkube.config.kubeconfig import KubeConfig

    cluster, user = json.loads(entries)
    config = KubeConfig.from_dict(single_context("provider", cluster, user)).get()
    assert config is not None
    return client_adapter.Client(config, client_adapter.ConnectionParams(proxy=cluster.get("proxy-url")))


def single_context(name: str, cluster: Json, user: Json, **context: str) -> dict[str, Any]:
    """A kubeconfig for one user of one cluster."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": dict(cluster)}],
        "users": [{"name": name, "user": dict(user)}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        "current-context": name,
    }


def _documents(source: str) -> list[tuple[Json, Path]]:
    yaml = YAML(typ="safe")
    if "\n" in source or source.lstrip().startswith("{"):
        return [(yaml.load(source), Path.cwd())]
    files = [Path(name).expanduser() for name in source.split(os.pathsep) if name]
    return [(yaml.load(file) or {}, file.absolute().parent) for file in files if file.is_file()]


def _entry(documents: list[tuple[Json, Path]], kind: str, name: str) -> Json:
    for document, folder in documents:
        for item in document.get(f"{kind}s") or ():
            if item["name"] == name:
                entry = item[kind] or {}
                return {
                    key: str(folder / value) if key in _FILE_KEYS else value for key, value in entry.items()
                }
    raise Unreachable(f"its kubeconfig has no {kind} {name!r}" if name else "no kubeconfig names a context")
