"""The `cpln-sandbox` command."""

import json
import os
import shlex
import signal
import subprocess
import sys
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from cpln_sandbox.errors import SandboxError, UsageError, require_extra

# The other modules load inside the commands: help and completion work without the extra, and start quickly.

_GRACE_S = 10  # for the command to end after SIGTERM or SIGHUP

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

NoCluster = Annotated[bool, typer.Option("--no-cluster", help="Only the Control Plane API: no Kubernetes.")]
Containers = Annotated[
    bool, typer.Option("--containers", help="Run workloads and jobs as real processes, from their images.")
]
Latency = Annotated[int, typer.Option(min=0, metavar="N", help="Delay each Control Plane API call by N ms.")]
Charts = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Serve the Helm charts (*.tgz) in DIR in place of the built-in ones."),
]
OperatorBinary = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Run this binary of the real operator in place of the stand-in."),
]
ProviderBinary = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Run this binary of Pulumi's Kubernetes provider, for any version."),
]


class Format(StrEnum):
    SH = "sh"
    FISH = "fish"
    JSON = "json"


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cpln-sandbox {version('cpln-components')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run Pulumi stacks against a local cluster and a stand-in for Control Plane. No account, no Docker.

    \b
    Examples:
      cpln-sandbox run -- sh -c 'pulumi stack init try && pulumi up --yes'
      cpln-sandbox up && eval "$(cpln-sandbox env)"
      cpln-sandbox down
    """
    require_extra()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(help="The command and its arguments, after --.")],
    no_cluster: NoCluster = False,
    latency_ms: Latency = 0,
    charts: Charts = None,
    operator_binary: OperatorBinary = None,
    provider_binary: ProviderBinary = None,
    containers: Containers = False,
) -> None:
    """Run a command in a new sandbox, then remove it.

    Exits with the command's status. Whatever the command left running is ended.

    \b
    Examples:
      cpln-sandbox run -- kubectl get nodes
      cpln-sandbox run --no-cluster --latency-ms 50 -- ./test-my-stack.sh
      cpln-sandbox run --containers -- bash
    """
    from cpln_sandbox.sandbox import Sandbox

    with Sandbox(not no_cluster, latency_ms, charts, operator_binary, provider_binary, containers) as box:
        typer.echo(box.summary, err=True)
        code = _run_in_foreground(command, box.env)
        for note in box.simulation_notes():
            typer.echo(note, err=True)
    raise typer.Exit(code)


def _run_in_foreground(command: list[str], env: dict[str, str]) -> int:
    """The command decides how to end on a signal, with its servers still there."""
    try:
        process = subprocess.Popen(command, env=env)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None

    def pass_on(number: int, _: object) -> None:
        # A terminal sends Ctrl-C to the command too, and a second one makes Pulumi give up at once.
        if number != signal.SIGINT or not _in_terminal_foreground():
            process.send_signal(number)
        if number != signal.SIGINT:
            signal.alarm(_GRACE_S)

    signal.signal(signal.SIGALRM, lambda *_: process.kill())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    code = process.wait()
    return code if code >= 0 else 128 - code


def _in_terminal_foreground() -> bool:
    try:
        with Path("/dev/tty").open() as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


@app.command()
def up(
    no_cluster: NoCluster = False,
    latency_ms: Latency = 0,
    charts: Charts = None,
    operator_binary: OperatorBinary = None,
    provider_binary: ProviderBinary = None,
    containers: Containers = False,
) -> None:
    """Start a sandbox that keeps running until `down`.

    \b
    Example:
      cpln-sandbox up && eval "$(cpln-sandbox env)"
    """
    from cpln_sandbox import kept
    from cpln_sandbox.sandbox import Sandbox

    box = Sandbox(not no_cluster, latency_ms, charts, operator_binary, provider_binary, containers)
    is_new = kept.start(box)
    typer.echo(box.summary, err=True)
    state = "The sandbox is running." if is_new else "The sandbox was running already."
    typer.echo(f'{state} Use it with: eval "$(cpln-sandbox env)"', err=True)


@app.command()
def env(format: Annotated[Format, typer.Option(help="A shell's commands, or JSON.")] = Format.SH) -> None:
    """Print the variables that point a shell at the running sandbox.

    \b
    Examples:
      eval "$(cpln-sandbox env)"
      cpln-sandbox env --format fish | source
    """
    from cpln_sandbox import kept, logins

    variables = kept.required().variables
    if format is Format.JSON:
        typer.echo(json.dumps(variables, indent=2))
        return
    fish = format is Format.FISH
    for name in os.environ:
        if logins.is_private(name) and name not in variables and name.isidentifier():
            typer.echo(f"set -e {name}" if fish else f"unset {name}")
    for name, value in variables.items():
        typer.echo(f"set -gx {name} {shlex.quote(value)}" if fish else f"export {name}={shlex.quote(value)}")


@app.command()
def status() -> None:
    """Say what is running. Exits with 1 if no sandbox is."""
    from cpln_sandbox import kept

    sandbox = kept.required()
    variables, options = sandbox.variables, sandbox.options
    rows = {"Control Plane": f"{variables['CPLN_ENDPOINT']}, org {variables['CPLN_ORG']} (stand-in)"}
    if options["latency_ms"]:
        rows["Latency"] = f"{options['latency_ms']} ms"
    rows["Cluster"] = variables["KUBECONFIG"] if options["cluster"] else "none"
    if options["cluster"]:
        rows["Operator"] = options["operator_binary"] or "stand-in"
        rows["Charts"] = f"{variables['CPLN_OPERATOR_CHART_REPO']} ({options['charts'] or 'built in'})"
    if provider := options.get("provider_binary"):
        rows["Provider"] = provider
    rows["Containers"] = "real" if options.get("containers") else "simulated"
    rows |= {"State and logs": sandbox.folder, "Process": str(sandbox.pid)}
    for label, value in rows.items():
        typer.echo(f"{label:<16}{value}")
    if options.get("containers"):
        _show_containers(variables)


def _show_containers(variables: dict[str, str]) -> None:
    from cpln_sandbox.api import ApiControl
    from cpln_sandbox.containers.firewall import is_public

    api = ApiControl(variables["CPLN_ENDPOINT"], variables["CPLN_TOKEN"])
    for each in api.objects(variables["CPLN_ORG"]).values():
        if each["kind"] == "workload" and is_public(each):
            typer.echo(f"{'Endpoint':<16}{each['status']['endpoint']} ({each['gvc']}/{each['name']})")
        for route in each["status"]["endpoints"] if each["kind"] == "domain" else ():
            typer.echo(f"{'Endpoint':<16}{route['url']} ({each['name']})")
    for image, reason in api.simulated_images().items():
        typer.echo(f"{'Simulated':<16}{image}: {reason}")


@app.command()
def crash(
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="As a workload names it, with its tag.")],
    log: Annotated[
        list[str] | None, typer.Option(metavar="LINE", help="What it prints before it exits. Repeatable.")
    ] = None,
    workload: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only in workloads of this name. Default: in all.")
    ] = None,
) -> None:
    """Make containers of an image crash in the running sandbox, to rehearse a broken release.

    The image is simulated from then on, even with --containers. A version that is ready stays ready.

    \b
    Example:
      cpln-sandbox crash ghcr.io/acme/shop:2 --log "no such column: price"
    """
    from cpln_sandbox import kept
    from cpln_sandbox.api import ApiControl

    variables = kept.required().variables
    api = ApiControl(variables["CPLN_ENDPOINT"], variables["CPLN_TOKEN"])
    api.set_image_behaviour(variables["CPLN_ORG"], image, "crash", logs=log or (), workload=workload)
    typer.echo(f"Containers of {image} will crash from now on.", err=True)


@app.command()
def down() -> None:
    """Stop the running sandbox and delete all that it holds."""
    from cpln_sandbox import kept

    stopped = kept.stop()
    typer.echo("The sandbox is stopped." if stopped else "No sandbox was running.", err=True)
    if stopped and os.environ.get("CPLN_ENDPOINT") == stopped.variables["CPLN_ENDPOINT"]:
        typer.echo(
            "This terminal still points at it. For your own org, open a new one. After another "
            '`cpln-sandbox up`, run eval "$(cpln-sandbox env)" and `pulumi stack init` again.',
            err=True,
        )


@app.command()
def setup(no_cluster: NoCluster = False, provider_binary: ProviderBinary = None) -> None:
    """Install the sandbox's tools now, not on first use.

    Prints their folders. They are kept in ~/.cache/cpln-sandbox, or in $CPLN_SANDBOX_CACHE.
    """
    from cpln_sandbox.sandbox import Sandbox

    installed = Sandbox(not no_cluster, provider_binary=provider_binary)._install_tools()
    for folder in installed.folders:
        typer.echo(folder)
    if installed.provider_binary:
        typer.echo(installed.provider_binary.parent)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so cleans up
    try:
        app(prog_name="cpln-sandbox")
    except SandboxError as error:
        typer.echo(f"cpln-sandbox: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
