"""Queries and paging."""

import base64
import json
import operator
import re
from collections.abc import Callable
from typing import Any

from cpln_sandbox.api.replies import Json, Refusal
from cpln_sandbox.api.trees import each, first

PAGE_SIZE = 50
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "~": lambda found, wanted: re.search(str(wanted), str(found)),
    "=~": lambda found, wanted: re.search(str(wanted), str(found)),
    "contains": lambda found, wanted: str(wanted) in str(found),
}


def matches(body: Json, query: Any) -> bool:
    results = [_holds(body, term) for term in each(query, "spec.terms.[]", dict)]
    match first(query, "spec.match"):
        case "any":
            return any(results)
        case "none":
            return not any(results)
    return all(results)


def _holds(body: Json, term: Json) -> bool:
    if "tag" in term:
        found = body["tags"].get(str(term["tag"]))
    elif "rel" in term:
        found = next((link["href"] for link in body["links"] if link["rel"] == term["rel"]), None)
        if found and "/" not in str(term.get("value")):
            found = found.rpartition("/")[2]
    else:
        found = first(body, str(term.get("property")))
    op, wanted = str(term.get("op", "=")), term.get("value")
    if op in ("exists", "!exists"):
        return (found is not None) == (op == "exists")
    if op not in _OPERATORS:
        raise Refusal(400, f'"op" must be one of {", ".join(_OPERATORS)}, exists, !exists')
    if found is None:
        return op == "!="
    if type(found) not in (int, float) or type(wanted) not in (int, float):
        found, wanted = (value if isinstance(value, str) else json.dumps(value) for value in (found, wanted))
    try:
        return bool(_OPERATORS[op](found, wanted))
    except re.error as error:
        raise Refusal(400, f'"value" is not a regular expression: {error}') from None


def page(bodies: dict[str, Json], kind: str, path: str, query: Json | None, cursor: str | None) -> Json:
    """One page of `bodies`, which are keyed by link.

    The cursor carries the query, so that the next page is a plain GET. It also carries the last position, so
    that a write between two pages neither repeats nor hides the other objects.
    """
    after = None
    if cursor:
        try:
            query, after = json.loads(base64.urlsafe_b64decode(cursor))
        except (ValueError, TypeError):
            raise Refusal(400, "The page cursor is not valid") from None
    by, descending = first(query, "spec.sort.by"), first(query, "spec.sort.order") == "desc"
    found = [
        ([_sortable(first(body, str(by))) if by else "", link], body)
        for link, body in bodies.items()
        if query is None or matches(body, query)
    ]
    found.sort(key=operator.itemgetter(0), reverse=descending)
    if after:
        found = [item for item in found if (item[0] < after if descending else item[0] > after)]
    links = [{"rel": "self", "href": path}]
    if len(found) > PAGE_SIZE:
        position = json.dumps([query, found[PAGE_SIZE - 1][0]]).encode()
        links.append({"rel": "next", "href": f"{path}?cursor={base64.urlsafe_b64encode(position).decode()}"})
    result = {
        "kind": "list",
        "itemKind": kind,
        "items": [body for _, body in found[:PAGE_SIZE]],
        "links": links,
    }
    return result if query is None else {**result, "kind": "queryresult", "query": query}


def _sortable(value: Any) -> str:
    return f"{value:020}" if isinstance(value, int) else str(value)
