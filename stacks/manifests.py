"""Deploys manifests as they are, making the GVCs that they name but do not declare."""

from collections.abc import Sequence
from pathlib import Path

from cpln_components import Gvc, Org, load_manifests, models
from cpln_components.manifests import read_manifests


def own_manifests(org: Org, path: Path, locations: Sequence[str]) -> None:
    missing, default = gvcs_for(path)
    for name in missing:
        Gvc(name, org=org, locations=locations)
    load_manifests(path, org=org, gvc=default)


def gvcs_for(path: Path) -> tuple[list[str], str | None]:
    """The GVCs that the manifests need but do not declare, and the GVC for objects that name none.

    The latter is the GVC that the manifests name, or else declare, or else link to. If there are several or
    none, it is `demo`. It is None if no object needs it.
    """
    manifests = read_manifests([path])
    declared = {str(each.resource.name) for each in manifests if each.resource.kind == "gvc"}
    named = {each.gvc for each in manifests if each.gvc}
    default = None
    if any(models.KINDS[each.resource.kind].in_gvc and not each.gvc for each in manifests):
        linked = {link.gvc for each in manifests for _, link in models.links_of(each.resource) if link.gvc}
        in_sight = named or declared or linked
        named.add(default := min(in_sight) if len(in_sight) == 1 else "demo")
    return sorted(named - declared), default
