"""Works out whether a workload still needs the identity and policy that were derived for its secrets."""

from cpln_components.models.kinds import parse
from cpln_components.models.links import links_of
from cpln_components.models.values import Json


def secrets_named(workload: Json, org: str) -> set[str]:
    """The short links of the secrets that a workload names."""
    model = parse(workload, allow_unknown=True)
    return {link.short for _, link in links_of(model, org=org) if link.kind == "secret"}


def is_needless(derived: Json, workload: Json, org: str) -> bool:
    """Whether a workload can do without an identity or a policy that was once derived for it."""
    identity = (workload.get("spec") or {}).get("identityLink") or ""
    if derived["kind"] == "identity":
        return bool(identity.rpartition("/")[2] != derived["name"])
    return not identity or not secrets_named(workload, org)
