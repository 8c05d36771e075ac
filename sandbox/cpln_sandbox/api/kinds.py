"""The kinds that the API serves."""

from dataclasses import dataclass

BASE = "create delete edit manage view"
COMMON_FIELDS = frozenset({"kind", "name", "description", "tags"})
SERVER_FIELDS = frozenset({"id", "version", "created", "lastModified", "links", "status"})
CLOUDS = ("aws", "gcp", "azure", "ngs")


@dataclass(frozen=True)
class Kind:
    """The fields and permissions of one kind, each list written as words with spaces between them.

    In `immutable`, `*` stands for any key.
    """

    fields: str = ""
    read_only: str = ""
    immutable: str = ""
    permissions: str = BASE
    in_gvc: bool = False


_MK8S_FIXED = (
    "location region datacenter network networkId privateNetworkId vpcId subscriptionId resourceGroup "
    "networking.serviceNetwork networking.podNetwork"
)

# The kinds are listed in the order in which objects are made. Only a link to an earlier kind needs its target
# to exist.
KINDS = {
    "location": Kind("provider region spec", "origin", "provider region", "create edit manage use view"),
    "serviceaccount": Kind("", "keys origin", permissions=f"{BASE} addKey"),
    "group": Kind("memberLinks memberQuery identityMatcher", "origin"),
    "agent": Kind(permissions=f"{BASE} use"),
    "auditctx": Kind("", "origin", permissions="create edit manage view readAudit writeAudit"),
    "secret": Kind("type data", immutable="type", permissions=f"{BASE} reveal use"),
    "cloudaccount": Kind("provider data", immutable="provider", permissions=f"{BASE} browse"),
    "certificategenerator": Kind(
        "spec", immutable="spec.provider spec.acme.server", permissions=f"{BASE} use"
    ),
    "mk8s": Kind(
        "spec",
        "alias",
        " ".join(f"spec.provider.*.{field}" for field in _MK8S_FIXED.split()),
        f"{BASE} clusterAdmin",
    ),
    "ipset": Kind("spec"),
    "gvc": Kind("spec", "alias", permissions=f"{BASE} configureLoadBalancer"),
    "identity": Kind(
        "aws gcp azure ngs networkResources nativeNetworkResources memcacheAccess spicedbAccess",
        "gvc",
        permissions=f"{BASE} use",
        in_gvc=True,
    ),
    "volumeset": Kind(
        "spec",
        "gvc",
        "spec.performanceClass spec.fileSystemType",
        f"{BASE} exec",
        in_gvc=True,
    ),
    "policy": Kind("targetKind target targetLinks targetQuery bindings", "origin", "targetKind"),
    "workload": Kind(
        "spec",
        "gvc health",
        "spec.type spec.sandbox.volume.initialCapacity",
        f"{BASE} configureLoadBalancer connect exec exec.runCronWorkload exec.stopReplica",
        in_gvc=True,
    ),
    "domain": Kind("spec", permissions=f"{BASE} use"),
    "org": Kind(
        "spec",
        permissions="edit manage view exec exec.echo grafanaAdmin readLogs readMetrics readUsage "
        "viewAccessReport",
    ),
    "image": Kind("", "repository tag digest manifest", permissions=f"{BASE} pull"),
    "user": Kind(permissions="delete edit manage view invite impersonate"),
    "quota": Kind(permissions="create edit manage view"),
}
ORDER = {name: index for index, name in enumerate(KINDS)}


def implied_permissions(kind: str) -> dict[str, list[str]]:
    names = KINDS[kind].permissions.split()
    implied = {"manage": [name for name in names if name != "manage"], "edit": ["view"]}
    if kind == "image":
        implied |= {"create": ["pull", "view"], "pull": ["view"]}
    if "exec" in names:
        implied["exec"] = [name for name in names if name.startswith("exec.")]
    return implied
