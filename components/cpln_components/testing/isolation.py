"""Lets one process run many programs, each as if Pulumi had started a process for it."""

import importlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

_ONE_AT_A_TIME = threading.Lock()
_NEVER_RELOADED = {"__main__", "cpln_components", *sys.stdlib_module_names}


@contextmanager
def as_a_new_process(folder: Path) -> Iterator[None]:
    """Makes `folder` the working directory, and has its modules imported anew. All is put back afterwards.

    A user's module may read config or declare objects as it is imported, so none is used for two runs.
    """
    with _ONE_AT_A_TIME, chdir(folder), patch.dict(os.environ):
        hidden = _forget_own_modules(each.stem for each in folder.iterdir())
        path, loaded = list(sys.path), set(sys.modules)
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        try:
            yield
        finally:
            _forget_own_modules(sys.modules.keys() - loaded)
            sys.modules.update(hidden)
            sys.path[:] = path


def _forget_own_modules(names: Iterable[str]) -> dict[str, ModuleType]:
    """Unloads those of these top-level modules and packages that are the user's own, and returns them."""
    own = {name for name in names if "." not in name and _is_own(name)}
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in own}


def _is_own(name: str) -> bool:
    """Whether a module is loaded from the user's source. An installed library may not bear a second load."""
    if name in _NEVER_RELOADED:
        return False
    module = sys.modules.get(name)
    file = getattr(module, "__file__", None)
    places = list(getattr(module, "__path__", [file] if file else []))
    return bool(places) and not any(_is_library(Path(each).resolve()) for each in places)


def _is_library(place: Path) -> bool:
    """A provider's SDK counts even where `pulumi package add` has put it, among the user's source."""
    return _holds_libraries(place.parent) or (place / "pulumi-plugin.json").exists()


@cache
def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))
