"""The server and user that a Kubernetes provider's settings select."""

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pulumi
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import SERVICE_ACCOUNT, KubeConfig
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from cpln_components.errors import CplnError
from cpln_components.manifests.kubeconfig import single_context
from cpln_components.models.base import UNKNOWN
from cpln_components.providers.base import plain
from cpln_components.routes.outputs import value_of

Entry = Mapping[str, Any]

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_PORTABLE_KEYS = (
    "server",
    "certificate-authority-data",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "proxy-url",
)


class Unreachable(CplnError):
    """The program cannot ask the cluster."""


class NotKnownYet(Unreachable):
    """The kubeconfig comes from a resource that this preview has not made."""


@dataclass(frozen=True)
class Connection:
    """One context of a kubeconfig, with its file references made absolute."""

    cluster: Entry
    user: Entry

    @classmethod
    async def of(cls, provider: pulumi.ProviderResource | None) -> Self:
        """The default provider, None, takes the `kubernetes:` config and then the environment."""
        keys = ("kubeconfig", "context", "cluster")
        if provider is None:
            return cls.parse(*(pulumi.runtime.get_config(f"kubernetes:{key}") for key in keys))
        if given := getattr(provider, "given", None):
            values = [await value_of(given.get(key)) for key in keys]
        else:  # a preview calls both unknown, but gives None for a setting that was left out
            values = [plain(await vars(provider)[key].future(with_unknowns=True)) for key in keys]
        if UNKNOWN in values:
            raise NotKnownYet("its kubeconfig is not known yet")
        return cls.parse(*values)

    @classmethod
    def parse(cls, kubeconfig: str | None, context: str | None = None, cluster: str | None = None) -> Self:
        """`kubeconfig` is the text or the paths of one. Of several files the first wins, as in kubectl."""
        try:
            documents = _documents(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
            if not documents and not kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ:
                return cls._in_pod()
            context = context or next(
                (d["current-context"] for d, _ in documents if d.get("current-context")), ""
            )
            chosen = _entry(documents, "context", context)
            user = _entry(documents, "user", chosen["user"]) if chosen.get("user") else {}
            return cls(_entry(documents, "cluster", cluster or chosen["cluster"]), user)
        except (OSError, YAMLError, AttributeError, KeyError, TypeError) as error:
            # A parser's message would quote the line, which may hold a credential.
            raise Unreachable(f"its kubeconfig cannot be read ({type(error).__name__})") from None

    @classmethod
    def _in_pod(cls) -> Self:
        folder = Path(SERVICE_ACCOUNT)
        cluster = {
            "server": "https://kubernetes.default.svc",
            "certificate-authority": str(folder / "ca.crt"),
        }
        return cls(cluster, {"token": (folder / "token").read_text()})

    def portable_cluster(self) -> dict[str, Any]:
        """The cluster's entry as it would work on another machine."""
        entry = {key: self.cluster[key] for key in _PORTABLE_KEYS if self.cluster.get(key)}
        if file := self.cluster.get("certificate-authority"):
            entry.setdefault("certificate-authority-data", base64.b64encode(Path(file).read_bytes()).decode())
        return entry

    def send(self, method: str, path: str, **arguments: Any) -> Any:
        """One HTTP call, with the kubeconfig's TLS settings and login."""
        try:
            return self._http.request(method, path, timeout=60, **arguments)
        except Exception as error:  # TLS, a login plugin, the network: the caller does the same for all
            reason = str(error).partition("\n")[0] or type(error).__name__
            raise Unreachable(f"{self.cluster.get('server')}: {reason}") from None

    @cached_property
    def _http(self) -> Any:
        config = KubeConfig.from_dict(single_context("provider", self.cluster, self.user)).get()
        assert config is not None
        return client_adapter.Client(
            config, client_adapter.ConnectionParams(proxy=self.cluster.get("proxy-url"))
        )


def _documents(source: str) -> list[tuple[Entry, Path]]:
    yaml = YAML(typ="safe")
    if "\n" in source or source.lstrip().startswith("{"):
        return [(yaml.load(source), Path.cwd())]
    files = [Path(name).expanduser() for name in source.split(os.pathsep) if name]
    return [(yaml.load(file) or {}, file.absolute().parent) for file in files if file.is_file()]


def _entry(documents: list[tuple[Entry, Path]], kind: str, name: str) -> Entry:
    for document, folder in documents:
        for item in document.get(f"{kind}s") or ():
            if item["name"] == name:
                entry = item[kind] or {}
                return {
                    key: str(folder / value) if key in _FILE_KEYS else value for key, value in entry.items()
                }
    raise Unreachable(f"its kubeconfig has no {kind} {name!r}" if name else "no kubeconfig names a context")
