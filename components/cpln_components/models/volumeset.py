"""Volume sets: a disk for each replica of a stateful workload, or one file system shared by all."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import GvcResource, Model, Status
from cpln_components.models.errors import Fault, warning
from cpln_components.models.formats import CPU, MEMORY
from cpln_components.models.marks import IMMUTABLE, Api, Default, Length, Pattern, Range
from cpln_components.models.schedules import AT_MOST_HOURLY, CRON
from cpln_components.models.spans import Span
from cpln_components.models.values import Choice, In, Map, Opt, known, pending

__all__ = [
    "CustomEncryption",
    "EncryptionKey",
    "MountOptions",
    "MountResources",
    "PredictiveScaling",
    "Snapshots",
    "VolumeAutoscaling",
    "VolumeSet",
    "VolumeSetSpec",
    "VolumeSetStatus",
]

_Gigabytes = Annotated[int, Range(10, 65536)]
_Cpu = Annotated[str, Length(hi=20), CPU]
_Memory = Annotated[str, Length(hi=20), MEMORY]
_Factor = Annotated[float, Range(lo=1.1)]
_Duration = Annotated[str, Pattern(r"^([0-9]+(\.[0-9]+)?[dhm])$", 'a duration like "7d", "12h" or "30m"')]


class EncryptionKey(Model):
    key_id: Opt[str] = None
    """The ARN of a KMS key."""


class CustomEncryption(Model):
    regions: Opt[Map[EncryptionKey]] = None
    """The key for each location, by the location's name."""


class Snapshots(Model):
    switch = True

    create_final_snapshot: Opt[Annotated[bool, Default(True)]] = None
    """Take a snapshot before a volume is deleted. Default: true."""
    retention_duration: Opt[_Duration] = None
    """How long snapshots are kept, in days (`d`), hours (`h`) or minutes (`m`)."""
    schedule: Opt[Annotated[str, CRON, AT_MOST_HOURLY]] = None
    """When to take snapshots, hourly at most: five cron fields, in UTC."""


class PredictiveScaling(Model):
    enabled: Opt[Annotated[bool, Default(False)]] = None
    """Grow ahead of need, by the rate at which a volume fills. Default: false."""
    lookback_hours: Opt[Annotated[float, Range(1, 168), Default(24)]] = None
    """Hours of history to go by. Default: 24."""
    projection_hours: Opt[Annotated[float, Range(1, 72), Default(6)]] = None
    """Hours to look ahead. Default: 6."""
    min_data_points: Opt[Annotated[int, Range(2, 100), Default(10)]] = None
    """Measurements needed for a forecast. Default: 10."""
    min_growth_rate_gb_per_hour: Opt[
        Annotated[float, Api("minGrowthRateGBPerHour"), Range(lo=0), Default(0.01)]
    ] = None
    """Slower growth, in GB per hour, is ignored. Default: 0.01."""
    scaling_factor: Opt[_Factor] = None
    """What the size is multiplied by."""


class VolumeAutoscaling(Model):
    max_capacity: Opt[_Gigabytes] = None
    """The largest size, in GB."""
    min_free_percentage: Opt[Annotated[float, Range(1, 100)]] = None
    """A volume grows when less than this percentage is free."""
    scaling_factor: Opt[_Factor] = None
    """What the size is multiplied by."""
    predictive: Opt[PredictiveScaling] = None
    """Growing ahead of need."""

    def rules(self) -> Iterator[Fault]:
        predictive = known(self.predictive)
        if predictive and predictive.enabled is True:
            for field in ("minFreePercentage", "scalingFactor"):
                if self.api_value(field) is None:
                    yield Fault((field,), "is required with predictive scaling", "set it")


class MountResources(Model):
    """What each mount of a shared file system may use."""

    min_cpu: Opt[Annotated[_Cpu, Default("500m")]] = None
    """The CPU reserved. Default: `500m`."""
    max_cpu: Opt[Annotated[_Cpu, Default("2000m")]] = None
    """The most CPU. Default: `2000m`."""
    min_memory: Opt[Annotated[_Memory, Default("1Gi")]] = None
    """The memory reserved. Default: `1Gi`."""
    max_memory: Opt[Annotated[_Memory, Default("2Gi")]] = None
    """The most memory. Default: `2Gi`."""

    def rules(self) -> Iterator[Fault]:
        for span in (Span(self, "minCpu", "maxCpu"), Span(self, "minMemory", "maxMemory")):
            yield from span.order_faults()
            yield from span.width_faults("a mount")


