"""The tables of warnings on the validation page. Run this module to bring them up to date with the code."""

import re
from pathlib import Path

from cpln_components.checks.catalog import CHECKS
from cpln_components.checks.definition import Check
from cpln_components.guardrails.config import TRAPS
from cpln_components.models.warning_ids import WARNINGS

PAGE = Path(__file__).parent.parent / "docs/3-reference/validation.md"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _level(check: Check) -> str:
    if check.refused:
        return "Error"
    return "Guardrail" if any(rule.id == check.id for rule in TRAPS) else "Warning"


def _tables() -> dict[str, list[str]]:
    checks = [f"| `{each.id}` | {each.summary} | {_level(each)} |" for each in CHECKS]
    models = [f"| `{name}` | {summary} |" for name, summary in sorted(WARNINGS.items())]
    return {
        "checks": ["| Id | Given for | Level |", "|---|---|---|", *checks],
        "models": ["| Id | Given when |", "|---|---|", *models],
    }


def current_page() -> str:
    tables = {name: "".join(f"{row}\n" for row in rows) for name, rows in _tables().items()}
    page = PAGE.read_text(encoding="utf-8")
    return _GENERATED.sub(lambda found: f"{found[1]}\n{tables[found[2]]}\n{found[3]}", page)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
