"""The option `--waive`, which `validate` and `audit` share."""

import re
from collections.abc import Collection
from typing import NoReturn

import typer


def read_waivers(texts: list[str], rule_ids: Collection[str]) -> dict[str, dict[str, str]]:
    """Parses the values of `--waive` into the reason for each rule, for each object.

    `rule_ids` are the rules that can be waived in addition to the warnings.
    """
    from cpln_components.checks.catalog import WARNING_IDS

    waivers: dict[str, dict[str, str]] = {}
    for text in texts:
        match = re.fullmatch(r"(\w+/[^=]+):([-\w]+)=(.*\S.*)", text)
        if not match:
            example = "workload/web:open-ingress=It is the shop."
            _wrong_waiver(text, f"give an object, a rule and a reason, like {example!r}")
        if match[2] not in WARNING_IDS and match[2] not in rule_ids:
            hint = "use the id that the message shows" if rule_ids else "guardrails need --policy"
            _wrong_waiver(text, f"no warning or rule has the id {match[2]!r}; {hint}")
        waivers.setdefault(match[1], {})[match[2]] = match[3]
    return waivers


def _wrong_waiver(text: str, problem: str) -> NoReturn:
    typer.echo(f"--waive {text!r}: {problem}", err=True)
    raise typer.Exit(2)
