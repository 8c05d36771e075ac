"""The Control Plane REST client: credentials, retries and paging. It imports no Pulumi."""

from .credentials import Credentials, NoCredentials, find_credentials, find_endpoint
from .errors import ApiError, NotFound, Unreachable
from .rest import Client

__all__ = [
    "ApiError",
    "Client",
    "Credentials",
    "NoCredentials",
    "NotFound",
    "Unreachable",
    "find_credentials",
    "find_endpoint",
]
