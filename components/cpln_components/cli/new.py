"""The command `cpln-components new`, which writes a project."""

import re
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cpln_components.cli.options import a_name, counted
from cpln_components.errors import CplnError

# A project's name starts the names of its GVCs, secrets and policies, which hold at most 64 characters.
_LONGEST_NAME = 24
_CONFIG_NAMESPACES = ("cpln", "cpln-components", "kubernetes", "pulumi")


class ProjectTemplate(StrEnum):
    MINIMAL = "minimal"
    WEB_APP = "web-app"
    PLATFORM = "platform"


class Installer(StrEnum):
    PIP = "pip"
    UV = "uv"


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write. It is created.")],
    org: Annotated[
        str,
        typer.Option(
            "--org",
            metavar="ORG",
            callback=a_name,
            help="Your Control Plane org. The stack prod gets ORG-prod.",
        ),
    ],
    template: Annotated[
        ProjectTemplate,
        typer.Option(
            help="One workload; an app with an image and databases; or the operator and shared objects."
        ),
    ] = ProjectTemplate.MINIMAL,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="Write the program from this Compose file. Repeatable."),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The project's name. Default: the folder's.")
    ] = None,
    installer: Annotated[
        Installer | None,
        typer.Option(help="What installs its packages. Default: uv under a uv.lock, else pip."),
    ] = None,
) -> None:
    """Write a working project: program, stacks, policies, a test and GitHub workflows.

    It overwrites nothing, and prints the next two commands. DIR may be any folder
    of a repository: the workflows go to its root.

    \b
    Examples:
      cpln-components new shop --org acme
      cpln-components new infra --org acme --name shop --template web-app
      cpln-components new infra --org acme --name shop --from compose.yaml
    """
    from cpln_components.commands.starter.compose import compose_files
    from cpln_components.commands.starter.shipped import write_new_files
    from cpln_components.commands.starter.site import Site
    from cpln_components.commands.starter.templates import complete_gitignore, example_files, new_project

    if name is None:
        name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-")
        _check_project_name(name, called=f"the folder's name {folder.resolve().name!r}")
    else:
        _check_project_name(name, called=repr(name))
    site = Site.at(folder, uses_uv=None if installer is None else installer is Installer.UV)
    if sources and template is not ProjectTemplate.MINIMAL:
        raise typer.BadParameter("--from writes the program, so choose one", param_hint="--template")
    program, notes = example_files(template, name=name, org=org), list[str]()
    if sources:
        program, notes = compose_files(sources, site.folder, program)
    try:
        project = new_project(site, program, name=name, is_platform=template is ProjectTemplate.PLATFORM)
        write_new_files(site.root, project.files)
    except CplnError as error:
        raise typer.BadParameter(str(error)) from None

    notes += complete_gitignore(site)
    count = counted(len(project.files), "file")
    notes.append(f"The stack prod has an org of its own, {org}-prod. Pulumi.prod.yaml can name another.")
    for line in (f"Wrote the project {name}, {count}, to {folder.absolute()}", *notes, *project.notes):
        typer.echo(line, err=True)
    typer.echo("Next, install it and deploy it to the sandbox, which needs no account:", err=True)
    typer.echo(_run_in(folder, project.install))
    typer.echo(project.deploy)
    typer.echo("That only simulates the workloads. To really run them, until `cpln-sandbox down`:", err=True)
    typer.echo(project.serve, err=True)


def _run_in(folder: Path, command: str) -> str:
    if folder.samefile("."):
        return command
    # `cd` would take a path that starts with a hyphen for an option.
    place = folder.absolute() if str(folder).startswith("-") else folder
    return f"cd {shlex.quote(str(place))} && {command}"


def _check_project_name(name: str, *, called: str) -> None:
    from cpln_components.models.base import NAME

    if not NAME.matches(name) or len(name) > _LONGEST_NAME:
        problem = f"{NAME.fix}, {_LONGEST_NAME} at most"
    elif name in _CONFIG_NAMESPACES:
        problem = f"config keys that start with `{name}:` already have a meaning"
    else:
        return
    raise typer.BadParameter(f"{called} cannot name the project: {problem}. Give another with --name")
