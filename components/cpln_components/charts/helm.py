"""The `helm` on PATH, version 3 or 4."""

import os
import re
import shutil
import subprocess

from cpln_components.errors import CplnError

_TIMEOUT_S = 300
_ADVICE_TO_DEBUG = re.compile(r"\s*Use --debug flag to render out invalid YAML\s*")


class HelmFailed(CplnError):
    """Helm ran and refused. The message is Helm's own, and may quote a value."""


def find_helm() -> str:
    program = shutil.which("helm")
    if program is None:
        raise CplnError(
            "it is rendered by Helm, and there is no `helm` on PATH. Install version 3 or 4, with `brew "
            "install helm` or as https://helm.sh/docs/intro/install/ says."
        )
    return program


def run_helm(*arguments: str, given: str = "") -> bytes:
    """What Helm prints. `given` is its standard input, the one way in which values reach it."""
    program = find_helm()
    # With HELM_DEBUG, a failure would print all that was rendered, secrets included.
    variables = {name: value for name, value in os.environ.items() if name != "HELM_DEBUG"}
    try:
        done = subprocess.run(
            [program, *arguments],
            input=given.encode(),
            env=variables,
            capture_output=True,
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise CplnError(f"`helm {arguments[0]}` did not end within {_TIMEOUT_S} s.") from None
    except OSError as error:
        raise CplnError(f"{program} cannot be run: {error.strerror}. Install Helm anew.") from None
    if done.returncode:
        said = _ADVICE_TO_DEBUG.sub("", done.stderr.decode(errors="replace"))
        message = said.partition("Error: ")[2] or said or f"it exited with {done.returncode}"
        raise HelmFailed(f"Helm says: {message.strip()}")
    return done.stdout
