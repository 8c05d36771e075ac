"""PostgreSQL, from Control Plane's templates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Unpack

import pulumi

from cpln_components.catalog import patroni_fixes
from cpln_components.catalog.database import Database
from cpln_components.catalog.edits import Rendered, set_field, substitute
from cpln_components.catalog.layout import Layout
from cpln_components.charts.trees import value_at
from cpln_components.kinds.arguments import mistake
from cpln_components.kinds.base import Text
from cpln_components.kinds.gvc import Gvc
from cpln_components.kinds.workload import Workload
from cpln_components.models.base import Resource
from cpln_components.run.options import Options, Tags

_SINGLE = Layout(
    template="postgres",
    version="3.4.1",
    port=5432,
    url="postgresql://{username}:{password}@{address}/{database}",
    servers=("postgres",),
    data_server="postgres",
    volume_set="pg-vs",
    size_value="volumeset.capacity",
    resources_value="resources",
    settings={"config.credentialsSecretName": "{secret}"},
    defaults={"image": "postgres:18"},
    firewall_values=("internalAccess",),
    how_to_change_password="run `ALTER ROLE \"{username}\" PASSWORD '...'` in the database",
    password_in_script=False,
)
_HIGHLY_AVAILABLE = replace(
    _SINGLE,
    template="postgres-highly-available",
    version="2.5.1",
    # Patroni's own port takes commands with no login, so callers must not reach its workload.
    servers=("postgres-ha-proxy",),
    data_server="postgres-ha",
    volume_set="postgres-ha-vs",
    settings={**_SINGLE.settings, "proxy.enabled": True},
    defaults={},  # Each version of this chart runs the major that the data has.
    firewall_values=("internal_access", "etcd.internal_access"),
    how_to_change_password="run `ALTER ROLE ... PASSWORD '...'` for the roles {username} and repl",
    password_in_script=True,
)
_NAME = re.compile(r"[A-Za-z_][-\w.]{0,62}", re.ASCII)
_UNQUOTED_NAME = re.compile(r"[a-z_][a-z0-9_]{0,62}")


class Postgres(Database):
    """A PostgreSQL server, closed to all but the callers that it names.

    Its volume set is protected, and gets a snapshot each day. An edit that would lose its data or lock its
    callers out is refused.

    :param gvc: It must have one location.
    :param allow_from: Workloads, `NAME`, `GVC/NAME`, `"same-gvc"` or `"same-org"`.
    :param size_gb: The size of each volume. Raising it expands them. Default: 10.
    :param memory: Each server's limit, such as `"2Gi"`. Default: 256Mi, or 2Gi if highly available.
    :param user: The role that `url` logs in as. It is the server's superuser.
    :param database: The database that `url` opens.
    :param highly_available: Three replicas under Patroni, behind a proxy to their leader. It cannot change.
    :param version: The chart's. Default: the one that the stack has, or else the one that is tested.
    :param password: Default: a random one, made once and kept as a secret in the stack's state.
    :param password_version: Raise it to confirm that the database has been given a new `password`.
    :param values: For the chart, such as `resources`, `backup` or `pgbouncer`.
    """

    _noun = "Postgres"
    _layouts = (_SINGLE, _HIGHLY_AVAILABLE)
    _first_names: ClassVar[dict[str, str]] = {"username": "app", "database": "app"}

    def __init__(
        self,
        name: str,
        *,
        gvc: Gvc,
        allow_from: Sequence[Workload | Text] = (),
        size_gb: int | None = None,
        memory: str | None = None,
        user: str = "app",
        database: str = "app",
        highly_available: bool = False,
        version: str | None = None,
        password: Text | None = None,
        password_version: int = 1,
        values: Mapping[str, Any] | pulumi.Output[Any] | None = None,
        tags: Tags | None = None,
        **options: Unpack[Options],
    ) -> None:
        _check_names(f"postgres {name!r}", user, database, is_ha=highly_available is True)
        self._names = {"username": user, "database": database}
        super().__init__(
            name,
            gvc=gvc,
            allow_from=allow_from,
            size_gb=size_gb,
            memory=memory,
            highly_available=highly_available,
            version=version,
            password=password,
            password_version=password_version,
            values=values,
            tags=tags,
            **options,
        )

    def _layout_for(self, values: Any) -> Layout:
        layout = _HIGHLY_AVAILABLE if self._is_ha else _SINGLE
        is_pooled = value_at(values, ("pgbouncer", "enabled"))
        return replace(layout, servers=("pgbouncer", *layout.servers)) if is_pooled else layout

    async def _is_ha_already(self) -> bool | None:
        layouts = {False: _SINGLE, True: _HIGHLY_AVAILABLE}
        for is_ha in (self._is_ha, not self._is_ha):
            if await self._has("volumeset", layouts[is_ha].volume_set):
                return is_ha
        return None

    def _fix(self, rendered: Rendered) -> None:
        if self._is_ha:
            patroni_fixes.fix_members(rendered, image_is_given=self._given("image") is not None)
            patroni_fixes.fix_proxy(rendered)
        else:  # The chart lets the server reach any address, though another workload makes the backups.
            server = rendered.get("workload", "postgres")
            set_field(server, ("spec", "firewallConfig", "external"), "outboundAllowCIDR", [])
            # While the image sets a new database up, a temporary server answers on the socket alone.
            probe = value_at(rendered.container("postgres"), ("readinessProbe", "exec", "command"))
            substitute(probe, -1, r"^pg_isready(?!.* (-h|--host))", "pg_isready -h 127.0.0.1")

    def _object_options(self, model: Resource) -> Options:
        """The proxy is written after its servers are ready, since it cannot start while one is down."""
        options = super()._object_options(model)
        if (model.kind, model.name) == ("workload", f"{self.name}-postgres-ha-proxy"):
            servers = [
                each for each in self._objects if each.link.endswith(f"/workload/{self.name}-postgres-ha")
            ]
            options["opts"] = self._child_options(*self._prerequisites(), *servers)["opts"]
        return options


def _check_names(title: str, user: object, database: object, *, is_ha: bool) -> None:
    """Refuses the names that the server reserves, or that the chart's scripts would misread."""
    pattern, allowed = (_NAME, "letters, digits, `_`, `-` and `.`")
    if is_ha:
        pattern, allowed = _UNQUOTED_NAME, "lower-case letters, digits and `_`"
    for argument, name, reserved in (
        ("user", user, "pg_.*|public|none|repl" if is_ha else "pg_.*|public|none"),
        ("database", database, "template[01]|postgres" if is_ha else "template[01]"),
    ):
        if not isinstance(name, str) or not pattern.fullmatch(name):
            raise mistake(
                title, f"{argument} must be plain text of up to 63 {allowed}, starting with a letter or `_`."
            )
        if re.fullmatch(reserved, name):
            raise mistake(title, f"{argument}={name!r} is reserved by the server. Choose another name.")
