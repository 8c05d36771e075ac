"""Rules about what may be deployed, shared by `validate --policy`, the policy pack and admission."""

from cpln_components.guardrails.config import Guardrails, InvalidConfig
from cpln_components.guardrails.fields import Field, Finding
from cpln_components.guardrails.rules import Rule, rule
from cpln_components.guardrails.subjects import Subject

__all__ = ["Field", "Finding", "Guardrails", "InvalidConfig", "Rule", "Subject", "rule"]
