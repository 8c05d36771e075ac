"""Other people's text, made safe to print."""


def printable(text: str) -> str:
    """The text with each line break or terminal escape spelt out, so that a terminal only shows it."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
