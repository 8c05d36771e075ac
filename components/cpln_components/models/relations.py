"""Rules between two objects, for when both are at hand."""

from collections.abc import Callable, Iterator

from cpln_components.models.base import Resource, to_api
from cpln_components.models.errors import Fault
from cpln_components.models.links import Link, links_of
from cpln_components.models.marks import Place
from cpln_components.models.values import UNKNOWN, Path

__all__ = ["faults_of_links"]


def _text(resource: Resource, *path: str, default: str | None = None) -> str | None:
    """The text at a path of the object, `default` if it is unset, or None if it is still pending."""
    data = to_api(resource)
    value = Place(data, data, ()).get(*path)
    return None if value is UNKNOWN else value or default


def faults_of_links(
    resource: Resource, find: Callable[[Link], Resource | None], *, org: str | None = None
) -> list[Fault]:
    """Faults for links whose target is of the wrong type for its use.

    `find` returns a link's target, or None if that is declared elsewhere.
    """
    faults: list[Fault] = []
    for path, link in links_of(resource, org=org):
        if path[:2] == ("spec", "pullSecretLinks") and (secret := find(link)):
            faults += pull_secret_faults(path, link, _text(secret, "type"))
        elif (resource.kind, link.kind) == ("workload", "volumeset") and (volumes := find(link)):
            file_system = _text(volumes, "spec", "fileSystemType", default="ext4")
            faults += mount_faults(path, file_system, _text(resource, "spec", "type", default="serverless"))
    return faults


def pull_secret_faults(path: Path, link: Link, secret_type: str | None) -> Iterator[Fault]:
    """A fault if the secret's type cannot pull images. `secret_type` is None if it is not known."""
    if secret_type not in (None, "docker", "ecr", "gcp"):
        fix = "link to a secret of type docker, ecr or gcp"
        yield Fault(path, "is of a type that cannot pull images", fix, link.short)


def mount_faults(path: Path, file_system: str | None, workload_type: str | None) -> Iterator[Fault]:
    """A fault if a workload of this type cannot mount this file system. None means not known."""
    if file_system not in (None, "shared") and workload_type not in (None, "stateful", "vm"):
        fix = "make the workload stateful, or the volume set's fileSystemType shared"
        yield Fault(path, "is an ext4 or xfs volume set, which needs a stateful or vm workload", fix)
