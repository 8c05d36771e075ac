"""Notices when Pulumi will start the library's provider on another Python than the program.

Pulumi finds uv or Poetry by a lock file to run a program. The launcher of dynamic providers looks only at
the options in Pulumi.yaml, and without one it runs the `python3` on PATH, which lacks the library.
"""

import json
import os
import sys
from pathlib import Path

_LOCK_FILES = {"uv": "uv.lock", "poetry": "poetry.lock"}


def toolchain_warning(root: str | None) -> str | None:
    """What to tell the owner of the project in the folder `root`, if anything."""
    if not root or os.environ.get("PULUMI_PYTHON_CMD"):
        return None
    # `uv run` and `poetry run` put the environment first on PATH, for the program alone. If it also comes
    # later, the user put it there, and the launcher finds it too.
    if str(Path(sys.executable).parent) in os.get_exec_path()[1:]:
        return None
    folders = [Path(root), *Path(root).parents]
    tool = next(
        (name for name, lock in _LOCK_FILES.items() if any((each / lock).is_file() for each in folders)), None
    )
    if tool is None or _names_its_python(Path(root)):
        return None
    # For uv the launcher looks only in the project's own .venv, and a workspace has it further up.
    venv = json.dumps(os.path.relpath(sys.prefix, root), ensure_ascii=False)
    option = f"virtualenv: {venv}" if tool == "uv" else f"toolchain: {tool}"
    return (
        f"This project has a {_LOCK_FILES[tool]}, but Pulumi.yaml names no toolchain, so Pulumi starts the "
        "library's provider on the python3 on PATH. If that lacks the library, write this in Pulumi.yaml: "
        f"runtime: {{name: python, options: {{{option}}}}}"
    )


def _names_its_python(root: Path) -> bool:
    from ruamel.yaml import YAML  # Imported late, since few programs get here.

    for name in ("Pulumi.yaml", "Pulumi.yml", "Pulumi.json"):
        if (root / name).is_file():
            runtime = YAML(typ="safe").load(root / name).get("runtime")
            options = runtime.get("options") if isinstance(runtime, dict) else None
            return bool(options and (options.get("toolchain") or options.get("virtualenv")))
    return False
