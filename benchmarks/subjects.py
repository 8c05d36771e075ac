"""The subjects, which are the programs and tools being timed.

Each subject deploys the same objects to an org of its own.
"""

import json
import shutil
import subprocess
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from benchmarks.measuring import measure
from benchmarks.programs import bodies
from benchmarks.results import (
    CLI,
    DESTROY,
    FIRST_UP,
    LIBRARY,
    NEW_IMAGE,
    PREVIEW,
    REFRESH,
    TOFU,
    UP,
    UP_REFRESH,
    Sample,
)
from cpln_sandbox import Sandbox, SandboxError
from cpln_sandbox.api.control import Request

PROGRAMS = Path(__file__).parent / "programs"


class Subject(ABC):
    commands: ClassVar[Mapping[str, str]]
    """The command-line arguments for each operation that the subject supports."""

    def __init__(self, name: str, box: Sandbox, size: int) -> None:
        self.name, self.box, self.size = name, box, size
        self.org = f"{name}-{uuid.uuid4().hex[:6]}"
        self.folder = box.folder / "subjects" / self.org
        self.folder.mkdir(parents=True)
        self.env = {"CPLN_ORG": self.org}
        self._resources: int | None = None
        box.api.add_org(self.org)

    @abstractmethod
    def start(self, args: list[str]) -> "subprocess.Popen[str]": ...

    def count_resources(self) -> int | None:
        return None

    def deploy_untimed(self) -> None:
        """Deploys the objects for a round that times only later operations.

        Pulumi is told to write its state only once, which is quicker.
        """
        usual, self.env = self.env, self.env | {"PULUMI_SKIP_CHECKPOINTS": "true"}
        self.run(FIRST_UP)
        self.env = usual

    def run(self, operation: str) -> Sample:
        """Runs and measures one operation.

        It fails unless the org then holds what it should, so that no time is reported for work not done.
        """
        api = self.box.api
        api.clear_requests(self.org)
        if operation == NEW_IMAGE:
            self.env["BENCH_LAST_TAG"] = uuid.uuid4().hex[:6]
        began = time.time()
        sample = measure(lambda: self.start(self.commands[operation].split()))
        requests, objects = api.requests(self.org), api.objects(self.org)
        links = [link for link in objects if "/gvc/" in link]
        wanted = 0 if operation == DESTROY else self.size + 1
        if len(links) != wanted:
            raise SandboxError(f"{self.name} left {len(links)} objects after {operation}, not {wanted}")
        if operation == FIRST_UP:
            self._resources = self.count_resources()
        if operation == NEW_IMAGE:
            sample = replace(sample, seconds=self._written_at(requests) - began)
        own = [request for request in requests if request.principal == "deployer"]
        return replace(
            sample,
            resources=self._resources,
            calls=len(own),
            object_calls=sum("/".join(request.path.split("/")[:7]) in objects for request in own),
            operator_calls=len(requests) - len(own),
        )

    def _written_at(self, requests: list[Request]) -> float:
        """When the last workload's new image arrived, which must be the only write."""
        writes = [request for request in requests if request.is_write]
        if {request.path.rpartition("/")[2] for request in writes} != {f"app-{self.size - 1}"}:
            raise SandboxError(f"{self.name} did not write the last workload alone, but {writes}")
        return writes[0].arrived

    def _popen(self, *command: str | Path) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.box.env | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )


