"""Fixes for the faults of Control Plane's Redis chart. A version that lacks a fault is left as it is."""

import re
from collections.abc import Collection

from cpln_components.catalog.edits import Rendered, substitute
from cpln_components.charts.trees import value_at
from cpln_components.models.formats import mebibytes
from cpln_components.models.values import UNKNOWN, Json

_RESETTING_SENTINELS = r"(?s)(?:[ ]*#[^\n]*\n)*[ ]*\(\n.*?SENTINEL RESET.*?\n[ ]*\) &\n"


def limit_memory(rendered: Rendered, given: Collection[str]) -> None:
    """Makes the server refuse writes before it outgrows its memory limit, where it would be killed.

    The chart's replication buffers alone are larger than that limit. A quarter is left for those of the
    replicas, and for saving. `given` names the replication values that the user has set.
    """
    config, memory = rendered.file("redis"), rendered.container("redis").get("memory")
    if config and memory is UNKNOWN:
        config["payload"] = UNKNOWN
    if not config or (limit := mebibytes(memory)) is None:
        return
    if "backlogSize" not in given:
        substitute(config, "payload", r"(?m)^(repl-backlog-size) .*", rf"\1 {limit // 16:.0f}mb")
    if "slaveOutputBufferLimit" not in given:
        pattern = r"(?m)^(client-output-buffer-limit (?:slave|replica)) .*"
        substitute(config, "payload", pattern, rf"\1 {limit // 8:.0f}mb 0 0")
    config["payload"] += f"\nmaxmemory {limit * 3 // 4:.0f}mb"


def fix_start(server: Json) -> None:
    """Fixes what the server's container does as it starts."""
    args = server.get("args")
    if not isinstance(args, list) or not isinstance(value_at(args, (-1,)), str):
        return
    # A reset aborts a failover half way, which leaves two masters for good. Sentinels need none, since they
    # learn of each replica from the master.
    if "failover_in_progress" not in args[-1]:
        substitute(args, -1, _RESETTING_SENTINELS, "")
    # The hooks delete temporary files while the server writes them, which kills it or its first sync.
    cleaning = value_at(server, ("lifecycle", "postStart", "exec", "command", 2))
    if isinstance(cleaning, str) and cleaning.startswith("rm -f "):
        del server["lifecycle"]["postStart"]
        args[-1] = f"{cleaning}\n{args[-1]}"
        stopping = value_at(server, ("lifecycle", "preStop", "exec", "command"))
        substitute(stopping, -1, re.escape(f"; {cleaning}"), "")
    # redis-cli exits with 0 when the password is refused. Loading counts, or a large file would never load.
    probe = value_at(server, ("readinessProbe", "exec", "command"))
    substitute(probe, -1, "rcli ping >/dev/null", "rcli ping | grep -qE '^(PONG|LOADING)'")
