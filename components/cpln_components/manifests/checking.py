"""Turns one entry of a file into a model, and gives each fault its line."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from cpln_components.checks.catalog import described, without_waived
from cpln_components.manifests.entries import Entry
from cpln_components.manifests.findings import FileFinding
from cpln_components.models.base import Resource, to_api, warnings_of
from cpln_components.models.errors import InvalidObject
from cpln_components.models.kinds import KINDS, parse
from cpln_components.models.values import UNKNOWN, Path


def check(entry: Entry, *, allow_unknown: bool) -> tuple[Resource | None, list[FileFinding]]:
    """The entry's model, or None if it has faults, together with its faults and warnings."""
    data = dict(entry.data)
    findings = [*_lift_out_of_spec(entry, data), *_stray_org(entry, data), *_unrevealed(entry, data)]
    try:
        resource = parse(data, allow_unknown=allow_unknown)
    except InvalidObject as error:
        return None, findings + [entry.fault(f.path, f"{entry.title}: {f}") for f in error.faults]
    if findings:
        return None, findings
    if as_typed := _text_as_typed(entry, resource):
        with suppress(InvalidObject):  # Keep the number if its text is invalid, as in `cpu: .5`.
            resource = parse(_replaced(data, as_typed), allow_unknown=allow_unknown)
    return resource, [
        FileFinding(entry.file, entry.line_of(f.path), f"{entry.title}: {described(f)}", "warning", f.id)
        for f in without_waived(warnings_of(resource), entry.waivers)
    ]


def _lift_out_of_spec(entry: Entry, data: dict[str, Any]) -> Iterator[FileFinding]:
    spec, kind = data.get("spec"), data.get("kind")
    if not isinstance(spec, dict) or not isinstance(kind, str) or kind not in KINDS:
        return
    for key, belongs in (("org", entry.wrapped), ("gvc", KINDS[kind].in_gvc)):
        if key in spec:
            fix = "move it to the top level, beside `kind`" if belongs else "remove it"
            yield entry.fault(("spec", key), f"{entry.title}: `{key}` is inside `spec`; {fix}")
            data["spec"] = {name: value for name, value in data["spec"].items() if name != key}
    if not data["spec"] and "spec" not in KINDS[kind].model.model_fields:
        del data["spec"]


def _stray_org(entry: Entry, data: dict[str, Any]) -> Iterator[FileFinding]:
    if "org" in data:
        del data["org"]
        fix = "remove it; the org is given when the file is applied"
        yield entry.fault(("org",), f"{entry.title}: only a custom resource has `org`; {fix}")


def _unrevealed(entry: Entry, data: dict[str, Any]) -> Iterator[FileFinding]:
    if data.get("kind") == "secret" and data.get("data") is None:
        data["data"] = UNKNOWN
        fix = "add it, or fetch the secret with `cpln secret reveal NAME -o yaml-slim`"
        yield entry.fault(("data",), f"{entry.title}: has no data, as when it was not revealed; {fix}")


def _text_as_typed(entry: Entry, resource: Resource) -> dict[Path, str]:
    """The original spelling of each number or boolean that was written in a text field.

    Without it, `1.10` would become "1.1" and `007` would become "7".
    """
    spellings = entry.spellings
    plain = to_api(resource) if spellings else {}
    found = {}
    for path, text in spellings.items():
        with suppress(LookupError, TypeError):
            reduce(getitem, path, entry.data)  # type: ignore[arg-type]
            value = reduce(getitem, path, plain)
            if isinstance(value, str) or path[0] == "tags":
                found[path] = text
    return found


def _replaced(data: Any, values: dict[Path, str]) -> Any:
    """A copy of `data` with `values` set at their paths.

    Each list or map on the way is copied, because a YAML alias may share it with a place that needs the
    number.
    """
    data = dict(data)
    for path, text in values.items():
        holder = data
        for step in path[:-1]:
            holder[step] = copy.copy(holder[step])
            holder = holder[step]
        holder[path[-1]] = text
    return data
