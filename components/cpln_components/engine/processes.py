"""Settings for the processes that Pulumi starts for one operation.

Any other process, such as a service that uses the Automation API, is left as it is.
"""

import atexit
import gc
import signal
import sys
import threading
from functools import cache
from typing import Any

_LAUNCHERS = ("pulumi-language-python-exec", "pulumi.dynamic")
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Declaring makes many small objects that all stay, and looking through them took a fifth of the time."""


def _is_pulumis() -> bool:
    return any(word.endswith(_LAUNCHERS) for word in sys.orig_argv[:4])


@cache
def lighten_process() -> None:
    if _is_pulumis():
        gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # Pulumi waits for the process to end, and its last collections are slow.
        modules: dict[str, Any] = sys.modules
        modules.setdefault("httpx._main", None)  # httpx's optional command line doubles the time to load it.


def end_quietly() -> None:
    """Ignores the interrupt that follows a failure, which would print a traceback from Python's shutdown.

    Pulumi then kills a process that is still there.
    """
    if _is_pulumis() and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
