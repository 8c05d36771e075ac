"""Runs `docker compose config`, which merges, interpolates and checks Compose files without a daemon."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML

from cpln_components.commands.codegen.compose.recognising import has_key
from cpln_components.errors import CplnError
from cpln_components.manifests.documents import parse_documents
from cpln_components.models.values import Json

_NEEDS_COMPOSE = (
    "Reading a Compose file needs Docker Compose 2.29 or later, though no running Docker. Install it from "
    "https://docs.docker.com/compose/install/, or with `conda install -c conda-forge docker-compose`."
)
_UNSET = re.compile(r'The \\?"(\w+)\\?" variable is not set')
_TIMEOUT_S = 60


class Compose:
    """The named files, with `env_files` or else the `.env` beside the first one."""

    def __init__(self, files: Sequence[Path], env_files: Sequence[Path] = ()) -> None:
        self._command = [*_command(), *(f"--env-file={file}" for file in env_files)]
        self._paths = files
        self._files = [f"--file={file.absolute()}" for file in files]
        self._title = ", ".join(map(str, files))
        self.folder = files[0].absolute().parent.resolve()
        _check_line_ends(env_files or [self.folder / ".env"])

    def model(self, overrides: Mapping[str, str]) -> tuple[Json, list[str]]:
        """The merged files, and the variables that they use and nothing sets.

        It is read as YAML, since the JSON leaves out a service's `x-` keys.
        """
        done = self._run([*self._files, "config"], overrides)
        (document,) = parse_documents(done.stdout.encode(), self._title)
        return document.data, sorted(set(_UNSET.findall(done.stderr)))

    def env_files(self, overrides: Mapping[str, str]) -> list[Path]:
        """The services' `env_file`s. A Compose that is too old to list them names none."""
        arguments = [*self._files, "config", "--no-env-resolution", "--format=json"]
        services = json.loads(self._run(arguments, overrides, check=False).stdout or "{}").get("services", {})
        listed = [each for service in services.values() for each in service.get("env_file", ())]
        files = [Path(each if isinstance(each, str) else each["path"]) for each in listed]
        _check_line_ends(files)
        return files

    def variables(self) -> dict[str, Json]:
        """What the files interpolate, each with its `DefaultValue` and whether it is `Required`."""
        return json.loads(self._run([*self._files, "config", "--variables", "--format=json"]).stdout) or {}

    def values(self, names: Iterable[str]) -> dict[str, str]:
        """The variables' values, from the shell or else `.env`. An unset one is empty."""
        question = json.dumps({"services": {}, "x-values": {name: f"${{{name}:-}}" for name in names}})
        answer = json.loads(self._alone(question, "--format=json"))
        return {name: value.replace("$$", "$") for name, value in answer["x-values"].items()}

    def defined(self) -> list[str]:
        """The names that `.env` sets."""
        listed = self._alone('{"services": {}}', "--environment")
        return [name for name in re.findall(r"(?m)^([A-Za-z_]\w*)=", listed) if name not in os.environ]

    def included(self) -> "Iterator[Compose]":
        """The local projects that the files include, at any depth. Each has variables of its own."""
        for file in self._paths:
            if not has_key(file, "include"):
                continue
            reader = YAML(typ="base", pure=True)  # It lets Compose's own tags pass, such as !reset.
            documents = [each for each in reader.load_all(file) if isinstance(each, dict)]
            for entry in (entry for each in documents for entry in each.get("include") or ()):
                options = entry if isinstance(entry, dict) else {"path": entry}
                files, env_files = (
                    [file.absolute().parent / name for name in ([names] if isinstance(names, str) else names)]
                    for names in (options["path"], options.get("env_file", ()))
                )
                if all(each.is_file() for each in (*files, *env_files)):
                    project = Compose(files, env_files)
                    yield from (project, *project.included())

    def every_service(self, overrides: Mapping[str, str]) -> list[str]:
        """The services of all profiles."""
        arguments = [*self._files, "--profile=*", "config", "--services", "--no-consistency"]
        return sorted(self._run(arguments, overrides, check=False).stdout.split())

    def _alone(self, document: str, option: str) -> str:
        project = [f"--project-directory={self.folder}", "--project-name=project", "--file=-"]
        return self._run([*project, "config", option], text=document).stdout

    def _run(
        self,
        arguments: list[str],
        overrides: Mapping[str, str] | None = None,
        *,
        text: str = "",
        check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        try:
            done = subprocess.run(
                [*self._command, *arguments],
                input=text,
                cwd=self.folder,
                env={**os.environ, "PWD": str(self.folder), **(overrides or {})},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise CplnError(f"{self._title}: Docker Compose did not answer in {_TIMEOUT_S} s.") from None
        if done.returncode and check:
            raise CplnError(f"{self._title}: {self._cause(done.stderr)}")
        return done

    def _cause(self, messages: str) -> str:
        cause = " ".join(line for line in messages.splitlines() if "level=warning" not in line).rstrip(". ")
        if "unknown flag" in cause:
            return _NEEDS_COMPOSE
        # Its error for a bad line of an env file quotes that line.
        cause = re.sub(r"(in variable name|unterminated quoted value) .*", r"\1", cause)
        example = next(iter(sorted(self.folder.glob("*env*[.-_]*[ae]mpl*e"))), None)
        if example and not (self.folder / ".env").exists():
            return f"{cause}. Copy {example.name} to .env, and fill it in."
        return f"{cause}. Set it in .env." if "required variable" in cause else f"{cause}."


def image_volumes(image: str) -> list[str] | None:
    """The folders that an image declares with `VOLUME`, or None unless this machine has the image."""
    for program in filter(None, map(shutil.which, ("docker", "podman"))):
        command = [program, "image", "inspect", "--format={{json .Config.Volumes}}", "--", image]
        with suppress(subprocess.SubprocessError, OSError, ValueError):
            done = subprocess.run(command, capture_output=True, input=b"", timeout=_TIMEOUT_S, check=True)
            return sorted(json.loads(done.stdout) or ())
    return None


def _check_line_ends(env_files: Iterable[Path]) -> None:
    """Compose takes what follows a lone CR for more of the same value or comment."""
    for file in env_files:
        if file.is_file() and re.search(rb"\r[ \t]*(export +)?[\w.]+ *=", file.read_bytes()):
            raise CplnError(
                f"{file}: has lines that end in CR alone, so Docker Compose would miss variables. "
                "Save it with LF or CRLF line ends."
            )


def _command() -> list[str]:
    for command in (["docker", "compose"], ["docker-compose"]):
        if program := shutil.which(command[0]):
            command[0] = str(Path(program).absolute())
            done = subprocess.run([*command, "version", "--short"], capture_output=True, text=True, input="")
            if done.returncode == 0 and not done.stdout.startswith("1."):
                return command
    raise CplnError(_NEEDS_COMPOSE)
