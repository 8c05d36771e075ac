"""Prometheus's `remote_write` settings, which keep Prometheus's own snake_case names in the API."""

from typing import Annotated, Any

from cpln_components.models.base import Model
from cpln_components.models.hosts import URI
from cpln_components.models.marks import SECRET, UNQUOTED, Api
from cpln_components.models.values import Map, Opt, Seq


class PrometheusBasicAuth(Model):
    username: Opt[str] = None
    """The user."""
    username_file: Opt[Annotated[str, Api("username_file")]] = None
    """A file that holds the user."""
    password: Opt[Annotated[str, SECRET]] = None
    """The password."""
    password_file: Opt[Annotated[str, Api("password_file")]] = None
    """A file that holds the password."""


class PrometheusAuthorization(Model):
    type: Opt[str] = None
    """The scheme. Prometheus's default is `Bearer`."""
    credentials: Opt[Annotated[str, SECRET]] = None
    """The token."""
    credentials_file: Opt[Annotated[str, Api("credentials_file")]] = None
    """A file that holds the token."""


class PrometheusHeader(Model):
    values: Opt[Seq[str]] = None
    """Plain values."""
    secrets: Opt[Annotated[Seq[str], UNQUOTED]] = None
    """Values that Prometheus hides on its own pages."""
    files: Opt[Seq[str]] = None
    """Files that hold values."""


class PrometheusRemoteWrite(Model):
    """One receiver of metrics. What is left out takes Prometheus's default."""

    url: Opt[Annotated[str, URI, UNQUOTED]] = None
    """The receiver."""
    name: Opt[str] = None
    """Names the queue in Prometheus's own metrics and logs."""
    remote_timeout: Opt[Annotated[str, Api("remote_timeout")]] = None
    """The time allowed for a request, such as `30s`."""
    headers: Opt[Annotated[Map[str], UNQUOTED]] = None
    """Headers for each request."""
    http_headers: Opt[Annotated[Map[PrometheusHeader], Api("http_headers")]] = None
    """Headers with several, secret or file-based values."""
    basic_auth: Opt[Annotated[PrometheusBasicAuth, Api("basic_auth")]] = None
    """HTTP basic authentication."""
    authorization: Opt[PrometheusAuthorization] = None
    """The Authorization header."""
    oauth2: Opt[Annotated[Map[Any], SECRET]] = None
    """OAuth 2 client credentials."""
    sigv4: Opt[Annotated[Map[Any], SECRET]] = None
    """AWS request signing."""
    azuread: Opt[Annotated[Map[Any], SECRET]] = None
    """Microsoft Entra authentication."""
    google_iam: Opt[Annotated[Map[Any], SECRET, Api("google_iam")]] = None
    """Google Cloud authentication."""
    tls_config: Opt[Annotated[Map[Any], Api("tls_config")]] = None
    """Certificates and TLS options."""
    follow_redirects: Opt[Annotated[bool, Api("follow_redirects")]] = None
    """Whether to follow HTTP redirects."""
    enable_http2: Opt[Annotated[bool, Api("enable_http2")]] = None
    """Whether to use HTTP/2."""
    proxy_url: Opt[Annotated[str, Api("proxy_url")]] = None
    """A proxy to go through."""
    no_proxy: Opt[Annotated[str, Api("no_proxy")]] = None
    """Hosts that are reached without the proxy, separated by commas."""
    proxy_from_environment: Opt[Annotated[bool, Api("proxy_from_environment")]] = None
    """Whether to take the proxy from `HTTPS_PROXY` and its kin."""
    proxy_connect_header: Opt[Annotated[Map[Seq[Any]], UNQUOTED, Api("proxy_connect_header")]] = None
    """Headers for the proxy."""
    write_relabel_configs: Opt[Annotated[Seq[Map[Any]], Api("write_relabel_configs")]] = None
    """Rules that change or drop series before they are sent."""
    send_exemplars: Opt[Annotated[bool, Api("send_exemplars")]] = None
    """Whether to send exemplars."""
    send_native_histograms: Opt[Annotated[bool, Api("send_native_histograms")]] = None
    """Whether to send native histograms."""
    queue_config: Opt[Annotated[Map[Any], Api("queue_config")]] = None
    """Batch sizes, shards and retries."""
