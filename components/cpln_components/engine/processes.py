"""Spares the processes that Pulumi starts for one operation some work that they do not need.

Any other process, such as a service that uses the Automation API, is left as it is.
"""

import atexit
import gc
import sys
from functools import cache
from typing import Any

_LAUNCHERS = ("pulumi-language-python-exec", "pulumi.dynamic")
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Declaring makes many small objects that all stay, and looking through them took a fifth of the time."""


@cache
def lighten_process() -> None:
    if any(word.endswith(_LAUNCHERS) for word in sys.orig_argv[:4]):
        gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # Pulumi waits for the process to end, and its last collections are slow.
        modules: dict[str, Any] = sys.modules
        modules.setdefault("httpx._main", None)  # httpx's optional command line doubles the time to load it.
