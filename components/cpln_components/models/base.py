"""The base classes of all models, and the conversion of models to and from the API's plain data."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import BaseModel, ConfigDict
from pydantic_core import core_schema

from cpln_components.models.errors import Fault, InvalidObject, caller
from cpln_components.models.marks import (
    IMMUTABLE,
    MAY_BE_EMPTY,
    Count,
    Default,
    Length,
    Mark,
    Pattern,
    Stored,
)
from cpln_components.models.reading import Reader
from cpln_components.models.scalars import as_text
from cpln_components.models.shapes import Shape, fields_of
from cpln_components.models.values import UNKNOWN, In, Map, Opt, Path, Unknown, pending
from cpln_components.models.warning_ids import REFUSED_WHEN_WHOLE

__all__ = ["UNKNOWN", "In", "Model", "Resource", "Unknown", "map_pending", "pending", "to_api", "warnings_of"]

Source: TypeAlias = str | Callable[[Path], str | None] | None

NAME = Pattern(
    r"^[a-z][-a-z0-9]*[a-z0-9]$",
    "two or more lower-case letters, digits and hyphens, starting with a letter and not ending in a hyphen",
)
Name: TypeAlias = Annotated[str, Length(hi=64), NAME]
SERVER_FIELDS = frozenset({"kind", "id", "version", "created", "lastModified", "links", "status"})


def _showable(value: object, shape: Shape) -> bool:
    """Whether a value may appear in a `repr`.

    A model hides its own secrets, but raw data given in place of a model cannot, so such data is never shown.
    """
    if shape.hidden or shape.form == "scalar" or pending(value):
        return not shape.hidden
    if shape.form == "list" and isinstance(value, list):
        return all(_showable(item, shape.item) for item in value)
    if shape.form == "map" and isinstance(value, dict):
        return all(_showable(item, shape.item) for item in value.values())
    return shape.form == "any" or isinstance(value, Model)


class Model(BaseModel):
    """A nested part of an object.

    It is validated only with the whole object, so that all faults are reported together.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())

    one_of: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Groups of fields, in API spelling, of which exactly one must be set."""
    at_most_one: ClassVar[tuple[tuple[str, ...], ...]] = ()
    read_only: ClassVar[frozenset[str]] = frozenset()
    """Fields that the server writes. They are dropped on reading."""
    switch: ClassVar[bool] = False
    """Whether the model's mere presence turns a feature on, so that an empty model differs from none."""

    extra: Mapping[str, Any] | None = None
    """Fields newer than the library, in API spelling. They are sent as they are, unchecked."""

    if not TYPE_CHECKING:  # Type checkers derive the signature from the fields.

        def __init__(self, /, **values):
            self._take(values)

    def _take(self, values: Mapping[str, Any]) -> None:
        Reader(judge=False).fill(self, values)

    def rules(self) -> Iterable[Fault]:
        """Yields the faults that involve several fields, with paths relative to this model.

        Any field may still be an unresolved Output.
        """
        return ()

    def api_value(self, name: str) -> Any:
        """A field's value, by its API name."""
        return vars(self)[fields_of(type(self)).by_api[name].name]

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        fields = fields_of(type(self)).by_name
        for name, value in vars(self).items():
            if value is not None:
                yield name, value if name in fields and _showable(value, fields[name].shape) else ...

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        """Keeps `model_validate` and `model_dump` in step with the constructor and `to_api`."""
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else cls(**value),
            serialization=core_schema.plain_serializer_function_ser_schema(to_api),
        )


class _LogLabel(Mark):
    """Checks the length of the tag `cpln/logMetadata`, which becomes a Kubernetes label."""

    def faults(self, value: Mapping[str, Any]) -> Iterator[Fault]:
        if isinstance(text := value.get("cpln/logMetadata"), str) and len(text) > 63:
            yield Fault(("cpln/logMetadata",), "is too long", "use at most 63 characters")


