"""The Pulumi project in the current folder, as the `pulumi` command shows and changes it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from cpln_components.errors import CplnError
from cpln_components.models.values import Json

_STOPS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class WrongCall(CplnError):
    """The command was run in the wrong place, or names a stack that it cannot use."""


@dataclass(frozen=True)
class StackSummary:
    last_update: datetime | None
    updating: bool
    """Only Pulumi Cloud knows this."""


class Project:
    """`prefix` is what stands before a stack's own name, such as `acme/` for a Pulumi Cloud organization."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        folders = (Path.cwd(), *Path.cwd().parents)
        files = (folder / name for folder in folders for name in ("Pulumi.yaml", "Pulumi.yml"))
        if (file := next(filter(Path.is_file, files), None)) is None:
            below = sorted(each.parent.name for each in Path.cwd().glob("*/Pulumi.yaml"))
            where = f"in the folder {' or '.join(below)}" if below else "where Pulumi.yaml is"
            raise WrongCall(f"{Path.cwd()} is not in a Pulumi project. Run this {where}.")
        if shutil.which("pulumi") is None:
            raise WrongCall(
                "This needs the pulumi command. Install it, or put it on PATH. "
                'For a stack on the sandbox, run this first: eval "$(cpln-sandbox env)"'
            )
        self._file = file
        self.name = str(_read_yaml(file).get("name"))

    def full_name(self, stack: str) -> str:
        return self._prefix + stack

    def stacks(self) -> dict[str, StackSummary]:
        """By their own names. Stacks of other organizations are left out."""
        organization = self._prefix.partition("/")[0]
        only_there = [f"--organization={organization}"] if organization else []
        found = {}
        for each in json.loads(pulumi_output(["stack", "ls", "--json", *only_there])):
            if organization or "/" not in each["name"]:
                updated = datetime.fromisoformat(each["lastUpdate"]) if each.get("lastUpdate") else None
                summary = StackSummary(updated, bool(each.get("updateInProgress")))
                found[each["name"].rpartition("/")[2]] = summary
        return found

    def tags(self, stack: str) -> Json:
        return dict(json.loads(self.run(stack, "stack", "tag", "ls", "--json")) or {})

    def last_setting(self, stack: str, key: str) -> str | None:
        """A plain config value of the stack's last update."""
        value: str | None = self.last_config(stack).get(key, {}).get("value")
        return value

    def last_config(self, stack: str) -> Json:
        updates = json.loads(self.run(stack, "stack", "history", "--json", "--page-size=1"))
        return next((update.get("config") or {} for update in updates or ()), {})

    def state(self, stack: str, *, show_secrets: bool = False) -> Json:
        """The `deployment` of `pulumi stack export`."""
        options = ["--show-secrets"] if show_secrets else []
        return dict(json.loads(self.run(stack, "stack", "export", *options)).get("deployment") or {})

    def settings(self, stack: str) -> Json:
        """What the stack's config file holds."""
        file = self.config_file(stack)
        return _read_yaml(file) if file.is_file() else {}

    def write_settings(self, stack: str, settings: Json) -> None:
        file = self.config_file(stack)
        try:
            _yaml().dump(settings, file)
        except OSError as error:
            raise CplnError(f"Could not write {file}: {error.strerror}.") from None

    def run(self, stack: str, *words: str) -> str:
        """Runs a Pulumi command on a stack, and returns its output."""
        return pulumi_output([*words, f"--stack={self.full_name(stack)}"])

    def run_visibly(self, stack: str, *words: str, env: Mapping[str, str] | None = None) -> bool:
        """Runs a Pulumi command with its progress on standard error, and says whether it succeeded.

        A signal is passed on, and Pulumi left to save the state and release the lock. It has its own process
        group, or it would get the terminal's Ctrl-C twice, and stop at once.
        """
        command = ["pulumi", "--non-interactive", *words, f"--stack={self.full_name(stack)}"]
        interrupted = False
        pulumi = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            process_group=0,
            env={**os.environ, **(env or {})},
        )

        def pass_on(*_: object) -> None:
            nonlocal interrupted
            interrupted = True
            pulumi.send_signal(signal.SIGINT)

        handlers = {number: signal.signal(number, pass_on) for number in _STOPS}
        try:
            status = pulumi.wait()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        if interrupted:
            raise KeyboardInterrupt
        return status == 0

    def config_file(self, stack: str) -> Path:
        folder = self._file.parent / str(_read_yaml(self._file).get("stackConfigDir", ""))
        return folder / f"Pulumi.{stack}{self._file.suffix}"


def pulumi_output(words: list[str]) -> str:
    """Runs a Pulumi command, and returns its output."""
    command = ["pulumi", "--non-interactive", *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    if done.returncode:
        cause = done.stderr.strip().removeprefix("error: ")
        raise CplnError(f"`pulumi {' '.join(words[:2])}` failed: {cause}")
    return done.stdout


def _yaml() -> YAML:
    """It writes each value as it was read, so that Pulumi reads `1.10` or `"yes"` in a copy the same way."""
    yaml = YAML()
    yaml.preserve_quotes = True
    return yaml


def _read_yaml(file: Path) -> Json:
    try:
        content: Any = _yaml().load(file)
    except YAMLError as error:
        raise CplnError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(content, dict | None):
        raise CplnError(f"{file} must hold a YAML mapping, with keys such as `config`.")
    return content or {}
