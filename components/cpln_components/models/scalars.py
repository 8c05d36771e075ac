"""Scalars as the server reads them: quoted numbers and booleans, and Pulumi's floats for integers."""

import math
import re
from typing import Any

_NUMBER = re.compile(r"[-+]?[0-9]{1,18}(\.[0-9]{1,18})?")
_LARGEST = 2**63


def coerce(value: Any, types: tuple[type, ...]) -> str | int | float | bool | None:
    """The value as one of the types, or None if it cannot be."""
    if isinstance(value, str):
        if str in types:
            # This turns an enum or a YAML library's string into a plain `str`.
            return value if type(value) is str else str.__str__(value)
        if bool in types:
            return {"true": True, "false": False}.get(value.lower())
        if not (match := _NUMBER.fullmatch(value)):
            return None
        value = float(value) if match[1] else int(value)
    if isinstance(value, bool):
        return value if bool in types else as_text(value) if str in types else None
    if not isinstance(value, int | float) or not -math.inf < value < math.inf:
        return None
    if value == int(value) and abs(value) < _LARGEST and (int in types or float in types):
        return int(value)
    if float in types:
        return int(value) if isinstance(value, int) else float(value)
    return as_text(value) if str in types else None


def as_text(value: Any) -> Any:
    """A number or boolean as JSON writes it. Anything else is returned as it is."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return repr(float(value)) if isinstance(value, float) else value
