"""Groups, policies and domains as sets of parts, so that several stacks can each hold some.

A part is one member, one principal's set of permissions, or one route. Its key is text that reads well
in a message and is the same however its links are spelled.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from cpln_components.errors import CplnError
from cpln_components.models.links import split_link
from cpln_components.models.values import Json

Parts = dict[str, Any]
SHARED_FIELD = {"group": "memberLinks", "policy": "bindings", "domain": "spec"}


def parts_of(body: Json, org: str) -> Parts:
    """The object's parts by key, without those that are still unknown. Other kinds have none."""
    split = _SPLIT.get(body["kind"])
    return dict(split(body, org)) if split else {}


def with_parts(body: Json, parts: Parts) -> Json:
    return _JOIN[body["kind"]](body, parts)


def merged(declared: Json, live: Json, org: str, *, formerly: Collection[str]) -> Json:
    """The declaration plus the live parts that belong to others.

    The parts in `formerly` were the owner's, and are dropped.
    """
    own = parts_of(declared, org)
    others = {key: part for key, part in parts_of(live, org).items() if key not in {*formerly, *own}}
    return with_parts(declared, others | own) if others else declared


def own_view(live: Json, declared: Json, org: str) -> Json:
    """The live object without other people's parts."""
    own = parts_of(declared, org)
    return with_parts(live, {key: part for key, part in parts_of(live, org).items() if key in own})


def _each(parent: object, name: str, kind: type) -> list[Any]:
    items = parent.get(name) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, kind)] if isinstance(items, list) else []


def _short(text: str, org: str) -> str:
    found = split_link(text)
    return found[1].short if found and found[0] in (None, org) else text


def _members(body: Json, org: str) -> Iterator[tuple[str, Any]]:
    for link in _each(body, "memberLinks", str):
        yield f"member {_short(link, org)}", _short(link, org)


def _grants(body: Json, org: str) -> Iterator[tuple[str, Any]]:
    for binding in _each(body, "bindings", dict):
        permissions = tuple(sorted(set(_each(binding, "permissions", str))))
        for link in _each(binding, "principalLinks", str):
            yield f"{'+'.join(permissions)} for {_short(link, org)}", (permissions, _short(link, org))


def _routes(body: Json, org: str) -> Iterator[tuple[str, Any]]:
    for port in _each(body.get("spec"), "ports", dict):
        number = port.get("number", 443)
        for route in _each(port, "routes", dict):
            host = route.get("hostPrefix") or route.get("hostRegex") or ""
            path = f"~{route['regex']}" if "regex" in route else route.get("prefix", "/")
            yield f"route {host}:{number}{path}", (number, route)


def _join_grants(body: Json, parts: Parts) -> Json:
    """Builds a policy's bindings from its parts.

    Principals with the same permissions share one binding, because Control Plane refuses two bindings with
    the same permissions.
    """
    principals: dict[tuple[str, ...], list[str]] = {}
    for permissions, link in parts.values():
        principals.setdefault(permissions, []).append(link)
    bindings = [{"permissions": list(key), "principalLinks": links} for key, links in principals.items()]
    return {**body, "bindings": bindings}


def _join_routes(body: Json, parts: Parts) -> Json:
    spec = body.get("spec") or {}
    ports = {port.get("number", 443): {**port, "routes": []} for port in spec.get("ports") or [{}]}
    for key, (number, route) in parts.items():
        if number not in ports:
            raise CplnError(
                f"domain {body['name']} has no port {number} for {key}. Its owner must declare that port "
                "for as long as any stack has a route on it."
            )
        ports[number]["routes"].append(route)
    return {**body, "spec": {**spec, "ports": list(ports.values())}}


_SPLIT = {"group": _members, "policy": _grants, "domain": _routes}
_JOIN: dict[str, Callable[[Json, Parts], Json]] = {
    "group": lambda body, parts: {**body, "memberLinks": list(parts.values())},
    "policy": _join_grants,
    "domain": _join_routes,
}
