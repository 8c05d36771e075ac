"""A model's annotations, digested once into a tree that validation and comparison both walk."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel

from cpln_components.models.marks import SECRET, UNQUOTED, Api, Default, Mark, Variants
from cpln_components.models.values import Path

if TYPE_CHECKING:
    from cpln_components.models.base import Model

M = TypeVar("M", bound=Mark)


class Shape:
    """What may stand at one place: a model, a list, a map, a scalar, or anything that JSON can hold."""

    def __init__(self, annotation: Any, marks: tuple[Any, ...] = ()) -> None:
        options = [annotation]
        if get_origin(annotation) in (Union, UnionType):
            options = [option for option in get_args(annotation) if option is not NoneType]
        if get_origin(options[0]) is Annotated and len(options) == 1:
            inner, *own = get_args(options[0])
            Shape.__init__(self, inner, (*own, *marks))
            return
        self.marks = tuple(mark for mark in marks if isinstance(mark, Mark))
        self.checks = tuple(mark for mark in self.marks if type(mark).faults is not Mark.faults)
        self.hidden = SECRET in self.marks or UNQUOTED in self.marks
        self.tidiers = tuple(mark for mark in self.marks if type(mark).tidied is not Mark.tidied)
        self.default = self.mark(Default)
        self.variants = self.mark(Variants)
        self.form: Literal["model", "list", "map", "scalar", "any"] = "scalar"
        self.types: tuple[type, ...] = ()
        self.choices: tuple[Any, ...] = ()
        first, origin = options[0], get_origin(options[0])
        if self.variants:
            rest = tuple(mark for mark in self.marks if mark is not self.variants)
            self.form = "any"
            self._by_value = {value: Shape(kind, rest) for value, kind in self.variants.types.items()}
        elif first is Any:
            self.form = "any"
        elif origin in (list, dict):
            self.form = "list" if origin is list else "map"
            self.item = Shape(get_args(first)[-1])
        elif origin is Literal:
            self.choices = get_args(first)
            self.types = (type(self.choices[0]),)
        elif isinstance(first, type) and issubclass(first, BaseModel):
            self.form = "model"
            self.model: type[Model] = options[0]
        elif set(options) <= {str, int, float, bool}:
            self.types = tuple(options)
        else:
            raise TypeError(f"a model's field cannot be annotated {annotation!r}")

    def mark(self, kind: type[M]) -> M | None:
        return next((mark for mark in self.marks if isinstance(mark, kind)), None)

    def beside(self, siblings: Mapping[str, Any]) -> "Shape":
        """This shape, or the variant of it that a sibling field selects."""
        if self.variants is None:
            return self
        value = siblings.get(self.variants.on)
        return self._by_value.get(value, self) if isinstance(value, str) else self


ANYTHING = Shape(Any)


class Field(NamedTuple):
    name: str
    api: str
    required: bool
    shape: Shape


class Fields:
    """The fields of a model, except `extra`, by their Python names and by their API names."""

    def __init__(self, model: "type[Model]") -> None:
        self.by_api: dict[str, Field] = {}
        for name, info in model.model_fields.items():
            if name != "extra":
                shape = Shape(info.annotation, tuple(info.metadata))
                head, *rest = name.split("_")
                api = mark.name if (mark := shape.mark(Api)) else head + "".join(map(str.capitalize, rest))
                self.by_api[api] = Field(name, api, info.is_required(), shape)
        self.by_name = {field.name: field for field in self.by_api.values()}
        self.by_either = self.by_name | self.by_api
        self.required = [field for field in self.by_api.values() if field.required]
        self.unset = dict.fromkeys(model.model_fields)
        self.alternatives = {name for group in (*model.one_of, *model.at_most_one) for name in group}


@cache
def fields_of(model: "type[Model]") -> Fields:
    return Fields(model)


@cache
def shape_of(model: "type[Model]") -> Shape:
    return Shape(model)


def leaves(value: Any, shape: Shape, path: Path = ()) -> Iterator[tuple[Path, Any, Shape]]:
    """Yields the path, value and shape of every resolved scalar in a model. Free-form data is skipped."""
    if shape.form == "model" and isinstance(value, shape.model):
        values = vars(value)
        for field in fields_of(shape.model).by_api.values():
            if (held := values[field.name]) is not None:
                yield from leaves(held, field.shape.beside(values), (*path, field.api))
    elif shape.form == "list" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, shape.item, (*path, index))
    elif shape.form == "map" and isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, shape.item, (*path, key))
    elif shape.form == "scalar" and isinstance(value, str | int | float):
        yield path, value, shape


def marked(shape: Shape, mark: Mark, path: str = "") -> Iterator[str]:
    """The dotted paths (`a.b[].c`) that carry a mark."""
    if mark in shape.marks:
        yield path
    elif shape.form == "model":
        for api, field in fields_of(shape.model).by_api.items():
            yield from marked(field.shape, mark, f"{path}.{api}" if path else api)
    elif shape.form in ("list", "map"):
        yield from marked(shape.item, mark, path + ("[]" if shape.form == "list" else "{}"))
