"""Exporting what another tool's state holds, with the commands that make that tool let go of it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from cpln_components.charts.trees import value_at
from cpln_components.client import ApiError, Client
from cpln_components.client.errors import Unreachable
from cpln_components.client.helm_releases import HelmRelease
from cpln_components.commands.codegen.context import ORG, Addition, Context
from cpln_components.commands.codegen.declarations import is_simple_route, route_to
from cpln_components.commands.codegen.helm import deployed_release, links_in, revisions_in
from cpln_components.commands.codegen.live import (
    Export,
    Selection,
    as_declared,
    check_access,
    find_all,
    is_declarable,
    stack_notes,
)
from cpln_components.commands.codegen.objects import Declared
from cpln_components.commands.codegen.old_state import OldState, StateEntry
from cpln_components.commands.codegen.sensitive import Sensitive
from cpln_components.commands.codegen.syntax import Brackets, Code, call
from cpln_components.errors import CplnError
from cpln_components.lifecycle.adoption import release_commands
from cpln_components.models.links import Link, parse_link
from cpln_components.models.values import Json

_ONLY_IN_STATE = {
    "agent": "the agent's bootstrap config",
    "serviceaccountkey": "the key, which stays valid,",
}


@dataclass
class _Held:
    """A resource of the state, and the objects that it stands for."""

    entry: StateEntry
    links: list[Link] = field(default_factory=list)
    release: HelmRelease | None = None
    stays: str = ""
    """Why it cannot be taken out of the state, if it cannot."""


class StateExport:
    """Reads what a state holds from the org. Only identities come from the state, and all values are live."""

    def __init__(
        self, client: Client, org: str, state: OldState, selection: Selection, progress: Callable[[str], None]
    ) -> None:
        check_access(client, org)
        self._client, self._org, self._state, self._progress = client, org, state, progress
        self._selection = selection
        self._held = [self._resolved(entry) for entry in state.entries]
        self._check_selection()
        chosen = {link: None for each in self._held for link in each.links if selection.covers(link)}
        self._live = find_all(client, org, list(chosen), progress)
        self._whole = {link for each in self._held if not each.entry.is_part for link in each.links}
        self._routes: list[StateEntry] = []
        self._check_ids()

    def read(self, *, as_python: bool, reveal: bool) -> Export:
        found = [live for link, live in self._live.items() if link in self._whole and is_declarable(live)]
        declared = as_declared(self._client, self._org, found, reveal=reveal, progress=self._progress)
        marks: dict[Link, list[Sensitive]] = {}
        for each in self._held:
            for link in each.links:
                marks.setdefault(link, []).append(each.entry.sensitive)
        return Export(
            [_marked(item, marks.get(item.link, [])) for item in declared],
            lambda left_out: [*stack_notes(found), *self._notes(left_out)],
            list(self._lone_routes()) if as_python else [],
        )

    def _lone_routes(self) -> Iterator[Addition]:
        """The routes on domains that are not in the state, where a `DomainRoute` can say them."""
        for each in self._held:
            route = self._route(each.entry) if self._is_lone_route(each) else None
            if route and is_simple_route(route):
                self._routes.append(each.entry)
                yield Addition("Routes on other owners' domains", partial(_domain_route, each.entry, route))

    def _notes(self, left_out: Collection[Link]) -> list[str]:
        """What to run, and what stays behind. `left_out` are the objects that the output could not take."""
        reasons = {each.entry.address: self._why_it_stays(each, left_out) for each in self._held}
        going = [each for each in self._held if not reasons[each.entry.address]]
        notes = [note for each in going for note in self._remarks(each)]
        notes += [f"{address} stays in the old state: {why}." for address, why in reasons.items() if why]
        notes += self._obstacles(going)
        notes += self._split_releases(going, left_out)
        notes += [
            f"{ascii(address)[1:-1]} also holds an object that was replaced and is not deleted yet. That one "
            "is not exported. Finish the replacement in the old project first."
            for address in self._state.replaced
        ]
        if not going:
            return notes
        commands = [each.entry.command for each in going]
        records = [name for each in going if each.release for name in each.release.secrets]
        commands += release_commands(self._org, records)
        return [
            *notes,
            f"{self._state.tool} would still delete or overwrite these objects. Once they are deployed from "
            "here, run this in the old project, which leaves them in Control Plane:",
            *(f"  {command}" for command in commands),
            "Then remove the same resources from that project's code, or it will try to create them again.",
        ]

    @cached_property
    def _revisions(self) -> dict[str, list[str]]:
        return revisions_in(self._client, self._org)

    def _resolved(self, entry: StateEntry) -> _Held:
        if self._state.is_org_in_doubt(entry):
            other_way = f"; export it with --helm-release {entry.release}" if entry.release else ""
            return _Held(entry, stays=f"the state may span several orgs, and names none for it{other_way}")
        if entry.org not in (None, self._org):
            return _Held(entry, stays=f"it is in org {entry.org}")
        if entry.link:
            return _Held(entry, [entry.link])
        if entry.release is None:
            return _Held(entry, stays="this version cannot tell which object it is")
        if entry.release not in self._revisions:
            return _Held(entry, stays=f"the token sees no Helm release {entry.release}")
        try:
            release = deployed_release(self._client, self._org, entry.release, self._revisions)
        except CplnError as error:
            if isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.status != 403):
                raise
            return _Held(entry, stays=f"its Helm release cannot be read. {str(error).removesuffix('.')}")
        return _Held(entry, links_in(release), release)

    def _check_selection(self) -> None:
        """A mistyped name would otherwise give a program without the object, and no error."""
        gvc = self._selection.gvc
        links = [link for each in self._held for link in each.links]
        parts = {str(each): Selection(gvc, [each]) for each in self._selection.only}
        for text, part in (parts or ({"object": Selection(gvc)} if gvc else {})).items():
            if not any(map(part.covers, links)):
                where = f"GVC {gvc} of org {self._org}" if gvc else f"org {self._org}"
                raise CplnError(f"The state holds no {text} in {where}. Check the name.")

    def _check_ids(self) -> None:
        """Another id means that the name has gone to another object, which may be somebody else's."""
        faults = [
            f"{each.entry.address}: {live['kind']} {live['name']} has another id than in the state."
            for each in self._held
            if each.entry.id and each.links and (live := self._live.get(each.links[0]))
            if live["id"] != each.entry.id
        ]
        if faults:
            fix = "Refresh the old state and pull it again, or leave these out with --exclude KIND/NAME."
            raise CplnError("\n".join([*faults, fix]))

    def _is_lone_route(self, held: _Held) -> bool:
        domain = held.entry.link
        return bool(held.entry.route and held.links) and domain in self._live and domain not in self._whole

    def _route(self, entry: StateEntry) -> Json | None:
        """The live route with the entry's port and prefix, if there is just one."""
        assert entry.link and entry.route
        number, prefix = entry.route
        ports = (self._live[entry.link].get("spec") or {}).get("ports") or ()
        routes = [
            route for port in ports if port.get("number", 443) == number for route in port.get("routes") or ()
        ]
        found = [route for route in routes if prefix and route.get("prefix") == prefix]
        return found[0] if len(found) == 1 else None

    def _why_it_stays(self, held: _Held, left_out: Collection[Link]) -> str:
        if held.stays:
            return held.stays
        if not all(map(self._selection.covers, held.links)):
            return "it is not selected"
        if any(link in left_out for link in held.links):
            return "it is left out of the output"
        if self._is_lone_route(held) and held.entry not in self._routes:
            return "its domain is not in this state, and it cannot be written as a DomainRoute"
        return ""

    def _remarks(self, held: _Held) -> Iterator[str]:
        entry = held.entry
        for link in held.links:
            if link not in self._live:
                yield f"{entry.address}: {link.kind} {link.name} no longer exists, so it is not written."
            elif not entry.is_part and not is_declarable(self._live[link]):
                yield f"{entry.address}: {link.kind} {link.name} is built in, so it is not written."
        if what := _ONLY_IN_STATE.get(entry.type):
            yield f"{entry.address}: {what} is only in the old state. Save it first if you need it."
        if held.release:
            other_way = f"--helm-release {entry.release} writes a Template instead"
            yield f"{entry.address} is written object by object; {other_way}."

    def _obstacles(self, going: list[_Held]) -> Iterator[str]:
        """What the resources that stay in the state can still do to those that go."""
        addresses = {each.entry.address for each in going}
        gvcs = {link.gvc for each in going for link in each.links}
        for each in self._held:
            if each.entry.address in addresses:
                for other in sorted(self._state.dependants.get(each.entry.address, set()) - addresses):
                    yield (
                        f"{ascii(other)[1:-1]} depends on {each.entry.address}, so Pulumi refuses to take "
                        "that out. First deploy the old program without this dependency."
                    )
            else:
                for gvc in (link.name for link in each.links if link.kind == "gvc" and link.name in gvcs):
                    yield f"Destroying {each.entry.address} would still delete all that is in GVC {gvc}."

    def _split_releases(self, going: list[_Held], left_out: Collection[Link]) -> Iterator[str]:
        """A release is let go only as a whole, so one that stays keeps its hold on what is exported of it."""
        for each in self._held:
            written = [link for link in each.links if link in self._live and link not in left_out]
            if each.release and written and each not in going:
                names = ", ".join(f"{link.kind} {link.name}" for link in written)
                yield f"Destroying {each.entry.address} would still delete {names}. Export all of it instead."


