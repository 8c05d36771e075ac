"""How the stack of a review environment is recognised."""

import re

REVIEW_KEY = "cpln-components:review"
"""The config key that marks a review environment.

Its value is the stack's own name, so it has no effect if the config is copied to another stack.
"""


def review_stack(pull_request: int) -> str:
    return f"pr-{pull_request}"


def pull_request_of(stack: str) -> int | None:
    """The pull request's number in a stack's name, or None if the stack is not a review environment."""
    found = re.fullmatch(r"pr-([1-9][0-9]*)", stack)
    return int(found[1]) if found else None
