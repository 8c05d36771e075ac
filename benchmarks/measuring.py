"""Times a command and watches the memory of its processes."""

import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from benchmarks.results import Sample
from cpln_sandbox import SandboxError
from cpln_sandbox.errors import last_lines

_LOOK_EVERY_S = 0.2
_LAUNCHER = "pulumi-language-python-exec"


def measure(start: Callable[[], "subprocess.Popen[str]"]) -> Sample:
    """Runs the command that `start` starts, and measures its time and memory.

    Memory and CPU time are sampled, so they miss at most the last fifth of a second.
    """
    began = time.perf_counter()
    process = start()
    root = psutil.Process(process.pid)
    tree_mib = program_mib = program_cpu_s = 0.0

    def finish() -> tuple[str, float]:
        return process.communicate()[0], time.perf_counter() - began

    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(finish)
        try:
            while not wait([ending], _LOOK_EVERY_S).done:
                total = 0.0
                for member in _tree(root):
                    with suppress(psutil.NoSuchProcess), member.oneshot():
                        total += (mib := member.memory_info().rss / 2**20)
                        if _is_program(member):
                            program_mib = max(program_mib, mib)
                            program_cpu_s = max(program_cpu_s, sum(member.cpu_times()[:2]))
                tree_mib = max(tree_mib, total)
        except BaseException:  # The command has its own process group, which Ctrl-C does not reach.
            for member in _tree(root):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            raise
    output, seconds = ending.result()
    if process.returncode:
        raise SandboxError(f"{process.args!r} exited with {process.returncode}:\n{last_lines(output, 40)}")
    return Sample(seconds, tree_mib, program_mib or None, program_cpu_s or None)


def _tree(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _is_program(process: psutil.Process) -> bool:
    """Whether a process is the Pulumi program, which runs as `python -u LAUNCHER ...`."""
    return any(word.endswith(_LAUNCHER) for word in process.cmdline()[1:3])
