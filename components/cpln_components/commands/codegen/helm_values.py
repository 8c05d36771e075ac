"""The values that Helm rendered a release with, worked out from what `cpln helm` recorded.

The record has the text of each values file. It has each `--set a.b=1` unparsed, as the key `a.b` with the
text `1`, and does not say whether that was `--set`, `--set-string` or `--set-file`.
"""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events

from cpln_components.charts.trees import merged, value_at
from cpln_components.client.helm_releases import HelmRelease
from cpln_components.manifests.documents import parse_documents
from cpln_components.models.values import Json, Path

_SWITCHES = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), "true"),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), "false"),
}
_WORDS = {"true": True, "false": False, "null": None}
_STEP = re.compile(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)")
_ITEM = re.compile(r"(?:\\.|[^,\\])+")
_ASSIGNMENT = re.compile(r"((?:\\.|[^=,\\])+)=(\{[^}]*\}|(?:\\.|[^,\\])*)(?:,|$)")


def given_values(release: HelmRelease) -> Json:
    values: Json = {}
    from_files: Json = {}
    for number, text in enumerate(release.values_files, 1):
        file = f"values file {number} of Helm release {release.name}"
        text += "\n"  # the record drops it, and it belongs to a block of text that ends the file
        from_files |= _mapping(text, file)
        values = merged(values, _mapping(_as_helm_reads(text), file))
    for key, value in release.config.items():
        if isinstance(value, str) and value != from_files.get(key):
            for path, typed in _assignments(key, value, release.defaults):
                values = _with(values, path, typed)
        elif key not in from_files:
            values[key] = value
    return values


def _mapping(text: str, file: str) -> Json:
    documents = parse_documents(text.encode(), file)
    return documents[0].data if documents and isinstance(documents[0].data, dict) else {}


def _as_helm_reads(text: str) -> str:
    """Helm reads YAML 1.1, in which a bare `no` is false and `0644` is octal. This spells them as 1.2."""
    for event in reversed(list(YAML(typ="safe", pure=True).parse(text))):
        if isinstance(event, events.ScalarEvent) and not event.style and not event.tag:
            word, end = event.value, event.end_mark.index
            respelt = _SWITCHES.get(word) or re.sub(r"^0([0-7]+)$", r"0o\1", word)
            if respelt != word:
                text = text[: end - len(word)] + respelt + text[end:]
    return text


def _assignments(key: str, text: str, defaults: Json) -> Iterator[tuple[Path, Any]]:
    """One `--set` may hold several, as in `a=1,b={x,y}`. Text that Helm would not take is a file's."""
    argument = f"{key}={text}"
    if "\n" in text or _ASSIGNMENT.sub("", argument):
        yield _path(key), text
        return
    for name, value in _ASSIGNMENT.findall(argument):
        path = _path(name)
        if value.startswith("{") and value.endswith("}"):
            yield path, [_typed(item, None) for item in _ITEM.findall(value[1:-1])]
        else:
            yield path, _typed(value, value_at(defaults, path))


def _path(key: str) -> Path:
    return tuple(int(index) if index else _unescaped(name) for index, name in _STEP.findall(key))


def _typed(text: str, default: object) -> Any:
    """As `--set` types a value, unless the chart's default is text, for which people use `--set-string`."""
    if isinstance(default, str) and text != "null":
        return _unescaped(text)
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    return _WORDS.get(text.lower(), _unescaped(text))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _with(tree: Any, path: Path, value: Any) -> Any:
    """A copy that has the value at the path, with the maps and lists that lead there."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        items = list(tree) if isinstance(tree, list) else []
        items += [None] * (step + 1 - len(items))
        items[step] = _with(items[step], rest, value)
        return items
    mapping = tree if isinstance(tree, dict) else {}
    return mapping | {step: _with(mapping.get(step), rest, value)}
