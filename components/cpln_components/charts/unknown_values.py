"""Renders a chart whose values a preview does not all know.

The chart is rendered twice, with other stand-ins for the unknown values each time. What both renderings
share is known, and a field in which they differ is unknown.
"""

from dataclasses import replace
from typing import Any

from cpln_components.charts.trees import differing, leaves, replaced, value_at
from cpln_components.manifests.entries import Entry
from cpln_components.models.values import UNKNOWN, Json, Path

_NAMING = ("kind", "name", "gvc", "type")
"""The fields that name an object or choose its route, and so are never unknown."""


def unknown_paths(values: Any) -> list[Path]:
    return [path for path, value in leaves(values) if value is UNKNOWN]


def with_stand_ins(values: Any, defaults: Json, *, second: bool) -> Json:
    """The values with one of two stand-ins for each unknown, of the type that the chart's default has."""
    changes = {path: _stand_in(value_at(defaults, path), second) for path in unknown_paths(values)}
    return dict(replaced(values, changes))


def with_defaults(values: Any, defaults: Json) -> Json:
    """The values with the chart's default for each unknown."""
    return dict(replaced(values, {path: value_at(defaults, path) for path in unknown_paths(values)}))


def _stand_in(default: Any, second: bool) -> Any:
    word = "unknownb" if second else "unknowna"  # It is valid as a name, a host and a password.
    if isinstance(default, bool):
        return second
    if isinstance(default, int | float):
        return default + 2 if second else default  # A count that must be odd stays so.
    if isinstance(default, list):
        return [_stand_in(item, second) for item in default] or [word]
    if isinstance(default, dict):
        return {key: _stand_in(item, second) for key, item in default.items()} or {word: word}
    return word


def shared_by(first: list[Entry], second: list[Entry]) -> list[Entry]:
    """The objects that both renderings have, with `UNKNOWN` wherever they differ."""
    others = {_naming(entry): entry.data for entry in second}
    shared = []
    for entry in first:
        if (other := others.get(_naming(entry))) is not None:
            keys = {**entry.data, **other}
            one, other = ({key: data.get(key) for key in keys} for data in (entry.data, other))
            shared.append(replace(entry, data=replaced(one, dict.fromkeys(differing(one, other), UNKNOWN))))
    return shared


def all_unknown(body: Json) -> Json:
    """An object of which nothing is known but its name and its type."""
    result = {key: value if key in _NAMING else UNKNOWN for key, value in body.items()}
    if isinstance(spec := body.get("spec"), dict):
        result["spec"] = {key: value if key == "type" else UNKNOWN for key, value in spec.items()}
    return result


def _naming(entry: Entry) -> tuple[str, ...]:
    return tuple(str(entry.data.get(key)) for key in _NAMING)
