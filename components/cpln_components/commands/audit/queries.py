"""Whether a query selects an object. None means that only Control Plane could tell."""

import operator
import re
from collections.abc import Mapping
from typing import Any

from cpln_components.checks.fields import Field
from cpln_components.checks.views import ObjectView
from cpln_components.models.scalars import as_text, coerce

_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
# Words, anchors and wildcards mean the same in every dialect of regular expression, and are quick to match.
_SIMPLE_PATTERN = re.compile(r"\^?(\.\*)?([-\w/:@ .]|\\\.)*(\.\*)?\$?")
_PLAIN_TEXT = re.compile(r"[-\w/:@ ]*")


def selects(query: Field, view: ObjectView) -> bool | None:
    results = {_holds(term, view) for term in query["spec"]["terms"]}
    if not results:  # An empty query is known to select everything only when it is a policy's target.
        return None
    match = query["spec"]["match"].text("all")
    if match == "all":
        return False if False in results else None if None in results else True
    if match not in ("any", "none"):
        return None
    if True in results:
        return match == "any"
    return None if None in results else match == "none"


def _holds(term: Field, view: ObjectView) -> bool | None:
    op, wanted = term["op"].text("="), term["value"].text("") or ""
    found = _value_for(term, view, wanted)
    if op in ("exists", "!exists"):
        return (found is not None) == (op == "exists")
    if found is None:
        return None if op == "!=" else False
    if isinstance(found, Mapping | list):
        return None
    if term["tag"].given and isinstance(term["value"].value, bool) and as_text(found) == wanted:
        return None  # Control Plane warns that `value: true`, unlike `value: "true"`, may miss such a tag.
    return _compared(op, str(as_text(found)), wanted)


def _value_for(term: Field, view: ObjectView, wanted: str) -> Any:
    if tag := term["tag"].text():
        return view["tags"][tag].value
    if rel := term["rel"].text():
        hrefs = [link["href"].text() or "" for link in view["links"] if link["rel"].text() == rel]
        if len(hrefs) != 1:
            return hrefs or None  # For several links this is a list, which `_holds` leaves undecided.
        return hrefs[0] if "/" in wanted else hrefs[0].rpartition("/")[2]
    value = view.data
    for key in (term["property"].text() or "").split("."):
        if isinstance(value, Mapping):
            value = value.get(key)
        elif not isinstance(value, list):  # A path stops at a list, which `_holds` leaves undecided.
            return None
    return value


def _compared(op: str | None, found: str, wanted: str) -> bool | None:
    if op in ("=", "!="):
        return (found == wanted) == (op == "=")
    if op == "contains" or (op == "~" and _PLAIN_TEXT.fullmatch(wanted)):
        if wanted in found:
            return True
        return None if wanted.lower() in found.lower() else False  # whether case counts is not documented
    if op == "=~" and _SIMPLE_PATTERN.fullmatch(wanted):
        return re.search(wanted, found) is not None
    left, right = coerce(found, (float,)), coerce(wanted, (float,))
    if op in _ORDERINGS and isinstance(left, int | float) and isinstance(right, int | float):
        return bool(_ORDERINGS[op](left, right))
    return None
