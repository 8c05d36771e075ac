"""What a program does differently in a review environment, which is deleted with all that it holds."""

import pulumi

from cpln_components.errors import CplnError
from cpln_components.lifecycle.reviews import REVIEW_KEY
from cpln_components.models.values import Json


def is_review_environment() -> bool:
    """Whether `cpln-components review up` made this stack. Its objects are never kept or protected."""
    marked: str | None = pulumi.runtime.get_config(REVIEW_KEY)
    return marked == pulumi.get_stack()


def refuse_settings_in_review(body: Json) -> None:
    """The org and its built-in locations have no owner tag that would keep a review environment out."""
    if is_review_environment():
        raise CplnError(
            f"{body['kind']} {body['name']!r}: all stacks of the org share its settings, so a review "
            "environment may not change them. Declare it only in other stacks, as under "
            '`if not pulumi.get_stack().startswith("pr-"):`.'
        )
