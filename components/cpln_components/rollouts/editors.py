"""Who made the edits that set an object apart from what the library wrote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cpln_components.client import Client
from cpln_components.client.audit_trail import Write, deletion_of, writes_to
from cpln_components.errors import CplnError
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.secrets import hides_data
from cpln_components.models.values import Json, dotted
from cpln_components.terminal import printable


@dataclass(frozen=True)
class Edit:
    change: str
    by: str | None = None
    at: str | None = None
    is_certain: bool = True
    """False if the trail does not show this field. `by` and `at` are then those of the last write."""

    def __str__(self) -> str:
        if self.by is None:
            return self.change
        how = "by" if self.is_certain else "last written by"
        return f"{self.change} ({how} {printable(f'{self.by} at {self.at}')})"


def find_editors(api: Client, written: Desired, live: Json | None, changes: Sequence[str]) -> list[Edit]:
    """The lines of a comparison, each with who made it. `live` is None for a deleted object."""
    try:
        if live is not None:
            return attributed(written, live, changes, writes_to(api, written.org, live))
        deletion = deletion_of(api, written.org, written.body)
    except (AttributeError, LookupError, TypeError, ValueError):  # Its events have no published schema.
        raise CplnError("The audit trail has an event of a shape that the library does not know.") from None
    return [Edit(each, deletion.who, deletion.when) if deletion else Edit(each) for each in changes]


def attributed(written: Desired, live: Json, changes: Sequence[str], writes: Sequence[Write]) -> list[Edit]:
    """Gives each change to the write that gave its field the present value.

    A write is blamed only if the trail also has the one before it, and nobody is where the trail lags.
    """
    if hides_data(written.body):
        written = replace(written, body={key: each for key, each in written.body.items() if key != "data"})

    def values(body: Json) -> Json:
        found = written.differences({"kind": live["kind"], **body})
        return {dotted(each.path): (each.change, each.live) for each in found}

    present, authors, later = values(live), dict[str, Write](), None
    unexplained = set(present)
    for write in reversed(writes):
        then = values(write.body)
        changed = {name for name in unexplained if then.get(name) != present[name]}
        if later:
            authors |= dict.fromkeys(changed, later)
        unexplained, later = unexplained - changed, write
        if not unexplained:
            break
    if later and later.body.get("version") == 1:
        authors |= dict.fromkeys(unexplained, later)
    last = writes[-1] if writes and writes[-1].body.get("version") == live["version"] else None

    def edit(change: str) -> Edit:
        if author := next((each for name, each in authors.items() if change.startswith(f"{name}: ")), None):
            return Edit(change, author.who, author.when)
        return Edit(change, last.who, last.when, is_certain=False) if last else Edit(change)

    return list(map(edit, changes))
