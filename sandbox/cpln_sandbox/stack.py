"""A thin wrapper over the pulumi CLI that keeps a stack's files out of the project."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from cpln_sandbox.errors import SandboxError, UsageError
from cpln_sandbox.package_listing import remembering_python

if TYPE_CHECKING:
    from cpln_sandbox.sandbox import Sandbox

_READS_CONFIG = ("config", "destroy", "import", "preview", "refresh", "up")
_LEADS_OUTSIDE = (
    "cpln:endpoint",
    "cpln:profile",
    "cpln:token",
    "kubernetes:cluster",
    "kubernetes:context",
    "kubernetes:kubeconfig",
)
_UNATTENDED = ("--yes", "--skip-preview")


@dataclass(frozen=True)
class Result:
    """How a pulumi command ended."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        """Standard output, then standard error."""
        return self.stdout + self.stderr


class Stack:
    """One stack in the sandbox's backend. Get it from `Sandbox.stack`."""

    def __init__(self, sandbox: "Sandbox", project_dir: Path, name: str) -> None:
        self.project_dir = project_dir
        self.name = name
        self._sandbox = sandbox
        self._python = remembering_python(sandbox.folder)
        project_file = _yaml_file(project_dir, "Pulumi")
        project = _load(project_file) if project_file else {}
        if "name" not in project:
            raise UsageError(f"{project_dir} is not a Pulumi project: it has no Pulumi.yaml with a name")
        self.config_file = sandbox.folder / "stacks" / str(project["name"]) / f"Pulumi.{name}.yaml"
        if not self.config_file.exists():
            self._create(project)

    def _create(self, project: dict[str, Any]) -> None:
        """Creates the stack, with the project's config less what is encrypted or leads outside the sandbox.

        `stack init` writes beside Pulumi.yaml, so it runs on a bare project of the same name.
        """
        home = self.config_file.parent
        home.mkdir(parents=True, exist_ok=True)
        (home / "Pulumi.yaml").write_text(json.dumps({"name": project["name"], "runtime": "python"}))
        self._sandbox.run("pulumi", "stack", "init", "--non-interactive", "--", self.name, cwd=home)
        own = _yaml_file(self.project_dir / project.get("stackConfigDir", ""), f"Pulumi.{self.name}")
        if own and (config := _load(own).get("config")):
            plain = {
                key: value
                for key, value in config.items()
                if key not in _LEADS_OUTSIDE and not _is_encrypted(value)
            }
            YAML().dump(_load(self.config_file) | {"config": plain}, self.config_file)

    def _command(self, args: tuple[str, ...]) -> list[str]:
        config = ["--config-file", str(self.config_file)] if args and args[0] in _READS_CONFIG else []
        return ["pulumi", "--non-interactive", "--color=never", *args[:1], *config, *args[1:]]

    def _env(self, env: Mapping[str, str] | None) -> dict[str, str]:
        return {"PULUMI_STACK": self.name, "PULUMI_PYTHON_CMD": str(self._python), **(env or {})}

    def run(
        self, *args: str, check: bool = True, env: Mapping[str, str] | None = None, input: str | None = None
    ) -> Result:
        """Run `pulumi ARGS` on this stack. With `check`, a failure raises and shows the output."""
        done = self._sandbox.run(
            *self._command(args), check=False, cwd=self.project_dir, env=self._env(env), input=input
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        if check and result.returncode:
            raise SandboxError(f"`pulumi {' '.join(args)}` exited with {result.returncode}:\n{result.output}")
        return result

    def popen(self, *args: str, env: Mapping[str, str] | None = None) -> "subprocess.Popen[str]":
        """Start `pulumi ARGS` in a process group of its own, with both outputs on `.stdout`."""
        return subprocess.Popen(
            self._command(args),
            cwd=self.project_dir,
            env=self._sandbox.env | self._env(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def preview(self, *args: str, check: bool = True, env: Mapping[str, str] | None = None) -> Result:
        return self.run("preview", *args, check=check, env=env)

    def up(self, *args: str, check: bool = True, env: Mapping[str, str] | None = None) -> Result:
        return self.run("up", *_UNATTENDED, *args, check=check, env=env)

    def refresh(self, *args: str, check: bool = True, env: Mapping[str, str] | None = None) -> Result:
        return self.run("refresh", *_UNATTENDED, *args, check=check, env=env)

    def destroy(self, *args: str, check: bool = True, env: Mapping[str, str] | None = None) -> Result:
        return self.run("destroy", *_UNATTENDED, *args, check=check, env=env)

    def set_config(self, key: str, value: object, secret: bool = False) -> None:
        """Set one key. A value that is not text is stored as JSON, as `Config.get_object` reads it."""
        text = value if isinstance(value, str) else json.dumps(value)
        # A secret goes on standard input, so that no error shows it. Pulumi drops one final newline.
        if secret:
            self.run("config", "set", "--secret", "--", key, input=text + "\n")
        else:
            self.run("config", "set", "--plaintext", "--", key, text)

    def outputs(self) -> dict[str, Any]:
        """The stack's outputs, with secrets shown."""
        return dict(json.loads(self.run("stack", "output", "--json", "--show-secrets").stdout))

    def export(self) -> dict[str, Any]:
        """The state as `pulumi stack export` gives it, with secrets encrypted."""
        return dict(json.loads(self.run("stack", "export").stdout))


def _yaml_file(folder: Path, stem: str) -> Path | None:
    return next((path for end in ("yaml", "yml") if (path := folder / f"{stem}.{end}").is_file()), None)


def _load(path: Path) -> dict[str, Any]:
    try:
        content = YAML().load(path)
    except YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from None
    return dict(content) if isinstance(content, dict) else {}


def _is_encrypted(value: object) -> bool:
    """Whether a config value holds a secret.

    Decrypting it needs the user's own key, which the sandbox never sees.
    """
    if isinstance(value, dict):
        return list(value) == ["secure"] or any(map(_is_encrypted, value.values()))
    return isinstance(value, list) and any(map(_is_encrypted, value))
