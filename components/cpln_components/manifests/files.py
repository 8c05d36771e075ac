"""Finds manifest files and reads their bytes."""

import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from cpln_components.manifests.findings import FileFinding, InvalidManifests

MAX_FILE_MIB = 8
STANDARD_INPUT = "-"

_SUFFIXES = {".yaml", ".yml", ".json"}
_NEVER_MANIFESTS = (".*", "node_modules", "venv", "__MACOSX", "kustomization.y*ml", "Pulumi.*")


def files_under(path: str) -> list[str]:
    """The file itself, or a folder's YAML and JSON files at any depth, in a fixed order."""
    if path == STANDARD_INPUT or not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir can raise
        return [path]
    found: list[Path] = []
    visited: set[Path] = set()
    for folder, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
        real = Path(folder).resolve()
        folders[:] = [] if real in visited else sorted(filter(_wanted, folders))
        if real not in visited:
            found += [Path(folder, n) for n in names if _wanted(n) and Path(n).suffix.lower() in _SUFFIXES]
        visited.add(real)
    return [str(file) for file in sorted(found)]


def read_file(file: str) -> bytes:
    limit = MAX_FILE_MIB * 2**20
    try:
        if file == STANDARD_INPUT:
            content = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(file).open("rb") as stream:
                content = stream.read(limit + 1)
    except OSError as error:
        raise _unreadable(file, error) from None
    if len(content) > limit:
        raise InvalidManifests([FileFinding(file, None, f"is larger than {MAX_FILE_MIB} MiB; split it")])
    return content


def _wanted(name: str) -> bool:
    return not any(fnmatchcase(name, pattern) for pattern in _NEVER_MANIFESTS)


def _refuse(error: OSError) -> None:
    raise _unreadable(error.filename, error)


def _unreadable(path: str, error: OSError) -> InvalidManifests:
    return InvalidManifests([FileFinding(path, None, f"can't be read: {error.strerror}")])
