"""Volume sets."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, Literal, Unpack

import pulumi

from cpln_components.kinds.arguments import Fields
from cpln_components.kinds.base import Common, Text, WithStatus
from cpln_components.kinds.gvc import Gvc, GvcObject
from cpln_components.models.base import Resource
from cpln_components.models.values import Json, pending
from cpln_components.release.expansion import expand, plan_expansion
from cpln_components.run.declaration import Declaration
from cpln_components.run.review import is_review_environment
from cpln_components.run.run import current

if TYPE_CHECKING:  # Imported only for types, so that a program without volumes never loads their models.
    from cpln_components.models.volumeset import VolumeSetSpec, VolumeSetStatus  # noqa: F401

_DAILY = "0 2 * * *"
_SNAPSHOTS_RULE = "volume-snapshots"


class VolumeSet(GvcObject, WithStatus["VolumeSetStatus"]):
    """One volume for each replica and location of the workload that mounts it.

    Unless it is kept it has Pulumi's `protect`, which `allow_delete=True` lifts. Raising `size_gb`
    (default: 10) expands its volumes; lowering it shrinks none. With `max_size_gb`, a volume grows by half
    when a fifth or less of it is free.

    `snapshot_schedule` is a cron expression, or `False` for none. The default is daily at 02:00 UTC, except
    for a volume set that already exists without a schedule.
    """

    _kind = "volumeset"
    _declines_snapshots = False

    def __init__(
        self,
        name: str,
        *,
        gvc: Gvc,
        size_gb: int | pulumi.Output[int] | None = None,
        max_size_gb: int | pulumi.Output[int] | None = None,
        snapshot_schedule: Text | Literal[False] | None = None,
        spec: "VolumeSetSpec | None" = None,
        **common: Unpack[Common],
    ) -> None:
        from cpln_components.models.volumeset import VolumeSetSpec

        if snapshot_schedule is False:
            self._declines_snapshots, snapshot_schedule = True, None
        fields = Fields(f"volumeset {name!r}", VolumeSetSpec, spec)
        fields.set("size_gb", ("initialCapacity",), size_gb)
        fields.set("max_size_gb", ("autoscaling", "maxCapacity"), max_size_gb)
        fields.set("snapshot_schedule", ("snapshots", "schedule"), snapshot_schedule)
        fields.default(("initialCapacity",), 10)
        if fields.get("fileSystemType") != "shared":
            fields.default(("performanceClass",), "general-purpose-ssd")
        elif snapshot_schedule is not None:
            raise fields.mistake("a shared volume set has no snapshots. Remove snapshot_schedule.")
        if max_size_gb is not None:
            fields.default(("autoscaling", "minFreePercentage"), 20)
            fields.default(("autoscaling", "scalingFactor"), 1.5)
        self._shortcuts = fields.shortcuts
        self._create_in(gvc, name, common, spec=fields.value)

    def _adjusted(self, model: Resource) -> Resource:
        return _without_final_snapshot(model) if is_review_environment() else model

    async def _completed(self, declaration: Declaration, body: Json) -> Json:
        await plan_expansion(self.org._access, declaration, body)
        spec = body["spec"]
        if pending(spec) or pending(snapshots := spec.get("snapshots", {})) or "schedule" in snapshots:
            return body
        if spec.get("fileSystemType") == "shared" or not await self._gets_snapshots(declaration):
            return body
        return {**body, "spec": {**spec, "snapshots": {**snapshots, "schedule": _DAILY}}}

    async def _gets_snapshots(self, declaration: Declaration) -> bool:
        """Whether the default schedule applies: to a new volume set, and to one that has a schedule."""
        life = declaration.lifecycle
        if self._declines_snapshots or _SNAPSHOTS_RULE in life.waivers or is_review_environment():
            return False
        if earlier := current().previous.object(declaration.kind, declaration.state_name):
            return bool(earlier.field("spec", "snapshots", "schedule"))
        listed = await self.org._access.listed(declaration.collection)
        if listed is None:
            return not life.adopt
        return self.name not in listed or "schedule" in (listed[self.name]["spec"].get("snapshots") or ())

    def _follow_write(self, declaration: Declaration) -> Awaitable[Any]:
        return current().see_through(
            self._as_a_step(expand(self.org._access, declaration, self._registration))
        )


def _without_final_snapshot(model: Resource) -> Resource:
    """The volume set of a review environment, which must leave nothing behind."""
    from cpln_components.models.volumeset import Snapshots, VolumeSetSpec

    spec = getattr(model, "spec", None)
    if not isinstance(spec, VolumeSetSpec) or spec.file_system_type == "shared":
        return model
    snapshots = Snapshots() if spec.snapshots is None else spec.snapshots
    if not isinstance(snapshots, Snapshots):  # It is an Output, which is left to the program.
        return model
    snapshots = snapshots.model_copy(update={"create_final_snapshot": False})
    return model.model_copy(update={"spec": spec.model_copy(update={"snapshots": snapshots})})
