"""A Pulumi preview as Markdown in Control Plane's terms. The command is the public interface."""

from cpln_components.report.preview import read_preview
from cpln_components.report.sections import render

__all__ = ["read_preview", "render"]
