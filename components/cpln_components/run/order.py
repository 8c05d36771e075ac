"""The order in which objects are written, which follows from the links in their models.

Links can form cycles, so an object waits only for linked objects of an earlier kind. Its other links may
dangle for a while.
"""

import asyncio
from collections.abc import Iterable, Sequence

import pulumi

from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link
from cpln_components.models.values import Json
from cpln_components.run.checks import check_and_record
from cpln_components.run.declaration import Declaration
from cpln_components.run.registry import DeclaredObject, Prerequisites, Registration, Registry
from cpln_components.run.run import Phase, current
from cpln_components.run.waiting import ticks

_LONGEST_WAIT_FOR_SECRET_S = 20


def enter(
    declaration: Declaration, after: Sequence[pulumi.Resource] = ()
) -> tuple[DeclaredObject, Prerequisites]:
    """Records an object, and says what it must wait for."""
    registry, path = current().registry, declaration.path
    if first := registry.get(path):
        message = (
            f"{declaration.title} is declared twice: {_place(first)} and {_place(declaration)}. Remove one."
        )
        if declaration.kind.name == "identity":
            message += " A workload that uses secrets declares an identity of its own name, unless given one."
        raise CplnError(message)
    if user := registry.first_users.get(path):
        raise CplnError(
            f"{declaration.title} ({_place(declaration)}) is declared after {user.title} ({_place(user)}), "
            "which links to it. Declare it first, so that it is created first and deleted last."
        )
    entry, needs = _follow(registry, declaration, after)
    check_and_record(declaration)
    registry.entries[path] = entry
    return entry, needs


def enter_part(declaration: Declaration, whole: Link) -> tuple[DeclaredObject, Prerequisites]:
    """Records a part of the object `whole`, and says what it must wait for."""
    registry = current().registry
    entry, needs = _follow(registry, declaration, also=[whole])
    registry.parts.append(entry)
    return entry, needs


def _follow(
    registry: Registry,
    declaration: Declaration,
    after: Sequence[pulumi.Resource] = (),
    also: Sequence[Link] = (),
) -> tuple[DeclaredObject, Prerequisites]:
    """Orders an object, or a part of one, after the targets of its links and of `also`."""
    org = declaration.org
    links = [link for _, link in declaration.links if _orders(link, declaration)]
    links += [*also, Link("gvc", declaration.gvc)] if declaration.gvc else also
    needs = []
    for path in dict.fromkeys(link.full(org) for link in links):
        if target := registry.entries.get(path):
            needs.append(target)
        else:
            registry.first_users.setdefault(path, declaration)
    if declaration.kind.name == "domain":  # Control Plane needs an apex before its subdomains.
        needs += [n for n in registry.entries.values() if _is_parent_domain(n.declaration, declaration)]
    explicit = bool(declaration.has_outputs or after or declaration.lifecycle.opts.depends_on)
    entry = DeclaredObject(declaration, len(registry) + len(registry.parts), needs, explicit)
    identities = [link.full(org) for link in links if link.kind == "identity"]
    if declaration.kind.name == "policy":
        for identity in identities:
            registry.policies[identity].append(entry)

    def policies() -> list[pulumi.Resource]:
        granting = (each for link in identities for each in registry.policies[link])
        return [each.resource for each in granting if each.resource and not each.may_wait_for(entry)]

    resources = [*after, *(need.resource for need in needs if need.resource)]
    if declaration.kind.name == "volumeset":
        return entry, Prerequisites(resources, gate=lambda _: _secrets_that_open(entry))
    if declaration.kind.name != "workload":
        return entry, Prerequisites(resources)
    for volume_set in _of_kind(needs, "volumeset"):
        first = volume_set.first_user = volume_set.first_user or entry
        volume_set.needs += [each for each in _of_kind(needs, "secret") if not each.may_wait_for(first)]
    return entry, Prerequisites(
        resources, policies if identities else None, _secrets_used(declaration, needs)
    )


async def _secrets_that_open(volume_set: DeclaredObject) -> list[pulumi.Resource]:
    """The secrets of the workloads that mount a volume set, any of which may be the password to its data.

    No `destroy` deletes what a protected resource depends on. A secret whose Outputs may come from the volume
    set itself counts only if it is written without it.
    """
    # The program's code may have paused before the workload, as it does for a database or a lookup.
    async for _ in ticks(_LONGEST_WAIT_FOR_SECRET_S, longest_s=0.1):
        if volume_set.first_user or current().phase is not Phase.DECLARING:
            break
    found: list[pulumi.Resource] = []
    for secret in _of_kind(volume_set.needs, "secret"):
        assert secret.registration is not None
        resource = secret.registration.resource
        written = asyncio.ensure_future(resource.registered_urn())
        patience_s = _LONGEST_WAIT_FOR_SECRET_S if secret.may_wait_for(volume_set) else None
        await asyncio.wait([written], timeout=patience_s)
        if written.done() and written.result():
            found.append(resource)
    return found


def _of_kind(entries: list[DeclaredObject], kind: str) -> list[DeclaredObject]:
    return [each for each in entries if each.declaration.kind.name == kind]


def resources_of(links: Iterable[str]) -> list[pulumi.Resource]:
    """The resources of those objects that this program declares."""
    entries = map(current().registry.entries.get, links)
    return [each.resource for each in entries if each and each.resource]


def inherits_env(workload: Json) -> bool:
    spec = workload["spec"]
    containers = spec.get("containers") if isinstance(spec, dict) else None
    return isinstance(containers, list) and any(
        isinstance(c, dict) and c.get("inheritEnv") for c in containers
    )


def env_secrets(gvc: Declaration) -> list[Link]:
    """The secrets that a GVC's variables name."""
    return [link for path, link in gvc.links if path[:2] == ("spec", "env")]


def _secrets_used(workload: Declaration, needs: list[DeclaredObject]) -> dict[str, Registration]:
    used = _of_kind(needs, "secret")
    for gvc in _of_kind(needs, "gvc") if inherits_env(workload.given) else ():
        named = {link.full(workload.org) for link in env_secrets(gvc.declaration)}
        used += [need for need in gvc.needs if need.declaration.path in named]
    return {need.declaration.name: need.registration for need in used if need.registration}


def _orders(link: Link, user: Declaration) -> bool:
    kind = KINDS.get(link.kind)
    return kind is not None and kind.rank < user.kind.rank and kind.in_gvc == bool(link.gvc)


def _is_parent_domain(other: Declaration, domain: Declaration) -> bool:
    return other.kind is domain.kind and other.org == domain.org and domain.name.endswith(f".{other.name}")


def _place(declaration: Declaration) -> str:
    source = declaration.source(()) if callable(declaration.source) else declaration.source
    return f"at {source}" if source else "in this program"
