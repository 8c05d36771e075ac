"""The credential that a user presents to the API server, however it was obtained."""

import math
from dataclasses import dataclass

from cpln_components.kube.errors import BadKubeconfig


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str | None = None
    """The value of the Authorization header."""
    certificate: bytes | None = None
    """A client certificate and its key, in PEM."""
    expires_at: float = math.inf
    """When to log in again, in seconds since the epoch."""


def bearer(token: object) -> str:
    """The Authorization header's value for a token.

    The token is checked here, because the HTTP library's error would quote a bad one.
    """
    text = str(token).strip()
    if not text or not text.isascii() or not text.isprintable():
        raise BadKubeconfig(
            "its token is empty, or holds a line break or another character that no token has"
        )
    return f"Bearer {text}"
