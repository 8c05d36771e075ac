"""A build's context: the files that a builder is given, and their hash."""

import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from io import FileIO
from pathlib import Path
from typing import Self

from cpln_components.errors import CplnError
from cpln_components.images.dockerignore import IgnoreRules, Matches
from cpln_components.images.leftovers import Leftovers

_CHUNK = 1 << 18


@dataclass(frozen=True)
class BuildContext:
    """A folder and a Dockerfile, as they were when they were read."""

    folder: Path
    dockerfile: bytes
    files: dict[str, bytes]
    """What is not ignored, folders before their contents: each path with its type, mode and hash."""
    ignore_file: Path
    """The file that says what is ignored, or that would."""
    rules: IgnoreRules = field(compare=False)
    policy: bytes | None
    """The build policy beside the Dockerfile, which buildx applies."""
    git_ignored: list[str]
    """Those of the files and folders that another checkout may lack."""

    @classmethod
    def read(
        cls,
        folder: str | os.PathLike[str],
        dockerfile: str | os.PathLike[str] | None = None,
        ignore: Sequence[str] = (),
    ) -> Self:
        """`ignore` has patterns that follow those of the ignore file."""
        folder = Path(folder).absolute()
        try:
            if not folder.is_dir():
                raise CplnError(
                    f"the context {folder} is not a folder. Give its path from the project's folder."
                )
            found = _find_dockerfile(folder, dockerfile)
            ignore_file, leftovers = _find_ignore_file(folder, found), Leftovers(folder)
            rules = (IgnoreRules.read(ignore_file) if ignore_file.is_file() else IgnoreRules()).followed_by(
                ignore
            )
            files = _fingerprints(folder, rules, leftovers)
            policy = Path(f"{found}.rego")
            return cls(
                folder,
                found.read_bytes(),
                files,
                ignore_file,
                rules,
                policy.read_bytes() if policy.is_file() else None,
                sorted(leftovers.git_ignored & files.keys()),
            )
        except OSError as error:
            raise _unreadable(error) from None

    def with_leftovers(self) -> Self:
        """The context as state format 3 hashed it: with leftovers, empty folders and the files' own modes."""
        try:
            return replace(self, files=_fingerprints(self.folder, self.rules, None))
        except OSError as error:
            raise _unreadable(error) from None

    @property
    def digest(self) -> str:
        """It does not depend on where the folder is, nor on its files' times, owners and umask."""
        whole = hashlib.sha256(hashlib.sha256(self.dockerfile).digest())
        for path, fingerprint in self.files.items():
            whole.update(os.fsencode(path) + b"\0" + fingerprint)
        return whole.hexdigest()

    def copy_to(self, copy: Path) -> None:
        """Makes a folder that holds just what was hashed, so that a tag never stands for other content."""
        copy.mkdir()
        copy.chmod(0o755)
        copied = {}
        try:
            for path, fingerprint in self.files.items():
                source, target, mode = self.folder / path, copy / path, int(fingerprint[:6], 8)
                if stat.S_ISDIR(mode):
                    target.mkdir()
                else:
                    shutil.copy2(source, target, follow_symlinks=False)
                if not target.is_symlink():
                    target.chmod(stat.S_IMODE(mode))
                copied[path] = _fingerprint(target, _as_git_has_it)
        except OSError as error:
            raise CplnError(
                f"the context could not be copied for the builder ({error}). If a file has just gone, run "
                "the update again. TMPDIR chooses where the copy is made."
            ) from None
        for path, fingerprint in self.files.items():
            if copied.get(path) != fingerprint:
                raise CplnError(
                    f"{self.folder / path} changed after the tag was computed. Run the update again, or list "
                    "the file in .dockerignore if the update itself writes it."
                )


def _find_dockerfile(folder: Path, given: str | os.PathLike[str] | None) -> Path:
    """Compose reads the path from the context, and `docker build` from the working folder. Either will do."""
    places = [folder / "Dockerfile"] if given is None else [folder / given, Path(given).absolute()]
    found = [place for place in places if place.is_file()]
    if not found:
        tried = " or ".join(map(str, dict.fromkeys(places)))
        raise CplnError(f"there is no Dockerfile at {tried}. Write one, or name it with dockerfile=.")
    if not found[0].samefile(found[-1]):
        raise CplnError(f"dockerfile= may mean {found[0]} or {found[-1]}. Give its absolute path.")
    return found[0]


def _find_ignore_file(folder: Path, dockerfile: Path) -> Path:
    for file in (Path(f"{dockerfile}.dockerignore"), folder / ".dockerignore"):
        if file.is_file():
            return file
    if (folder / ".containerignore").exists():
        raise CplnError(
            f"{folder / '.containerignore'} would not be read, so what it lists would go into the image. "
            "Rename it to .dockerignore, which Podman and Buildah read too."
        )
    return folder / ".dockerignore"


def _fingerprints(top: Path, rules: IgnoreRules, leftovers: Leftovers | None) -> dict[str, bytes]:
    """Links are not followed. Sockets, pipes and devices are left out."""
    portable = _as_git_has_it if leftovers else _as_format_3
    files: dict[str, bytes] = {}

    def walk(folder: str, prefix: str, above: Matches) -> bool:
        """Returns whether every checkout has the folder. Git makes one only for a file in it."""
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        is_checked_out = not leftovers
        for entry in entries:
            path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
            if leftovers and leftovers.has(path, is_folder=is_folder) and not rules.asks_for(path):
                continue
            ignored, matches = rules.judge(path, above)
            counts = is_folder or entry.is_symlink() or entry.is_file()
            if counts and (not ignored or (is_folder and rules.may_bring_back(path, matches))):
                files[path] = _fingerprint(entry, portable)
                size = len(files)
                if is_folder:
                    counts = walk(entry.path, f"{path}/", matches) or rules.asks_for(path)
                    if len(files) == size and (ignored or not counts):
                        del files[path]
            if counts and not (leftovers and path in leftovers.git_ignored):
                is_checked_out = True
        return is_checked_out

    walk(str(top), "", frozenset())
    return files


def _fingerprint(entry: Path | os.DirEntry[str], portable: Callable[[int], int]) -> bytes:
    if entry.is_symlink():
        return b"%06o" % stat.S_IFLNK + hashlib.sha256(os.fsencode(Path(entry).readlink())).digest()
    if entry.is_dir():
        return b"%06o" % portable(entry.stat().st_mode)
    content = hashlib.sha256()
    with FileIO(entry) as file:
        while chunk := file.read(_CHUNK):
            content.update(chunk)
        return b"%06o" % portable(os.fstat(file.fileno()).st_mode) + content.digest()


def _as_git_has_it(mode: int) -> int:
    """Git records only whether a file is executable. The rest of a mode comes from the machine."""
    return stat.S_IFMT(mode) | (0o755 if stat.S_ISDIR(mode) or mode & stat.S_IXUSR else 0o644)


def _as_format_3(mode: int) -> int:
    return mode if mode & stat.S_IWOTH else mode & ~stat.S_IWGRP


def _unreadable(error: OSError) -> CplnError:
    return CplnError(
        f"{error.filename} cannot be read ({error.strerror}). Make it readable, or list it in .dockerignore."
    )
