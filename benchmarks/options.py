"""The command line."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from benchmarks.ratios import RATIOS
from benchmarks.results import OPERATIONS, ROUTES
from cpln_sandbox import parts
from tools import vendor

_PARTS = {
    "--operator-binary": parts.OPERATOR_BINARY,
    "--provider-binary": parts.PROVIDER_BINARY,
    "--terraform-provider-binary": vendor.TERRAFORM_PROVIDER_BINARY,
}
_ABOUT = """\
Measures the library on the sandbox, beside the barest Pulumi program for the same objects (the floor)
and any peers. Without --sizes or --operations, it measures what has a target.
Samples go to standard error as they come, and tables to standard output, even after Ctrl-C.
Exits with 1 if a target is missed."""
_EXAMPLES = """\
examples:
  make bench ARGS='--sizes 100 --routes api --ratios --no-starts'
  make bench ARGS='--tofu PATH --terraform-provider-binary PATH --cpln PATH'"""


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        "python -m benchmarks",
        description=_ABOUT,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = made.add_argument
    add("--sizes", nargs="+", type=_count, metavar="N", help="numbers of workloads")
    add("--routes", nargs="*", choices=ROUTES, help="with none, no stack is deployed")
    add("--operations", nargs="+", choices=OPERATIONS, help="what to time on each stack")
    add("--ratios", nargs="*", choices=RATIOS, default=list(RATIOS), help="the other comparisons to make")
    add(
        "--repeat",
        type=_count,
        default=3,
        metavar="N",
        help="runs of each operation but first-up and destroy (3)",
    )
    add("--repeat-up-to", type=_count, default=100, metavar="SIZE", help="larger sizes run once (100)")
    add("--cycles", type=_count, default=1, metavar="N", help="rounds from first-up to destroy")
    add("--latency-ms", type=int, default=50, metavar="N", help="for each API call (50)")
    add("--skip-checkpoints", action="store_true", help="Pulumi writes its state once, not at each step")
    add("--no-starts", action="store_true", help="leave out the import and sandbox start times")
    add("--charts", type=Path, metavar="DIR", help="Helm charts in place of the sandbox's own")
    for option, variable in _PARTS.items():
        default = os.environ.get(variable) or None
        add(option, type=_program, default=default, metavar="PATH", help=f"a real part (${variable})")
    add(
        "--unthrottled", action="store_true", help="lift the stand-in operator's 20 Kubernetes calls a second"
    )
    add("--wrapped", action="store_true", help="also the floor with each object in an empty component")
    add("--tofu", type=_program, metavar="PATH", help="OpenTofu, in place of conda-forge's")
    add("--cpln", type=_program, metavar="PATH", help="the vendor's CLI, as a peer of the api route")
    return made


def parse(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    options = parser().parse_args(arguments)
    if options.tofu and not options.terraform_provider_binary:
        parser().error("--tofu needs --terraform-provider-binary")
    return options


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 1 or more")
    return int(text)


def _program(text: str) -> Path:
    path = Path(text).expanduser().absolute()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return path
