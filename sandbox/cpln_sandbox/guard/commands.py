"""Finds the settings that a pulumi command would run with, and refuses those that lead outside."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cpln_sandbox.errors import UsageError
from cpln_sandbox.guard.settings import MAY_LEAD_OUTSIDE, leading_outside
from cpln_sandbox.permission import ALLOW

_RUNS_PROGRAM = {"up", "update", "preview", "pre", "watch"}
_RUNS_PROVIDERS = {*_RUNS_PROGRAM, "refresh", "destroy", "down", "dn", "import", "logs"}
_GLOBAL_WITH_VALUE = (
    "-C",
    "--cwd",
    "--color",
    "-v",
    "--verbose",
    "--tracing",
    "--profiling",
    "-s",
    "--stack",
)


class Command:
    def __init__(self, pulumi: str, args: Sequence[str]) -> None:
        self.pulumi, self.args = pulumi, args
        self.words = [
            word
            for before, word in zip(("", *args), args, strict=False)
            if not word.startswith("-") and before not in _GLOBAL_WITH_VALUE
        ]
        """The subcommand comes first."""
        self.folder = Path(self.option("-C", "--cwd") or ".").absolute()

    def options(self, *names: str) -> Iterator[str]:
        """The values of an option, in each of its spellings: `-s dev`, `-sdev` and `--stack=dev`."""
        for before, word in zip(("", *self.args), self.args, strict=False):
            if before in names:
                yield word
            for name in names:
                if word != name and word.startswith(name if len(name) == 2 else f"{name}="):
                    yield word.removeprefix(name).removeprefix("=")

    def option(self, *names: str) -> str | None:
        return [None, *self.options(*names)][-1]


def check(command: Command, language_host: str) -> None:
    """`language_host` is the version of the Python language host if the sandbox built Pulumi, or empty."""
    if {"-h", "--help"}.intersection(command.args) or not command.words:
        return
    if command.words[:2] == ["stack", "import"]:
        _refuse(_providers_of(_imported_state(command)), "the imported state", "Remove it from the state")
    elif command.words[0] in _RUNS_PROVIDERS and (project := _project_file(command.folder)):
        if language_host and command.words[0] in _RUNS_PROGRAM:
            _check_toolchain(project, language_host)
        given = dict(setting.partition("=")[::2] for setting in command.options("-c", "--config"))
        _refuse(given, "--config", "Leave it out")
        if any(MAY_LEAD_OUTSIDE.search(_text(file)) for file in (project, *_stack_files(command, project))):
            stored = {key: value for key, value in _config(command).items() if key not in given}
            _refuse(stored, "the stack's config", "Use a stack without it, as from `pulumi stack init try`")


def _refuse(settings: Mapping[str, Any], where: str, fix: str) -> None:
    if key := next(leading_outside(settings), None):
        raise UsageError(
            f"{key} in {where} leads outside the sandbox, so nothing was run. "
            f"{fix}. To reach the real system, set {ALLOW}={key}"
        )


def _check_toolchain(project: Path, language_host: str) -> None:
    if re.search(r"""(?m)^[^#\n]*\btoolchain["']?\s*:\s*["']?uv\b""", _text(project)):
        raise UsageError(
            f"{project} has `toolchain: uv`, which the Python language host of the sandbox's own Pulumi, "
            f"{language_host}, does not know. Put a published Pulumi on PATH before you start the sandbox, "
            "or write `virtualenv: .venv` in place of `toolchain: uv`"
        )


def _project_file(folder: Path) -> Path | None:
    files = (each / f"Pulumi.{end}" for each in (folder, *folder.parents) for end in ("json", "yaml", "yml"))
    return next(filter(Path.is_file, files), None)


def _stack_files(command: Command, project: Path) -> list[Path]:
    """Every file that the stack's config may be in. Only Pulumi knows which stack is selected."""
    if given := command.option("--config-file"):
        return [command.folder / given]
    named = re.search(r"""(?m)\bstackConfigDir["']?\s*:\s*["']?(.*?)["']?,?\s*(\s#.*)?$""", _text(project))
    return [
        *project.parent.glob("Pulumi.*.*"),
        *(project.parent / (named[1] if named else "")).glob("Pulumi.*.*"),
    ]


def _text(file: Path) -> str:
    """The text of a file for a search. Dropping the zero bytes makes that of UTF-16 searchable too."""
    return file.read_text(errors="replace").replace("\0", "") if file.is_file() else ""


def _config(command: Command) -> dict[str, Any]:
    """The config as Pulumi itself merges and decrypts it."""
    import subprocess

    chosen = {"--stack": command.option("-s", "--stack"), "--config-file": command.option("--config-file")}
    options = [f"{name}={value}" for name, value in chosen.items() if value]
    done = subprocess.run(
        [command.pulumi, "config", "--json", "--show-secrets", "--non-interactive", *options],
        cwd=command.folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise UsageError(f"cannot check that the stack's config stays in the sandbox: {done.stderr.strip()}")
    return {key: each.get("objectValue", each.get("value")) for key, each in json.loads(done.stdout).items()}


def _imported_state(command: Command) -> bytes:
    if file := command.option("--file"):
        return _text(command.folder / file).encode()
    import tempfile

    state = sys.stdin.buffer.read()
    with tempfile.TemporaryFile() as copy:  # Pulumi reads it from the start.
        copy.write(state)
        copy.seek(0)
        os.dup2(copy.fileno(), sys.stdin.fileno())
    return state


def _providers_of(state: bytes) -> dict[str, list[Any]]:
    """The settings of a state's providers, as config keys. `refresh` and `destroy` run with these."""
    try:
        resources = json.loads(state)["deployment"].get("resources") or []
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}  # Pulumi refuses it too, and says why.
    settings: dict[str, list[Any]] = {}
    for resource in resources:
        kind, _, package = resource.get("type", "").rpartition(":")
        for name, value in resource.get("inputs", {}).items() if kind == "pulumi:providers" else ():
            # An encrypted value opens only with this sandbox's passphrase, so it was written in a sandbox.
            if not (isinstance(value, dict) and "ciphertext" in value):
                plain = (
                    json.loads(value["plaintext"])
                    if isinstance(value, dict) and "plaintext" in value
                    else value
                )
                settings.setdefault(name if ":" in name else f"{package}:{name}", []).append(plain)
    return settings
