"""The CPU, memory and disk that a GVC reserves, which is what Control Plane bills for.

Each figure has two bounds, since autoscaling varies the number of replicas and Capacity AI their size.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from cpln_components.checks.fields import Field, Unreadable, items_of
from cpln_components.checks.locations import location_in, options_by_location
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import (
    DEFAULT_MAX_SCALE,
    DEFAULT_MIN_SCALE,
    containers_of,
    mounted_sets,
    type_of,
)
from cpln_components.models.compare import default_at
from cpln_components.models.formats import mebibytes, millicores
from cpln_components.models.links import Link
from cpln_components.models.workload.container import DEFAULT_CPU, DEFAULT_MEMORY

T = TypeVar("T")
_ANY_LOCATION = ""
"""A placeholder for the locations of a GVC, if those are not known."""


@dataclass(frozen=True)
class Bounds:
    least: float = 0
    most: float = 0

    def __add__(self, other: "Bounds") -> "Bounds":
        return Bounds(self.least + other.least, self.most + other.most)

    def __mul__(self, other: "Bounds") -> "Bounds":
        return Bounds(self.least * other.least, self.most * other.most)

    def at_least(self, floor: float) -> "Bounds":
        return Bounds(max(self.least, floor), max(self.most, floor))

    def shown(self, per: float = 1) -> str:
        """The bounds as text, such as `0.5 to 2`, or as one number if both are the same.

        They are divided by `per`, to show them in a larger unit.
        """
        numbers = (f"{number / per:,.3f}" for number in (self.least, self.most))
        return " to ".join(dict.fromkeys(text.rstrip("0").rstrip(".") for text in numbers))


@dataclass(frozen=True)
class Capacity:
    millicores: Bounds = Bounds()
    mebibytes: Bounds = Bounds()
    disk_gb: Bounds = Bounds()

    def __add__(self, other: "Capacity") -> "Capacity":
        return Capacity(
            self.millicores + other.millicores, self.mebibytes + other.mebibytes, self.disk_gb + other.disk_gb
        )

    def shown(self) -> dict[str, str]:
        """The CPU, memory and disk as text with their units, by the name to show for each."""
        cores = self.millicores.shown(1000)
        return {
            "CPU": "1 core" if cores == "1" else f"{cores} cores",
            "memory": f"{self.mebibytes.shown(1024)} GiB",
            "disk": f"{self.disk_gb.shown()} GB",
        }


@dataclass
class Reservation:
    """What one GVC reserves in all of its locations."""

    capacity: Capacity = Capacity()
    left_out: list[Link] = field(default_factory=list)
    """The workloads and volume sets that are not counted, since a size or a count is not known."""


@dataclass(frozen=True)
class _Resource:
    """How a container states its CPU or its memory."""

    key: str
    min_key: str
    default: str
    floor: str
    """The lowest amount to which Capacity AI shrinks a container that states no minimum."""
    amount: Callable[[object], float | None]


_CPU = _Resource("cpu", "minCpu", DEFAULT_CPU, "25m", millicores)
_MEMORY = _Resource("memory", "minMemory", DEFAULT_MEMORY, "32Mi", mebibytes)


def reservation_of(objects: Sequence[ObjectView], locations: list[str] | None) -> Reservation:
    """What the workloads and volume sets among one GVC's objects reserve.

    If `locations` is None, the unknown locations count as one.
    """
    reservation = Reservation()
    replicas_by_set: dict[Link, list[Mapping[str, Bounds]]] = {}
    for workload in (each for each in objects if each.link.kind == "workload"):
        try:
            options = _options(workload, locations)
            replicas = {location: _replicas(workload, each) for location, each in options.items()}
            for link in {link for _, link in mounted_sets(workload)} | _boot_disks(workload):
                replicas_by_set.setdefault(link, []).append(replicas)
            reservation.capacity += _total(
                _running(workload, options[location], count) for location, count in replicas.items()
            )
        except Unreadable:
            reservation.left_out.append(workload.link)
    for volumes in (each for each in objects if each.link.kind == "volumeset"):
        try:
            reservation.capacity += Capacity(disk_gb=_disk(volumes, replicas_by_set.get(volumes.link, [])))
        except Unreadable:
            reservation.left_out.append(volumes.link)
    return reservation


def _total(parts: Iterable[Capacity]) -> Capacity:
    return sum(parts, Capacity())


def _known(value: T | None) -> T:
    if value is None:
        raise Unreadable("a size or a count is not known")
    return value


def _options(workload: ObjectView, locations: list[str] | None) -> dict[str, Field]:
    if locations is None:
        named = (location_in(each["location"]) for each in workload["spec"]["localOptions"])
        locations = [_ANY_LOCATION, *filter(None, named)]
    return _known(options_by_location(workload, locations))


def _replicas(workload: ObjectView, options: Field) -> Bounds:
    """The least and the most replicas of a workload in one location.

    A cron workload has one replica while it runs, and none between its runs.
    """
    if _known(options["suspend"].flag()):
        return Bounds()
    if _known(type_of(workload)) == "cron":
        return Bounds(0, 1)
    scaling = options["autoscaling"]
    most = _known(scaling["maxScale"].number(DEFAULT_MAX_SCALE))
    least = min(_known(scaling["minScale"].number(DEFAULT_MIN_SCALE)), most)
    metric = scaling["metric"].text(default_at(workload.data, scaling["metric"].path))
    return Bounds(least, least if metric == "disabled" else most)


def _running(workload: ObjectView, options: Field, replicas: Bounds) -> Capacity:
    """What the replicas of one location reserve."""
    switch = options["capacityAI"]
    is_resized = default_at(workload.data, switch.path) if switch.missing else _known(switch.flag())
    is_stateful = type_of(workload) == "stateful"

    def size(container: Field, resource: _Resource) -> Bounds:
        most = _known(resource.amount(container[resource.key].text(resource.default)))
        stated = container[resource.min_key]
        least = min(_known(resource.amount(stated.text(resource.floor))), most)
        if is_resized and container["gpu"].missing:
            return Bounds(least, most)
        # A stateful workload reserves its minimum, and only bursts above it.
        return Bounds(least, least) if is_stateful and stated.given else Bounds(most, most)

    return _total(
        Capacity(size(container, _CPU) * replicas, size(container, _MEMORY) * replicas)
        for container in items_of(containers_of(workload))
    )


def _boot_disks(workload: ObjectView) -> set[Link]:
    link = workload.link_in(workload["spec"]["vm"]["bootDisk"]["persist"]["volumeSet"])
    return {link} if link else set()


def _disk(volumes: ObjectView, mounts: list[Mapping[str, Bounds]]) -> Bounds:
    """The GB of disk that a volume set reserves.

    `mounts` has the replicas, by location, of each workload that mounts the volume set.
    """
    spec = volumes["spec"]
    initial = _known(spec["initialCapacity"].number())
    size = Bounds(initial, max(initial, _known(spec["autoscaling"]["maxCapacity"].number(initial))))
    if _known(spec["fileSystemType"].text("ext4")) == "shared":
        locations = {location for replicas in mounts for location, count in replicas.items() if count.most}
        count = Bounds(len(locations), len(locations))
    else:
        count = sum((each for replicas in mounts for each in replicas.values()), Bounds())
    return (size * count).at_least(sum(_present_sizes(volumes)))


def _present_sizes(volumes: ObjectView) -> Iterator[float]:
    """The size in GB of each volume that a live volume set has now.

    Volumes may have grown, and they outlast the replicas that had them.
    """
    for location in volumes["status"]["locations"]:
        for volume in location["volumes"]:
            size = volume["currentSize"].value
            if isinstance(size, int | float) and volume["lifecycle"].text() != "deleted":
                yield size
