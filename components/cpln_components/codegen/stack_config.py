"""Storing the secret values that a program needs in its stack's config, where Pulumi encrypts them."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterable

from cpln_components.codegen.objects import Setting
from cpln_components.errors import CplnError


def value_of(setting: Setting) -> str:
    return json.dumps(setting.value)


def check_pulumi() -> None:
    if not shutil.which("pulumi"):
        raise CplnError("--set-config needs the pulumi command. Install it, or put it on PATH.")


def store(settings: Iterable[Setting], stack: str, progress: Callable[[str], object]) -> None:
    """Each value goes by standard input, since other users of a machine can read a command's arguments."""
    for count, setting in enumerate(settings, 1):
        command = [
            "pulumi",
            "config",
            "set",
            "--secret",
            "--non-interactive",
            f"--stack={stack}",
            setting.key,
        ]
        done = subprocess.run(command, input=value_of(setting), text=True, capture_output=True)
        if done.returncode:
            cause = " ".join(done.stderr.split()).removeprefix("error: ")
            raise CplnError(f"Could not set {setting.key} in stack {stack}: {cause}")
        progress(f"config: {count}")
