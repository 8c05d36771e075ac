"""Containers that Control Plane accepts, and that then do not start, serve or stop as meant."""

import re
from collections.abc import Iterator
from itertools import islice

from cpln_components.checks.addresses import DATABASE_PORTS
from cpln_components.checks.definition import check
from cpln_components.checks.fields import Field, items_of
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.views import ObjectView
from cpln_components.checks.workload_fields import containers_of, ports_of, type_of
from cpln_components.models.errors import Fault

MESH_USER = 1337
_SEVERAL_WORDS = r"\S\s+\S"
_REFERENCE = re.compile(r"\$\$|\$\(([A-Za-z_][-\w.]*)\)")  # `$$` is an escaped `$`.
_BUILT_IN_VARIABLE = re.compile(r"CPLN_\w+|PORT|K_(SERVICE|CONFIGURATION|REVISION)")
_WITHOUT_A_SHELL = r"(^|/)distroless/|[-:]distroless\b|[-:]chiseled\b|^cgr\.dev/chainguard/static\b"


@check("command-with-arguments", "workload")
def command_with_arguments(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A program's name with spaces in it, in a `command`, a probe or a hook. No shell splits it."""
    whole = "has spaces, and is taken whole as the name of one program"
    for container in containers_of(workload):
        if container["command"].matches(_SEVERAL_WORDS):
            cause = f"{whole}, so the container cannot start"
            yield Fault(container["command"].path, cause, "keep the program in command, and the rest in args")
        probes = [container[name] for name in ("readinessProbe", "livenessProbe")]
        hooks = [container["lifecycle"][name] for name in ("postStart", "preStop")]
        for action in (*probes, *hooks):
            for program in islice(action["exec"]["command"], 1):
                if program.matches(_SEVERAL_WORDS):
                    fix = 'give each word as an item, or start with "sh", "-c"'
                    yield Fault(program.path, f"{whole}, so it always fails", fix)


@check("probe-path", "workload")
def probe_path(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """An HTTP probe whose path does not start with `/`."""
    for container in containers_of(workload):
        for probe in ("readinessProbe", "livenessProbe"):
            place = container[probe]["httpGet"]["path"]
            if (path := place.text()) and not path.startswith("/"):
                cause = "does not start with a slash, so the probe may never pass"
                yield Fault(place.path, cause, "give the path alone, such as /healthz", path)


def _defined_names(workload: ObjectView, container: Field, others: Neighbours) -> set[str | None]:
    """The names of the container's own and inherited variables. The set holds None if some are unknown."""
    variables = items_of(container["env"])
    if container["inheritEnv"].flag() is not False:
        variables += items_of(others.gvc_of(workload.link)["spec"]["env"])
    names = {variable["name"].text() for variable in variables}
    return names if container["envFrom"].missing else {None, *names}


@check("undefined-variable", "workload")
def undefined_variable(workload: ObjectView, others: Neighbours) -> Iterator[Fault]:
    """`$(NAME)` in a variable's value, where the container has no variable of that name."""
    for container in containers_of(workload):
        used = [
            (variable["value"], name)
            for variable in container["env"]
            for name in dict.fromkeys(_REFERENCE.findall(variable["value"].text() or ""))
            if name and not _BUILT_IN_VARIABLE.fullmatch(name)
        ]
        defined = _defined_names(workload, container, others) if used else set()
        for place, name in used:
            if name not in defined and None not in defined:
                cause = f"refers to $({name}), which the container does not define, so it stays as written"
                yield Fault(place.path, cause, f"define {name}, or write $$({name}) for the text itself")


@check("env-from", "workload")
def env_from(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """`envFrom`, which only Control Plane's validators know. Its clients and custom resources have none."""
    for container in containers_of(workload):
        if container["envFrom"].given:
            cause = "is not in Control Plane's documented API, so the variables may never be set"
            fix = "give each key a variable of its own, with the value cpln://secret/NAME.KEY"
            yield Fault(container["envFrom"].path, cause, fix)


@check("port-protocol", "workload")
def port_protocol(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A well-known database port that is not `tcp`, or a `tcp` port that has a gRPC probe."""
    for container in containers_of(workload):
        ports = ports_of(container)
        probes = [container[probe]["grpc"] for probe in ("readinessProbe", "livenessProbe")]
        first = ports[0][1] if ports else None
        grpc_ports = {probe["port"].number(first) for probe in probes if probe.value is not None}
        for place, number, protocol in ports:
            if number in DATABASE_PORTS and protocol not in (None, "tcp"):
                cause = f"port {number} is {DATABASE_PORTS[number]}'s, whose clients fail over {protocol}"
                yield Fault(place.path, cause, 'give it the protocol "tcp"')
            elif number and number in grpc_ports and protocol == "tcp":
                cause = f"port {number} has a gRPC probe, and gRPC calls between workloads fail over tcp"
                yield Fault(place.path, cause, 'give it the protocol "grpc"')


@check("mesh-user", "workload")
def mesh_user(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """`runAsUser: 1337`, the user of the mesh's proxy."""
    user = workload["spec"]["securityOptions"]["runAsUser"]
    if user.number() == MESH_USER:
        cause = (
            f"is {MESH_USER}, the proxy's own user, whose traffic skips mutual TLS and the outbound firewall"
        )
        yield Fault(user.path, cause, "run as any other user")


@check("abrupt-stop", "workload")
def abrupt_stop(workload: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """An image whose name says that it has no shell, such as a distroless one, without a `preStop` hook."""
    for container in containers_of(workload):
        image = container["image"]
        bare = image.matches(_WITHOUT_A_SHELL) and not image.matches(r"[-:]debug\b")
        if bare and container["lifecycle"]["preStop"].missing and type_of(workload) not in (None, "cron"):
            cause = (
                "has no `sleep` for the default preStop hook, so each stop kills all of the replica's "
                "containers at once, with their requests"
            )
            yield Fault(
                image.path, cause, "give it a lifecycle.preStop that it can run, or an image with sleep"
            )
