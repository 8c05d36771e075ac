import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

GOOD = "kind: agent\nname: vpn\n"
BAD = GOOD + "descripton: 100%\n"


def test_a_good_file_prints_only_a_summary(cli):
    Path("a.yaml").write_text(GOOD)
    result = cli("validate", ".")
    assert (result.status, result.out, result.err) == (
        0,
        "",
        "1 valid object in 1 file: 0 errors, 0 warnings\n",
    )


def test_a_fault_is_one_line_and_status_1(cli):
    Path("a.yaml").write_text(BAD)
    result = cli("validate", "a.yaml")
    assert result.status == 1
    assert (
        result.out
        == "a.yaml:3: error: agent 'vpn': descripton: is not a known field; did you mean 'description'?\n"
    )


def test_warnings_alone_pass(cli):
    for name in ("a.yaml", "b.yaml"):
        Path(name).write_text(GOOD)
    result = cli("validate", ".")
    assert (result.status, result.out.startswith("b.yaml:1: warning: ")) == (0, True)


def test_json(cli):
    Path("a.yaml").write_text(BAD)
    report = json.loads(cli("validate", "a.yaml", "--format", "json").out)
    (finding,) = report.pop("findings")
    assert report == {"valid": False, "files": 1, "objects": 0, "errors": 1, "warnings": 0}
    assert finding.items() >= {"file": "a.yaml", "line": 3, "severity": "error"}.items()


@pytest.mark.parametrize(
    ("form", "start"),
    [
        ("github", "::error file=a%2Cb.yaml,line=3::agent 'vpn': 5%25%0A::stop"),
        ("text", "a,b.yaml:3: error: agent 'vpn': 5%\\n::stop"),
    ],
)
def test_a_key_cannot_break_out_of_its_line(cli, form, start):
    Path("a,b.yaml").write_text(GOOD + '"5%\\n::stop": x\n')
    (line,) = cli("validate", "a,b.yaml", "--format", form).out.splitlines()
    assert line.startswith(start)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.yaml"], "no file or folder 'gone.yaml'"),
        ([], "Missing argument"),
        ([".", "--gvc", "Shop"], "'Shop' is not a name"),
        ([".", "--format", "xml"], "'xml' is not one of"),
    ],
)
def test_a_wrong_call_is_status_2(cli, arguments, cause):
    result = cli("validate", *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err.splitlines()[-1]


def test_version_and_help(cli):
    assert cli("--version").out == f"cpln-components {version('cpln-components')}\n"
    assert "--install-completion" in cli("--help").out
    assert "cpln-components validate deploy/" in cli("validate", "--help").out


def test_reads_standard_input_and_imports_no_pulumi():
    command = [sys.executable, "-X", "importtime", "-m", "cpln_components.cli", "validate", "-"]
    result = subprocess.run(command, input=GOOD, text=True, capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "1 valid object" in result.stderr
    assert "pydantic" in imported
    assert not imported & {"pulumi", "httpx", "grpc"}
