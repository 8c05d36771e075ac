"""`cpln-components status`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from cpln_components.cli.stack_options import StackName, deployed_stack, say
from cpln_components.cli.tables import TableFormat, TableOrJson, print_table

if TYPE_CHECKING:
    from cpln_components.commands.stack.status import LocationStatus, Status, WorkloadStatus


def status(stack: StackName = None, format: TableOrJson = TableFormat.TABLE) -> None:
    """Show what runs, whether it is up, what was edited outside the program, and the last snapshots.

    Run it in the project's folder. Exits with 1 if a workload is down, or the token may not view one.
    """
    from cpln_components.commands.stack.status import status_of

    with deployed_stack(stack) as deployed:
        found = status_of(deployed)
    if format is TableFormat.JSON:
        typer.echo(json.dumps(asdict(found, dict_factory=_in_camel_case), indent=2))
    else:
        _print(found)
    for note in found.notes:
        say(note)
    if not found.workloads:
        say(f"Stack {deployed.name} has no workload.")
    if down := found.in_state("down"):
        say(f"Down: {', '.join(down)}.")
    raise typer.Exit(1 if down or found.in_state("unknown") else 0)


def _in_camel_case(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name[0] + name.title().replace("_", "")[1:]: value for name, value in fields}


def _print(found: "Status") -> None:
    if found.workloads:
        print_table(["Workload", "Release", "Image", "Health", "URL"], map(_row, found.workloads))
    if found.edits:
        typer.echo()
        rows = ([title, "\n".join(map(str, edits))] for title, edits in found.edits.items())
        print_table(["Edited outside the program", "Change"], rows)
    if found.volumes:
        typer.echo()
        rows = (
            [
                *(_short(each.volume_set), each.location, str(each.index)),
                f"{last['name']}, {last.get('created')}" if (last := each.last_snapshot) else "none",
            ]
            for each in found.volumes
        )
        print_table(["Volume set", "Location", "Replica", "Last snapshot"], rows)


def _row(workload: "WorkloadStatus") -> list[str]:
    return [
        _short(workload.name),
        str(workload.release or "none"),
        "\n".join(workload.images.values()),
        "\n".join(map(_health, workload.locations)),
        workload.url or "",
    ]


def _health(here: "LocationStatus") -> str:
    where = f" in {here.location}" if here.location else ""
    count = "" if here.replicas is None else f", {here.ready_replicas or 0}/{here.replicas} replicas"
    return f"{here.state}{where}{count}{f': {here.message}' if here.message else ''}"


def _short(name: str) -> str:
    return name.partition("/")[2]