class Resource(Model):
    """A whole Control Plane object. Constructing one raises `InvalidObject` with all of its faults."""

    __slots__ = ("_warnings",)  # Those that reading it found. A copy, which may differ, has none.

    kind: ClassVar[str]
    read_only = SERVER_FIELDS

    name: In[Annotated[Name, IMMUTABLE]]
    """Unique among the objects of its kind in the org, or in the GVC."""
    description: Opt[
        Annotated[str, MAY_BE_EMPTY, Length(hi=250), Default(lambda at: at.root.get("name"))]
    ] = None
    """Shown in the console. Default: the name."""
    tags: Opt[Annotated[Map[Annotated[str | float | bool, Stored(as_text)]], Count(hi=50), _LogLabel()]] = (
        None
    )
    """Labels for queries and policies. A few `cpln/` tags switch platform behaviour."""

    def _take(self, values: Mapping[str, Any]) -> None:
        self._check(values, lambda _: caller(), Reader())

    @classmethod
    def from_api(
        cls,
        data: Mapping[str, Any],
        *,
        source: Source = None,
        allow_unknown: bool = False,
        secret_paths: Collection[Path] = (),
        partial: bool = False,
    ) -> Self:
        """Builds this kind's model from the API's plain data. The arguments are those of `parse`."""
        resource = cls.__new__(cls)
        reader = Reader(allow_unknown=allow_unknown, secret_paths=secret_paths)
        resource._check(data, source, reader, partial)
        return resource

    def _check(self, data: Mapping[str, Any], source: Source, reader: Reader, partial: bool = False) -> None:
        reader.fill(self, data)
        object.__setattr__(self, "_warnings", [fault for fault in reader.faults if fault.warning])
        refused = () if partial else REFUSED_WHEN_WHOLE
        faults = [replace(f, warning=False) for f in reader.faults if not f.warning or f.id in refused]
        if isinstance(stated := data.get("kind"), str) and stated != self.kind:
            faults.insert(0, Fault(("kind",), f"is not {self.kind}", "remove it", stated))
        if faults:
            name = data.get("name")
            named = isinstance(name, str) and ("name",) not in reader.secret_paths
            raise InvalidObject(
                f"{self.kind} {str(name)[:253]!r}" if named else self.kind,
                [replace(f, source=source(f.path) if callable(source) else source) for f in faults],
            ) from None


class GvcResource(Resource):
    """An object that lives in a GVC."""

    gvc: Opt[Annotated[Name, IMMUTABLE]] = None
    """The GVC's name. It may be left to whatever deploys the object."""


class Status(BaseModel):
    """What Control Plane reports about an object. Every field may be absent, and new ones are ignored."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        extra="ignore",
        validate_by_name=True,
        hide_input_in_errors=True,
        alias_generator=lambda name: name.split("_")[0] + "".join(map(str.capitalize, name.split("_")[1:])),
    )


def to_api(value: Any) -> Any:
    """Converts a model to plain dicts and lists in API spelling, with only the fields that were set.

    Unresolved Outputs stay in place.
    """
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Model):
        fields = fields_of(type(value)).by_name
        data = {"kind": value.kind} if isinstance(value, Resource) else {}
        for name, held in vars(value).items():
            if held is not None and name != "extra":
                data[fields[name].api] = to_api(held)
        extra = value.extra if isinstance(value.extra, Mapping) else {}
        unchecked = {**(value.__pydantic_extra__ or {}), **extra}
        return data | to_api(unchecked) if unchecked else data
    if isinstance(value, Mapping):
        return {key: to_api(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_api(item) for item in value]
    return value


def map_pending(data: Any, fn: Callable[[Any, Path], Any], path: Path = ()) -> Any:
    """A copy of plain data in which each pending leaf is replaced by `fn(leaf, path)`."""
    if isinstance(data, Model):
        data = to_api(data)
    if isinstance(data, Mapping):
        return {key: map_pending(item, fn, (*path, key)) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [map_pending(item, fn, (*path, index)) for index, item in enumerate(data)]
    return fn(data, path) if pending(data) else data


def warnings_of(resource: Resource) -> list[Fault]:
    """The object's warnings: what Control Plane may accept but is unlikely to do what was meant.

    Each warning has an `id`.
    """
    if (found := getattr(resource, "_warnings", None)) is not None:
        return list(found)
    reader = Reader()
    reader.fill(type(resource).__new__(type(resource)), vars(resource))
    return [fault for fault in reader.faults if fault.warning]
