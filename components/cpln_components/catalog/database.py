"""What `Postgres` and `Redis` add to Control Plane's templates: a password, a closed firewall and guards."""

import asyncio
import math
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self, Unpack
from urllib.parse import quote

import pulumi

from cpln_components.catalog import edits
from cpln_components.catalog.callers import UNLISTED_CALLER, check_callers, shut_out, users_of
from cpln_components.catalog.edits import Rendered
from cpln_components.catalog.layout import Layout
from cpln_components.catalog.logins import Data, refuse_lockout
from cpln_components.catalog.restarts import restarted
from cpln_components.catalog.template import Template
from cpln_components.charts.trees import leaves, value_at
from cpln_components.charts.unknown_values import unknown_paths
from cpln_components.charts.value_mistakes import MISREAD_SECRET
from cpln_components.checks.catalog import described
from cpln_components.engine.outputs import as_input, output_of, resolve, spread
from cpln_components.engine.resources import refer
from cpln_components.engine.state import StoredResource
from cpln_components.engine.waiting import block_on
from cpln_components.errors import CplnError
from cpln_components.kinds.arguments import Fields, check_nesting, check_switch, mistake, several
from cpln_components.kinds.base import Text
from cpln_components.kinds.firewall import allow_callers
from cpln_components.kinds.gvc import Gvc, checked_gvc
from cpln_components.kinds.loading import Objects
from cpln_components.kinds.policy import policy_name
from cpln_components.kinds.secret import Secret
from cpln_components.kinds.volumeset import VolumeSet
from cpln_components.kinds.workload import Workload
from cpln_components.manifests.entries import Entry
from cpln_components.models.base import UNKNOWN
from cpln_components.models.errors import Fault, caller
from cpln_components.models.formats import mebibytes
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link
from cpln_components.models.values import Json, dotted
from cpln_components.models.workload import WorkloadSpec
from cpln_components.providers.databases import DatabaseProvider
from cpln_components.run import generated
from cpln_components.run.options import Options, Tags
from cpln_components.run.previous import COMPONENT, DATABASE_RECORD, DYNAMIC
from cpln_components.run.run import current

_NEEDS_ESCAPING = re.compile(r"""[^!-~]|["'\\]""")
_VERSION_TAG = "cpln/marketplace-template-version"
_LEAST_MEMORY_MIB = 128


