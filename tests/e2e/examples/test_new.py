"""`cpln-components new`: what it writes, and what it refuses."""

import re
import shlex
import subprocess
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from cpln_components.cli import app
from cpln_components.cli.new import ProjectTemplate
from cpln_components.commands.starter.shipped import write_new_files
from cpln_components.errors import CplnError
from cpln_sandbox.tools import conda_tool
from support import ROOT
from support.workflow_steps import jobs


def new(*words):
    return CliRunner().invoke(app, ["new", *map(str, words)])


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_text(errors="replace") for path in paths}


def lint(repository):
    subprocess.run(["git", "init", "--quiet"], cwd=repository, check=True)
    linted = subprocess.run([conda_tool("actionlint")], cwd=repository, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


@pytest.mark.parametrize("template", ProjectTemplate)
def test_a_project_is_its_example_with_the_repositorys_workflows_and_policies(template, tmp_path):
    assert new(tmp_path / "shop", "--org", "globex", "--template", template).exit_code == 0
    files = files_in(tmp_path / "shop")
    for name in ("__main__.py", "test_program.py"):
        assert files[name] == (ROOT / "examples" / template / name).read_text()
    copied = {name for name in files if name.startswith(("policies/", ".github/"))} - {
        ".github/workflows/test.yml",
        "policies/PulumiPolicy.yaml",
    }
    assert all(files[name].replace(': "."', ": .") == (ROOT / name).read_text() for name in copied)
    assert {"policies/prod.json", ".github/workflows/preview.yml", ".github/workflows/deploy.yml"} <= copied
    assert (".github/workflows/review.yml" in copied) == (template != "platform")

    def org(stack):
        return YAML(typ="safe").load(files[f"Pulumi.{stack}.yaml"])["config"]["org"]

    assert (org("sandbox"), org("dev"), org("prod")) == ("acme", "globex", "globex-prod")
    assert org("staging") == ("globex-staging" if template == "platform" else "globex")

    lint(tmp_path / "shop")


@pytest.mark.parametrize(("folder", "name"), [("My Shop's_2", "my-shop-s-2"), ("null", "null")])
def test_names_stay_text(folder, name, tmp_path):
    result = new(tmp_path / folder, "--org", "true")
    install, deploy = result.stdout.splitlines()
    assert shlex.split(install)[:2] == ["cd", str(tmp_path / folder)] and deploy.startswith(
        "cpln-sandbox run"
    )
    assert YAML(typ="safe").load(tmp_path / folder / "Pulumi.yaml")["name"] == name
    assert YAML(typ="safe").load(tmp_path / folder / "Pulumi.dev.yaml")["config"]["org"] == "true"


@pytest.mark.parametrize(("template", "option"), [("web-app", " --no-cluster"), ("platform", "")])
def test_it_says_how_to_really_run_the_workloads(template, option, tmp_path):
    last = new(tmp_path / "shop", "--org", "acme", "--template", template).stderr.splitlines()[-1]
    assert last.startswith(f'cpln-sandbox up{option} --containers && eval "$(cpln-sandbox env)" && pulumi ')


def test_it_fills_the_present_folder_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = (".", "--org", "acme", "--name", "shop")
    assert new(*words).stdout.startswith("python3 -m venv")
    (tmp_path / "__main__.py").write_text("mine")
    files, again = files_in(tmp_path), new(*words)
    assert again.exit_code == 2 and " more, so nothing was written" in again.stderr
    assert files_in(tmp_path) == files


def test_a_repository_keeps_its_readme_and_its_gitignore_gains_what_it_lacks(tmp_path):
    mine = {"README.md": "mine", ".gitignore": "__pycache__/\nnode_modules/"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    result = new(tmp_path, "--org", "acme", "--name", "shop")
    files = files_in(tmp_path)
    assert result.exit_code == 0 and files["README.md"] == "mine"
    assert files["README.pulumi.md"].startswith("# shop\n") and "is README.pulumi.md" in result.stderr
    assert f"{len(files) - len(mine)} files" in result.stderr
    assert files[".gitignore"] == mine[".gitignore"] + "\n.venv*/\n.*_cache/\nPulumi.pr-*.yaml\n"
    assert "Added to your .gitignore: .venv*/ .*_cache/ Pulumi.pr-*.yaml\n" in result.stderr


def test_a_write_that_fails_half_way_leaves_no_file(tmp_path):
    with pytest.raises(CplnError, match="can't write to"):
        write_new_files(tmp_path, {"first": "", "x" * 300: ""})
    assert not files_in(tmp_path)


@pytest.mark.parametrize(
    ("obstacle", "said"),
    [("__main__.py", "already has __main__.py"), (".github", ".github, which is not a folder")],
)
def test_it_writes_all_or_nothing_and_overwrites_nothing(obstacle, said, tmp_path):
    (tmp_path / obstacle).write_text("mine")
    result = new(tmp_path, "--org", "acme", "--name", "shop")
    assert (result.exit_code, result.stdout) == (2, "") and said in result.stderr
    assert files_in(tmp_path) == {obstacle: "mine"}
    assert list(tmp_path.iterdir()) == [tmp_path / obstacle]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("2048 --org acme", "--name"),
        ("1_App --org acme", "the folder's name '1_App' cannot name the project"),
        ("cpln --org acme", "`cpln:` already have a meaning"),
        ("shop --org Acme", "is not a name"),
        ("shop --org acme --template rails", "web-app"),
        ("shop", "--org"),
    ],
)
def test_a_wrong_call_writes_nothing(words, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = new(*words.split())
    assert result.exit_code == 2 and said in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("folder", ["infra", "deploy/my: app's #1 é"])
def test_workflows_go_to_the_repositorys_root_and_know_the_folder(folder, tmp_path):
    (tmp_path / ".git").mkdir()
    assert new(tmp_path / folder, "--org", "acme", "--name", "shop").exit_code == 0
    assert not (tmp_path / folder / ".github").exists()
    everything = [job for file in tmp_path.glob(".github/workflows/*.yml") for job in jobs(file).values()]
    with_code = [job for job in everything if "actions/checkout" in str(job.get("steps"))]
    assert [job["defaults"]["run"]["working-directory"] for job in with_code] == [folder] * 3


def test_two_projects_of_a_repository_share_no_workflow_queue_or_comment(tmp_path):
    (tmp_path / ".git").mkdir()
    for name in ("shop", "blog"):
        assert new(tmp_path / name, "--org", "acme").exit_code == 0
    lint(tmp_path)
    shared = r"workflows/[-\w.]+|workflow run \S+|(?:concurrency|group): .+|<!-- .*? -->|\Aname: .*"
    found = {True: set(), False: set()}
    for name, text in files_in(tmp_path / ".github/workflows").items():
        found[name.startswith("blog-")] |= set(re.findall(shared, text))
    assert len(found[True]) == len(found[False]) > 10 and not found[True] & found[False]


@pytest.mark.parametrize(
    ("present", "words", "installs", "options"),
    [
        ("pyproject.toml", "infra", "pip install -r requirements-dev.txt", {"toolchain": "pip"}),
        ("uv.lock", "infra", "uv sync", {"virtualenv": ".venv"}),
        ("uv.lock", "infra --installer pip", "&& pip install", {"toolchain": "pip"}),
        ("pyproject.toml", "infra --installer uv", "uv sync", {"virtualenv": ".venv"}),
        ("pyproject.toml", ".", "&& pip install -r requirements-dev.pulumi.txt", {"toolchain": "pip"}),
        ("requirements.txt", ".", "python3 -m venv .venv-pulumi", {"toolchain": "pip"}),
        ("uv.lock", ".", "uv pip install -r requirements-dev.pulumi.txt", {"toolchain": "pip"}),
    ],
)
def test_it_fits_in_with_an_applications_packages(present, words, installs, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()
    Path(present).write_text("mine")
    result = new(*words.split(), "--org", "acme", "--name", "shop")
    assert (result.exit_code, Path(present).read_text()) == (0, "mine") and installs in result.stdout
    assert YAML().load(Path(words.split()[0], "Pulumi.yaml"))["runtime"]["options"] == options


def test_the_project_holds_the_library_and_the_tested_versions(tmp_path):
    new(tmp_path, "--org", "acme", "--name", "shop")
    wheel = (tmp_path / "requirements.txt").read_text().splitlines()[-1].removesuffix("[policy]")
    with zipfile.ZipFile(tmp_path / wheel) as archive:
        held = archive.read("cpln_components/shipped/policies/prod.json")
    assert held == (ROOT / "policies/prod.json").read_bytes()
    pins = (tmp_path / "pinned/constraints.txt").read_text().splitlines()[1:]
    assert f"pulumi=={version('pulumi')}" in pins and all("==" in pin for pin in pins)
