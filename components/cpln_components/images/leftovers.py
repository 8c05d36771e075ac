"""What tools and test runs leave in a working folder. It is no part of a commit, and so of no image."""

import fnmatch
import os
import re
import subprocess
from pathlib import Path


def _any_of(names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names.split())))


_ALWAYS = _any_of(
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage .coverage.* "
    ".nyc_output .eslintcache .rspec_status .phpunit.cache .phpunit.result.cache .DS_Store Thumbs.db "
    "gha-creds-*.json"  # Google's login action writes it into the checkout.
)
_IF_GIT_IGNORES = _any_of(
    "coverage coverage.* htmlcov lcov.info junit*.xml test-results playwright-report .cache log logs tmp "
    "*.log *.pid *.pyc *.swp *~"
)
"""Names that a project's own files may have too."""


class Leftovers:
    """Paths are relative to the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.git_ignored = _git_ignored(folder)

    def has(self, path: str, *, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        if _ALWAYS.match(name) or (path in self.git_ignored and _IF_GIT_IGNORES.match(name)):
            return True
        return is_folder and _is_our_environment(f"{self._folder}/{path}")


def _is_our_environment(folder: str) -> bool:
    """Whether it is a virtual environment with this library. That deploys the image, under whatever name."""
    return all(os.path.lexists(f"{folder}/{name}") for name in ("pyvenv.cfg", "bin/cpln-components"))


def _git_ignored(folder: Path) -> frozenset[str]:
    """The untracked files and folders that Git ignores. There are none without Git or a repository."""
    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    try:
        listed = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return frozenset()
    paths = frozenset(path.removesuffix("/") for path in os.fsdecode(listed).split("\0") if path)
    return frozenset() if "." in paths else paths  # The whole folder is a build's output.