class Database(Template):
    """The part that `Postgres` and `Redis` share."""

    _own_warnings = (*Template._own_warnings, UNLISTED_CALLER)
    _names: Mapping[str, str] = MappingProxyType({})
    """What its login has beside `password`."""
    _layouts: ClassVar[tuple[Layout, ...]]
    _first_names: ClassVar[Mapping[str, str]] = {}
    """The same for a record that names none."""

    secret: Secret
    """A dictionary with `url`, `password` and, for Postgres, `username` and `database`."""

    def __init__(
        self,
        name: str,
        *,
        gvc: Gvc,
        allow_from: Sequence[Workload | Text] = (),
        size_gb: int | None = None,
        memory: str | None = None,
        highly_available: bool = False,
        version: str | None = None,
        password: Text | None = None,
        password_version: int = 1,
        values: Mapping[str, Any] | pulumi.Output[Any] | None = None,
        tags: Tags | None = None,
        **options: Unpack[Options],
    ) -> None:
        title = f"{self._noun.lower()} {name!r}"
        self._home = checked_gvc(self._noun.lower(), name, gvc)
        check_switch(title, "highly_available", highly_available)
        if type(password_version) is not int or type(size_gb) not in (int, type(None)):
            raise mistake(title, "size_gb and password_version must be plain whole numbers.")
        if memory is not None and not _LEAST_MEMORY_MIB <= (mebibytes(memory) or 0) < math.inf:
            raise mistake(
                title, f'memory must be plain text, as in memory="2Gi", and at least {_LEAST_MEMORY_MIB}Mi.'
            )
        check_nesting(title, "allow_from", allow_from)
        check_nesting(title, "password", password)
        firewall = Fields(title, WorkloadSpec, None)
        allow_callers(firewall, gvc.name, several(allow_from))
        self._callers = firewall.opened("firewallConfig", "internal")
        self._is_ha, self._size_gb, self._memory = bool(highly_available), size_gb, memory
        self._secret_name = policy_name(gvc.name, str(name), self._noun.lower(), "credentials")
        self._password, self._password_version = password, password_version
        chart = self._layout_for({})
        self._chart_version = self._deployed_version(name, chart) if version is None else version
        super().__init__(
            name,
            template=chart.template,
            version=self._chart_version,
            gvc=gvc,
            values=values,
            tags=tags,
            **options,
        )
        if not current().applying:
            current().see_through(self._tell_of_restarts())

    @classmethod
    def existing(cls, name: str, *, gvc: Gvc) -> Self:
        """Refers to a database that another stack declares, and whose `allow_from` must name the callers."""
        self = cls.__new__(cls)
        refer(self, name)
        self._place, self._title = caller(), f"{cls._noun.lower()} {name!r}"
        self._home = checked_gvc(cls._noun.lower(), name, gvc)
        if not isinstance(name, str):
            raise self._mistake("its name must be plain text.")
        self.name, self.org, self._objects, self._is_ha = name, gvc.org, Objects(), False
        self._secret_name = policy_name(gvc.name, name, cls._noun.lower(), "credentials")
        self.secret = Secret.existing(self._secret_name, org=gvc.org)
        current().registry.data_elsewhere[self.secret.link] = [
            KINDS["volumeset"].link(gvc.org.name, f"{name}-{each.volume_set}", gvc.name)
            for each in cls._layouts
        ]
        current().see_through(self._warn_of_unlisted_callers())
        return self

    async def _warn_of_unlisted_callers(self) -> None:
        """For an `existing` database, as far as the token may view its firewall."""
        await current().declared()
        users = users_of(self._home, self._url_link)
        if not users or await self._is_ha_already() is None:
            return
        server = f"{self.name}-{(await self._live_layout()).servers[0]}"
        link = KINDS["workload"].link(self.org.name, server, self._home.name)
        if link in current().registry or not (live := await generated.visible(self.org._access, link)):
            return
        firewall = value_at(live, ("spec", "firewallConfig", "internal")) or {}
        for user in (each for each in users if UNLISTED_CALLER not in each.lifecycle.waivers):
            if fault := shut_out(user, self._home, firewall):
                current().warn_once(f"{self._mistake(described(fault))} in the stack that declares it")

    @property
    def host(self) -> str:
        """Its name on the internal network."""
        return f"{self.name}-{self._layout.servers[0]}.{self._home.name}.cpln.local"

    @property
    def port(self) -> int:
        return self._layout.port

    @property
    def url(self) -> str:
        """The link to the connection URL, for `env`. A workload that uses it is granted the secret."""
        return self._url_link

    @property
    def volume_set(self) -> VolumeSet:
        """The volume set that holds its data, as for `Job(snapshot=...)`."""
        name = f"{self.name}-{self._layout.volume_set}"
        return self.get(VolumeSet, name) if self._objects else VolumeSet.existing(name, gvc=self._home)

    @property
    def _url_link(self) -> str:
        return f"cpln://secret/{self._secret_name}.url"

    @cached_property
    def _layout(self) -> Layout:
        """The layout of an `existing` database, as Control Plane shows it. A declared one sets its own."""
        self.org._access.require(f"looking up {self._title}")
        if self.org._access.client is None:
            return self._layout_for({})
        return block_on(self._live_layout())

    async def _live_layout(self) -> Layout:
        is_ha = await self._is_ha_already()
        if is_ha is None:
            raise self._mistake(
                f"GVC {self._home.name!r} has no such database, or the token may not view its workloads and "
                "volume sets. Check the name given to existing(...)."
            )
        self._is_ha = is_ha
        return self._layout_for({"pgbouncer": {"enabled": await self._has("workload", "pgbouncer")}})

    @property
    def _takes_over(self) -> bool:
        """Whether its objects may exist already, as those do that a destroyed stack kept."""
        return bool(self._lifecycle.adopt or self._lifecycle.keep)

    def _layout_for(self, values: Any) -> Layout:
        raise NotImplementedError

    async def _is_ha_already(self) -> bool | None:
        """Whether the database that exists under this name is highly available. None if there is none."""
        raise NotImplementedError

    async def _has(self, kind: str, part: str) -> bool:
        """Whether the state or Control Plane has the chart's object `<name>-<part>`."""
        org, link = self.org.name, Link(kind, f"{self.name}-{part}", self._home.name)
        stored = current().previous.object(KINDS[kind], f"{org}/{link.gvc}/{link.name}")
        return stored is not None or bool(await generated.visible(self.org._access, link.full(org)))

    def _deployed_version(self, name: str, layout: Layout) -> str:
        """The version of the chart that the stack has, so that no new default upgrades it."""
        state_name = f"{self._home.org.name}/{self._home.name}/{name}-{layout.volume_set}"
        stored = current().previous.object(KINDS["volumeset"], state_name)
        return str((stored and stored.field("tags", _VERSION_TAG)) or layout.version)

    def _prepare(self) -> Json:
        self._layout = self._layout_for(self._values.value)
        forced = self._forced_values()
        recorded = current().task(self._recorded())
        self._record = self._declare_record(recorded)
        self.secret = self._declare_secret(recorded)
        return forced

    def _defaults(self) -> Mapping[str, Any]:
        return self._layout.defaults

    def _forced_values(self) -> Json:
        layout = self._layout
        settings = dict(layout.settings) | (
            {} if self._size_gb is None else {layout.size_value: self._size_gb}
        )
        own = [*settings, *layout.firewall_values]
        if self._memory is not None:
            own += [f"{layout.resources_value}.{each}" for each in ("memory", "maxMemory")]
        for path, _ in leaves(self._values.value):
            if any(f"{dotted(path)}.".startswith((f"{each}.", f"{each}[")) for each in own):
                raise self._mistake(
                    f"values.{dotted(path)} is set by {self._noun}, from its arguments. Remove it, or use "
                    f"Template(template={layout.template!r}), which sets nothing."
                )
        settings |= {name: value for name, value in self._defaults().items() if self._given(name) is None}
        forced: Json = {}
        for name, value in settings.items():
            *parents, last = name.split(".")
            holder = forced
            for step in parents:
                holder = holder.setdefault(step, {})
            holder[last] = self._secret_name if value == "{secret}" else value
        return forced

    def _declare_record(self, recorded: "asyncio.Future[Json]") -> pulumi.CustomResource:
        """Declares the resource that keeps the login in state.

        Every object of the database waits for it, so nothing is written when the database refuses an edit.
        """

        async def inputs() -> Json:
            return dict(as_input(await recorded, [("password",)]))

        props = spread(current().task(inputs()), ["password", "passwordVersion", *self._names])
        opts = pulumi.ResourceOptions(parent=self, additional_secret_outputs=["password"])
        return self.org._access.resource(DatabaseProvider, DATABASE_RECORD, self._state_name, props, opts)

    async def _recorded(self) -> Json:
        """The login and its version. It resolves only once the database's own checks have passed."""
        server = f"{self.name}-{self._layout.servers[0]}"
        await check_callers(self._home, server, self._url_link, self._callers, self._report)
        if (was_ha := await self._is_ha_already()) not in (None, self._is_ha):
            raise self._mistake(
                f"highly_available cannot change from {was_ha} to {self._is_ha}, because the database would "
                f"start without its data. Give highly_available={was_ha}, or declare a second database under "
                "another name, copy the data there, and then remove this one."
            )
        given = await self._given_password()
        wanted = dict(self._names) | ({} if given is None else {"password": given})
        records = current().previous.find(self._state_name, COMPONENT + self._noun, DYNAMIC + DATABASE_RECORD)
        version = int(records[0].output("passwordVersion")) if records else None
        in_use = await self._login_in_use(records[0] if records else None, has_password=given is not None)
        how = self._layout.how_to_change_password
        if how and await self._has("volumeset", self._layout.volume_set):
            data = Data(f"{self.name}-{self._layout.volume_set}", how.format_map(self._names))
            try:
                refuse_lockout(wanted, in_use, data, versions=(version, self._password_version))
            except CplnError as error:
                raise self._mistake(str(error)) from None
        return {
            "password": in_use.get("password") or generated.new_value(24),
            **wanted,
            # The highest version is kept, so that going back to an earlier commit confirms no password.
            "passwordVersion": max(self._password_version, version or 1),
        }

    async def _given_password(self) -> Any:
        given = (await resolve(self._password)).value
        if given not in (None, UNKNOWN) and not (isinstance(given, str) and given):
            raise self._mistake("password must be text, and not empty. Leave it out to have one made.")
        if isinstance(given, str) and not given.isprintable():
            cause = "has a line break or another control character, as one read from a file may"
            self._report(Fault(("password",), cause, "remove that", id=MISREAD_SECRET))
        if self._layout.password_in_script and isinstance(given, str) and _NEEDS_ESCAPING.search(given):
            raise self._mistake(
                "its chart pastes the password into a configuration file, so the password must be ASCII "
                "without spaces, quotes and backslashes. Leave it out to have one made."
            )
        return given

    async def _login_in_use(self, record: StoredResource | None, *, has_password: bool) -> Json:
        """The recorded login, or the secret's if the record may be behind it."""
        access, org, name = self.org._access, self.org.name, self._secret_name
        known: Json = {}
        if record is not None:
            known = {key: record.output(key) or first for key, first in self._first_names.items()}
            known["password"] = record.output("password")
            is_raised = self._password_version > record.output("passwordVersion") and not has_password
            if not (is_raised or await generated.is_behind(access, org, name)):
                return known
        try:
            return known | await generated.live_values(access, org, name, takes_over=self._takes_over)
        except generated.CannotReveal as error:
            if not has_password:
                raise self._mistake(f"{error} Or give password=.") from None
            return known

    def _declare_secret(self, recorded: "asyncio.Future[Json]") -> Secret:
        async def value() -> Any:
            return (await recorded)["password"]

        def url(password: str) -> str:
            parts = {key: quote(text, safe="") for key, text in {**self._names, "password": password}.items()}
            return self._layout.url.format(**parts, address=f"{self.host}:{self.port}")

        password: pulumi.Output[Any] = pulumi.Output.secret(output_of(value(), self._record))
        data: Json = {**self._names, "password": password, "url": password.apply(url)}
        return Secret.dictionary(
            self._secret_name, data, org=self.org, tags=self._tags or None, **self._child_options()
        )

    def _prerequisites(self) -> list[pulumi.Resource]:
        """With the secret among them, no deletion takes the password before the volume set has gone."""
        return [*super()._prerequisites(), self._record, self.secret]

    def _given(self, name: str) -> Any:
        """One of the user's values, by its dotted path."""
        return value_at(self._values.value, tuple(name.split(".")))

    def _given_keys(self, name: str) -> Collection[str]:
        return given if isinstance(given := self._given(name), dict) else ()

    def _adjust(self, entries: list[Entry]) -> None:
        layout, rendered = self._layout, Rendered(self.name, entries)
        self._check_shape(rendered)
        server = rendered.container(layout.data_server)
        if self._memory is not None:  # The charts' versions have different values for it.
            server["memory"] = self._memory
        edits.fit_to_memory(server, self._given_keys(layout.resources_value))
        self._fix(rendered)
        edits.admit_only(rendered, self._home.name, layout.servers, self._callers)
        edits.drop_connector_policy(rendered)
        self._allow_size(rendered.get("volumeset", layout.volume_set))
        edits.prefix_org_wide_names(entries, self._home.name)

    def _fix(self, rendered: Rendered) -> None:
        """Fixes the faults of this database's own chart."""
        raise NotImplementedError

    def _check_shape(self, rendered: Rendered) -> None:
        if unknown_paths(self._values.value):
            return  # The update checks it, before it writes.
        if lacking := list(self._layout.mismatches(rendered, self._secret_name, self._size_gb)):
            raise CplnError(
                f"version {self._chart_version} of its chart {' and '.join(lacking)}, unlike the one that "
                f"{self._noun} is made for. Give version={self._layout.version!r}, or use "
                f"Template(template={self._layout.template!r})."
            )

    def _allow_size(self, volume_set: Json) -> None:
        """Raises the chart's default limit for autoscaling to `size_gb`, since a lower one is refused."""
        limit = value_at(volume_set, ("spec", "autoscaling", "maxCapacity"))
        is_given = any(path[-1:] == ("maxCapacity",) for path, _ in leaves(self._values.value))
        if not is_given and isinstance(limit, int) and limit < (self._size_gb or 0):
            edits.set_field(volume_set, ("spec", "autoscaling"), "maxCapacity", self._size_gb)

    async def _tell_of_restarts(self) -> None:
        declared = (each._declaration for each in self._objects if isinstance(each, Workload))
        servers = [each for each in declared if each and value_at(each.given, ("spec", "type")) != "cron"]
        if names := await restarted(servers):
            effect = (
                "Open connections drop." if self._is_ha else "It takes no connections for about a minute."
            )
            current().warn_once(str(self._mistake(f"this update restarts {', '.join(names)}. {effect}")))
