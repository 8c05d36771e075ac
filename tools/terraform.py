"""OpenTofu and the vendor's Terraform provider, for the tests and benchmarks that run them on the sandbox.

Run as a module with a checkout of controlplane-com/terraform-provider-cpln, this builds the provider into the
sandbox's cache and prints the paths of both programs.
"""

import argparse
import sys
from pathlib import Path

from cpln_sandbox import SandboxError
from cpln_sandbox.tools import conda_tool
from cpln_sandbox.tools.cache import cache_folder, cached
from cpln_sandbox.tools.go import build

PROGRAM = "terraform-provider-cpln"
VERSION = "1.2.31"
_FOLDER = f"{PROGRAM}-{VERSION}"


def tofu() -> Path:
    return conda_tool("opentofu", program="tofu")


def built_provider() -> Path | None:
    """The path of the provider, or None if `build_provider` has not run on this machine."""
    path = cache_folder() / _FOLDER / "bin" / PROGRAM
    return path if path.exists() else None


def build_provider(source: Path) -> Path:
    def fill(folder: Path) -> None:
        build(source, ".", folder / "bin" / PROGRAM, {"main.version": VERSION})

    return cached(_FOLDER, fill) / PROGRAM


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.terraform", description=__doc__)
    parser.add_argument("source", type=Path, help=f"a checkout of the provider at v{VERSION}")
    source = parser.parse_args().source
    if not (source / "main.go").is_file():
        parser.error(f"{source} is not the provider's source: it has no main.go")
    try:
        print(tofu(), build_provider(source), sep="\n")
    except SandboxError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
