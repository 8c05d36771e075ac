"""Holds a workload back until a firewall that this update opens for it has really opened.

Control Plane takes up to 150 seconds for that. A job that ran sooner would fail, and a server would crash.
"""

import asyncio
import os
from dataclasses import replace

import pulumi

from cpln_components.checks.addresses import workloads_called
from cpln_components.checks.ingress import admits
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.workload_fields import internal_firewall
from cpln_components.errors import CplnError
from cpln_components.models.values import UNKNOWN
from cpln_components.run.checks import view_of
from cpln_components.run.declaration import Declaration
from cpln_components.run.registry import DeclaredObject
from cpln_components.run.run import current

_DELAY_VARIABLE, _DELAY_S = "CPLN_FIREWALL_DELAY_S", "150"


def note_firewall(workload: Declaration) -> None:
    """Notes a workload that runs already, if its allowed callers may change."""
    run = current()
    earlier = run.previous.object(workload.kind, workload.state_name) if run.applying else None
    declared = internal_firewall(view_of(workload)).value
    if earlier and declared and earlier.field("spec", "firewallConfig", "internal") != declared:
        run.registry.changed_firewalls[workload.path] = run.registry.entries[workload.path]


async def until_admitted(workload: Declaration) -> None:
    """Waits for the earlier workloads' firewalls that newly admit it. A later one may be waiting for it."""
    caller = current().registry.entries[workload.path]
    earlier = [each for each in _changed_callees(caller) if each.position < caller.position]
    await asyncio.gather(*(_until_open(server, caller) for server in earlier))


async def _until_open(server: DeclaredObject, caller: DeclaredObject) -> None:
    assert server.registration is not None
    if not (server.registration.applies and await _newly_admits(server, caller)):
        return
    if (delay_s := _delay_s()) and await server.registration.accepted is not UNKNOWN:
        title, name = caller.declaration.title, server.declaration.name
        pulumi.log.info(f"{title} waits {delay_s} s, until the firewall of {name} admits it.")
        await asyncio.sleep(delay_s)


def _changed_callees(caller: DeclaredObject) -> list[DeclaredObject]:
    """The workloads with a changed firewall whose host it is given, or a secret such as a database's URL."""
    registry, view = current().registry, view_of(caller.declaration)
    changed = registry.changed_firewalls
    called = workloads_called(view, Neighbours(registry.inventory, view))
    paths = {each.full(caller.declaration.org) for each in called} & changed.keys()
    if secrets := {each for each in caller.needs if each.declaration.kind.name == "secret"}:
        paths |= {path for path, server in changed.items() if not secrets.isdisjoint(server.needs)}
    return [changed[path] for path in sorted(paths)]


async def _newly_admits(server: DeclaredObject, caller: DeclaredObject) -> bool:
    declared, link = server.declaration, view_of(caller.declaration).link
    earlier = current().previous.object(declared.kind, declared.state_name)
    assert earlier is not None
    before, after = (
        replace(view_of(declared), data=each) for each in (earlier.body, (await declared.resolved).value)
    )
    return bool(admits(after, link)) and not admits(before, link)


def _delay_s() -> int:
    text = os.environ.get(_DELAY_VARIABLE) or _DELAY_S
    if not text.isdecimal():
        raise CplnError(f"{_DELAY_VARIABLE} is {text!r}. Give whole seconds, such as {_DELAY_S}.")
    return int(text)
