"""Redis, from Control Plane's template."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cpln_components.catalog import redis_fixes
from cpln_components.catalog.database import Database
from cpln_components.catalog.edits import Rendered
from cpln_components.catalog.layout import Layout
from cpln_components.charts.trees import value_at
from cpln_components.engine.waiting import block_on
from cpln_components.models.kinds import KINDS
from cpln_components.run.generated import visible
from cpln_components.run.run import current

_SETTINGS = {
    "redis.auth.fromSecret.enabled": True,
    "redis.auth.fromSecret.name": "{secret}",
    "redis.auth.fromSecret.passwordKey": "password",
    "redis.auth.password.enabled": False,
    "redis.persistence.enabled": True,
    "redis.publicAccess.enabled": False,
    "sentinel.publicAccess.enabled": False,
}
_SINGLE = Layout(
    template="redis",
    version="3.5.1",
    port=6379,
    url="redis://default:{password}@{address}",
    servers=("redis",),
    data_server="redis",
    volume_set="redis-vs",
    size_value="redis.persistence.volumes.data.initialCapacity",
    resources_value="redis.resources",
    # The chart's server does not start before a sentinel has answered it.
    settings={
        **_SETTINGS,
        "redis.replicas": 1,
        "sentinel.replicas": 1,
        "sentinel.persistence.enabled": False,
    },
    defaults={"redis.image": "redis:8", "sentinel.image": "redis:8"},
    others=(("workload", "sentinel"), ("secret", "redis-config")),
    firewall_values=("redis.firewall", "sentinel.firewall"),
    how_to_change_password=None,
)
_HIGHLY_AVAILABLE = replace(
    _SINGLE,
    port=26379,
    url="redis+sentinel://:{password}@{address}/mymaster",
    servers=("sentinel", "redis"),
    settings={**_SETTINGS, "sentinel.persistence.enabled": True},
    others=(*_SINGLE.others, ("volumeset", "sentinel-vs")),
    # Each server then takes both passwords until it restarts, so the restarts may come in any order.
    how_to_change_password=(
        "run `ACL SETUSER default >NEW` on every server, then `CONFIG SET masterauth NEW` on each, and "
        "`SENTINEL SET mymaster auth-pass NEW` on each sentinel"
    ),
)


class Redis(Database):
    """A Redis server with a password, closed to all but the callers that it names.

    Its volume set is protected, and gets a snapshot each day. An edit that would lose its data or lock its
    callers out is refused.

    :param gvc: It must have one location.
    :param allow_from: Workloads, `NAME`, `GVC/NAME`, `"same-gvc"` or `"same-org"`.
    :param size_gb: The size of each volume. Raising it expands them. Default: 10.
    :param memory: Each server's limit, such as `"2Gi"`. Default: 256Mi. Data may take three quarters.
    :param highly_available: Three replicas under three sentinels. `host` and `port` then lead to the
        sentinels, which the client asks for the master `mymaster`, and there is no `url`. It cannot change.
    :param version: The chart's. Default: the one that the stack has, or else the one that is tested.
    :param password: Default: a random one, made once and kept as a secret in the stack's state.
    :param password_version: Raise it to confirm that a highly available one has its new `password`.
    :param values: For the chart, such as `redis.resources` or `backup`.
    """

    _noun = "Redis"
    _layouts = (_SINGLE, _HIGHLY_AVAILABLE)

    @property
    def url(self) -> str:
        """The link to the connection URL, for `env`. A workload that uses it is granted the secret."""
        if self._layout.port != _SINGLE.port:
            raise self._mistake(
                "it is highly available, and Redis clients share no URL for sentinels. Give the client "
                '.host, .port, the master\'s name "mymaster" and .secret.key("password"). For one that '
                'reads redis+sentinel:// URLs, use .secret.key("url").'
            )
        return super().url

    def _layout_for(self, values: Any) -> Layout:
        return _HIGHLY_AVAILABLE if self._is_ha else _SINGLE

    def _defaults(self) -> Mapping[str, Any]:
        """New sentinels name each server in full, so that a caller in another GVC can find it.

        Those that exist have the servers' names in their files, and must keep to them.
        """
        if not self._is_ha:
            return super()._defaults()
        was_direct = self._sentinels_were_direct()
        names = ("redis.replicaDirect", "sentinel.replicaDirect")
        if was_direct is not None and self._given(names[1]) is (not was_direct):
            raise self._mistake(
                f"values.{names[1]} cannot change, since the sentinels would lose their master. Remove it."
            )
        return {**super()._defaults(), **dict.fromkeys(names, was_direct is not False)}

    def _sentinels_were_direct(self) -> bool | None:
        kind, org, gvc, name = KINDS["workload"], self.org.name, self._home.name, f"{self.name}-sentinel"
        stored = current().previous.object(kind, f"{org}/{gvc}/{name}")
        body = stored.body if stored else None
        if body is None and self._takes_over:
            body = block_on(visible(self.org._access, kind.link(org, name, gvc)))
        return None if body is None else bool(value_at(body, ("spec", "loadBalancer", "replicaDirect")))

    def _fix(self, rendered: Rendered) -> None:
        redis_fixes.limit_memory(rendered, self._given_keys("redis.replication"))
        redis_fixes.fix_start(rendered.container("redis"))
        is_direct = value_at(rendered.get("workload", "redis"), ("spec", "loadBalancer", "replicaDirect"))
        if self._is_ha and is_direct is False and self._admits_other_gvcs():
            message = (
                f"its sentinels know the servers by names that resolve only in GVC {self._home.name!r}, so "
                "callers in another cannot connect. For those, declare a new Redis and copy the data there."
            )
            current().warn_once(str(self._mistake(message)))

    def _admits_other_gvcs(self) -> bool:
        listed = (each for each in self._callers.get("inboundAllowWorkload", ()) if isinstance(each, str))
        is_elsewhere = any(f"/gvc/{self._home.name}/" not in each for each in listed)
        return is_elsewhere or self._callers.get("inboundAllowType") == "same-org"

    async def _is_ha_already(self) -> bool | None:
        """Both layouts keep their data in one volume set, but only the sentinels of one have their own."""
        if await self._has("volumeset", "sentinel-vs"):
            return True
        return False if await self._has("workload", "sentinel") else None
