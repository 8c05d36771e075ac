"""Which GVC each object of a file is in."""

from collections.abc import Iterator, Sequence

from cpln_components.manifests.entries import Entry
from cpln_components.manifests.findings import FileFinding
from cpln_components.models.links import split_link

_APPLY_ORDER = ("identity", "volumeset", "workload")


def settle_gvcs(entries: Sequence[Entry], given: str | None) -> Iterator[FileFinding]:
    """Fills in each entry's `gvc` as `cpln apply` does, and yields the conflicts.

    `cpln apply` sorts the objects by kind, and a GVC that one object states holds for those after it.
    """
    members = [entry for kind in _APPLY_ORDER for entry in entries if entry.data.get("kind") == kind]
    for entry in members:
        # A template renders an unset value as empty text.
        if entry.data.get("gvc") == "" and not entry.wrapped:
            del entry.data["gvc"]
    stated = [entry.data.get("gvc") or _in_self_link(entry) for entry in members]
    several = len({gvc for gvc in stated if isinstance(gvc, str)}) > 1
    current = given
    for entry, gvc in zip(members, stated, strict=True):
        if isinstance(gvc, str) and given and gvc != given:
            message = f"{entry.title}: is in GVC {gvc!r}, but {given!r} was asked for; change one of them"
            yield entry.fault(("gvc",), message)
        elif isinstance(gvc, str) and not entry.wrapped:
            entry.data["gvc"] = current = gvc
        elif not gvc and current:
            entry.data["gvc"] = current
            if several and not entry.wrapped:
                cause = f"names no GVC in a file that has several, so it goes to {current!r}"
                yield entry.warning((), f"{entry.title}: {cause}; add `gvc:` to be sure")


def _in_self_link(entry: Entry) -> str | None:
    links = entry.data.get("links")
    for link in links if isinstance(links, list) else ():
        if isinstance(link, dict) and link.get("rel") == "self":
            found = split_link(str(link.get("href")))
            return found[1].gvc if found else None
    return None
