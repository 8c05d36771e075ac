"""A local sandbox for Control Plane stacks: a real Pulumi and Kubernetes API, and stand-ins for the rest.

Names load on first use, because pytest imports this package at every start, with or without the extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpln_sandbox.errors import SandboxError, require_extra

if TYPE_CHECKING:
    from cpln_sandbox.sandbox import Sandbox
    from cpln_sandbox.stack import Result, Stack

__all__ = ["Result", "Sandbox", "SandboxError", "Stack"]

_MODULES = {"Result": "stack", "Sandbox": "sandbox", "Stack": "stack"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra()
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
