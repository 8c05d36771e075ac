"""From the arguments that people write to a model's fields."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from inspect import signature
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.base import Model, pending
from cpln_components.models.errors import caller
from cpln_components.models.links import embeds_secret_link
from cpln_components.models.shapes import ANYTHING, Shape, fields_of, shape_of
from cpln_components.models.values import Path, dotted


def mistake(title: str, message: str) -> CplnError:
    place = caller()
    return CplnError(f"{place}: {title}: {message}" if place else f"{title}: {message}")


def check_keywords(title: str, given: Iterable[str], options: type, function: Callable[..., object]) -> None:
    """`**options` would take any name in silence."""
    for name in sorted(set(given) - options.__annotations__.keys()):
        close = get_close_matches(name, [*options.__annotations__, *signature(function).parameters], n=1)
        hint = (
            f"Did you mean {close[0]!r}?" if close else "A field without a shortcut goes in the typed model."
        )
        raise mistake(title, f"it takes no argument {name!r}. {hint}")


class Fields:
    """A typed part, and shortcuts written into it. Giving one thing both ways is an error."""

    def __init__(self, title: str, model: type[Model], given: object, name: str = "spec") -> None:
        self._title, self._shape, self._name = title, shape_of(model), name
        self.value: Any = given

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
        """Does nothing for None, which means that the shortcut was left out."""
        if value is None:
            return
        if self.get(*path) is not None:
            raise mistake(
                self._title, f"{shortcut}= and {self._name}.{dotted(path)} say the same thing. Keep one."
            )
        self.value = _with(self.value, self._shape, path, value)

    def default(self, path: Path, value: object) -> None:
        if self.get(*path) is None:
            self.value = _with(self.value, self._shape, path, value)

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
        first, *rest = parent or [None]
        return [_with(first, _below(shape, step), path[1:], value), *rest]
    if isinstance(parent, dict | None):
        parent = parent or {}
        return {**parent, step: _with(parent.get(step), _below(shape, step), path[1:], value)}
    return parent  # of the wrong type, which the model reports


def several(value: object) -> list[Any]:
    """One item where a list is expected means a list of one."""
    if value is None:
        return []
    if isinstance(value, str | Mapping) or pending(value) or not isinstance(value, Iterable):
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
    """None for no targets. The whole list may be an Output."""
    if pending(targets):
        return targets.apply(lambda values: links_to(kind, values))
    return [link_to(kind, target) for target in several(targets)] or None


def principal(who: Any) -> Any:
    """An e-mail address means a user."""
    if isinstance(who, str) and "@" in who and not who.startswith("/"):
        return f"//user/{who}"
    return who if isinstance(who, str) or pending(who) else getattr(who, "link", who)


def uri_of(target: Any) -> Any:
    """How a variable or a volume names a secret or a volume set."""
    kind = getattr(type(target), "_kind", None)
    return f"cpln://{kind}/{target.name}" if kind in ("secret", "volumeset") else target


def variables(title: str, env: Any) -> Any:
    if pending(env):
        return env.apply(lambda values: variables(title, values))
    if not isinstance(env or {}, Mapping):
        raise mistake(title, 'env must map names to values, as in env={"PORT": "8080"}.')
    for name, value in (env or {}).items():
        if isinstance(value, str) and embeds_secret_link(value):
            raise mistake(
                title,
                f"env {name} has a secret link inside longer text, where Control Plane would not resolve it. "
                'Give the secret a variable of its own and refer to that, as in "postgres://app:$(DB_PASSWORD)@db".',
            )
    return [
        {"name": name, "value": uri_of(value)} for name, value in (env or {}).items() if value is not None
    ] or None
