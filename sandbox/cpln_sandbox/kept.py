"""The sandbox that `up` leaves running: a detached process owns a `Sandbox` and keeps a record of it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from cpln_sandbox.errors import SandboxError, UsageError
from cpln_sandbox.processes import end_marked
from cpln_sandbox.sandbox import Sandbox
from cpln_sandbox.tools.cache import cache_folder


@dataclass(frozen=True)
class Record:
    pid: int
    folder: str
    options: dict[str, Any]
    variables: dict[str, str]


def _file(name: str) -> Path:
    home = Path(os.environ.get("CPLN_SANDBOX_HOME") or cache_folder() / "kept").expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SandboxError(
            f"cannot make {home}: {error.strerror}. CPLN_SANDBOX_HOME chooses another"
        ) from None
    return home / name


def _recorded() -> Record | None:
    try:
        return Record(**json.loads(_file("sandbox.json").read_text()))
    except FileNotFoundError:
        return None


def _is_held() -> bool:
    """Whether a kept sandbox is running, as shown by the lock that its owner holds while it lives.

    A process id would not do, as it may be reused.
    """
    try:
        with FileLock(_file("running.lock"), blocking=False):
            return False
    except Timeout:
        return True


def required() -> Record:
    with FileLock(_file("changing.lock")):
        if _is_held() and (record := _recorded()):
            return record
    raise SandboxError("no sandbox is running; start one with `cpln-sandbox up`")


def start(wanted: Sandbox) -> bool:
    """Starts a sandbox that keeps running. Returns False if one with these options was running already."""
    options = wanted._settings
    wanted._install_tools()  # Install here, where the user sees the progress.
    with FileLock(_file("changing.lock")):
        if _is_held() and (record := _recorded()):
            if record.options != options:
                raise UsageError("a sandbox with other options is running; stop it with `cpln-sandbox down`")
            return False
        _clear()
        owner = subprocess.Popen(
            [sys.executable, "-P", "-m", "cpln_sandbox.kept", json.dumps(options)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        assert owner.stdout is not None
        try:
            complaint = owner.stdout.read()
        except BaseException:
            owner.terminate()
            owner.wait()
            raise
        if not _recorded():
            raise SandboxError(complaint.strip() or "the sandbox was stopped while starting")
    return True


def stop() -> Record | None:
    """Stops the kept sandbox, and returns its record. Returns None if none was running."""
    with FileLock(_file("changing.lock")):
        record = _recorded() if _is_held() else None
        if record:
            with suppress(psutil.NoSuchProcess):
                owner = psutil.Process(record.pid)
                owner.kill()
                while owner.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)
        _clear()
    return record


def _clear() -> None:
    """Remove what the last sandbox left, however it ended."""
    if record := _recorded():
        end_marked(Path(record.folder).name)
        shutil.rmtree(record.folder, ignore_errors=True)
        _file("sandbox.json").unlink()


def _own(options: dict[str, Any]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with FileLock(_file("running.lock")), Sandbox(**options) as box:
        draft = _file("sandbox.json.new")
        draft.write_text(json.dumps(asdict(Record(os.getpid(), str(box.folder), options, box._variables))))
        draft.replace(_file("sandbox.json"))
        with Path(os.devnull).open("w") as nowhere:  # Closing the pipe lets `up` return.
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
            os.dup2(nowhere.fileno(), sys.stderr.fileno())
        box._started()[1].wait()


if __name__ == "__main__":
    try:
        _own(json.loads(sys.argv[1]))
    except SandboxError as error:
        sys.exit(str(error))
