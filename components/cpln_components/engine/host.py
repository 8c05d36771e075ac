"""What the process which hosts dynamic providers lacks: more threads, detailed diffs and plain errors.

These reach into `python -m pulumi.dynamic`. In any other process, or a host of another shape, they do
nothing: writes are then slower, a preview names only the input that changed, and an error starts with the
name of its class.
"""

import sys
import threading
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from cpln_components.engine.processes import lighten_process
from cpln_components.errors import CplnError
from cpln_components.models.values import Path

_THREADS = 32
"""The number of threads to give the host, which has four. With more, Pulumi's --parallel is the limit."""
_CALL = threading.local()
"""Holds what `describe_diff` was told during the `diff` that this thread is serving."""


def extend_host() -> None:
    host = sys.modules["__main__"]
    if getattr(host.__spec__, "name", None) != "pulumi.dynamic.__main__":
        return
    lighten_process()
    with suppress(AttributeError, KeyError):
        _server()._state.thread_pool._max_workers = _THREADS
    with suppress(AttributeError):
        vars(host)["proto"] = _Messages(host.proto)
    with suppress(AttributeError):
        vars(host)["rpc"] = _Properties(host.rpc)
    if vars(host).get("traceback") is traceback:
        vars(host)["traceback"] = _Tracebacks()


def describe_diff(paths: Mapping[Path, Literal["ADD", "DELETE", "UPDATE"]], names: Iterable[str]) -> None:
    """Adds the changed fields to the result of the provider's `diff` that calls this function.

    --diff shows `paths`, and a plain preview shows `names`. A plain preview lists only top-level inputs, so
    each name is reported as one. Since no input has that name, --diff has no value to show for it.
    """
    _CALL.described = paths, list(names)


def _server() -> Any:
    """Finds the host's gRPC server, a local variable of the `main` in which the main thread waits."""
    frame: Any = sys._current_frames()[threading.main_thread().ident or 0]
    while "server" not in frame.f_locals:
        frame = frame.f_back
    return frame.f_locals["server"]


class _Tracebacks:
    """Stands in for the module `traceback`, with which the host words what a provider has raised."""

    def __getattr__(self, name: str) -> Any:
        return getattr(traceback, name)

    def format_exc(self, *args: Any, **kwargs: Any) -> str:
        error = sys.exception()
        return str(error) if isinstance(error, CplnError) else traceback.format_exc(*args, **kwargs)


class _Properties:
    """Stands in for the host's module `rpc`, and gives a provider an asset's hash in place of the asset.

    State migration: a job's triggers may hold one. The engine sends it without its content, which
    the host cannot read, so the resource could be neither updated nor deleted.
    """

    def __init__(self, module: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

    def deserialize_properties(self, properties: Any, *args: Any) -> Any:
        if "triggers" in properties:
            self._to_hashes(properties.fields["triggers"])
        return self._module.deserialize_properties(properties, *args)

    def _to_hashes(self, value: Any) -> None:
        rpc, fields = self._module, value.struct_value.fields
        signature = fields[rpc._special_sig_key].string_value if rpc._special_sig_key in fields else None
        if signature in (rpc._special_asset_sig, rpc._special_archive_sig):
            value.string_value = fields["hash"].string_value
        else:
            for item in (*fields.values(), *value.list_value.values):
                self._to_hashes(item)


class _Messages:
    """Stands in for the host's module of gRPC messages."""

    def __init__(self, module: Any) -> None:
        self._module = module
        self.DiffResponse = _DetailedResponse(module.DiffResponse, module.PropertyDiff)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


class _DetailedResponse:
    """Stands in for the class `DiffResponse`, and adds what `describe_diff` was told to each response."""

    def __init__(self, response: Any, property_diff: Any) -> None:
        self._response, self._property_diff = response, property_diff

    def __getattr__(self, name: str) -> Any:
        return getattr(self._response, name)

    def __call__(self, **fields: Any) -> Any:
        paths, names = vars(_CALL).pop("described", ({}, []))
        if names and fields.get("changes") == self._response.DIFF_SOME:
            kinds = {(name,): "UPDATE" for name in names} | paths
            details = {
                _property_path(path): self._property_diff(kind=kind, inputDiff=True)
                for path, kind in kinds.items()
            }
            fields |= {"detailedDiff": details, "hasDetailedDiff": True, "diffs": names}
        return self._response(**fields)


def _property_path(path: Path) -> str:
    return "".join(map(_written, path)).removeprefix(".")


def _written(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if step.isidentifier() else '["' + step.replace('"', '\\"') + '"]'
