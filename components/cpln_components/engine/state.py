"""The stack's state as the last update left it, which the engine gives to a program that asks."""

import asyncio
from dataclasses import dataclass
from typing import Any

import grpc  # type: ignore[import-untyped]
import pulumi
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from google.protobuf.struct_pb2 import Value  # type: ignore[import-untyped]
from pulumi.runtime.proto import resource_pb2
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from cpln_components.engine.monitor import monitor
from cpln_components.engine.wire import plain
from cpln_components.errors import CplnError

_READ_STATE = "pulumi:pulumi:readStackResourceOutputs"
_OLD_LAYOUT_REFUSAL = "a stack name may only contain"
_ATTEMPTS = 5
_FIRST_PAUSE_S = 0.5


@dataclass(frozen=True)
class StoredResource:
    urn: str
    types: tuple[str, ...]
    """The type tokens of the resource's ancestors, followed by its own."""
    name: str
    _outputs: Any
    """The bytes that the engine sent. Parsed, they take many times the memory."""

    def output(self, *path: str) -> Any:
        """An output or a part of one as plain data, or None. Only what is asked for is decoded."""
        value = Value.FromString(self._outputs)
        for position, step in enumerate(path):
            fields = value.struct_value.fields
            if step not in fields:
                return _inside(plain(MessageToDict(value)), path[position:]) if "value" in fields else None
            value = fields[step]
        return plain(MessageToDict(value))


def _inside(secret: Any, path: tuple[str, ...]) -> Any:
    for step in path:
        secret = secret.get(step) if isinstance(secret, dict) else None
    return secret


async def read_state() -> list[StoredResource]:
    """Asks the engine for the stack's resources, with retries: on most backends it is a network call."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(grpc.RpcError),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=wait_exponential(_FIRST_PAUSE_S),
        reraise=True,
    )
    try:
        stored: Any = await retrying(_read_own_stack)
    except grpc.RpcError as error:
        raise CplnError(str(error.details())) from None
    resources = []
    for urn in sorted(stored):
        _, _, types, name = urn.split("::", 3)
        outputs = stored[urn].struct_value.fields["outputs"].SerializeToString()
        resources.append(StoredResource(urn, tuple(types.split("$")), name, outputs))
    return resources


async def _read_own_stack() -> Any:
    """Reads by the stack's full name, since on Pulumi Cloud a bare one may mean another organization's.

    Only a self-managed backend with the old layout, which refuses full names, gets the bare one.
    """
    organization, stack = pulumi.get_organization(), pulumi.get_stack()
    try:
        return await _read(f"{organization}/{pulumi.get_project()}/{stack}")
    except grpc.RpcError as error:
        if organization != "organization" or _OLD_LAYOUT_REFUSAL not in str(error.details()):
            raise
        return await _read(stack)


async def _read(stack: str) -> Any:
    request = resource_pb2.ResourceInvokeRequest(tok=_READ_STATE)
    request.args.update({"stackName": stack})
    reply = await asyncio.to_thread(monitor().Invoke, request)
    if reply.failures:
        raise CplnError(reply.failures[0].reason)
    return getattr(reply, "return").fields["outputs"].struct_value.fields
