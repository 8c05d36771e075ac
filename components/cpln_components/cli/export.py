"""`cpln-components export`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cpln_components.cli.options import a_name, counted
from cpln_components.cli.writing import (
    Force,
    Namespace,
    Output,
    SetConfig,
    Target,
    To,
    check_options,
    check_replaceable,
    deliver,
    settle_secrets,
    working,
)

if TYPE_CHECKING:
    from cpln_components.client import Client
    from cpln_components.commands.codegen.live import Export, Selection, Selector
    from cpln_components.commands.codegen.objects import Declared
    from cpln_components.commands.codegen.old_state import OldState


def export(
    to: To,
    org: Annotated[
        str | None,
        typer.Option(
            "--org", metavar="ORG", callback=a_name, help="The org to read. A state may say it instead."
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Argument(metavar="KIND[/NAME]", help="Only these.", show_default=False)
    ] = None,
    gvc: Annotated[
        str | None,
        typer.Option("--gvc", metavar="GVC", callback=a_name, help="Only this GVC and what is in it."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", metavar="KIND[/NAME]", help="Not this. Repeat it for more."),
    ] = None,
    from_state: Annotated[
        Path | None,
        typer.Option(
            "--from-state",
            metavar="FILE",
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="Only what this state of Terraform, OpenTofu or the bridged Pulumi provider holds.",
        ),
    ] = None,
    helm_release: Annotated[
        list[str] | None,
        typer.Option(
            "--helm-release",
            metavar="NAME",
            help="Only this Helm release; in Python, a Template. Repeatable.",
        ),
    ] = None,
    output: Output = None,
    force: Force = False,
    namespace: Namespace = None,
    reveal: Annotated[bool, typer.Option("--reveal", help="Write secret values too, in the clear.")] = False,
    set_config: SetConfig = None,
) -> None:
    """Write what is live in an org as manifests, custom resources or Python.

    It only reads, with CPLN_TOKEN or the CLI's profile. Server fields, defaults and built-ins are left out,
    and so are secret values unless you ask for them.

    \b
    Examples:
      cpln-components export --org acme --to python -o __main__.py --set-config prod
      cpln-components export --org acme --gvc shop --to crd
      cpln-components export --org acme --gvc shop workload/api secret/db --to manifest
      tofu state pull | cpln-components export --from-state - --to python
      cpln-components export --org acme --helm-release search --to python
    """
    from cpln_components.client import Client, find_credentials
    from cpln_components.commands.codegen.live import Selection
    from cpln_components.commands.codegen.objects import in_order
    from cpln_components.commands.codegen.old_state import read_state
    from cpln_components.commands.codegen.yaml_output import as_custom_resources, as_manifests, left_out

    check_options(to, namespace=namespace, set_config=set_config, reveal=reveal)
    selection = Selection(gvc, _selectors(only, "KIND[/NAME]"), _selectors(exclude, "--exclude"))
    if helm_release and (from_state or gvc or only or exclude):
        message = "it takes whole Helm releases, so give no --from-state, --gvc, --exclude or KIND with it"
        raise typer.BadParameter(message, param_hint="--helm-release")
    if from_state and output and from_state.resolve() == output.resolve():
        raise typer.BadParameter("that is the state itself; give another file", param_hint="--output")
    state = read_state(from_state) if from_state else None
    org = _the_org(org, state)
    with working() as progress, Client(find_credentials()) as client:
        with_values = reveal or set_config is not None
        live = _read(client, org, state or helm_release, selection, to, with_values, progress)
        unwritten = {
            item.link: (item.title, why)
            for item in in_order(live.objects)
            if (why := _why_not(item, to, reveal, asked_for=bool(only)))
        }
        objects = [item for item in live.objects if item.link not in unwritten]
        reasons = dict(unwritten.values())
        if to is Target.PYTHON:
            from cpln_components.commands.codegen.program import as_program

            written = as_program(objects, org=org, reveal=reveal, adopt=True, additions=live.additions)
        elif to is Target.CRD:
            written = left_out(reasons, as_custom_resources(objects, org=org, namespace=namespace))
        else:
            written = left_out(reasons, as_manifests(objects))
    check_replaceable(output, written.text, force)
    settle_secrets(written, set_config, output, force, live_in=org)
    written.notes += live.notes(unwritten.keys())
    count = len(objects) + sum(each.objects for each in live.additions)
    written.notes.append(f"Exported {counted(count, 'object')}.")
    holds_secrets = any(item.holds_secrets for item in objects) or bool(helm_release and live.additions)
    deliver(written, output, private=reveal and holds_secrets)


def _the_org(given: str | None, state: "OldState | None") -> str:
    named = state.orgs if state else []
    if given and named and given not in named:
        raise typer.BadParameter(
            f"the state holds nothing of it, only of {', '.join(named)}", param_hint="--org"
        )
    if given or len(named) == 1:
        return given or named[0]
    several = f", since the state has several: {', '.join(named)}" if named else ""
    raise typer.BadParameter(f"name the org to read{several}", param_hint="--org")


def _read(
    client: "Client",
    org: str,
    source: "OldState | list[str] | None",
    selection: "Selection",
    to: Target,
    reveal: bool,
    progress: Callable[[str], None],
) -> "Export":
    """Reads the live objects to export.

    `source` is another tool's state, or the names of Helm releases. Without one, the org is listed.
    """
    from cpln_components.commands.codegen.live import read_live

    if not source:
        return read_live(client, org, selection, reveal=reveal, progress=progress)
    # These import Pulumi, which a plain export to YAML does without.
    from cpln_components.commands.codegen.from_state import StateExport
    from cpln_components.commands.codegen.helm import read_releases

    as_python = to is Target.PYTHON
    if isinstance(source, list):
        return read_releases(client, org, source, as_python=as_python, reveal=reveal, progress=progress)
    return StateExport(client, org, source, selection, progress).read(as_python=as_python, reveal=reveal)


def _selectors(texts: list[str] | None, hint: str) -> list["Selector"]:
    from cpln_components.commands.codegen.live import Selector

    try:
        return [Selector.read(text) for text in texts or ()]
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=hint) from None


def _why_not(item: "Declared", to: Target, reveal: bool, asked_for: bool) -> str | None:
    """Why an object is left out of the export, or None if it is written.

    YAML has no way to say "keep the value", so an object is written whole or not at all.
    """
    has_no_resource = not item.kind.crd_kind or item.data.get("type") == "ecr"
    if to is Target.CRD and (has_no_resource or item.kind.name in ("org", "mk8s")):
        return "the operator cannot sync it; use --to manifest"
    if to is not Target.PYTHON and item.has_keys and not asked_for:
        return "applying it may revoke its keys; export it by name if you need it"
    if to is not Target.PYTHON and not reveal and item.holds_secrets:
        return "it holds secret values; add --reveal to write them"
    return None
