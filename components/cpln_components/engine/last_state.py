"""The stack's state as the last update left it, which the engine gives to a program that asks."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import grpc  # type: ignore[import-untyped]
import pulumi
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from pulumi.runtime.proto import resource_pb2

from cpln_components.engine.runs import is_mocked, monitor, per_run
from cpln_components.engine.wire import plain

_READ_STATE = "pulumi:pulumi:readStackResourceOutputs"


@dataclass(frozen=True)
class StoredResource:
    urn: str
    types: tuple[str, ...]
    """The type tokens of the resource's ancestors, followed by its own."""
    name: str
    _outputs: Any

    def output(self, *path: str) -> Any:
        """An output or a part of one as plain data, or None. Only what is asked for is decoded."""
        value = self._outputs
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


class LastState:
    def __init__(self, stored: Any | None) -> None:
        self.known = stored is not None
        """Whether the state was read. It is False under mocks, and if the engine would not give it."""
        self._by_name: defaultdict[str, list[StoredResource]] = defaultdict(list)
        for urn in sorted(stored or ()):
            _, _, types, name = urn.split("::", 3)
            outputs = stored[urn].struct_value.fields["outputs"]  # type: ignore[index]
            self._by_name[name].append(StoredResource(urn, tuple(types.split("$")), name, outputs))

    def __iter__(self) -> Iterator[StoredResource]:
        return (each for namesakes in self._by_name.values() for each in namesakes)

    def find(self, name: str, *types: str) -> list[StoredResource]:
        """The resources of this name whose URN ends in these types, whatever their further ancestors."""
        return [
            each
            for each in self._by_name.get(name, ())
            if each.types[len(each.types) - len(types) :] == types
        ]


@per_run
def start_reading() -> "Future[Any] | None":
    """Starts reading the state in a thread, while the program goes on. Returns None under mocks."""
    if is_mocked():
        return None
    stack = pulumi.get_stack()
    # A self-managed backend may still have the old layout, which takes only the stack's bare name.
    names = (f"{pulumi.get_organization()}/{pulumi.get_project()}/{stack}", stack)
    pool = ThreadPoolExecutor(1)
    reading = pool.submit(_read, monitor(), names)
    pool.shutdown(wait=False)
    return reading


@per_run
def last_state() -> LastState:
    reading = start_reading()
    try:
        return LastState(reading.result() if reading else None)
    except grpc.RpcError as error:
        pulumi.log.warn(
            f"Pulumi would not give this stack's state to the program ({error.details()}). Until it does, "
            "change no object's parent, and check each deletion in the preview yourself."
        )
        return LastState(None)


def _read(engine: Any, names: tuple[str, ...]) -> Any:
    request = resource_pb2.ResourceInvokeRequest(tok=_READ_STATE)
    request.args.update({"stackName": names[0]})
    try:
        reply = engine.Invoke(request)
    except grpc.RpcError:
        if len(names) == 1:
            raise
        return _read(engine, names[1:])
    return getattr(reply, "return").fields["outputs"].struct_value.fields
