"""The Control Plane REST client: credentials, retries and paging. It imports no Pulumi."""

from cpln_components.client.credentials import Credentials, NoCredentials, find_credentials, find_endpoint
from cpln_components.client.errors import ApiError, NotFound, Unreachable
from cpln_components.client.rest import Client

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
