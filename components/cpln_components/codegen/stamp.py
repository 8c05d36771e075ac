"""The last line of a written program, which tells later whether the file is still all ours."""

import hashlib
import re

_STAMP = "# Written by cpln-components ({}). Once edited, only --force replaces it."
_STAMPED = re.compile(r"^# Written by cpln-components \((\w+)\).*$", re.MULTILINE)
_UNSTAMPED = re.compile(r'"""Control Plane objects( of org [-a-z0-9]+)?\.("""|\n)')
"""How programs began before they were stamped."""
_LAYOUT = re.compile(r"""[\s"'(),\\]""")


def stamped(program: str) -> str:
    return f"{program}\n{_STAMP.format(_fingerprint(program))}\n"


def is_ours(program: str) -> bool:
    """Whether replacing the program loses nobody's work."""
    if stamp := _STAMPED.search(program):
        return stamp[1] == _fingerprint(_STAMPED.sub("", program))
    return not program.strip() or _UNSTAMPED.match(program) is not None


def _fingerprint(program: str) -> str:
    """The same after a formatter has run."""
    return hashlib.sha256(_LAYOUT.sub("", program).encode()).hexdigest()[:8]
