"""Stops an update that would delete the last copy of a generated value, while a volume needs it."""

import base64
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cpln_components.engine.state import StoredResource
from cpln_components.errors import CplnError
from cpln_components.lifecycle.redaction import texts_in
from cpln_components.models.kinds import KINDS
from cpln_components.run.previous import COMPONENT, DATABASE_RECORD, DYNAMIC, GENERATED_RECORD

if TYPE_CHECKING:
    from cpln_components.run.run import Run


async def refuse_to_lose_values(run: "Run") -> None:
    """Raises if a record leaves the program, and no secret that stays has a value that a volume needs."""
    for record in run.previous.resources():
        is_record = record.types[-1] in (DYNAMIC + DATABASE_RECORD, DYNAMIC + GENERATED_RECORD)
        if not is_record or run.registry.children[record.name, *record.types[-2:]]:
            continue
        is_database = record.types[-1] == DYNAMIC + DATABASE_RECORD
        for volume, value in (_database_needs if is_database else _users_need)(run, record):
            if volume not in run.registry or await _stays(run, value):
                continue
            noun, title = record.types[-2].rpartition(":")[2].lower(), run.registry[volume].title
            otherwise = "" if is_database else " If the data does not need it, deploy allow_delete=True."
            raise CplnError(
                f"{noun} {record.name} is no longer declared, and has the only copy of a value that may be "
                f"needed to open {title}, which stays. Declare it again and deploy it with keep=True, which "
                f"leaves its secret in Control Plane, and go on using that secret. Or declare a secret with "
                f"the same value.{otherwise}"
            )


def refuse_to_keep_data_alone(run: "Run", workload: str) -> None:
    """Raises if a workload's volume set would outlast a destroy, and a generated secret that it uses not."""
    used = [each.declaration for each in run.registry.entries[workload].needs]
    kept = next((each for each in used if each.kind.name == "volumeset" and each.lifecycle.keep), None)
    for secret in (each for each in used if each.kind.name == "secret"):
        is_generated = run.registry.children[
            secret.state_name, COMPONENT + "Secret", DYNAMIC + GENERATED_RECORD
        ]
        if kept and is_generated and not (secret.lifecycle.keep or secret.lifecycle.allow_delete):
            raise secret.mistake(
                "a destroy would delete the only copy of its values, which may be needed to open the kept "
                f"{kept.title}. Give it keep=True, or allow_delete=True if the data does not need it."
            )


def _database_needs(run: "Run", record: StoredResource) -> Iterator[tuple[str, str]]:
    """The links of a database's volume sets, each with its password."""
    for database in run.previous.find(record.name, record.types[-2]):
        for link in database.output("objects") or ():
            if link.split("/")[-2] == "volumeset":
                yield link, record.output("password")


def _users_need(run: "Run", record: StoredResource) -> Iterator[tuple[str, str]]:
    """The links of the volume sets whose workloads were given a generated value, each with that value."""
    org, _, name = record.name.partition("/")
    secret = run.previous.object(KINDS["secret"], record.name)
    if secret is None or secret.desired.allow_delete:
        return
    for workload in run.previous.objects():
        if workload.kind.name != "workload" or workload.org != org:
            continue
        texts, whole = set(texts_in(workload.field("spec"))), f"cpln://secret/{name}"
        mounts = (re.match(r"cpln://volumeset/([-\w]+)", text) for text in texts)
        for volume in sorted(
            f"{workload.path.rsplit('/', 2)[0]}/volumeset/{each[1]}" for each in mounts if each
        ):
            for key, value in record.output("values").items():
                if texts & {whole, f"{whole}.{key}"}:
                    yield volume, value


async def _stays(run: "Run", value: str) -> bool:
    """Whether a secret that is declared, or that is kept, has the value."""
    for declared in run.registry.values():
        if declared.kind.name == "secret" and value in texts_in((await declared.resolved).value["data"]):
            return True
    left = (each for each in run.previous.objects() if each.path not in run.registry)
    kept = [each.stored.output("data") for each in left if each.kind.name == "secret" and each.desired.keep]
    return not {value, base64.b64encode(value.encode()).decode()}.isdisjoint(texts_in(kept))