def _marked(item: Declared, marks: list[Sensitive]) -> Declared:
    """The object with its sensitive fields, other than those that are secret in any object."""
    sensitive: dict[str, str] = {}
    for path in (path for each in marks for path in each.paths_in(item.data)):
        if not any(path[: len(secret)] == secret for secret in item.secret_paths):
            variable = value_at(item.data, (*path[:-1], "name")) if path[-1] == "value" else None
            last = next(step for step in reversed(path) if isinstance(step, str))
            sensitive.setdefault(value_at(item.data, path), variable or last)
    return replace(item, sensitive=sensitive)


def _domain_route(entry: StateEntry, route: Json, context: Context) -> Brackets:
    assert entry.link and entry.route
    (port, prefix), domain, target = entry.route, entry.link.name, parse_link(route["workloadLink"])
    workload: Code | Brackets
    if target in context.declared:
        workload = context.variable(target)
    else:
        gvc = call(context.named("Gvc.existing"), target.gvc, org=ORG)
        workload = call(context.named("Workload.existing"), target.name, gvc=gvc)
    return call(
        context.named("DomainRoute"),
        f"{domain}:{port}{prefix}",
        domain=call(context.named("Domain.existing"), domain, org=ORG),
        routes={prefix: route_to(workload, route, context)},
        **({} if port == 443 else {"port": port}),
        adopt=True,
    )
