"""Applies the guardrails to manifest files.

Invalid objects and Kubernetes roles are checked too, so that no fault hides another.
"""

import runpy
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cpln_components.checks.inventory import Inventory
from cpln_components.errors import CplnError
from cpln_components.guardrails import Guardrails, Rule, Subject
from cpln_components.guardrails.config import rules_in
from cpln_components.guardrails.subjects import RBAC_KINDS, from_kubernetes, from_object
from cpln_components.manifests import FileFinding, InvalidManifests, Scan
from cpln_components.manifests.documents import Document, parse_documents
from cpln_components.manifests.files import STANDARD_INPUT, read_file
from cpln_components.manifests.reading import WaiversByObject
from cpln_components.models.base import to_api
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import UNKNOWN, Path


@dataclass(frozen=True)
class RuleFinding(FileFinding):
    """What a guardrail says of an object in a file."""

    outcome: str = ""


class Guard:
    def __init__(self, policy: str, rules: str | None) -> None:
        self.guardrails = Guardrails.load(policy, rules=_own_rules(rules) if rules else ())

    def add_findings(self, scan: Scan, org: str | None, waive: WaiversByObject) -> None:
        located = list(_located_subjects(scan, org, waive))
        inventory = Inventory()
        for each in located:
            inventory.declare(each.subject.view())
        found: list[FileFinding] = []
        roles, judged = set(), set()
        for file, document, at, subject in located:
            if subject.kind in RBAC_KINDS:
                roles.add((file, document.line_of(at)))
            for verdict in self.guardrails.check(replace(subject, inventory=inventory)):
                judged.add((file, subject.title, verdict.rule))
                found.append(
                    RuleFinding(
                        file,
                        document.line_of((*at, *verdict.path)),
                        f"{subject.title}: [{verdict.rule}] {verdict.message}",
                        "error" if verdict.outcome == "mandatory" else "warning",
                        verdict.rule,
                        verdict.outcome,
                    )
                )

        def is_superseded(finding: FileFinding) -> bool:
            """Whether a warning of the scan gives way to the guardrails.

            The warning that a role was skipped is no longer true, and a guardrail's finding replaces the
            warning with the same id.
            """
            title = finding.message.partition(": ")[0]
            return (finding.file, finding.line) in roles or (finding.file, title, finding.rule) in judged

        kept = [f for f in scan.findings if f.severity == "error" or not is_superseded(f)]
        order = {file: index for index, file in enumerate(scan.files)}
        scan.findings = sorted(kept + found, key=lambda f: (order.get(f.file, len(order)), f.line or 0))


class _Located(NamedTuple):
    file: str
    document: Document
    at: Path
    subject: Subject


def _located_subjects(scan: Scan, org: str | None, waive: WaiversByObject) -> Iterator[_Located]:
    valid = {(m.file, m.line_of(()), m.resource.kind, m.resource.name): m.resource for m in scan.manifests}
    for file in scan.files:
        for document, at, subject in _subjects(file, org):
            line, name = document.line_of(at), str(subject.data.get("name"))
            # A valid object is judged by its model, since the file may use snake_case.
            if model := valid.get((file, line, subject.kind, name)):
                subject = replace(subject, data=from_object(to_api(model)).data)
            if given := waive.get(f"{subject.kind}/{name}"):
                own = subject.waivers if isinstance(subject.waivers, Mapping) else {}
                subject = replace(subject, waivers={**own, **given})
            yield _Located(file, document, at, replace(subject, file=file))


def _own_rules(file: str) -> list[Rule]:
    try:
        rules = rules_in(runpy.run_path(file))
    except Exception as error:
        raise CplnError(f"--rules {file}: {type(error).__name__}: {error}") from None
    if not rules:
        raise CplnError(f"--rules {file}: it defines no rule; decorate a function with @rule(...)")
    return rules


def _subjects(file: str, org: str | None) -> Iterator[tuple[Document, Path, Subject]]:
    if file == STANDARD_INPUT:
        sys.stdin.buffer.seek(0)
    with suppress(InvalidManifests):  # The scan has already reported a file that cannot be read.
        for document in parse_documents(read_file(file), file):
            for at, data in _objects(document.data, ()):
                if "apiVersion" in data or "metadata" in data:
                    subject = from_kubernetes({"apiVersion": "v1", **data})
                else:
                    subject = (
                        from_object(data, org=org or UNKNOWN) if str(data.get("kind")) in KINDS else None
                    )
                if subject:
                    yield document, at, subject


def _objects(value: Any, at: Path, kind: Any = None) -> Iterator[tuple[Path, dict[str, Any]]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, (*at, index), kind)
    elif isinstance(value, dict) and value.get("kind") in ("list", "queryresult", "List"):
        yield from _objects(value.get("items"), (*at, "items"), value.get("itemKind"))
    elif isinstance(value, dict):
        yield at, {"kind": kind, **value}
