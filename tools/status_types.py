"""Writes `kinds/status_types.pyi`, which tells type checkers the fields of each kind's `status` Output."""

import types
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cpln_components.models.base import Status
from cpln_components.models.kinds import KINDS

STUB = Path(__file__).parents[1] / "components/cpln_components/kinds/status_types.pyi"

_HEAD = """\
# Written by `make docs` from the status models.
# ruff: noqa: E501, I001
# fmt: off

from collections.abc import Callable
from typing import Any, TypeVar, overload

from pulumi import Output

from cpln_components.kinds.base import WithStatus
{imports}

S = TypeVar("S", bound=Status)
T = TypeVar("T", covariant=True)

class _WithFields(Output[T]):
    __getattr__: None  # type: ignore[assignment, misc]
"""
_PROPERTY = """\
class status_property:
    def __init__(self, getter: Callable[..., object]) -> None: ...
{overloads}
    @overload
    def __get__(self, instance: WithStatus[S], owner: object = ...) -> Output[S]: ...
"""
_OVERLOAD = """\
    @overload
    def __get__(self, instance: WithStatus[{name}], owner: object = ...) -> _{name}[{name}]: ..."""


def stub() -> str:
    roots = [kind.status_model for kind in KINDS.values() if kind.status_model]
    overloads = "\n".join(_OVERLOAD.format(name=each.__name__) for each in roots)
    lifted = dict.fromkeys(each for root in roots for each in _lifted(root))
    fields = [field.annotation for each in lifted for field in each.model_fields.values()]
    named: set[type] = {Status, *lifted, *(each for field in fields for each in _models_in(field))}
    imports = sorted(f"from {each.__module__} import {each.__name__}" for each in named)
    parts = [_HEAD.format(imports="\n".join(imports)), *map(_output_class, lifted)]
    return "\n".join([*parts, _PROPERTY.format(overloads=overloads)])


def _models_in(annotation: Any) -> Iterator[type[Status]]:
    """The status models that a type such as `list[DnsRecord] | None` names."""
    if _is_status(annotation):
        yield annotation
    for each in typing.get_args(annotation):
        yield from _models_in(each)


def _lifted(model: type[Status]) -> Iterator[type[Status]]:
    """The model, and those that a chain of attributes leads to."""
    yield model
    for field in model.model_fields.values():
        if part := _part(field.annotation):
            yield from _lifted(part)


def _part(annotation: Any) -> type[Status] | None:
    """The status model of a field that holds one."""
    options = typing.get_args(annotation) if isinstance(annotation, types.UnionType) else (annotation,)
    return next(filter(_is_status, options), None)


def _is_status(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Status)


def _output_class(model: type[Status]) -> str:
    lines = [f"class _{model.__name__}(_WithFields[T]):"]
    for name, field in model.model_fields.items():
        part = _part(field.annotation)
        lines.append(f"    {name}: {f'_{part.__name__}' if part else 'Output'}[{_spelt(field.annotation)}]")
    return "\n".join(lines) + "\n"


def _spelt(annotation: Any) -> str:
    origin: Any = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return " | ".join(map(_spelt, arguments))
    if origin:
        return f"{origin.__name__}[{', '.join(map(_spelt, arguments))}]"
    return "None" if annotation is type(None) else str(annotation.__name__)


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
