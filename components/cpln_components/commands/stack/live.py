"""A stack's objects as Control Plane has them now."""

import shlex
from contextlib import suppress

from cpln_components.commands.stack.deployed import DeployedStack
from cpln_components.commands.stack.rights import LacksRight, needing
from cpln_components.errors import CplnError
from cpln_components.models.values import Json
from cpln_components.run.previous import PreviousObject


def title_of(stored: PreviousObject) -> str:
    return f"{stored.kind.name} {stored.stored.name}"


def listed(stack: DeployedStack, org: str, path: str, title: str) -> Json | None:
    """An object, from one list of its collection. Only a read of its own shows that it is gone."""
    session, (collection, _, name) = stack.session(org), path.rpartition("/")
    if collection != "/org":
        with suppress(LacksRight), needing("view", title):
            if found := session.listed(collection).get(name):
                return found
    with needing("view", title):
        return session.client.find(path)


def read(stack: DeployedStack, stored: PreviousObject) -> Json:
    with needing("view", title_of(stored)):
        found = stack.client(stored.org).find(stored.path)
    if found is None:
        raise CplnError(f"Control Plane has no {title_of(stored)}: it was deleted. Run `pulumi preview`.")
    return found


def deployments(stack: DeployedStack, org: str, workload: Json) -> list[Json]:
    gvc, name = workload["gvc"], workload["name"]
    with needing("view", f"workload {org}/{gvc}/{name}"):
        return stack.client(org).list(f"/org/{org}/gvc/{gvc}/workload/{name}/deployment")


def cpln_command(workload: PreviousObject, verb: str, *more: str) -> str:
    """The call of Control Plane's CLI that does something to a workload."""
    org, gvc, name = workload.stored.name.split("/")
    return shlex.join(["cpln", "workload", *verb.split(), name, "--gvc", gvc, "--org", org, *more])
