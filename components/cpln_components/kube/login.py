"""Turns a kubeconfig's user into a credential and headers."""

import base64
import json
import math
import time
from urllib.parse import quote

from cpln_components.kube.credential import Credential, bearer
from cpln_components.kube.errors import BadKubeconfig
from cpln_components.kube.exec_plugin import run_plugin
from cpln_components.kube.kubeconfig import KubeconfigEntry, KubeContext, pem_of, read_file

_TOKEN_FILE_LIFE_S = 60
_SUCCESSORS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}


def log_in(context: KubeContext) -> Credential:
    """Obtains the credential of a kubeconfig's user.

    As in kubectl, a plugin runs only for a user who has no token, password or certificate.
    """
    user = context.user
    certificate = _client_certificate(user)
    if user.get("tokenFile"):
        return Credential(bearer(_file_token(user)), certificate, time.time() + _TOKEN_FILE_LIFE_S)
    if user.get("token"):
        return Credential(bearer(user["token"]), certificate)
    if user.get("username"):
        pair = f"{user['username']}:{user.get('password') or ''}"
        return Credential(f"Basic {base64.b64encode(pair.encode()).decode()}", certificate)
    if user.get("auth-provider"):
        token, expires_at = _id_token(user["auth-provider"])
        return Credential(bearer(token), certificate, expires_at)
    if user.get("exec") and not certificate:
        return run_plugin(context)
    return Credential(None, certificate)


def impersonation_headers(user: KubeconfigEntry) -> list[tuple[str, str]]:
    headers = [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.get("as"):
        return [("Impersonate-User", user["as"]), *headers]
    if headers:
        raise BadKubeconfig("its kubeconfig has as-uid, as-groups or as-user-extra without `as`")
    return []


def _client_certificate(user: KubeconfigEntry) -> bytes | None:
    certificate = pem_of(user, "client-certificate")
    if not certificate:
        return None
    key = pem_of(user, "client-key")
    if not key:
        raise BadKubeconfig("its kubeconfig has a client-certificate without a client-key")
    return certificate + b"\n" + key


def _file_token(user: KubeconfigEntry) -> str:
    """The token in the user's `tokenFile`.

    The file is fresher than a `token` beside it, so that one is used only if the file cannot be read.
    """
    try:
        return read_file(user["tokenFile"], "tokenFile").decode(errors="replace")
    except BadKubeconfig:
        if not user.get("token"):
            raise
        return str(user["token"])


def _id_token(provider: KubeconfigEntry) -> tuple[str, float]:
    """The saved OIDC token and its expiry.

    An expired token is not renewed, because that could use up the refresh token that kubectl has saved.
    """
    name = provider.get("name")
    if name != "oidc":
        successor = _SUCCESSORS.get(str(name), "for that login")
        raise BadKubeconfig(
            f"its kubeconfig has auth-provider {name!r}, which kubectl has replaced with the exec plugin "
            f"{successor}"
        )
    token = (provider.get("config") or {}).get("id-token") or ""
    try:
        expires_at = float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (IndexError, KeyError, TypeError, ValueError):
        expires_at = -math.inf
    if expires_at <= time.time():
        raise BadKubeconfig(
            "its auth-provider's id-token is missing or has expired (any kubectl command renews it, and "
            "the exec plugin kubelogin would do so by itself)"
        )
    return token, expires_at
