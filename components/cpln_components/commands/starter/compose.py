"""A new project's program, stacks and test, made from Compose files."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from cpln_components.commands.codegen.compose.conversion import convert_compose
from cpln_components.commands.codegen.syntax import statement
from cpln_components.commands.starter.shipped import filled

_STAND_IN = "only-for-the-sandbox"
_ANY_PORT = 8080


def compose_files(
    sources: Sequence[Path], folder: Path, example: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Returns the minimal example's files with the converted program, and what to tell the user.

    The sandbox's stack gets stand-ins for the secrets, so that it deploys without the real ones.
    """
    conversion = convert_compose(sources, folder)
    paths = [os.path.relpath(source.resolve(), folder) for source in sources]
    command = shlex.join(["cpln-components", "convert", *paths, "--to", "python", "--set-config", "dev"])
    how = f"To store their values in a stack, run this in the project's folder: {command} > /dev/null"
    notes = [*conversion.notes, *conversion.what_to_set(how)]
    stand_ins = dict.fromkeys(conversion.secrets, _STAND_IN)
    config = {**stand_ins, **dict.fromkeys(conversion.ports, _ANY_PORT)}
    return example | {
        # A project's ruff sorts the library apart from other packages.
        "__main__.py": conversion.program.replace("import pulumi\n", "import pulumi\n\n", 1),
        "test_program.py": filled(
            "compose_test.py.in",
            config=statement(config, assigned_to="CONFIG: dict[str, object]"),
            public=statement(sorted(conversion.public), assigned_to="PUBLIC: list[str]"),
        ),
        "Pulumi.yaml": re.sub(
            r"(?m)^description: .*", "description: A Compose application", example["Pulumi.yaml"]
        ),
        "Pulumi.prod.yaml": re.sub(r"  replicas: .*\n", "", example["Pulumi.prod.yaml"]),
        "Pulumi.sandbox.yaml": example["Pulumi.sandbox.yaml"]
        + "".join(f"  {json.dumps(key)}: {value}\n" for key, value in stand_ins.items()),
        "README.md": "# Notes\n\n## Notes on the Compose files\n\n"
        + "".join(f"    {note}\n" for note in notes),
    }, notes
