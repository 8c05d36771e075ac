"""Saves Pulumi's language host the `pip list` that it runs at the start of every command."""

import shlex
import site
import sys
from pathlib import Path

_SCRIPT = """#!/bin/sh
listing={listing}
if [ "$*" = "-m pip list -v --format json" ] && [ -z "$PYTHONPATH" ] &&
  [ "$(command -v python3)" = {python} ]; then
  if [ ! -f "$listing" ] || [ -n "$(find {sites} -prune -newer "$listing")" ]; then
    python3 "$@" > "$listing.$$" && mv "$listing.$$" "$listing" || exit
  fi
  exec cat "$listing"
fi
exec python3 "$@"
"""


def remembering_python(folder: Path) -> Path:
    """A `python3` that repeats its last package listing until a package is installed or removed.

    Any other call, and any other interpreter found on PATH, passes straight through.
    """
    script = folder / "python"
    if not script.exists():
        sites = [
            path for path in (*site.getsitepackages(), site.getusersitepackages()) if Path(path).is_dir()
        ]
        script.write_text(
            _SCRIPT.format(
                listing=shlex.quote(str(folder / "packages.json")),
                python=shlex.quote(str(Path(sys.executable).with_name("python3"))),
                sites=shlex.join(sites),
            )
        )
        script.chmod(0o755)
    return script
