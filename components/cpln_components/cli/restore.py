"""`cpln-components restore`."""

import shlex
from typing import Annotated

import typer

from cpln_components.cli.stack_options import StackName, Yes, confirm, deployed_stack, say
from cpln_components.cli.tables import print_table


def restore(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A database or a volume set, as NAME or GVC/NAME.")
    ],
    snapshot: Annotated[
        str | None, typer.Option("--snapshot", metavar="NAME", help="The snapshot to restore.")
    ] = None,
    yes: Yes = False,
    stack: StackName = None,
) -> None:
    """List the snapshots of a database or a volume set, or restore one.

    Run it in the project's folder. A restore first takes a snapshot of the present, by which it can be
    undone, and ends when the server is ready again.

    \b
    Examples:
      cpln-components restore db
      cpln-components restore db --snapshot before-migrate-20260301-101500
    """
    from cpln_components.commands.stack import restore as restoring

    with deployed_stack(stack) as deployed:
        volume_sets = restoring.volume_sets_of(deployed, name)
        if snapshot is None:
            rows = [
                [
                    *(each.name, each.created, each.expires or ""),
                    *(each.volume_set.path.rpartition("/")[2], each.location, str(each.index)),
                ]
                for each in restoring.snapshots_of(deployed, volume_sets)
            ]
            if rows:
                print_table(["Snapshot", "Taken", "Expires", "Volume set", "Location", "Replica"], rows)
            else:
                say(f"{name} has no snapshot.")
            return
        plan = restoring.plan_restore(deployed, volume_sets, snapshot)
        target = plan.snapshot.volume_set.stored.name
        say(f"This puts {target} of stack {deployed.name} back as it was at {plan.snapshot.created}.")
        for server in plan.servers:
            say(f"Workload {server['name']} restarts.")
        say("A snapshot of the present is taken first. What is written after that is lost.")
        for note in plan.notes:
            say(note)
        confirm("Restore?", yes)
        say("Taking a snapshot of the present.")
        undo = ["cpln-components", "restore", target, "--stack", deployed.name]
        undo += ["--snapshot", restoring.snapshot_the_present(deployed, plan)]
        typer.echo(f"To undo the restore: {shlex.join(undo)}")
        say("Restoring. Control Plane goes on with that even if you stop this command.")
        restoring.put_back(deployed, plan, say)
        typer.echo(f"Restored {target}.")
