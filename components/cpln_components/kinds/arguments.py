"""From the arguments that people write to a model's fields."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from inspect import signature
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.base import Model, Resource, pending
from cpln_components.models.errors import caller
from cpln_components.models.links import embeds_secret_link
from cpln_components.models.nesting import nesting_problem
from cpln_components.models.shapes import ANYTHING, Shape, fields_of, shape_of
from cpln_components.models.values import Path, dotted


def mistake(title: str, message: str) -> CplnError:
    return _mistake_at(caller(), title, message)


def _mistake_at(place: str | None, title: str, message: str) -> CplnError:
    return CplnError(f"{place}: {title}: {message}" if place else f"{title}: {message}")


def check_keywords(
    title: str,
    given: Iterable[str],
    options: type,
    function: Callable[..., object],
    otherwise: str = "A field that has no argument goes in the typed model.",
) -> None:
    """Refuses an unknown keyword argument, which `**options` would otherwise accept silently."""
    for name in sorted(set(given) - options.__annotations__.keys()):
        close = get_close_matches(name, [*options.__annotations__, *signature(function).parameters], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else otherwise
        raise mistake(title, f"it takes no argument {name!r}. {hint}")


def check_switch(title: str, name: str, value: object) -> None:
    """Refuses a flag that is not a plain bool, for an argument that no model checks.

    Text and Outputs would count as true, whatever they hold.
    """
    if not isinstance(value, int | None):
        raise mistake(title, f"{name} must be a plain True or False.")


class Fields:
    """Merges shortcut arguments into a typed part of an object, such as its spec.

    Giving one thing both ways is an error. `name` is the field of the object that holds the part. `renamed`
    maps a shortcut to the argument that the caller knows it by, where the two differ.
    """

    def __init__(
        self,
        title: str,
        model: type[Model],
        given: object,
        name: str = "spec",
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        self._title, self._shape, self._name = title, shape_of(model), name
        self._prefix = () if issubclass(model, Resource) else (name,)
        self._renamed = renamed or {}
        self._place = caller()
        self.value: Any = given
        self.shortcuts: dict[Path, str] = {}
        """The argument that set each field, by the field's path in the whole object."""

    def argument(self, shortcut: str) -> str:
        return self._renamed.get(shortcut, shortcut)

    def mistake(self, message: str) -> CplnError:
        """An error with the line that declared the object, even if it is found after that line has run."""
        return _mistake_at(self._place, self._title, message)

    def get(self, *path: str | int) -> Any:
        value, shape = self.value, self._shape
        for step in path:
            if pending(value):
                break
            value = _opened(value, shape)
            if isinstance(value, list):
                value = value[step] if isinstance(step, int) and step < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
            shape = _below(shape, step)
        return value

    def set(self, shortcut: str, path: Path, value: object) -> None:
        """Sets a field from a shortcut, and raises if the typed part sets it too.

        A `value` of None means that the shortcut was left out, and sets nothing.
        """
        if value is None:
            return
        if self.get(*path) is not None:
            raise self._given_twice(shortcut, path)
        self.replace(path, value)
        self.shortcuts[(*self._prefix, *path)] = self.argument(shortcut)

    def set_later(self, shortcut: str, path: Path, output: Any) -> None:
        """`set` for an Output that may resolve to None, and then leaves the field to the typed part."""
        given = self.get(*path)
        if given is None:
            self.set(shortcut, path, output)
            return

        def unless_set(value: object) -> object:
            if value is not None:
                raise self._given_twice(shortcut, path)
            return given

        self.replace(path, output.apply(unless_set))

    def _given_twice(self, shortcut: str, path: Path) -> CplnError:
        field = f"{self._name}.{dotted(path)}"
        return self.mistake(f"{self.argument(shortcut)}= and {field} say the same thing. Keep one.")

    def default(self, path: Path, value: object) -> None:
        if self.get(*path) is None:
            self.replace(path, value)

    def replace(self, path: Path, value: object) -> None:
        self.value = _with(self.value, self._shape, path, value)

    def prepend(self, shortcut: str, path: Path, items: list[Any]) -> None:
        """Puts items at the start of a list that another shortcut or the typed part may have filled."""
        if items:
            self.replace(path, [*items, *(self.get(*path) or ())])
        for index in range(len(items)):
            self.shortcuts[(*self._prefix, *path, index)] = self.argument(shortcut)

    def copy_shortcuts(self, original: Path, copy: Path) -> None:
        """Records that the part at `copy` was copied from `original`, so the same arguments set it."""
        start = (*self._prefix, *original)
        for path, shortcut in list(self.shortcuts.items()):
            if path[: len(start)] == start:
                self.shortcuts[(*self._prefix, *copy, *path[len(start) :])] = shortcut

    def opened(self, *path: str) -> dict[str, Any]:
        """The fields of a part, by their API names."""
        shape = self._shape
        for step in path:
            shape = _below(shape, step)
        found = _opened(self.get(*path), shape)
        return found if isinstance(found, dict) else {}


