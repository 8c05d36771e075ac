"""Walks JSON of any shape. The stand-in does not validate fields, so no shape can be taken for granted."""

from collections.abc import Iterator
from typing import Any, TypeVar

from cpln_sandbox.api.replies import Json

T = TypeVar("T")

# Maps whose keys are the user's, or another system's, so that a key's name says nothing about its value.
_FREE_FORM = {"annotations", "envoy", "extras", "headers", "labels", "metadata", "tags", "trustPolicy"}


def each(tree: Any, path: str, of: type[T]) -> Iterator[T]:
    """The values of one type at a dotted path, where `[]` is every element and `*` every value."""
    nodes = [tree]
    for step in path.split(".") if path else ():
        if step == "[]":
            nodes = [item for node in nodes if isinstance(node, list) for item in node]
        elif step == "*":
            nodes = [item for node in nodes if isinstance(node, dict) for item in node.values()]
        else:
            nodes = [node[step] for node in nodes if isinstance(node, dict) and step in node]
    return (node for node in nodes if isinstance(node, of))


def first(tree: Any, path: str) -> Any:
    return next(each(tree, path, object), None)


def fields(tree: Any) -> Iterator[tuple[Json, str]]:
    """Yields the parent object and the key of every field, except in free-form maps.

    The caller may assign to the key.
    """
    if isinstance(tree, list):
        for item in tree:
            yield from fields(item)
    elif isinstance(tree, dict):
        for key in list(tree):
            if key not in _FREE_FORM:
                yield tree, key
                if isinstance(tree[key], dict | list):
                    yield from fields(tree[key])


def tidy(tree: Any) -> Any:
    """A deep copy without nulls, in which 8080.0 is 8080, as it is to a JavaScript server."""
    if isinstance(tree, dict):
        return {key: tidy(value) for key, value in tree.items() if value is not None}
    if isinstance(tree, list):
        return [tidy(item) for item in tree]
    return int(tree) if isinstance(tree, float) and tree.is_integer() else tree
