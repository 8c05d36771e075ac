"""Rules between two objects, for when both are at hand."""

from collections.abc import Callable

from cpln_components.models.base import Resource, to_api
from cpln_components.models.errors import Fault
from cpln_components.models.links import Link, links_of
from cpln_components.models.marks import Place
from cpln_components.models.values import UNKNOWN

__all__ = ["faults_of_links"]


def _value(resource: Resource, *path: str) -> object:
    data = to_api(resource)
    return Place(data, data, ()).get(*path)


def faults_of_links(
    resource: Resource, find: Callable[[Link], Resource | None], *, org: str | None = None
) -> list[Fault]:
    """The links whose target cannot serve. `find` gives None for an object that is declared elsewhere."""
    faults = []
    for path, link in links_of(resource, org=org):
        if path[:2] == ("spec", "pullSecretLinks") and (secret := find(link)):
            if _value(secret, "type") not in ("docker", "ecr", "gcp", UNKNOWN):
                fix = "link to a secret of type docker, ecr or gcp"
                faults.append(Fault(path, "is of a type that cannot pull images", fix, link.short))
        elif (
            (resource.kind, link.kind) == ("workload", "volumeset")
            and (volumes := find(link))
            and _value(volumes, "spec", "fileSystemType") not in ("shared", UNKNOWN)
            and _value(resource, "spec", "type") not in ("stateful", "vm", UNKNOWN)
        ):
            fix = "make the workload stateful, or the volume set's fileSystemType shared"
            faults.append(
                Fault(path, "is an ext4 or xfs volume set, which needs a stateful or vm workload", fix)
            )
    return faults