def _opened(value: Any, shape: Shape) -> Any:
    """One level of a part as plain data, with misspelt names and `extra` left for the model to judge."""
    if isinstance(value, Model):
        value = {**vars(value), **(value.__pydantic_extra__ or {})}
    if isinstance(value, Mapping):
        names = fields_of(shape.model).by_either if shape.form == "model" else {}
        return {
            names[key].api if key in names else key: item for key, item in value.items() if item is not None
        }
    return list(value) if isinstance(value, list | tuple) else value


def _below(shape: Shape, step: str | int) -> Shape:
    if shape.form == "model":
        return fields_of(shape.model).by_api[str(step)].shape
    return shape.item if shape.form in ("list", "map") else ANYTHING


def _with(parent: Any, shape: Shape, path: Path, value: object) -> Any:
    if not path:
        return value
    step, parent = path[0], _opened(parent, shape)
    if isinstance(step, int) and isinstance(parent, list | None):
        first, *rest = parent or [None]  # Shortcuts write only to a list's first item.
        return [_with(first, _below(shape, step), path[1:], value), *rest]
    if isinstance(parent, dict | None):
        parent = parent or {}
        return {**parent, step: _with(parent.get(step), _below(shape, step), path[1:], value)}
    return parent  # It has the wrong type, which the model will report.


def several(value: object) -> list[Any]:
    """The value as a list. None gives an empty list, and a single item gives a list of one."""
    if value is None:
        return []
    if isinstance(value, str | bytes | Mapping | Model) or pending(value) or not isinstance(value, Iterable):
        return [value]
    return list(value)


def link_to(kind: str, target: Any) -> Any:
    """An object's link, a link as it is, or the link for a bare name."""
    if pending(target):
        return target.apply(lambda value: link_to(kind, value))
    if isinstance(target, str):
        return target if target.startswith("/") else f"//{kind}/{target}"
    return getattr(target, "link", target)


def links_to(kind: str, targets: Any) -> Any:
    """The links to several targets, or None if there are none. The whole list may be an Output."""
    if pending(targets):
        return targets.apply(lambda values: links_to(kind, values))
    return [link_to(kind, target) for target in several(targets)] or None


def link_in_gvc(kind: str, target: Any, gvc: str) -> Any:
    """`link_to` for a kind that lives in a GVC. `NAME` is in `gvc`, and `GVC/NAME` in another."""
    if pending(target):
        return target.apply(lambda value: link_in_gvc(kind, value, gvc))
    if isinstance(target, str) and not target.startswith(("/", "cpln:")):
        other, _, name = target.rpartition("/")
        return f"//gvc/{other or gvc}/{kind}/{name}"
    return getattr(target, "link", target)


def principal(who: Any) -> Any:
    """The link to a principal, which is given as an object, a link, or a user's e-mail address."""
    if pending(who):
        return who.apply(principal)
    if isinstance(who, str) and "@" in who and not who.startswith("/"):
        return f"//user/{who}"
    return getattr(who, "link", who)


def uri_of(target: Any) -> Any:
    """How a volume names a secret or a volume set."""
    if pending(target):
        return target.apply(uri_of)
    kind = getattr(type(target), "_kind", None)
    return f"cpln://{kind}/{target.name}" if kind in ("secret", "volumeset") else target


def is_base64_opaque(secret: Mapping[str, Any]) -> bool:
    """Whether a secret, in the API's spelling, is known to be opaque with an encoded payload."""
    data = secret.get("data")
    return secret.get("type") == "opaque" and isinstance(data, dict) and data.get("encoding") == "base64"


def variables(fields: Fields, env: Any) -> Any:
    if pending(env):
        return env.apply(lambda values: variables(fields, values))
    if not isinstance(env or {}, Mapping):
        raise fields.mistake('env must map names to values, as in env={"PORT": "8080"}.')
    found = [{"name": name, "value": _variable(fields, name, value)} for name, value in (env or {}).items()]
    return [each for each in found if each["value"] is not None] or None


def _variable(fields: Fields, name: str, value: Any) -> Any:
    if pending(value):
        return value.apply(lambda known: _variable(fields, name, known))
    if isinstance(value, str) and embeds_secret_link(value):
        raise fields.mistake(
            f"env {name} has a secret link inside longer text, where Control Plane would not resolve it. "
            'Give the secret a variable of its own and refer to that, as in "postgres://app:$(DB_PASSWORD)@db".',
        )
    return value._variable_link() if getattr(type(value), "_kind", None) == "secret" else uri_of(value)


def check_nesting(title: str, argument: str, value: object) -> None:
    if problem := nesting_problem(value):
        raise mistake(title, f"{argument} {problem}. Give plain data of fewer levels.")
