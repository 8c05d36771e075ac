"""One folder per tool and version, filled once however many sandboxes start together."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from cpln_sandbox.errors import SandboxError


def cache_folder() -> Path:
    if chosen := os.environ.get("CPLN_SANDBOX_CACHE"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cpln-sandbox"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The tool's `bin` folder, which `fill` installs on first use.

    The stamp is written last, so an interrupted install starts afresh.
    """
    folder = cache_folder() / name
    stamp = folder / ".installed"
    if stamp.exists():
        return folder / "bin"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.parent / f"{name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another process that is installing {name}")
            lock.acquire()
        try:
            if not stamp.exists():
                say(f"Installing {name} in {folder.parent} (once)")
                started = time.monotonic()
                shutil.rmtree(folder, ignore_errors=True)
                (folder / "bin").mkdir(parents=True)
                fill(folder)
                stamp.touch()
                say(f"Installed {name} in {time.monotonic() - started:.0f} s")
        finally:
            lock.release()
    except OSError as error:
        raise SandboxError(
            f"cannot install {name} in {folder.parent}: {error}. CPLN_SANDBOX_CACHE chooses another folder"
        ) from None
    return folder / "bin"
