"""Rules that protect data from deletion, limit where it is stored, and require tags that name its owner."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, TypeAlias

from pydantic import AfterValidator

from cpln_components.guardrails.fields import Finding
from cpln_components.guardrails.rules import rule
from cpln_components.guardrails.subjects import Subject
from cpln_components.models.kinds import KINDS


def _a_kind(name: str) -> str:
    if name not in KINDS:
        raise ValueError(f"{name!r} is not a kind; use one of {', '.join(sorted(KINDS))}")
    return name


_Kinds: TypeAlias = Sequence[Annotated[str, AfterValidator(_a_kind)]]
# The kinds that must have tags by default. A stack creates neither locations nor its org, and the operator
# syncs only those tags of a secret that start with `cpln.io/`.
_TAGGED = tuple(kind for kind in KINDS if kind not in ("location", "org", "secret"))


@rule(
    "keep-stateful",
    kinds=tuple(KINDS),
    why="Removing the declaration would delete data or an address that can't be had back.",
    fix="Set keep=True, or the annotation cpln.io/resource-policy: keep.",
)
def keep_stateful(
    subject: Subject, kinds: _Kinds = ("gvc", "volumeset", "secret", "domain")
) -> Iterator[Finding]:
    if subject.kind in kinds and subject.root(subject.keep, "keep").known and subject.keep is False:
        yield Finding((), "it is not kept")


@rule(
    "volume-snapshots",
    kinds=["volumeset"],
    why="A volume without snapshots can't be restored.",
    fix="Set a schedule: snapshot_schedule= in Python, snapshots.schedule in YAML.",
)
def volume_snapshots(volumes: Subject) -> Iterator[Finding]:
    schedule = volumes["spec"]["snapshots"]["schedule"]
    # Control Plane takes no snapshots of a shared file system.
    if schedule.missing and volumes["spec"]["fileSystemType"].text("ext4") not in (None, "shared"):
        yield schedule.finding("is not set")


def location_pattern(locations: Sequence[str]) -> str:
    """A regular expression for a link to any of the locations. In a name, `*` is a wildcard."""
    names = "|".join(re.escape(name).replace(r"\*", "[^/]*") for name in locations)
    return rf"(^|/)({names})\z"


@rule(
    "allowed-locations",
    kinds=["gvc"],
    why="Data must stay in the regions that were agreed.",
    fix="List the GVC's locations, out of the allowed ones.",
)
def allowed_locations(gvc: Subject, locations: Sequence[str] | None = None) -> Iterator[Finding]:
    if locations is None:
        return
    placement = gvc["spec"]["staticPlacement"]
    for link in placement["locationLinks"]:
        if link.known and not link.matches(location_pattern(locations)):
            yield link.finding(f"{link.text()!r} is not among {', '.join(locations) or 'the allowed ones'}")
    if placement["locationQuery"].value is not None and placement["locationQuery"].known:
        yield placement["locationQuery"].finding("can select any location")


@rule(
    "required-tags",
    kinds=tuple(KINDS),
    why="Tags say whom to call about an object, and whom to bill.",
    fix="Add the missing tags.",
)
def required_tags(subject: Subject, tags: Sequence[str] = (), kinds: _Kinds = _TAGGED) -> Iterator[Finding]:
    if subject.kind in kinds:
        yield from (
            subject["tags"][tag].finding("is not set") for tag in tags if subject["tags"][tag].missing
        )
