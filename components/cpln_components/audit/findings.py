"""What an audit holds against one object."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cpln_components.models.links import Link

Severity: TypeAlias = Literal["error", "warning", "waived"]
Topic: TypeAlias = Literal["trap", "guardrail", "unused"]
"""A trap is found by the models or by `checks/`."""
Waivers: TypeAlias = Mapping[str, Mapping[str, str]]
"""Reasons by rule id, for objects written as `KIND/NAME` or `KIND/GVC/NAME`."""

INVALID_OBJECT = "invalid-object"
UNUSED_IDS = {kind: f"unused-{kind}" for kind in ("secret", "identity", "policy", "volumeset", "image")}
AUDIT_IDS = (INVALID_OBJECT, *UNUSED_IDS.values())
"""The rules that only an audit has."""


@dataclass(frozen=True)
class AuditFinding:
    topic: Topic
    rule: str
    link: Link
    message: str
    severity: Severity = "warning"
    advice: str = ""
    """Why it matters and what to do, where that is the same for every object."""


def waiver_names(link: Link) -> tuple[str, str]:
    """The two ways in which a waiver can name an object. The more exact one comes last."""
    return f"{link.kind}/{link.name}", f"{link.kind}/{link.gvc}/{link.name}"


def waivers_for(link: Link, waivers: Waivers) -> dict[str, str]:
    return {rule: reason for name in waiver_names(link) for rule, reason in waivers.get(name, {}).items()}
