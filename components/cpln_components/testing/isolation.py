"""Lets one process run many programs, each as if Pulumi had started a process for it."""

import importlib
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from types import ModuleType

_ONE_AT_A_TIME = threading.Lock()
_NEVER_RELOADED = ("__main__", "cpln_components")


@contextmanager
def as_a_new_process(folder: Path) -> Iterator[None]:
    """Inside, `folder` is the working directory and its modules are imported anew. All is put back after.

    A module of the program may read config or declare objects as it is imported, so none can be used twice.
    """
    with _ONE_AT_A_TIME, chdir(folder):
        path, hidden = list(sys.path), _forget_modules([str(folder)])
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        try:
            yield
        finally:
            _forget_modules([str(folder), *(each for each in sys.path if each not in path)])
            sys.modules.update(hidden)
            sys.path[:] = path


def _forget_modules(search_path: Iterable[str]) -> dict[str, ModuleType]:
    """Removes the modules and packages that lie directly in these folders, and returns them."""
    folders = {Path(each).resolve() for each in search_path}
    names = {each.stem for folder in folders if folder.is_dir() for each in folder.iterdir()}
    own = {
        name
        for name in names.difference(_NEVER_RELOADED)
        if any(Path(place).resolve().parent in folders for place in _places(sys.modules.get(name)))
    }
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in own}


def _places(module: ModuleType | None) -> list[str]:
    file = getattr(module, "__file__", None)
    return list(getattr(module, "__path__", [file] if file else []))
