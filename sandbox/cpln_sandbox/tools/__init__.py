"""The programs that the sandbox runs, installed once per user and version."""

from pathlib import Path

from cpln_sandbox.tools.conda import conda_tool, kubernetes
from cpln_sandbox.tools.pulumi import pulumi

__all__ = ["conda_tool", "install"]


def install(*, cluster: bool = True) -> list[Path]:
    """Install what is missing, and return the folders to put on PATH."""
    return [*([kubernetes()] if cluster else []), *pulumi(provider=cluster)]