class Pulumi(Subject):
    """A Pulumi program: the library's, or the floor, which is the barest program for the same route."""

    commands: ClassVar = {
        FIRST_UP: "up --yes --skip-preview",
        PREVIEW: "preview --expect-no-changes",
        UP: "up --yes --skip-preview --expect-no-changes",
        UP_REFRESH: "up --yes --skip-preview --refresh",
        REFRESH: "refresh --yes --skip-preview",
        NEW_IMAGE: "up --yes --skip-preview",
        DESTROY: "destroy --yes --skip-preview",
    }

    def __init__(self, name: str, box: Sandbox, size: int, route: str, *, checkpoints: bool) -> None:
        super().__init__(name, box, size)
        program = "library" if name == LIBRARY else f"floor_{route}"
        shutil.copytree(PROGRAMS / program, self.folder, dirs_exist_ok=True)
        for shared in PROGRAMS.glob("*.py"):
            shutil.copy(shared, self.folder)
        (self.folder / "Pulumi.yaml").write_text(f"name: {self.org}\nruntime: python\n")
        # Pulumi gets a plain Python, since the sandbox's own caches `pip list` and a user's does not.
        self.env |= {"PULUMI_PYTHON_CMD": "python3", "BENCH_ROUTE": route, "BENCH_WORKLOADS": str(size)}
        self.env |= {"BENCH_SUBJECT": name, "PULUMI_SKIP_CHECKPOINTS": str(not checkpoints).lower()}
        self._stack = box.stack(self.folder)

    def start(self, args: list[str]) -> "subprocess.Popen[str]":
        return self._stack.popen(*args, env=self.env)

    def count_resources(self) -> int:
        return len(self._stack.export()["deployment"]["resources"])


class Tofu(Subject):
    """OpenTofu with the vendor's provider. A development override spares `init` and any registry.

    It always refreshes, since the library always compares with what is live.
    """

    commands: ClassVar = {
        FIRST_UP: "apply -auto-approve",
        PREVIEW: "plan -detailed-exitcode",
        UP: "apply -auto-approve",
        REFRESH: "apply -auto-approve -refresh-only",
        DESTROY: "destroy -auto-approve",
    }

    def __init__(self, box: Sandbox, size: int, binary: Path, provider: Path) -> None:
        super().__init__(TOFU, box, size)
        self._binary = binary
        (self.folder / "terraform-provider-cpln").symlink_to(provider)
        source = "controlplane-com/cpln"
        override = f"{json.dumps(source)} = {json.dumps(str(self.folder))}"
        (self.folder / "tofurc").write_text(f"provider_installation {{\ndev_overrides {{ {override} }}\n}}\n")
        self.env["TF_CLI_CONFIG_FILE"] = str(self.folder / "tofurc")
        gvc = bodies.GVC["name"]
        workloads = {}
        for body in map(bodies.workload, range(size)):
            (container,) = body["spec"]["containers"]
            workloads[body["name"]] = {
                "name": body["name"],
                "gvc": f"${{cpln_gvc.{gvc}.name}}",
                "type": body["spec"]["type"],
                "container": container | {"env": {each["name"]: each["value"] for each in container["env"]}},
            }
        configuration = {
            "terraform": {"required_providers": {"cpln": {"source": source}}},
            "provider": {"cpln": {"org": self.org, "endpoint": box.env["CPLN_ENDPOINT"]}},
            "resource": {
                "cpln_gvc": {gvc: {"name": gvc, "locations": [bodies.LOCATION]}},
                "cpln_workload": workloads,
            },
        }
        (self.folder / "main.tf.json").write_text(json.dumps(configuration))

    def start(self, args: list[str]) -> "subprocess.Popen[str]":
        return self._popen(self._binary, *args, "-no-color", "-input=false")


class Cli(Subject):
    """The vendor's `cpln`, which has no plan and no state."""

    commands: ClassVar = {FIRST_UP: "apply", UP: "apply", DESTROY: "delete"}

    def __init__(self, box: Sandbox, size: int, binary: Path) -> None:
        super().__init__(CLI, box, size)
        self._binary = binary
        # These settings keep the CLI from calling any other host.
        self.env |= {"CPLN_SKIP_UPDATE_CHECK": "1", "SKIP_K8S_CONVERTER_LOGGING": "true"}
        objects = [bodies.GVC, *map(bodies.workload, range(size))]
        (self.folder / "objects.yaml").write_text("\n---\n".join(map(json.dumps, objects)))

    def start(self, args: list[str]) -> "subprocess.Popen[str]":
        endpoint = self.box.env["CPLN_ENDPOINT"]
        return self._popen(self._binary, *args, "--file", "objects.yaml", "--endpoint", endpoint)
