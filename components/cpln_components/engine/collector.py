"""Makes Python look for garbage less often, in the processes that Pulumi starts for one operation.

Loading the models and declaring objects makes many small objects that all stay, and going through them again
and again took a fifth of a program's time. Any other process, such as a service that uses the Automation API,
keeps its own setting.
"""

import atexit
import gc
import sys
from functools import cache

_LAUNCHERS = ("pulumi-language-python-exec", "pulumi.dynamic")
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@cache
def collect_less_often() -> None:
    if any(word.endswith(_LAUNCHERS) for word in sys.orig_argv[:4]):
        gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # Pulumi waits for the process to end, and its last collections are slow.
