"""Where a GVC is, and where in it a workload runs. Each answer is None if it cannot be known."""

from cpln_components.checks.fields import Field, items_of
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import DEFAULT_MAX_SCALE

_PROVIDERS = ("aws-", "azure-", "gcp-", "linode-", "vultr-", "equinix-", "oci-", "cpln-")


def location_in(place: Field) -> str | None:
    link = place.text()
    return link.rpartition("/")[2] if link else None


def is_managed(location: str) -> bool:
    """Whether the name is like those of the locations that Control Plane runs."""
    return location.startswith(_PROVIDERS)


def locations_of(gvc: ObjectView) -> list[str] | None:
    placement = gvc["spec"]["staticPlacement"]
    names = [location_in(link) for link in items_of(placement["locationLinks"])]
    if None in names or placement["locationQuery"].value is not None:
        return None
    return list(dict.fromkeys(filter(None, names)))


def options_by_location(workload: ObjectView, locations: list[str]) -> dict[str, Field] | None:
    """The options that apply in each location. An entry of `localOptions` replaces the default ones whole."""
    local = {location_in(each["location"]): each for each in items_of(workload["spec"]["localOptions"])}
    if None in local:
        return None
    return {name: local.get(name, workload["spec"]["defaultOptions"]) for name in locations}


def is_running(options: Field) -> bool | None:
    """Whether a workload can have replicas under these options: not suspended, and `maxScale` above 0."""
    suspended, most = options["suspend"].flag(), options["autoscaling"]["maxScale"].number(DEFAULT_MAX_SCALE)
    if suspended or most == 0:
        return False
    return None if suspended is None or most is None else True


def running_in(workload: ObjectView, locations: list[str]) -> set[str] | None:
    """Those of the locations in which the workload can have replicas."""
    options = options_by_location(workload, locations)
    if options is None:
        return None
    running = {name: is_running(each) for name, each in options.items()}
    return None if None in running.values() else {name for name in running if running[name]}
