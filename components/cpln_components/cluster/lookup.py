"""Reads from a component's cluster, for what Pulumi cannot tell a program."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import pulumi

from cpln_components.routes.operator import kubeconfig
from cpln_components.routes.operator.kubeconfig import Unreachable
from cpln_components.routes.program import in_thread, program

Json = Mapping[str, Any]


async def connection_of(resource: pulumi.Resource) -> kubeconfig.Connection:
    """One for each provider, because a login plugin can take seconds."""
    provider = resource.get_provider("kubernetes:core/v1:Namespace")
    connection = await kubeconfig.Connection.of(provider)
    return program().once(("connection", provider), lambda: connection)


async def read(resource: pulumi.Resource, path: str) -> Json | None:
    """What the API server has at the path, or None.

    Raises `Unreachable` if the program cannot ask. The provider, which knows more ways to log in, still may.
    """
    if program().mocked:
        raise Unreachable("a test with mocks has no cluster")
    reply = await in_thread((await connection_of(resource)).send, "GET", path)
    if reply.status_code == HTTPStatus.NOT_FOUND:
        return None
    if not reply.is_success:
        raise Unreachable(f"it answered {reply.status_code} to GET {path}")
    return dict(reply.json())
