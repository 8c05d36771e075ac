"""Pieces of Markdown."""

from collections.abc import Iterable, Sequence

_NOTICE = "<!-- Written by `make docs` from the code. -->"


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [_NOTICE, *blocks])) + "\n"


def prose(text: str) -> str:
    """Joins a text into one line of Markdown, and escapes each `<` and `*` that is outside code."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", r"\*") for part in parts[::2]]
    return "`".join(parts)


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table, or an empty string if there are no rows."""
    lines = [[cell.replace("|", r"\|") for cell in row] for row in [head, ["---"] * len(head), *rows]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else ""
