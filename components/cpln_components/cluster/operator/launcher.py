"""The shell script through which Helm runs `post_render` on the program's own Python."""

import shlex
import sys
from pathlib import Path

ALL_SECRETS = "--all-secrets"
"""The flag for a cluster that is too old to narrow the webhook."""


def write_launcher(*, match_conditions: bool, absolute: bool) -> str:
    """Writes the script and returns its path.

    Unless `absolute` is set, the path is relative to the project, which keeps the state the same on every
    machine.
    """
    folder = Path(".cpln")
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    launcher = folder / ("post-render" if match_conditions else "post-render-all-secrets")
    command = [sys.executable, "-m", f"{__package__}.post_render"]
    if not match_conditions:
        command.append(ALL_SECRETS)
    script = f"#!/bin/sh\nexec {shlex.join(command)}\n"
    # Write it only if it differs, since another update may be running it.
    if not launcher.is_file() or launcher.read_text() != script:
        launcher.write_text(script)
    launcher.chmod(0o755)
    return str(launcher.absolute()) if absolute else f"./{launcher.as_posix()}"
