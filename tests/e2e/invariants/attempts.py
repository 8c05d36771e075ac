"""Pulumi commands that may succeed or be refused, and the circumstances in which to run them."""

import copy
import re
from dataclasses import dataclass

from e2e.invariants.observing import grants_of, members_of

UNDER_A_PARENT = 'opts=pulumi.ResourceOptions(parent=pulumi.ComponentResource("my:app:Shop", "parent"))'


@dataclass(frozen=True)
class Attempt:
    green: bool
    output: str

    @classmethod
    def of(cls, result):
        # Under --target the engine may trip over an earlier parent, and then interrupts the program.
        interrupted = "Duplicate resource URN" in result.output and "::my:app:" in result.output
        assert interrupted or "Traceback" not in result.output, result.output
        return cls(result.returncode == 0, re.sub(r"[ \t]+", " ", result.output))

    @property
    def diagnostics(self):
        """The warnings and errors, without the list of resources that comes before them."""
        return self.output.partition("Diagnostics:")[2]

    def assert_green_or_names(self, name):
        assert self.green or name in self.diagnostics, f"The refusal does not name {name}:\n{self.output}"


def try_up(project, body=None, *args, env=None):
    if body is not None:
        project.write(body)
    return Attempt.of(project.stack.up(*args, check=False, env=env))


def try_preview(project, body=None, *args, env=None):
    if body is not None:
        project.write(body)
    return Attempt.of(project.stack.preview(*args, check=False, env=env))


def try_destroy(project, env=None):
    return Attempt.of(project.stack.destroy(check=False, env=env))


def refuse_writes(project, path, status=400):
    """Control Plane refuses to create or change what matches `path`, whichever route asks."""
    for method in ("POST", "PUT", "PATCH"):
        project.api.add_fault(project.org, method=method, path=path, status=status, message="not today")


def narrow_token(project):
    """The environment of someone who may manage GVCs, and view nothing else."""
    return {"CPLN_TOKEN": project.api.new_token(project.org, None, grants={"gvc": ["manage"]})}


def namesake(project):
    """A stack with the same project and stack name in another backend, and the environment to run it in."""
    other = copy.copy(project)
    other.folder = project.folder.with_name(f"{project.folder.name}-namesake")
    backend = other.folder / "backend"
    backend.mkdir(parents=True)
    (other.folder / "Pulumi.yaml").write_text((project.folder / "Pulumi.yaml").read_text())
    env = {"PULUMI_BACKEND_URL": backend.as_uri()}
    project.box.run("pulumi", "stack", "init", "--non-interactive", "test", cwd=other.folder, env=env)
    other.stack = project.box.stack(other.folder)
    other.stack.config_file = other.folder / "Pulumi.test.yaml"
    return other, env


def urns_of(project, kind, name):
    """The resources that a provider manages for one object, as `--replace` takes them."""
    return [
        each["urn"]
        for each in project.resources()
        if each.get("custom") and re.search(rf"cpln:index:{kind}\$.*::{project.org}/{name}$", each["urn"])
    ]


def assert_parts_stay_as_they_move_into_their_owners(project):
    start = """
    web = Workload("web", gvc=Gvc("shop", org=org, locations=[FRANKFURT]), image="web:1", port=8080)
    ana, grants, routes = "ana@example.com", {"view": ["ana@example.com"]}, {"/web": web}
    """
    as_parts = """
    team = Group("team", org=org, shared=True)
    access = Policy("access", org=org, targets="all", target_kind="gvc", shared=True)
    domain = Domain("example.com", org=org, routes={"/": web}, shared=True)
    GroupMember("ana", group=team, member=ana)
    PolicyBinding("ana", policy=access, grants=grants)
    DomainRoute("web", domain=domain, routes=routes)
    """
    in_their_owners = """
    Group("team", org=org, members=[ana], shared=True)
    Policy("access", org=org, targets="all", target_kind="gvc", grants=grants, shared=True)
    Domain("example.com", org=org, routes={"/": web, **routes}, shared=True)
    """
    project.api.add_txt_record("_cpln.example.com", project.org)
    for program in (as_parts, None, in_their_owners):
        assert "outside Pulumi" not in project.up(program and start + program)
        objects = project.objects()
        routes = objects["domain/example.com"]["spec"]["ports"][0]["routes"]
        assert members_of(objects["group/team"]) == ["ana@example.com"]
        assert grants_of(objects["policy/access"]) == [("view", "ana@example.com")]
        assert sorted(route["prefix"] for route in routes) == ["/", "/web"]
