"""How to connect to an API server: its URL, the proxy in between, and TLS."""

import ipaddress
import os
import ssl
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import truststore

from cpln_components.kube.errors import BadKubeconfig
from cpln_components.kube.kubeconfig import KubeconfigEntry, KubeContext, is_true, pem_of


def server_url(context: KubeContext) -> httpx.URL:
    """The API server's URL. One written without a scheme gets `https` if the kubeconfig has a TLS setting."""
    server = context.cluster.get("server")
    if not server:
        raise BadKubeconfig("its kubeconfig's cluster has no server")
    if "://" not in server:
        uses_tls = (
            pem_of(context.cluster, "certificate-authority")
            or pem_of(context.user, "client-certificate")
            or is_true(context.cluster.get("insecure-skip-tls-verify"))
        )
        server = f"{'https' if uses_tls else 'http'}://{server}"
    return _url(server, "kubeconfig's server", ("https", "http")).copy_with(
        userinfo=b"", query=None, fragment=None
    )


def open_transport(
    server: httpx.URL, cluster: KubeconfigEntry, certificate: bytes | None
) -> httpx.HTTPTransport:
    tls = _trust(cluster)
    if certificate:
        _present(tls, certificate)
    if name := cluster.get("tls-server-name"):
        _expect_name(tls, name)
    return httpx.HTTPTransport(verify=tls, proxy=proxy_for(server, cluster))


def proxy_for(server: httpx.URL, cluster: KubeconfigEntry) -> httpx.URL | None:
    """The proxy for a server: the cluster's `proxy-url`, or else the one in the environment.

    As in Go, the environment's proxy is not used for loopback addresses.
    """
    proxy = cluster.get("proxy-url")
    if not proxy:
        proxy = _variable(f"{server.scheme}_proxy")
        exceptions = ["localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").split(",")]
        if not proxy or any(_matches(server, each.strip().lower()) for each in exceptions):
            return None
    return _url(
        proxy if "://" in proxy else f"http://{proxy}", "proxy", ("https", "http", "socks5", "socks5h")
    )


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _matches(server: httpx.URL, pattern: str) -> bool:
    """Whether an entry of NO_PROXY covers the server: `*`, a range of addresses, or a domain and a port."""
    with suppress(ValueError):
        return ipaddress.ip_address(server.host) in ipaddress.ip_network(pattern, strict=False)
    if pattern == "*":
        return True
    port = server.port or (443 if server.scheme == "https" else 80)
    domain = pattern.removesuffix(f":{port}").removeprefix("*")
    if domain.startswith("."):
        return server.host.endswith(domain)
    return bool(domain) and f".{server.host}".endswith(f".{domain}")


def _url(text: str, what: str, schemes: tuple[str, ...]) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in schemes and url.host:
            return url
    raise BadKubeconfig(f"its {what} is not a URL with one of the schemes {', '.join(schemes)}")


def _trust(cluster: KubeconfigEntry) -> ssl.SSLContext:
    authority = pem_of(cluster, "certificate-authority")
    insecure = is_true(cluster.get("insecure-skip-tls-verify"))
    if authority and insecure:
        raise BadKubeconfig("its kubeconfig has both a certificate-authority and insecure-skip-tls-verify")
    if not authority and not insecure:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # `create_default_context` is avoided: from Python 3.13 its strict checks refuse older clusters' CAs.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not authority:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        return tls
    # Like kubectl, trust a listed certificate even if it is not a root.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        tls.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise BadKubeconfig("its certificate-authority is not a certificate in PEM") from None
    return tls


def _present(tls: ssl.SSLContext, certificate: bytes) -> None:
    """Loads a client certificate and its key into the TLS context.

    Python loads a key only from a file, so the key is written to a private folder for a moment.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "client.pem"
        file.write_bytes(certificate)
        try:
            # Without a password, OpenSSL would prompt for one if the key is encrypted.
            tls.load_cert_chain(file, password="")
        except ssl.SSLError:
            raise BadKubeconfig(
                "its client certificate and key are not a matching pair in PEM, without a passphrase"
            ) from None


def _expect_name(tls: ssl.SSLContext, name: str) -> None:
    """Makes TLS ask for and verify `name` in place of the URL's host.

    httpx has an option for this, but it has no effect behind a proxy.
    """

    def renamed(wrap: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **options: wrap(*args, **options | {"server_hostname": name})

    for method in ("wrap_socket", "wrap_bio"):
        setattr(tls, method, renamed(getattr(tls, method)))
