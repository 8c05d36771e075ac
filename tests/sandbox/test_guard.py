"""Nothing in a sandbox reaches a real system unless asked. A second loopback server plays the real one."""

import json

import pytest

from cpln_sandbox import SandboxError, logins
from cpln_sandbox.api import ApiServer
from cpln_sandbox.guard.commands import Command, check
from cpln_sandbox.guard.settings import MAY_LEAD_OUTSIDE, leading_outside
from cpln_sandbox.parts import summary
from cpln_sandbox.permission import ALLOW
from support.projects import Project

OURS, THEIRS = "http://127.0.0.1:1", "http://127.0.0.1:2"


def kubeconfig(server):
    return {"clusters": [{"name": "any", "cluster": {"server": server}}]}


@pytest.fixture
def inside(tmp_path, monkeypatch):
    """The variables of a sandbox, and a project in the current folder."""
    (tmp_path / "ours").write_text(json.dumps(kubeconfig(OURS)))
    (tmp_path / "theirs").write_text(f"clusters:\n- cluster:\n    server: {THEIRS}\n")
    (tmp_path / "Pulumi.yaml").write_text("name: shop\nruntime: python\n")
    for name, value in {"CPLN_ENDPOINT": OURS, "KUBECONFIG": tmp_path / "ours", "HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv(ALLOW, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("cpln:endpoint", THEIRS),
        ("kubernetes:kubeconfig", "~/theirs"),
        ("kubernetes:kubeconfig", "ours:theirs"),
        ("kubernetes:kubeconfig", json.dumps(kubeconfig(THEIRS))),
        ("shop:kubeconfig", kubeconfig(THEIRS)),
        ("shop:clusters", [{"kubeconfig": "theirs"}]),
        ("aws:secretKey", "example"),
        ("gcp:credentials", "key.json"),
        ("cloudflare:apiToken", "example"),
        ("azure-native:useMsi", "true"),
    ],
)
def test_a_setting_that_leads_outside_is_found_unless_allowed(inside, monkeypatch, key, value):
    assert MAY_LEAD_OUTSIDE.search(f"{key}: {value}")
    assert list(leading_outside({key: value})) == [key]
    monkeypatch.setenv(ALLOW, f"AWS_*, {key}")
    assert list(leading_outside({key: value})) == []


def test_settings_that_stay_in_the_sandbox_pass(inside):
    settings = {
        "cpln:endpoint": f"{OURS}/",
        "cpln:token": "example",
        "kubernetes:kubeconfig": "ours",
        "shop:kubeconfig": json.dumps(kubeconfig(OURS)),
        "kubernetes:context": "prod",
        "aws:region": "eu-central-1",
        "aws:skipCredentialsValidation": "true",
        "shop:apiToken": "example",
    }
    assert list(leading_outside(settings)) == []


@pytest.mark.parametrize(
    "args",
    [
        ["up", "-c", f"cpln:endpoint={THEIRS}"],
        ["--color", "never", "preview", f"--config=cpln:endpoint={THEIRS}"],
        ["-C", ".", "destroy", f"-ccpln:endpoint={THEIRS}"],
        ["stack", "import", "--file", "state.json"],
    ],
)
def test_an_endpoint_is_refused_on_the_command_line_and_in_a_state(inside, tmp_path, args):
    provider = {"type": "pulumi:providers:pulumi-python", "inputs": {"cpln:endpoint": THEIRS}}
    (tmp_path / "state.json").write_text(json.dumps({"deployment": {"resources": [provider]}}))
    with pytest.raises(SandboxError, match=f"cpln:endpoint in .* leads outside .* {ALLOW}=cpln:endpoint"):
        check(Command("pulumi", args), "")


@pytest.mark.parametrize("file", ["Pulumi.yaml", "Pulumi.prod.yml", "my stacks/Pulumi.prod.yaml"])
def test_a_config_that_pulumi_cannot_show_is_not_run(inside, tmp_path, file):
    (tmp_path / "my stacks").mkdir()
    (tmp_path / "Pulumi.yaml").write_text("name: shop\r\nstackConfigDir: 'my stacks'  # ours\r\n")
    check(Command("false", ["up"]), "")
    (tmp_path / file).write_text(f"config:\n  cpln:endpoint: {THEIRS}\n")
    with pytest.raises(SandboxError, match="cannot check that the stack's config stays"):
        check(Command("false", ["-C", "my stacks", "up"]), "")


def test_uv_as_a_toolchain_gets_the_cause_and_the_way_out_on_a_built_pulumi(inside, tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: shop\nruntime: {name: python, options: {toolchain: uv}}\n")
    check(Command("pulumi", ["up"]), "")
    with pytest.raises(SandboxError, match=r"3\.125, does not know\. Put a published Pulumi on PATH"):
        check(Command("pulumi", ["up"]), "3.125")


def test_logins_are_private_unless_allowed(monkeypatch):
    private = ["AWS_PROFILE", "ARM_CLIENT_ID", "GITHUB_TOKEN", "STRIPE_API_KEY", "PGPASSWORD", "npm_token"]
    others = ["PATH", "PIP_INDEX_URL", "UV_INDEX_MINE_PASSWORD", "GIT_CONFIG_KEY_0", "CPLN_SANDBOX_CACHE"]
    monkeypatch.delenv(ALLOW, raising=False)
    assert list(filter(logins.is_private, private + others)) == private
    monkeypatch.setenv(ALLOW, "AWS_*,GITHUB_TOKEN")
    assert set(private) - set(filter(logins.is_private, private)) == {"AWS_PROFILE", "GITHUB_TOKEN"}


def test_docker_keeps_its_plugins_and_context_and_loses_its_logins(tmp_path, monkeypatch):
    (tmp_path / "own/cli-plugins").mkdir(parents=True)
    own = {"auths": {"registry.invalid": {"auth": "theirs"}}, "credsStore": "theirs", "currentContext": "vm"}
    (tmp_path / "own/config.json").write_text(json.dumps(own))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "own"))
    monkeypatch.setenv(ALLOW, "AWS_*")
    variables = logins.hide_login_files(tmp_path / "logins")
    assert (
        variables["DOCKER_CONFIG"] == str(tmp_path / "logins/docker") and "AWS_CONFIG_FILE" not in variables
    )
    text = (tmp_path / "logins/docker/config.json").read_text()
    assert "theirs" not in text and json.loads(text)["currentContext"] == "vm"
    assert (tmp_path / "logins/docker/cli-plugins").is_dir()


def test_the_summary_names_each_real_part():
    real, stand_ins = summary(cluster=True, operator="/bin/op", provider="/bin/k8s").split("Stand-ins")
    assert "the operator (/bin/op)" in real and "provider (/bin/k8s)" in real and "operator" not in stand_ins
    assert "the operator" in summary(cluster=True, operator=None, provider=None).split("Stand-ins")[1]


def test_an_endpoint_in_the_stacks_config_is_reached_only_if_allowed(cpln_sandbox, tmp_path):
    project = Project(cpln_sandbox, tmp_path, "api")
    with ApiServer(project.org) as real:
        project.stack.set_config("cpln:endpoint", real.endpoint, secret=True)
        assert "cpln:endpoint in the stack's config" in project.up('Group("team", org=org)', fails=True)
        assert real.control.requests(project.org) == [] and project.objects() == {}

        project.up(env={ALLOW: "cpln:endpoint", "CPLN_TOKEN": real.token})
        assert f"/org/{project.org}/group/team" in real.control.objects(project.org)
        state = json.dumps(project.stack.export())
        assert "the imported state" in project.stack.run("stack", "import", input=state, check=False).stderr
