"""The README and the quick start, followed by someone who has only the wheel."""

import re
import shlex

import pytest

from cpln_sandbox.containers.support import why_no_containers
from support import ROOT
from support.installing import run
from support.pages import blocks, tokens

QUICK_START = "docs/1-start/quick-start.md"
VARYING = (
    r"http://127[\d.:]+|/image/shop:\w+|https://web-[\w.]+\.cpln\.app|\d\d:\d\d:\d\d|restarted \d+ times"
)


def steps(page, until):
    """The fenced blocks before a heading, as (language, text)."""
    for token in tokens(page):
        if token.type == "inline" and token.content == until:
            return
        if token.type == "fence":
            yield token.info, token.content
    raise AssertionError(f"{page} has no heading {until!r}")


def as_script(language, text):
    """A program is saved, and a command that the page marks as failing must fail."""
    if language == "python":
        return f"printf %s {shlex.quote(text)} > __main__.py\n"
    if language in ("py", "dockerfile"):  # Its first line names the file.
        return f"mkdir -p app && printf %s {shlex.quote(text)} > {text.split()[1]}\n"
    commands = re.sub(r"(?m)^(.*?) +# fails$", r"if \1; then exit 1; fi", text)
    return "".join(f"{{ {line}; }} || exit\n" for line in commands.splitlines())


def comparable(text):
    return " ".join(re.sub(VARYING, "*", text).split())


def follow(page_steps, python, folder, installs=False):
    """Runs the steps in one shell, and finds each `text` block in the output of the step before it."""
    script = "trap 'cpln-sandbox down' EXIT\n"
    for number, (language, text) in enumerate(page_steps):
        if not installs:
            text = re.sub(r"(?m)^(python3 -m venv|pip install) .*\n", "", text)
        text = text.replace("/path/to/cpln-components", str(ROOT))
        if language != "text":
            script += f"echo '==step {number}'\n{as_script(language, text)}"
    private = {"CPLN_SANDBOX_HOME": str(folder / ".sandbox"), "CPLN_HOME": str(folder / ".cpln")}
    output = run(python, "/bin/sh", "-c", script, cwd=folder, env=private)
    for number, (language, text) in enumerate(page_steps):
        if language == "text":
            printed = output.partition(f"==step {number - 1}\n")[2].partition("==step")[0]
            for line in text.splitlines():
                assert line == "..." or comparable(line) in comparable(printed), f"{line}\n\n{printed}"
    return output


def test_the_readmes_commands_deploy_a_new_project_and_then_its_program(installed_python, tmp_path):
    # test_demo.py runs `make demo`, and installs the operator.
    program, _make, _operator, commands, printed = steps("README.md", until="Limits")
    deploy = ("sh", commands[1].splitlines()[-1])
    output = follow([commands, printed, program, deploy, printed], installed_python, tmp_path)
    assert f"\n{deploy[1]}\n" in output, "`new` prints another command than the README has"
    assert "acme/shop/db-postgres" in output.rpartition("==step")[2]
    assert "warning" not in output


@pytest.mark.parametrize("installs", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_the_quick_start_deploys_breaks_a_release_and_recovers(installed_python, tmp_path, installs):
    if reason := why_no_containers():
        pytest.skip(reason)
    output = follow(
        list(steps(QUICK_START, until="Run your own Compose application")),
        installed_python,
        tmp_path,
        installs,
    )
    assert "The sandbox is stopped." in output
    assert (tmp_path / "shop/__main__.py").read_text() == blocks(QUICK_START, "python")[0][1]


def test_the_quick_start_takes_a_compose_application_to_a_page(installed_python, tmp_path, docker_compose):
    if reason := why_no_containers():
        pytest.skip(reason)
    (tmp_path / "compose.yaml").write_text('services:\n  web:\n    build: .\n    ports: ["8000:8000"]\n')
    (tmp_path / "index.html").write_text("The shop is open.")
    (tmp_path / "Dockerfile").write_text(
        'FROM python:3.13-slim\nCOPY index.html /\nCMD ["python", "-m", "http.server", "-d", "/"]\n'
    )
    *_, commands = steps(QUICK_START, until="Find a fault, and go back")
    follow([commands, ("text", "The shop is open.")], installed_python, tmp_path)
