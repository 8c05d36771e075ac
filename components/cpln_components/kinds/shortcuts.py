"""What `Workload`'s shortcuts mean, as a pure function."""

from collections.abc import Mapping, Sequence
from ipaddress import ip_network
from typing import Any

from cpln_components.kinds.arguments import Fields, link_to, mistake, several, uri_of, variables
from cpln_components.models.base import pending
from cpln_components.models.workload import WorkloadSpec

_CONTAINER = ("containers", 0)
_EXTERNAL = ("firewallConfig", "external")
_INTERNAL = ("firewallConfig", "internal")
_SCALING = ("defaultOptions", "autoscaling")
_EVERYWHERE = "0.0.0.0/0"


def workload_spec(
    name: str,
    gvc: str,
    *,
    image: Any = None,
    type: str | None = None,
    port: Any = None,
    protocol: Any = None,
    command: Any = None,
    args: Any = (),
    env: Any = None,
    env_from: Any = (),
    inherit_env: bool = False,
    cpu: Any = None,
    memory: Any = None,
    replicas: Any = None,
    health: Any = None,
    public: Any = False,
    allow_from: Any = (),
    egress: Any = (),
    volumes: Mapping[str, Any] | None = None,
    schedule: Any = None,
    suspend: Any = False,
    only_in: Any = None,
    identity: Any = None,
    spec: Any = None,
) -> Any:
    """The spec, not yet checked. Shortcuts for a container apply to the first one."""
    title = f"workload {name!r}"
    fields = Fields(title, WorkloadSpec, spec)
    fields.set("type", ("type",), type)
    fields.default(("type",), "standard" if schedule is None else "cron")
    fields.set(
        "identity", ("identityLink",), None if identity is None else _in_gvc("identity", identity, gvc)
    )
    fields.set("schedule", ("job", "schedule"), schedule)
    fields.set("suspend", ("defaultOptions", "suspend"), suspend or None)

    if protocol is not None and port is None:
        raise mistake(title, "protocol= needs port=.")
    if isinstance(args, str):
        raise mistake(title, 'args must be a list, as in args=["--port", "8080"].')
    if not isinstance(volumes or {}, Mapping):
        raise mistake(
            title, 'volumes must map paths to volume sets or secrets, as in volumes={"/data": data}.'
        )
    container = {
        "image": ("image", image),
        "port": ("ports", None if port is None else [{"number": port, "protocol": protocol or "http"}]),
        "command": ("command", command),
        "args": ("args", args if pending(args) else list(args or ()) or None),
        "env": ("env", variables(title, env)),
        "env_from": (
            "envFrom",
            [{"secretRef": {"name": _name_of(each)}} for each in several(env_from)] or None,
        ),
        "inherit_env": ("inheritEnv", inherit_env or None),
        "cpu": ("cpu", cpu),
        "memory": ("memory", memory),
        "health": ("readinessProbe", _probe(health, port)),
        "volumes": (
            "volumes",
            [{"uri": uri_of(v), "path": path} for path, v in (volumes or {}).items()] or None,
        ),
    }
    for shortcut, (field, value) in container.items():
        fields.set(shortcut, (*_CONTAINER, field), value)
    fields.default((*_CONTAINER, "name"), "main" if str(name).startswith(("cpln-", "debugger-")) else name)

    _firewall(fields, gvc, public, several(allow_from), several(egress))
    _replicas(title, fields, replicas)
    if only_in is not None and only_in != "all":
        _confine(title, fields, several(only_in))
    return fields.value


def _name_of(secret: Any) -> Any:
    return secret if isinstance(secret, str) or pending(secret) else secret.name


def _in_gvc(kind: str, target: Any, gvc: str) -> Any:
    """`NAME` is in the workload's own GVC, and `GVC/NAME` in another."""
    if isinstance(target, str) and not target.startswith(("/", "cpln:")):
        other, _, name = target.rpartition("/")
        return f"//gvc/{other or gvc}/{kind}/{name}"
    return target if isinstance(target, str) else link_to(kind, target)


def _probe(health: Any, port: Any) -> Any:
    return (
        {"httpGet": {"path": health, "port": port}} if isinstance(health, str) or pending(health) else health
    )


def _firewall(fields: Fields, gvc: str, public: Any, allow_from: list[Any], egress: list[Any]) -> None:
    sources = [_EVERYWHERE] if public is True else public if pending(public) else several(public or None)
    fields.set("public", (*_EXTERNAL, "inboundAllowCIDR"), sources or None)
    outbound = [_EVERYWHERE if each == "any" else each for each in egress]
    fields.set("egress", (*_EXTERNAL, "outboundAllowCIDR"), [e for e in outbound if _is_address(e)] or None)
    fields.set(
        "egress", (*_EXTERNAL, "outboundAllowHostname"), [e for e in outbound if not _is_address(e)] or None
    )
    scopes = [scope for scope in ("same-org", "same-gvc") if scope in allow_from]
    callers = [_in_gvc("workload", each, gvc) for each in allow_from if each not in scopes]
    if allow_from:
        fields.set("allow_from", (*_INTERNAL, "inboundAllowType"), scopes[0] if scopes else "workload-list")
        fields.set("allow_from", (*_INTERNAL, "inboundAllowWorkload"), callers or None)


def _is_address(text: object) -> bool:
    try:
        return isinstance(text, str) and bool(ip_network(text.partition("/")[0]))
    except ValueError:
        return False


def _replicas(title: str, fields: Fields, replicas: Any) -> None:
    scales = [(*_SCALING, "minScale"), (*_SCALING, "maxScale")]
    if (
        replicas is None
        and fields.get("type") == "stateful"
        and all(fields.get(*path) is None for path in scales)
    ):
        replicas = 1  # each further replica would get a volume, and so data, of its own
    bounds = list(replicas) if isinstance(replicas, list | tuple) else [replicas, replicas]
    if len(bounds) != 2:
        raise mistake(title, "replicas is a number, or a pair (min, max).")
    for path, bound in zip(scales, bounds, strict=True):
        fields.set("replicas", path, bound)


def _confine(title: str, fields: Fields, locations: Sequence[Any]) -> None:
    """Suspends it by default. A location's own options replace the default ones whole."""
    if not locations:
        raise mistake(title, "only_in names no location. Name one, or use suspend=True.")
    running = fields.opened("defaultOptions")
    local = [{"suspend": False, **running, "location": link_to("location", each)} for each in locations]
    fields.set("only_in", ("localOptions",), local)
    fields.value = {**fields.opened(), "defaultOptions": {**running, "suspend": True}}
