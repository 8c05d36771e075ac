"""Control Plane's servers beside its API, which its discovery document names."""

from dataclasses import replace
from typing import Literal

from cpln_components.client.rest import Client
from cpln_components.client.retries import PATIENCE_S
from cpln_components.errors import CplnError


def service_client(api: Client, name: Literal["audit", "logs"], patience_s: float = PATIENCE_S) -> Client:
    """A client for one of them, to use in a `with` block.

    The token is sent there, so the address must use HTTPS unless the API itself does not.
    """
    endpoint = str((api.get("/discovery").get("endpoints") or {}).get(name))
    if not endpoint.startswith(("https://", api.credentials.endpoint.partition("//")[0] + "//")):
        raise CplnError(f"Control Plane names no secure server for {name}.")
    credentials = replace(api.credentials, endpoint=endpoint.rstrip("/"))
    # Control Plane's audit shipper says that this server takes a key only without a scheme.
    is_bare = name == "audit" and credentials.service_account is not None
    return Client(credentials, patience_s=patience_s, scheme="" if is_bare else "Bearer ")
