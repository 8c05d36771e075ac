"""Turns what a person wrote into a model, and finds all of its faults in the same pass.

Pydantic's own validation skips a model's cross-field rules once any field below it fails, so people would
fix an object in several rounds. Here a faulty value becomes `UNKNOWN`, which rules pass over just as they
do an unresolved Output, and the pass goes on.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from cpln_components.models.errors import Fault
from cpln_components.models.marks import MAY_BE_EMPTY, SECRET
from cpln_components.models.nesting import DEEPEST, nesting_problem
from cpln_components.models.scalars import coerce
from cpln_components.models.shapes import ANYTHING, Field, Shape, fields_of, shape_of
from cpln_components.models.values import UNKNOWN, HasImageRef, Path, pending

if TYPE_CHECKING:
    from cpln_components.models.base import Model

_UNKNOWN_FIELD = "remove it, or if it is newer than the library put it under `extra`"
_PLAIN_KEY = re.compile(r"[-.\w]+")
# An unquoted comma or a missing colon turns part of a secret into a key, so this message omits the key.
_LOOSE_TEXT = ("has a key without a value", "write each entry as key: value, with the value in quotes")
_SCALARS = (str, int, float, bool)
_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


def nearest(word: object, options: Iterable[str]) -> str | None:
    """The option that was most likely meant."""
    from difflib import get_close_matches  # Imported late, because only an error message needs it.

    plain = {option.lower().replace("_", ""): option for option in options}
    close = get_close_matches(str(word)[:100].lower().replace("_", ""), plain, n=1, cutoff=0.7)
    return plain[close[0]] if close else None


def _described(value: object) -> str:
    if value is None:
        return "empty"
    if isinstance(value, BaseModel):
        return f"a {type(value).__name__}"
    kinds = (
        (str, "text"),
        (bool, "a boolean"),
        (int | float, "a number"),
        (Mapping, "a map"),
        (list, "a list"),
    )
    return next((word for kind, word in kinds if isinstance(value, kind)), f"a {type(value).__name__}")


def _given(model: Any) -> dict[str, Any]:
    """The values that a model was constructed with, including those under names that it does not know."""
    return {k: v for k, v in vars(model).items() if v is not None} | (model.__pydantic_extra__ or {})


class Reader:
    """Reads one object and collects its faults.

    With `judge` off it only converts, and leaves faulty values as they were given.
    """

    def __init__(
        self, *, judge: bool = True, allow_unknown: bool = False, secret_paths: Collection[Path] = ()
    ) -> None:
        self.judge = judge
        self.allow_unknown = allow_unknown
        self.secret_paths = secret_paths
        self.faults: list[Fault] = []

    def fill(self, model: "Model", given: Mapping[Any, Any], path: Path = (), hidden: bool = False) -> None:
        """Sets the fields of a blank instance, then applies its rules."""
        fields = fields_of(type(model))
        values: dict[str, Any] = {}
        strays: dict[str, Any] = {}
        for key, value in given.items():
            field = fields.by_either.get(key)
            if field is None:
                if key != "extra" and key not in model.read_only:
                    strays[key] = value
            elif value is None:
                continue
            elif field.name in values:
                other = field.name if key == field.api else field.api
                self._refuse((*path, field.api), f"is given twice, as {other} and {key}", "keep one")
                strays |= {} if self.judge else {field.api: value}
            else:
                values[field.name] = self.read(value, field.shape.beside(given), (*path, field.api), hidden)
        extra = given.get("extra")
        if self.judge:
            extra = self._extra(model, extra, strays, path, hidden)
            for field in fields.required:
                if field.name not in values:
                    values[field.name] = self._missing(field, strays, path)
            strays = {}
        if extra is not None:
            values["extra"] = extra
        model.__setstate__(
            {
                "__dict__": fields.unset | values,
                "__pydantic_fields_set__": set(values),
                "__pydantic_extra__": strays or None,
            }
        )
        if self.judge:
            for fault in (*self._exclusions(model), *model.rules()):
                self._report(fault, model, shape_of(type(model)), path, hidden)

    def read(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        if pending(value):
            return value
        if isinstance(value, HasImageRef):
            return value.ref
        hidden = hidden or shape.hidden
        result = _READERS[shape.form](self, value, shape, path, hidden)
        if result is UNKNOWN:
            return UNKNOWN if self.judge else value
        return self._judged(result, shape, path, hidden) if self.judge else result

    def _judged(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        """The value after the checks of its marks, or `UNKNOWN` for a scalar that fails one."""
        if shape.types == (str,) and not value:
            if MAY_BE_EMPTY in shape.marks:
                return value
            return self._refuse(
                path, "is empty, which Control Plane refuses", "give a value, or leave it out"
            )
        for mark in shape.checks:
            for fault in mark.faults(value):
                if mark.softened:
                    id, effect = mark.softened
                    fault = replace(fault, message=f"{fault.message}, {effect}", warning=True, id=id)
                self._report(fault, value, shape, path, hidden)
                if shape.form == "scalar" and not fault.warning:
                    return UNKNOWN
        return value

    def _scalar(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        result = coerce(value, shape.types)
        for mark in shape.tidiers:
            result = mark.tidied(result) if isinstance(result, str) else result
        if result is not None and (not shape.choices or result in shape.choices):
            return result
        shown = value if isinstance(value, _SCALARS) and self._may_show(path, hidden) else None
        if shape.choices:
            options = [str(choice) for choice in shape.choices]
            close = None if shown is None else nearest(shown, options)
            fix = f"did you mean {close!r}?" if close else f"use one of {', '.join(options)}"
            return self._refuse(path, "is not an allowed value", fix, shown)
        wanted = " or ".join(_WORDS[kind] for kind in shape.types)
        if isinstance(value, _SCALARS):
            return self._refuse(path, "has the wrong type", f"give {wanted}", shown)
        quote = ", in quotes" if str in shape.types and hasattr(value, "isoformat") else ""
        return self._refuse(path, f"is {_described(value)}", f"give {wanted}{quote}")

    def _model(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        if isinstance(value, shape.model):
            if not self.judge:
                return value
            value = _given(value)
        if not isinstance(value, Mapping):
            return self._refuse(
                path, f"is {_described(value)}", f"give the fields of a {shape.model.__name__}"
            )
        model = shape.model.__new__(shape.model)
        self.fill(model, value, path, hidden)
        return model

    def _list(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        if not isinstance(value, Sequence) or isinstance(value, str | bytes):
            return self._refuse(path, f"is {_described(value)}", "give a list")
        return [self.read(item, shape.item, (*path, index), hidden) for index, item in enumerate(value)]

    def _map(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        if not isinstance(value, Mapping):
            return self._refuse(path, f"is {_described(value)}", "give a map of names to values")
        none_is_unset = shape.item.form != "any" and SECRET not in shape.marks
        result = {}
        for key, item in value.items():
            name = coerce(key, (str,))
            if not isinstance(name, str):
                return self._refuse(path, f"has a key that is {_described(key)}", "give keys as text")
            if not name and shape.item.form != "any":
                return self._refuse(path, "has an empty key", "give each entry a name")
            if hidden and item is None and not _PLAIN_KEY.fullmatch(name):
                return self._refuse(path, *_LOOSE_TEXT)
            if name in result:
                return self._refuse((*path, name), "is given twice", "keep one")
            if item is not None or not none_is_unset:
                result[name] = self.read(item, shape.item, (*path, name), hidden)
        return result

    def _any(self, value: Any, shape: Shape, path: Path, hidden: bool) -> Any:
        if len(path) > DEEPEST:
            return self._refuse(path[:8], f"is nested more than {DEEPEST} levels deep", "flatten it")
        if problem := nesting_problem(value):
            return self._refuse(path, problem, "flatten it")
        if value is None:
            return None
        if isinstance(value, BaseModel) and hasattr(value, "rules"):
            return self._model(value, shape_of(type(value)), path, hidden)
        if isinstance(value, Mapping):
            return self._map(value, _FREE_MAP, path, hidden)
        if isinstance(value, list | tuple):
            return self._list(value, _FREE_LIST, path, hidden)
        return self._scalar(value, _FREE_SCALAR, path, hidden)

    def _extra(self, model: "Model", extra: Any, strays: dict[str, Any], path: Path, hidden: bool) -> Any:
        """Returns the fields that are sent unchecked, and records a fault for every other unknown name."""
        fields = fields_of(type(model))
        if extra is not None and not isinstance(extra, Mapping):
            self._refuse((*path, "extra"), f"is {_described(extra)}", "give a map; its values may be Outputs")
            extra = None
        for key in extra or ():
            if key in fields.by_api or key in model.read_only:
                self._refuse((*path, "extra", key), "is a known field", "set it outside extra, or remove it")
        if self.allow_unknown and strays:
            extra = {**strays, **(extra or {})}
        elif hidden and None in strays.values():
            self._refuse(path, *_LOOSE_TEXT)
        else:
            for key in strays:
                close = nearest(key, fields.by_name if "_" in str(key) else fields.by_api)
                fix = f"did you mean {close!r}?" if close else _UNKNOWN_FIELD
                self._refuse((*path, str(key)), "is not a known field", fix)
        return self.read(extra, _FREE_MAP, path, True) if extra else None

    def _missing(self, field: Field, strays: Mapping[str, Any], path: Path) -> Any:
        if self.allow_unknown or not any(nearest(key, [field.api]) for key in strays):
            choices = ", ".join(map(str, field.shape.choices))
            self._refuse(
                (*path, field.api), "is required", f"set it to one of {choices}" if choices else "set it"
            )
        return UNKNOWN

    def _exclusions(self, model: "Model") -> Iterable[Fault]:
        for names in (*model.one_of, *model.at_most_one):
            held = [(name, model.api_value(name)) for name in names]
            present = [name for name, value in held if value is not None]
            # A pending value may yet resolve to None.
            certain = [name for name in present if not pending(model.api_value(name))]
            if len(certain) > 1:
                yield Fault((certain[1],), f"cannot be set together with {certain[0]}", "keep one of them")
            elif not present and names in model.one_of and not model.extra:
                yield Fault((), f"has none of {', '.join(names)}", "set exactly one")

    def _may_show(self, path: Path, hidden: bool) -> bool:
        return not hidden and not any(path[: len(secret)] == secret for secret in self.secret_paths)

    def _refuse(self, path: Path, message: str, fix: str, value: object = None) -> Any:
        self.faults.append(Fault(path, message, fix, value))
        return UNKNOWN

    def _report(self, fault: Fault, value: Any, shape: Shape, path: Path, hidden: bool) -> None:
        """Records a fault found at or below `value`, with the value at fault if that may be shown."""
        for step in fault.path:
            if shape.form == "model" and isinstance(value, shape.model):
                field = fields_of(shape.model).by_api[str(step)]
                value, shape = vars(value)[field.name], field.shape.beside(vars(value))
            elif shape.form == "list" and isinstance(value, list):
                value, shape = value[int(step)], shape.item
            elif shape.form == "map" and isinstance(value, dict):
                value, shape = value.get(step), shape.item
            else:
                value, shape = None, ANYTHING
            hidden = hidden or shape.hidden
        path = (*path, *fault.path)
        shown = value if isinstance(value, _SCALARS) and self._may_show(path, hidden) else None
        self.faults.append(replace(fault, path=path, value=shown))


_FREE_MAP = Shape(dict[str, Any])
_FREE_LIST = Shape(list[Any])
_FREE_SCALAR = Shape(str | float | bool)
_READERS = {
    "scalar": Reader._scalar,
    "model": Reader._model,
    "list": Reader._list,
    "map": Reader._map,
    "any": Reader._any,
}
