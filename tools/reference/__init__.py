"""Writes the reference of the kinds and their fields from the code: `make docs`."""

from tools.reference.classes import kinds_page
from tools.reference.fields import field_pages


def pages() -> dict[str, str]:
    """Each page's text, by its path in docs/3-reference/."""
    return {"kinds.md": kinds_page(), **field_pages()}
