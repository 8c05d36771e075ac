"""What a rule is. The built-in ones and users' own are made the same way."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cpln_components.errors import CplnError
from cpln_components.guardrails.fields import Finding
from cpln_components.guardrails.subjects import ALL_KINDS

Level: TypeAlias = Literal["mandatory", "advisory", "disabled"]
Check: TypeAlias = Callable[..., Iterable[Finding]]

WAIVERS_ID = "waivers"
"""The rule id under which faulty waivers are reported."""
_RESERVED = ("all", "environments", "version", WAIVERS_ID)  # The first three mean something to Pulumi.


@dataclass(frozen=True)
class Rule:
    """A guardrail, as `@rule` makes it. Its id is in users' configs and waivers, so it never changes."""

    id: str
    kinds: tuple[str, ...]
    why: str
    fix: str
    check: Check
    level: Level

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.check, eval_str=True).parameters.values())[1:]


def rule(
    id: str, *, kinds: Sequence[str], why: str, fix: str, level: Level = "advisory"
) -> Callable[[Check], Rule]:
    """Makes a rule of a function that takes a `Subject` and yields a `Finding` for each violation.

    Its other arguments are the rule's parameters. Each needs a default; a config sets it in camelCase, and
    is checked against its annotation. `level` holds where the config gives none.
    """
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", id) or id in _RESERVED:
        reserved = ", ".join(_RESERVED)
        raise CplnError(f"rule {id!r}: use lower-case words joined by hyphens, other than {reserved}")
    if isinstance(kinds, str) or not kinds or not set(kinds) <= set(ALL_KINDS):
        raise CplnError(f"rule {id!r}: kinds={kinds!r} must be a list out of {', '.join(ALL_KINDS)}")

    def make(check: Check) -> Rule:
        made = Rule(id, tuple(kinds), why, fix, check, level)
        for parameter in made.parameters:
            if parameter.default is parameter.empty:
                raise CplnError(f"rule {id!r}: give the parameter {parameter.name} a default")
        return made

    return make
