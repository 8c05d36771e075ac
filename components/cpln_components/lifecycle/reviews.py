"""How the stack of a review environment is recognised."""

import re

REVIEW_KEY = "cpln-components:review"
"""A config key that holds the stack's own name, so that it means nothing in a copy of the config."""


def review_stack(pull_request: int) -> str:
    return f"pr-{pull_request}"


def pull_request_of(stack: str) -> int | None:
    """The number in a stack's name, or None for a stack that is no review environment."""
    found = re.fullmatch(r"pr-([1-9][0-9]*)", stack)
    return int(found[1]) if found else None
