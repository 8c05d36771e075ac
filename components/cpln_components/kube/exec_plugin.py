"""Runs a kubeconfig's login plugin, such as `aws eks get-token`, `gke-gcloud-auth-plugin` or kubelogin."""

import base64
import json
import math
import os
import subprocess
import sys
from datetime import datetime
from typing import Any

from cpln_components.kube.credential import Credential, bearer
from cpln_components.kube.errors import BadKubeconfig
from cpln_components.kube.kubeconfig import KubeconfigEntry, KubeContext, is_true, pem_of

TIMEOUT_S = 180
"""How long a plugin may run. It leaves time for a login in the browser."""

_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_EXTENSION = "client.authentication.k8s.io/exec"
_LONGEST_REASON = 600


def run_plugin(context: KubeContext) -> Credential:
    plugin = context.user["exec"]
    if not plugin.get("command"):
        raise BadKubeconfig("its kubeconfig's exec has no command")
    who = f"its login plugin {plugin['command']}"
    if plugin.get("apiVersion") not in _VERSIONS:
        raise BadKubeconfig(
            f"{who} has apiVersion {plugin.get('apiVersion')!r}, but kubectl takes only "
            f"{' or '.join(_VERSIONS)}"
        )
    has_terminal = sys.stdin is not None and sys.stdin.isatty()
    if plugin.get("interactiveMode") == "Always" and not has_terminal:
        raise BadKubeconfig(
            f"{who} has interactiveMode: Always, but there is no terminal (with IfAvailable it can use "
            "a login that kubectl made)"
        )
    interactive = has_terminal and plugin.get("interactiveMode") != "Never"
    spec: dict[str, Any] = {"interactive": interactive}
    if is_true(plugin.get("provideClusterInfo")):
        spec["cluster"] = _cluster_info(context.cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    return _credential(who, _output(who, plugin, request, interactive), plugin["apiVersion"])


def _cluster_info(cluster: KubeconfigEntry) -> dict[str, Any]:
    info = {key: cluster[key] for key in ("server", "tls-server-name", "proxy-url") if cluster.get(key)}
    info |= {
        key: True for key in ("insecure-skip-tls-verify", "disable-compression") if is_true(cluster.get(key))
    }
    if authority := pem_of(cluster, "certificate-authority"):
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    extensions = {each["name"]: each.get("extension") for each in cluster.get("extensions") or ()}
    return {**info, "config": extensions.get(_EXTENSION)}


def _output(who: str, plugin: KubeconfigEntry, request: KubeconfigEntry, interactive: bool) -> bytes:
    """Runs the plugin and returns its standard output.

    At a terminal the plugin may talk to the user. Otherwise its standard error is kept to explain a failure.
    """
    variables = {str(each["name"]): str(each.get("value") or "") for each in plugin.get("env") or ()}
    try:
        done = subprocess.run(
            [plugin["command"], *map(str, plugin.get("args") or ())],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if interactive else subprocess.PIPE,
            timeout=TIMEOUT_S,
        )
    except OSError as error:
        raise BadKubeconfig(
            f"{who} cannot be run: {error.strerror}{_remark(plugin.get('installHint'))}"
        ) from None
    except subprocess.TimeoutExpired as error:
        raise BadKubeconfig(f"{who} did not finish in {TIMEOUT_S:g} s{_remark(error.stderr)}") from None
    if done.returncode:
        raise BadKubeconfig(f"{who} exited with {done.returncode}{_remark(done.stderr)}")
    return done.stdout


def _remark(text: str | bytes | None) -> str:
    """A plugin's output on one line and in brackets, to add to a message. It is empty if there is none."""
    words = text.decode(errors="replace") if isinstance(text, bytes) else text or ""
    line = " ".join("".join(char if char.isprintable() else " " for char in words).split())
    return f" ({line[-_LONGEST_REASON:]})" if line else ""


def _credential(who: str, output: bytes, version: str) -> Credential:
    try:
        answer = json.loads(output)
        status = dict(answer["status"])
        expiry = status.get("expirationTimestamp")
        expires_at = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
    except (ValueError, KeyError, TypeError):
        raise BadKubeconfig(f"{who} did not print an ExecCredential in JSON") from None
    if answer.get("apiVersion") != version:
        raise BadKubeconfig(
            f"{who} answers in {answer.get('apiVersion')!r}, but the kubeconfig asks for {version}"
        )
    token, certificate, key = map(status.get, ("token", "clientCertificateData", "clientKeyData"))
    if bool(certificate) != bool(key) or not (token or certificate):
        raise BadKubeconfig(f"{who} must return a token, or a client certificate together with its key")
    return Credential(
        bearer(token) if token else None,
        f"{certificate}\n{key}".encode() if certificate else None,
        expires_at,
    )
