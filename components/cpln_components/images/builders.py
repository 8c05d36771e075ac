"""Docker, Podman and Buildah: finding one that works, and running it with a login of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import TypeAlias

from cpln_components.errors import CplnError
from cpln_components.lifecycle.redaction import redacted
from cpln_components.models.values import Json

Report: TypeAlias = Callable[[str], None]
"""Hears each line of progress."""

_TRIALS = {"docker": "version", "podman": "info", "buildah": "info"}
"""For each builder, a command that fails where it cannot work, as Docker's does without an engine."""
_LONGEST_TRIAL_S = 120
_LAST_LINES = 30
_POLL_S = 0.05


@dataclass(frozen=True)
class Builder:
    name: str
    """Which of the three it is. A program named `docker` may be Podman."""
    program: str
    uses_buildx: bool = False

    @property
    def is_docker(self) -> bool:
        return self.name == "docker"

    def log_in(self, folder: Path, host: str, login: str) -> dict[str, str]:
        """Writes the user's own logins and this one into `folder`. Returns the variables that lead there."""
        docker_home = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker").absolute()
        config = _read_logins(docker_home / "config.json")
        for file in [] if self.is_docker else _podman_login_files():
            own = _read_logins(file)
            config |= {
                key: (config.get(key) or {}) | (own.get(key) or {}) for key in ("auths", "credHelpers")
            }
        config["auths"] = (config.get("auths") or {}) | {host: {"auth": login}}
        config["credHelpers"] = {
            at: helper for at, helper in (config.get("credHelpers") or {}).items() if at != host
        }
        if self.is_docker and config.get("credsStore"):
            config["credHelpers"][host] = ""  # Otherwise Docker asks the store and never reads `auths`.
        folder.mkdir(mode=0o700)
        (folder / "config.json").touch(mode=0o600)
        (folder / "config.json").write_text(json.dumps(config))
        if self.is_docker and docker_home.is_dir():  # Its plugins, contexts and certificates are there too.
            for part in docker_home.iterdir():
                if part.name != "config.json":
                    (folder / part.name).symlink_to(part)
        return {"DOCKER_CONFIG": str(folder), "REGISTRY_AUTH_FILE": str(folder / "config.json")}

    def run(
        self,
        args: Sequence[str],
        env: dict[str, str],
        report: Report,
        hidden: list[str],
        is_abandoned: Callable[[], bool] = lambda: False,
        note_running: Callable[[int | None], None] = lambda pid: None,
    ) -> None:
        """Each of `hidden` is cut from the output. The builder is stopped once `is_abandoned` says so.

        `note_running` hears its process id, and None once it has ended.
        """
        last: deque[str] = deque(maxlen=_LAST_LINES)
        with subprocess.Popen(
            [self.program, *args],
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Killed with our group, it would leave its copies of the secrets.
        ) as process:
            note_running(process.pid)
            Thread(target=_stop_when, args=(is_abandoned, process), daemon=True).start()
            for line in process.stdout or ():
                if line := redacted(line, hidden).rstrip():
                    last.append(line)
                    report(line)
        note_running(None)
        if process.returncode:
            lines = "".join(f"\n    {line}" for line in last)
            raise CplnError(
                f"`{self.name} {args[0]}` exited with {process.returncode}. Its last lines:{lines}"
            )


def _stop_when(is_abandoned: Callable[[], bool], process: "subprocess.Popen[str]") -> None:
    while process.poll() is None:
        if is_abandoned():
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGTERM)
            return
        time.sleep(_POLL_S)


def find_builder() -> Builder:
    """The first on PATH that works, or the one that CPLN_BUILDER names."""
    chosen = os.environ.get("CPLN_BUILDER")
    if chosen and chosen not in _TRIALS:
        raise CplnError(f"CPLN_BUILDER is {chosen!r}. Set it to one of {', '.join(_TRIALS)}, or unset it.")
    names = [chosen] if chosen else list(_TRIALS)
    found = [
        Builder(name, program)
        for folder in dict.fromkeys(os.get_exec_path())
        for name in names
        if (program := shutil.which(name, path=folder))
    ]
    reasons = [f"{name} is not on PATH" for name in names if all(each.name != name for each in found)]
    for builder in found:
        works, said = _try(builder.program, _TRIALS[builder.name])
        if works:
            return _which_docker(builder.program, said) if builder.is_docker else builder
        reasons.append(f"`{builder.program} {_TRIALS[builder.name]}` fails: {said}")
    raise CplnError(
        "it has to be built, and no builder works here. Install or start Docker, Podman or Buildah."
        + "".join(f"\n    {reason}" for reason in reasons)
    )


def _which_docker(program: str, version: str) -> Builder:
    if re.search(r"^(Client:\s+Podman|podman version)", f"{version}\n{_try(program, '--version')[1]}", re.M):
        return Builder("podman", program)
    is_classic = os.environ.get("DOCKER_BUILDKIT", "").lower() in ("0", "f", "false")
    return Builder("docker", program, uses_buildx=not is_classic and _try(program, "buildx", "version")[0])


def _try(*command: str) -> tuple[bool, str]:
    """Whether a command succeeds, and its output or else the cause."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_LONGEST_TRIAL_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    if done.returncode:
        return False, done.stderr.strip().rpartition("\n")[2] or f"it exits with {done.returncode}"
    return True, done.stdout


def _podman_login_files() -> list[Path]:
    """Where Podman and Buildah keep logins. A later file wins."""
    if chosen := os.environ.get("REGISTRY_AUTH_FILE"):
        return [Path(chosen)]
    homes = [os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", os.environ.get("XDG_RUNTIME_DIR")]
    return [Path(home, "containers/auth.json") for home in homes if home]


def _read_logins(file: Path) -> Json:
    try:
        return {**json.loads(file.read_bytes().strip() or "{}")}
    except FileNotFoundError:
        return {}
    except (OSError, TypeError, ValueError):
        raise CplnError(f"{file} cannot be read as a JSON object of logins. Fix it, or remove it.") from None
