"""Decides, without I/O, which labels a Deployment should have and which writes get it there.

Pruning must know which labels are ours, and nothing may be noted on the Deployment. The API server
already records who set each field (`metadata.managedFields`), so that is the whole memory: each pruning
Labeler writes under a field manager of its own, and all others share one that never lets a label go.
It survives restarts, and it shows when somebody else also declares a label, which then stays.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from . import syntax

Json = Mapping[str, Any]

# These names are stored on users' Deployments, so they can never change.
KEEPING_MANAGER = "label-controller"
PRUNING_PREFIX = "label-controller/prune/"
_MAX_MANAGER_LENGTH = 128


@dataclass(frozen=True)
class Conflict:
    """A key on which another Labeler prevails."""

    key: str
    winner: str
    value: str


@dataclass
class Share:
    """One Labeler's share of its namespace: the labels that it gets to set, and those that it does not."""

    name: str
    prune: bool
    labels: dict[str, str] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)

    @property
    def pruning_manager(self) -> str:
        manager = PRUNING_PREFIX + self.name
        if len(manager) <= _MAX_MANAGER_LENGTH:
            return manager
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:16]
        return f"{manager[: _MAX_MANAGER_LENGTH - len(digest) - 1]}/{digest}"


@dataclass(frozen=True)
class Deployment:
    """The parts of a Deployment's metadata that the controller needs."""

    name: str
    uid: str
    version: str
    labels: Mapping[str, str]
    ours: Mapping[str, frozenset[str]]  # Our field managers, with the label keys that each holds.
    theirs: frozenset[str]  # The label keys that anybody else holds.

    @classmethod
    def from_metadata(cls, metadata: Json) -> Self:
        ours: dict[str, frozenset[str]] = {}
        theirs: set[str] = set()
        for entry in metadata.get("managedFields") or ():
            fields = entry.get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", {})
            keys = frozenset(name.removeprefix("f:") for name in fields if name != ".")
            manager = entry.get("manager", "")
            if entry.get("operation") == "Apply" and (
                manager == KEEPING_MANAGER or manager.startswith(PRUNING_PREFIX)
            ):
                ours[manager] = keys
            else:
                theirs |= keys
        labels = dict(metadata.get("labels") or {})
        return cls(
            metadata["name"], metadata["uid"], metadata["resourceVersion"], labels, ours, frozenset(theirs)
        )

    def held(self, manager: str) -> dict[str, str]:
        return {key: self.labels[key] for key in self.ours.get(manager, ()) if key in self.labels}

    def has(self, labels: Mapping[str, str]) -> bool:
        return labels.items() <= self.labels.items()


@dataclass(frozen=True)
class Hold:
    """Make these exactly the labels that a field manager holds, by server-side apply."""

    manager: str
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Remove:
    """Remove labels by name.

    Leaving them out of an apply would usually do. But when no manager holds any other label, the API server
    then drops the whole map, including the labels that admission webhooks added.
    """

    keys: frozenset[str]


def divide(labelers: Iterable[Json]) -> list[Share]:
    """Divides the labels among a namespace's Labelers. Where two disagree, the name that sorts first wins.

    Unlike age, a name is the same in every cluster and after every restore.
    """
    shares = []
    first: dict[str, Conflict] = {}
    for labeler in sorted(labelers, key=lambda labeler: labeler["metadata"]["name"]):
        spec = labeler.get("spec") or {}
        share = Share(labeler["metadata"]["name"], bool(spec.get("prune")))
        for key, value in sorted((spec.get("customLabels") or {}).items()):
            # A Labeler stored under an older CRD was never checked.
            if not (syntax.is_key(key) and syntax.is_value(value)):
                share.invalid.append(key)
            elif first.setdefault(key, Conflict(key, share.name, value)).value == value:
                share.labels[key] = value
            else:
                share.conflicts.append(first[key])
        shares.append(share)
    return shares


def next_write(deployment: Deployment, shares: Iterable[Share]) -> Hold | Remove | None:
    """The next write that brings a Deployment closer to what the Labelers want, or None if it needs none.

    New owners take labels before old ones release them, so a label that moves between Labelers is never
    absent.
    """
    return next(_writes(deployment, list(shares)), None)


def is_settled(deployment: Deployment, share: Share) -> bool:
    """Whether this one Labeler has nothing left to set or to take back."""
    stale = share.prune and deployment.held(share.pruning_manager).keys() - share.labels.keys()
    return deployment.has(share.labels) and not stale


def _writes(deployment: Deployment, shares: list[Share]) -> Iterator[Hold | Remove]:
    pruned = {share.pruning_manager: share.labels for share in shares if share.prune}
    prunable = {
        key for manager, keys in deployment.ours.items() if manager != KEEPING_MANAGER for key in keys
    }
    wanted = {key: value for share in shares for key, value in share.labels.items()}

    kept: dict[str, str] = {}
    for share in shares:
        if not share.prune:
            # The labels that this Labeler set while it still pruned are kept too.
            earlier = deployment.held(share.pruning_manager)
            kept |= {key: wanted.get(key, value) for key, value in earlier.items()} | share.labels
    held = deployment.held(KEEPING_MANAGER)
    if not deployment.has(kept) or (kept.keys() & prunable) - held.keys():
        yield Hold(KEEPING_MANAGER, held | kept)

    for manager, labels in pruned.items():
        if not labels.items() <= deployment.held(manager).items():
            yield Hold(manager, deployment.held(manager) | labels)

    if unwanted := (prunable & deployment.labels.keys()) - wanted.keys() - held.keys() - deployment.theirs:
        yield Remove(frozenset(unwanted))

    # Each key that is let go below has another holder by now, so no label changes.
    to_prune = {key for labels in pruned.values() for key in labels} - kept.keys()
    if held.keys() & to_prune:
        yield Hold(KEEPING_MANAGER, {key: value for key, value in held.items() if key not in to_prune})
    for manager in sorted(deployment.ours.keys() - {KEEPING_MANAGER}):
        if deployment.held(manager).keys() - pruned.get(manager, {}).keys():
            yield Hold(manager, pruned.get(manager, {}))
