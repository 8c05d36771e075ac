"""Fixes for the faults of Control Plane's chart for a highly available Postgres.

A version that lacks a fault is left as it is.
"""

import json

from cpln_components.catalog.edits import Rendered, substitute
from cpln_components.charts.trees import value_at
from cpln_components.models.values import UNKNOWN, Json

_VULNERABLE_IMAGE, _PATCHED_IMAGE = (
    f"controlplanecorporation/patroni-postgres:{tag}" for tag in ("0.7", "0.8")
)
_TIMING = {"ttl": 45, "loop_wait": 10, "retry_timeout": 15, "failsafe_mode": True}
"""Patroni needs `ttl` to be at least `loop_wait` and twice `retry_timeout`, and otherwise shortens those."""
_SHARED_LOGINS = r"(?m)^      authentication:\n(?:        .*\n)+"
_FIX_STORED_SETTINGS = f"""\
# Patroni reads the bootstrap section only once, so a cluster that exists is told of its fixes.
# It has cut the chart's retry_timeout from 30 to 14.
(
    until stored=$(curl -fs localhost:8008/config); do sleep 5; done
    patch() {{ curl -fs --retry 5 -o /dev/null -X PATCH -d "$1" localhost:8008/config; }}
    if [[ $stored == *'"authentication"'* ]]; then patch '{{"postgresql": {{"authentication": null}}}}'; fi
    if [[ $stored =~ '"ttl": 30'[,}}] && $stored =~ '"retry_timeout": '(14|30)[,}}] ]]; then
        patch '{json.dumps(_TIMING)}'
    fi
) &
"""
_PROXY_PROBES = {
    # A proxy that has been ready outlasts a failover, during which it has no leader.
    "readinessProbe": {
        "httpGet": {"path": "/healthz", "port": 8404},
        "periodSeconds": 10,
        "failureThreshold": 12,
    },
    "livenessProbe": {"tcpSocket": {"port": 8404}, "periodSeconds": 10, "failureThreshold": 12},
}


def fix_members(rendered: Rendered, *, image_is_given: bool) -> None:
    """Fixes the workload of the servers, and the script that starts each."""
    containers = value_at(rendered.get("workload", "postgres-ha"), ("spec", "containers"))
    for container in containers if isinstance(containers, list) and not image_is_given else ():
        if container.get("image") == _VULNERABLE_IMAGE:  # Its pgvector has CVE-2026-103484.
            container["image"] = _PATCHED_IMAGE
    if not (script := rendered.file("postgres-ha")):
        return
    # Patroni serves its shared settings with no login, and never reads the passwords there.
    substitute(script, "payload", _SHARED_LOGINS, "")
    timing = "".join(f"    {name}: {json.dumps(value)}\n" for name, value in _TIMING.items())
    substitute(script, "payload", r"(?m)^    ttl: 30\n    loop_wait: 10\n    retry_timeout: 30\n", timing)
    substitute(script, "payload", r"(?m)^(?=exec gosu postgres patroni )", _FIX_STORED_SETTINGS)
    # These are outside `parameters`, where they are ignored, so that no WAL is archived.
    substitute(script, "payload", r"(?m)^  (?=archive_(mode|command|timeout):|restore_command:)", "    ")
    # The name is not quoted, so one that is a keyword of SQL, such as `order`, fails the first start.
    creating = r'psql (-h \S+ -p \S+ -U \S+) -d postgres -c "CREATE DATABASE (\$\{APP_DATABASE\})"'
    substitute(script, "payload", creating, r"createdb \1 \2")
    _limit_kept_wal(
        script, value_at(rendered.get("volumeset", "postgres-ha-vs"), ("spec", "initialCapacity"))
    )


def _limit_kept_wal(script: Json, size_gb: object) -> None:
    """Keeps a replica that stays down from filling the leader's disk."""
    if "max_slot_wal_keep_size" in script["payload"]:
        return
    if isinstance(size_gb, int):
        limit = f"    max_slot_wal_keep_size: {size_gb * 1024 // 3}MB\n"
        substitute(script, "payload", r"(?m)^  parameters:\n", rf"\g<0>{limit}")
    elif size_gb is UNKNOWN:
        script["payload"] = UNKNOWN


def fix_proxy(rendered: Rendered) -> None:
    """Lets a connection be silent for a day, and keeps the old proxies until the new ones reach a leader."""
    script = rendered.file("postgres-ha-proxy")
    silence = r"(?m)^( +)timeout client +2m\n +timeout server +2m$"
    substitute(script, "payload", silence, r"\1timeout client 24h\n\1timeout server 24h\n\1option tcpka")
    # A new proxy takes every server for the leader until it has checked them, and sends writes to replicas.
    unsure = r"\g<0>\n\1monitor fail if { nbsrv(patroni_primary) gt 1 }"
    substitute(script, "payload", r"(?m)^( +)monitor fail if no_healthy_backends$", unsure)
    proxy = rendered.container("postgres-ha-proxy")
    if "readinessProbe" not in proxy:
        proxy.update(_PROXY_PROBES)
