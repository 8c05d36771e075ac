"""Slips in a chart's values that Helm takes in silence."""

import re
from collections.abc import Iterator
from typing import Any

from cpln_components.charts.chart import Release
from cpln_components.charts.trees import leaves, merged, value_at, without
from cpln_components.errors import CplnError
from cpln_components.lifecycle.secrets import redacted
from cpln_components.manifests.entries import Entry
from cpln_components.models.errors import Fault, warning
from cpln_components.models.reading import nearest
from cpln_components.models.values import Json, Path, dotted

UNUSED_VALUE, PLACEHOLDER_VALUE = "unused-value", "placeholder-value"

_PLACEHOLDER = re.compile(r"(?<![a-z])(change|replace)[-_ ]?me(?![a-z])", re.IGNORECASE)


def unused_values(release: Release, values: Json, entries: list[Entry]) -> Iterator[Fault]:
    """The values that the chart does not list, does not name in a template, and renders the same without.

    The list alone would not do: charts leave optional values out of it, and take some maps whole.
    """
    chart = release.chart
    unlisted = _unlisted(values, chart.defaults)
    suspects = [
        path for path in unlisted if "." in str(path[-1]) or not chart.mentions(f".Values.{dotted(path)}")
    ]

    def changes_nothing(paths: list[Path]) -> bool:
        try:
            others = release.render(without(values, paths))
        except CplnError:
            return False
        return [each.data for each in others] == [each.data for each in entries]

    if suspects and not changes_nothing(suspects):
        suspects = [path for path in suspects if len(suspects) > 1 and changes_nothing([path])]
    for path in suspects:
        close = _nearest_value(path, chart.defaults)
        fix = f"did you mean {close}?" if close else "remove it; `helm show values` lists the chart's"
        yield warning(UNUSED_VALUE, ("values", *path), "is no value of this chart, so it has no effect", fix)


def placeholders(defaults: Json, values: Json, entries: list[Entry]) -> Iterator[Fault]:
    """The values that still say "change-me", and that reach an object."""
    texts = "\n".join(str(value) for entry in entries for _, value in leaves(entry.data))
    for path, value in leaves(merged(defaults, values)):
        if isinstance(value, str) and _PLACEHOLDER.search(value) and redacted(texts, value) != texts:
            cause = 'is still a "change-me" placeholder, which anyone can read in the chart'
            yield warning(
                PLACEHOLDER_VALUE,
                ("values", *path),
                cause,
                "give it a value, such as config.require_secret(...)",
            )


def _unlisted(values: Json, defaults: Json, at: Path = ()) -> Iterator[Path]:
    for key, value in values.items():
        if key not in defaults:
            yield (*at, key)
        elif isinstance(value, dict) and isinstance(defaults[key], dict) and defaults[key]:
            yield from _unlisted(value, defaults[key], (*at, key))


def _nearest_value(path: Path, defaults: Json) -> str | None:
    """A similar name in the same place, or else the same or a similar name in another."""
    *parent, name = path
    if close := nearest(name, value_at(defaults, tuple(parent))):
        return dotted((*parent, close))
    everywhere = sorted(_key_paths(defaults), key=len)
    close = nearest(name, (str(each[-1]) for each in everywhere))
    found = next((dotted(each) for each in everywhere if each[-1] == close), None)
    return found or nearest(name, map(dotted, everywhere))  # as for "a.b" written as one key


def _key_paths(value: Any, at: Path = ()) -> Iterator[Path]:
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (*at, key)
        yield from _key_paths(item, (*at, key))