class MountOptions(Model):
    resources: Opt[MountResources] = None
    """CPU and memory for each mount of a shared file system."""


class VolumeSetSpec(Model):
    initial_capacity: Opt[_Gigabytes] = None
    """Each new volume's size in GB. Required in a volume set; a component's shortcut may supply it."""
    performance_class: Opt[
        Annotated[Choice[Literal["general-purpose-ssd", "high-throughput-ssd", "shared"]], IMMUTABLE]
    ] = None
    """The kind of disk. Required unless the file system is shared. `high-throughput-ssd` starts at 200 GB."""
    file_system_type: Opt[Annotated[Choice[Literal["shared", "ext4", "xfs"]], Default("ext4"), IMMUTABLE]] = (
        None
    )
    """`ext4` and `xfs` serve one stateful or vm workload, `shared` any workloads. Default: `ext4`."""
    storage_class_suffix: Opt[Annotated[str, Pattern(r"^[a-zA-Z][0-9a-zA-Z\-_]*$")]] = None
    """Selects a storage class in a location of your own."""
    custom_encryption: Opt[CustomEncryption] = None
    """Your own keys, in AWS locations."""
    snapshots: Opt[Snapshots] = None
    """Backups. Not for a shared file system."""
    autoscaling: Opt[VolumeAutoscaling] = None
    """How a volume grows as it fills."""
    mount_options: Opt[MountOptions] = None
    """Settings of a shared file system's mounts."""

    def rules(self) -> Iterator[Fault]:
        yield from self._size_faults()
        system, disk = self.file_system_type, self.performance_class
        if system == "shared":
            if known(self.snapshots):
                cause = "are not taken of a shared file system, so there will be no backup"
                yield warning("shared-snapshots", ("snapshots",), cause, "remove them, or use ext4 or xfs")
        elif not pending(system) and disk in (None, "shared"):
            cause = "is required" if disk is None else "is only for a shared file system"
            fix = "set it to general-purpose-ssd or high-throughput-ssd, or set fileSystemType to shared"
            yield Fault(("performanceClass",), cause, fix)

    def _size_faults(self) -> Iterator[Fault]:
        size, scaling = known(self.initial_capacity), known(self.autoscaling)
        largest = known(scaling.max_capacity) if scaling else None
        is_block = self.file_system_type in (None, "ext4", "xfs")
        path = ("initialCapacity",)
        if self.initial_capacity is None:
            yield Fault(path, "is required", "give a size in GB, at least 10")
        if size and size < 200 and is_block and self.performance_class == "high-throughput-ssd":
            yield Fault(path, "is too small for high-throughput-ssd", "use at least 200")
        if size and largest and size > largest:
            yield Fault(path, "exceeds autoscaling.maxCapacity", "lower it, or raise maxCapacity")


class VolumeSet(GvcResource):
    """Storage that outlives replicas. Deleting it deletes the data."""

    kind = "volumeset"

    spec: In[VolumeSetSpec]
    """Its size, kind and backups."""


class SnapshotStatus(Status):
    name: str | None = None
    id: str | None = None
    created: str | None = None
    expires: str | None = None


class VolumeStatus(Status):
    lifecycle: str | None = None
    storage_device_id: str | None = None
    index: int | None = None
    current_size: float | None = None
    """The volume's size in GB."""
    current_bytes_used: float | None = None
    volume_snapshots: list[SnapshotStatus] | None = None
    zone: str | None = None


class VolumeLocationStatus(Status):
    name: str | None = None
    volumes: list[VolumeStatus] | None = None
    desired_volume_count: int | None = None


class VolumeSetStatus(Status):
    used_by_workload: str | None = None
    workload_links: list[str] | None = None
    binding_id: str | None = None
    locations: list[VolumeLocationStatus] | None = None
