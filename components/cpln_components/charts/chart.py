"""A chart: what its files say, and what Helm makes of it."""

import hashlib
import io
import re
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from cpln_components.charts.helm import run_helm
from cpln_components.charts.trees import leaves, merged, replaced
from cpln_components.errors import CplnError
from cpln_components.manifests.documents import parse_documents
from cpln_components.manifests.dumping import dump_yaml
from cpln_components.manifests.entries import Entry
from cpln_components.manifests.findings import InvalidManifests
from cpln_components.models.values import Json
from cpln_components.models.values import Path as ValuePath

Files: TypeAlias = dict[str, bytes]
"""A chart's files, by their path within it."""

_SOURCE = re.compile(rb"# Source: (.+)")
_RANDOM_FUNCTION = re.compile(rb"\b(rand[A-Z]\w+|gen[A-Z]\w+|uuidv4|shuffle|htpasswd|bcrypt|encryptAES)\b")
_CLOCK = re.compile(rb'(?<![."$\w])now\s*(?:[|)"$\\]|\((?!\))|\.\w|-?\}\})')
"""`now` before a pipe, an argument or an action's end. Many charts also have it as a word in a message."""
_LEAST_WITH_EXPONENT, _INT64 = 10**6, range(-(2**63), 2**63)


@dataclass(frozen=True)
class ChartRelease:
    """A chart under a name, in the place where it is installed."""

    chart: "Chart"
    name: str
    org: str
    gvc: str | None
    forced: Json = field(default_factory=dict)
    """Values that win over those given to `render`."""
    secret_paths: Sequence[ValuePath] = ()

    def render(self, values: Json) -> list[Entry]:
        """The objects as `cpln helm template` gives them. Each has its template's path as its `file`."""
        return entries_of(self.output(values))

    def output(self, values: Json) -> bytes:
        """The YAML that Helm renders."""
        place = {"cpln": {"org": self.org} | ({"gvc": self.gvc} if self.gvc else {})}
        values = merged(merged(values, self.forced), {**place, "global": place, "globals": place})
        # Helm reads a file's numbers as floats, and prints a million as 1e+06. Only --set gives an integer.
        large = {path: int(value) for path, value in leaves(values) if _is_large_whole_number(value)}
        integers = [
            f"--set={key}={number}"
            for path, number in large.items()
            if number in _INT64 and not self._is_secret(path) and (key := _set_key(values, path))
        ]
        as_digits = replaced(values, {path: str(number) for path, number in large.items()})
        arguments = ("template", self.name, str(self.chart.path), "--values", "-", *integers)
        return run_helm(*arguments, given=dump_yaml([as_digits]))

    def _is_secret(self, path: ValuePath) -> bool:
        return any(path[: len(each)] == each for each in self.secret_paths)


def _is_large_whole_number(value: object) -> bool:
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return is_whole and isinstance(value, int | float) and abs(value) >= _LEAST_WITH_EXPONENT


def _set_key(holder: Any, path: ValuePath) -> str | None:
    """A path as --set spells it, or None if it has a key that cannot be spelled so."""
    key = ""
    for step in path:
        if isinstance(holder, list):
            key += f"[{step}]"
        elif isinstance(step, str) and step and step.isprintable():
            key += "." + re.sub(r"([^\w])", r"\\\1", step)
        else:
            return None
        holder = holder[step]
    return key[1:]


@dataclass(frozen=True)
class Chart:
    """A folder or an archive. What cannot be read of it counts as empty here, since Helm reports that."""

    path: Path

    @property
    def version(self) -> str | None:
        version = _mapping(self._files, "Chart.yaml").get("version")
        return None if version is None else str(version)

    @cached_property
    def defaults(self) -> Json:
        """Its values, with those of each chart that it depends on under that chart's name."""
        return _defaults(self._files)

    def mentions(self, text: str) -> bool:
        """Whether one of its templates has these words."""
        pattern = re.compile(re.escape(text.encode()) + rb"\b")
        return any(pattern.search(content) for name, content in self._files.items() if "templates/" in name)

    @cached_property
    def digest(self) -> str:
        """A digest of its files, which is the same however often they are packed."""
        return hashlib.sha256(repr(sorted(self._files.items())).encode()).hexdigest()

    @cached_property
    def may_tell_time(self) -> bool:
        return _names(_CLOCK, self._files)

    @cached_property
    def may_be_random(self) -> bool:
        """Whether it or a chart that it depends on names one of Helm's functions that give random text."""
        return _names(_RANDOM_FUNCTION, self._files)

    @cached_property
    def _files(self) -> Files:
        with suppress(OSError):
            if not self.path.is_dir():
                return _unpacked(self.path.read_bytes())
            found = (
                each for part in ("*.yaml", "templates/**/*", "charts/**/*") for each in self.path.glob(part)
            )
            return {
                each.relative_to(self.path).as_posix(): each.read_bytes() for each in found if each.is_file()
            }
        return {}


def _unpacked(archive: bytes) -> Files:
    files = {}
    with (
        suppress(tarfile.TarError, OSError, EOFError, zlib.error),
        tarfile.open(fileobj=io.BytesIO(archive)) as tar,
    ):
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                files[member.name.partition("/")[2]] = content.read()
    return files


def _mapping(files: Files, name: str) -> Json:
    with suppress(InvalidManifests):
        for document in parse_documents(files.get(name, b""), name):
            if isinstance(document.data, dict):
                return document.data
    return {}


def _defaults(files: Files) -> Json:
    dependencies = _mapping(files, "Chart.yaml").get("dependencies") or []
    inherited: Json = {}
    for inner in _subcharts(files):
        name, values = _mapping(inner, "Chart.yaml").get("name"), _defaults(inner)
        aliases = [each.get("alias") or name for each in dependencies if each.get("name") == name]
        inherited |= dict.fromkeys(map(str, aliases or [name]), values)
    return merged(inherited, _mapping(files, "values.yaml"))


def _names(function: re.Pattern[bytes], files: Files) -> bool:
    own = (content for name, content in files.items() if name.startswith(("templates/", "values.")))
    return any(map(function.search, own)) or any(_names(function, each) for each in _subcharts(files))


def _subcharts(files: Files) -> Iterator[Files]:
    for name, content in files.items():
        if re.fullmatch(r"charts/[^/]+\.tgz", name):
            yield _unpacked(content)
        elif found := re.fullmatch(r"(charts/[^/]+/)Chart\.yaml", name):
            folder = found[1]
            yield {path.removeprefix(folder): each for path, each in files.items() if path.startswith(folder)}


def entries_of(output: bytes) -> list[Entry]:
    """The objects in the YAML that Helm rendered."""
    lines = output.splitlines()

    def template_at(line: int | None) -> str:
        """Helm writes a comment with the template's path above each document."""
        comments = (found for each in reversed(lines[:line]) if (found := _SOURCE.fullmatch(each)))
        return next((found[1].decode(errors="replace") for found in comments), "the chart")

    try:
        documents = parse_documents(output, "")
    except InvalidManifests as error:
        faults = (f"{template_at(each.line)}: {each.message}" for each in error.findings)
        raise CplnError("\n".join(faults)) from None
    entries = []
    for document in documents:
        file, data = template_at(document.line_of(())), document.data
        if not isinstance(data, dict) or data.keys() & {"apiVersion", "metadata"}:
            raise CplnError(
                f"{file} renders something that is no Control Plane object, such as a Kubernetes resource "
                "or a hook. `cpln helm` refuses that too. Turn it off in the values."
            )
        entries.append(Entry(file, document, (), data))
    return entries
