"""The objects that run the Labeler controller, as plain data."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import pulumi

from cpln_components.cluster.labeler.crd import GROUP
from cpln_components.cluster.lookup import Json
from cpln_components.cluster.objects import grant, manifest
from cpln_components.labeler import settings
from cpln_components.lifecycle.values import digest

NAME = "label-controller"
SERVICE_ACCOUNT = "clusterops"
LOGGING = "config-logging"
# Python 3.13 is avoided, because its stricter certificate checks refuse the CAs of older clusters.
PYTHON_IMAGE = "python:3.12-slim"

_RULES = [
    {"apiGroups": [GROUP], "resources": ["labelers"], "verbs": ["list", "watch"]},
    {"apiGroups": [GROUP], "resources": ["labelers/status"], "verbs": ["update"]},
    {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "list", "watch", "patch"]},
    {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
]
_USER = 65532
_LOCKED_DOWN = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}


def cluster_wide_name(namespace: str) -> str:
    """The name for the controller's objects outside its own namespace.

    It includes that namespace, so that several controllers can share a cluster.
    """
    return f"{NAME}-{namespace}"


def service_account(namespace: str) -> Json:
    return manifest("v1", "ServiceAccount", SERVICE_ACCOUNT, namespace)


def rights(namespace: str, namespaces: Sequence[str] | None) -> dict[str, Json]:
    name = cluster_wide_name(namespace)
    return grant(name, name, _RULES, account=service_account(namespace), namespaces=namespaces)


def logging_config(namespace: str, level: str) -> Json:
    return manifest("v1", "ConfigMap", LOGGING, namespace, data={"level": level})


def source(namespace: str) -> Json:
    return manifest("v1", "ConfigMap", f"{NAME}-source", namespace, data=_source_files())


def _source_files() -> dict[str, str]:
    return {
        file.name: file.read_text(encoding="utf-8")
        for file in sorted(files("cpln_components.labeler").iterdir(), key=lambda file: file.name)
        if file.name.endswith(".py") or file.name == "requirements.txt"
    }


def deployment(
    namespace: str,
    namespaces: Sequence[str] | None,
    *,
    image: pulumi.Input[str],
    source_name: str | None,
    pip_index_url: pulumi.Input[str] | None = None,
    pull_secrets: Sequence[pulumi.Input[str]] = (),
    memory_mib: int = 256,
) -> Json:
    """The controller's Deployment.

    With `source_name`, the image is plain Python and the source comes from that ConfigMap. Without it, the
    image must contain the controller.
    """
    container: dict[str, Any] = {
        "name": "controller",
        "image": image,
        "command": ["python", "-m", "labeler"],
        "env": _env(
            PYTHONPATH="/app:/deps" if source_name else "/app",
            LABELER_NAMESPACES=",".join(namespaces) if namespaces else None,
            LABELER_HOST="*",
            LABELER_PORT=str(settings.PORT),
            LABELER_LOG_LEVEL_FILE=settings.LOG_LEVEL_FILE,
        ),
        "ports": [{"name": "http", "containerPort": settings.PORT}],
        "startupProbe": _probe("/healthz", period_s=2, failures=60),
        "livenessProbe": _probe("/healthz", period_s=20, failures=3),
        "readinessProbe": _probe("/readyz", period_s=5, failures=3),
        "resources": _resources(memory_mib),
        "securityContext": _LOCKED_DOWN,
        "volumeMounts": [_mount("logging", settings.LOG_LEVEL_FILE.rpartition("/")[0])],
    }
    pod: dict[str, Any] = {
        "serviceAccountName": SERVICE_ACCOUNT,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "enableServiceLinks": False,  # A Service named `labeler` would set LABELER_PORT.
        "terminationGracePeriodSeconds": 60,
        "containers": [container],
        "volumes": [{"name": "logging", "configMap": {"name": LOGGING, "optional": True}}],
    }
    if pull_secrets:
        pod["imagePullSecrets"] = [{"name": name} for name in pull_secrets]
    if source_name:
        container["volumeMounts"] += [_mount("source", "/app/labeler"), _mount("deps", "/deps")]
        pod["initContainers"] = [_installer(image, pip_index_url, memory_mib)]
        pod["volumes"] += [
            {"name": "source", "configMap": {"name": source_name}},
            {"name": "deps", "emptyDir": {"sizeLimit": "256Mi"}},
            {"name": "tmp", "emptyDir": {"sizeLimit": "256Mi"}},
        ]
    labels = {"app": NAME}
    annotations = {"prometheus.io/scrape": "true", "prometheus.io/port": str(settings.PORT)}
    if source_name:  # The digest makes new source roll the pod.
        annotations["cpln-components/source"] = digest(_source_files())
    template = {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    return manifest("apps/v1", "Deployment", NAME, namespace, spec=spec)


def _installer(image: pulumi.Input[str], pip_index_url: pulumi.Input[str] | None, memory_mib: int) -> Json:
    # Only wheels are installed, so no package's own code runs here. `--upgrade` repairs what an interrupted
    # run left behind.
    pip = "install --no-cache-dir --require-hashes --only-binary=:all: --upgrade --target=/deps"
    return {
        "name": "install",
        "image": image,
        "command": ["python", "-m", "pip", *pip.split(), "--requirement=/app/labeler/requirements.txt"],
        "env": _env(HOME="/tmp", PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_INDEX_URL=pip_index_url),
        "resources": _resources(max(memory_mib, 256)),
        "securityContext": _LOCKED_DOWN,
        "terminationMessagePolicy": "FallbackToLogsOnError",  # This lets pip's error reach `pulumi up`.
        "volumeMounts": [
            _mount("source", "/app/labeler"),
            {"name": "deps", "mountPath": "/deps"},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
    }


def _env(**values: pulumi.Input[str] | None) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items() if value is not None]


def _mount(volume: str, path: str) -> Json:
    return {"name": volume, "mountPath": path, "readOnly": True}


def _probe(path: str, *, period_s: int, failures: int) -> Json:
    timing = {"periodSeconds": period_s, "timeoutSeconds": 5, "failureThreshold": failures}
    return {"httpGet": {"path": path, "port": "http"}, **timing}


def _resources(memory_mib: int) -> Json:
    limit = (
        f"{memory_mib // 1024}Gi" if memory_mib % 1024 == 0 else f"{memory_mib}Mi"
    )  # This is how the server spells the amount.
    return {"requests": {"cpu": "20m", "memory": "96Mi"}, "limits": {"cpu": "1", "memory": limit}}
