"""Finds the cluster and the user that a kubeconfig selects, by kubectl's rules."""

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from cpln_components.kube.errors import BadKubeconfig

KubeconfigEntry = Mapping[str, Any]

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_PORTABLE_KEYS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")


@dataclass(frozen=True, repr=False)
class KubeContext:
    """A kubeconfig's entries for one cluster and one user, with the paths in them made absolute."""

    cluster: KubeconfigEntry
    """The cluster's entry. Users' resources store a digest of it in an annotation, so add nothing to it."""
    user: KubeconfigEntry = field(default_factory=dict)

    def portable_cluster(self) -> dict[str, Any]:
        """The cluster's entry as it would work on another machine."""
        entry = {key: self.cluster[key] for key in _PORTABLE_KEYS if self.cluster.get(key)}
        if authority := pem_of(self.cluster, "certificate-authority"):
            entry["certificate-authority-data"] = base64.b64encode(authority).decode()
        return entry


@dataclass(frozen=True, repr=False)
class _Document:
    content: Any
    folder: Path
    """The folder from which the document's relative paths start."""


def load_context(
    kubeconfig: str | KubeconfigEntry | None = None, context: str | None = None, cluster: str | None = None
) -> KubeContext:
    """Reads `kubeconfig`, which is a path, the text of a file, or that text as a mapping.

    Without one it reads the files in `KUBECONFIG`, of which the first to define a name wins, or else
    `~/.kube/config`. In a pod that has neither, it takes the pod's service account.
    """
    documents = [_given_document(kubeconfig)] if kubeconfig else _ambient_documents()
    documents = [each for each in documents if each.content]
    if not documents and not kubeconfig and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _pod_context()
    try:
        current = (each.content.get("current-context") for each in documents)
        context = context or next(filter(None, current), None)
        if not context:
            raise BadKubeconfig("no kubeconfig names a context")
        chosen = _entry(documents, "context", context)
        user = _entry(documents, "user", chosen["user"]) if chosen.get("user") else {}
        return KubeContext(_entry(documents, "cluster", cluster or chosen.get("cluster", "")), user)
    except (AttributeError, TypeError):
        raise BadKubeconfig(
            "its kubeconfig cannot be read: it must be a mapping with lists of clusters, contexts and users"
        ) from None


def pem_of(entry: KubeconfigEntry, key: str) -> bytes | None:
    """A certificate or key, which an entry holds in base64 under `<key>-data` or in the file at `key`."""
    if data := entry.get(f"{key}-data"):
        try:
            return data if isinstance(data, bytes) else base64.b64decode(data)
        except (TypeError, ValueError):
            raise BadKubeconfig(f"its kubeconfig's {key}-data is not base64") from None
    return read_file(entry[key], key) if entry.get(key) else None


def read_file(path: str | Path, what: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise BadKubeconfig(f"its {what} {path} cannot be read: {error.strerror}") from None


def is_true(value: object) -> bool:
    """Whether a kubeconfig's value is true, as kubectl would read it.

    kubectl reads YAML 1.1, in which `yes` and `off` are booleans, while our parser leaves them as text.
    """
    return str(value).lower() in ("true", "yes", "y", "on")


def _given_document(kubeconfig: str | KubeconfigEntry) -> _Document:
    if not isinstance(kubeconfig, str):
        return _Document(kubeconfig, Path.cwd())
    if "\n" in kubeconfig or kubeconfig.lstrip().startswith("{"):
        return _Document(_parsed(kubeconfig, "its kubeconfig"), Path.cwd())
    # The message leaves the value out, since it may be a whole kubeconfig in base64.
    if not _is_there(kubeconfig):
        raise BadKubeconfig(
            "its kubeconfig is neither YAML nor the path of a file (only KUBECONFIG may list several files)"
        )
    return _file_document(kubeconfig)


def _ambient_documents() -> list[_Document]:
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [_file_document(name) for name in names if _is_there(name)]


def _is_there(name: str) -> bool:
    try:
        return bool(name) and Path(name).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def _file_document(name: str) -> _Document:
    file = Path(name).expanduser().absolute()
    return _Document(_parsed(read_file(file, "kubeconfig"), f"its kubeconfig {file}"), file.parent)


def _parsed(text: str | bytes, what: str) -> Any:
    try:
        return next(iter(YAML(typ="safe").load_all(text)), None)
    except (YAMLError, ValueError) as error:  # The parser's own message would quote the line.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise BadKubeconfig(f"{what} cannot be read: it is not valid YAML{place}") from None


def _entry(documents: list[_Document], kind: str, name: str) -> KubeconfigEntry:
    for document in documents:
        for item in document.content.get(f"{kind}s") or ():
            if item.get("name") == name:
                return _with_absolute_paths(item.get(kind) or {}, document.folder)
    raise BadKubeconfig(f"its kubeconfig has no {kind} {name!r}")


def _with_absolute_paths(entry: KubeconfigEntry, folder: Path) -> KubeconfigEntry:
    result = dict(entry.items())
    for key in _FILE_KEYS:
        if entry.get(key):
            result[key] = str(folder / entry[key])
    command = (entry.get("exec") or {}).get("command") or ""
    if os.sep in command:  # A bare name is looked up on PATH.
        result["exec"] = {**entry["exec"], "command": str(folder / command)}
    return result


def _pod_context() -> KubeContext:
    cluster = {
        "server": "https://kubernetes.default.svc",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    return KubeContext(cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")})
