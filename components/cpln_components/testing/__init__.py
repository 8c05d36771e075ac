"""Unit tests of a program, with no engine, no account and no cluster."""

from cpln_components.testing.objects import DeclaredObjects
from cpln_components.testing.running import declared

__all__ = ["DeclaredObjects", "declared"]
