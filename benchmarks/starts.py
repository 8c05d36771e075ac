"""How long importing the library and starting the sandbox take."""

import subprocess
import sys
import time

_IMPORT = """\
import time
import pulumi
began = time.perf_counter()
from cpln_components import Gvc, Org, Secret, Workload
print(time.perf_counter() - began)
"""


def import_s() -> float:
    """The seconds that it takes to import what the api route needs, in a new process with Pulumi loaded."""
    return float(subprocess.run([sys.executable, "-c", _IMPORT], check=True, stdout=subprocess.PIPE).stdout)


def sandbox_s(*options: str) -> float:
    """The seconds from starting `cpln-sandbox run` until its command prints a line."""
    main = "from cpln_sandbox.cli import main; main()"
    began = time.perf_counter()
    command = [sys.executable, "-c", main, "run", *options, "--", "echo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        process.stdout.readline()
        seconds = time.perf_counter() - began
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds
