"""`--to python -o` replaces only what it wrote itself."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path("__main__.py")


@pytest.fixture
def convert(cli):
    Path("a.yaml").write_text("kind: group\nname: deployers\n")
    return lambda *options: cli("convert", "a.yaml", "--org=acme", "--to=python", "-o", PROGRAM, *options)


def test_somebodys_program_needs_force(convert, cli):
    PROGRAM.write_text("import pulumi\n")
    for result in (convert(), cli("export", "--org=acme", "--to=python", "-o", PROGRAM)):
        assert (result.status, "--force" in result.err, PROGRAM.read_text()) == (2, True, "import pulumi\n")
    assert convert("--force").status == 0
    assert "deployers" in PROGRAM.read_text()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text + "print()\n",
        lambda text: text.replace("deployers", "admins"),
        lambda text: text.partition("# Written by")[0],
        lambda text: text.replace("deployers", "de ployers"),
        lambda text: text.replace("deployers", 'de", "ployers'),
        lambda text: text.replace("org=org", "org=(org"),
    ],
)
def test_our_program_needs_it_once_edited(convert, change):
    convert()
    edited = change(PROGRAM.read_text())
    PROGRAM.write_text(edited)
    assert (convert().status, PROGRAM.read_text()) == (2, edited)


def test_our_own_output_is_replaced_even_after_a_formatter(convert):
    assert [convert().status, convert().status] == [0, 0]
    written = PROGRAM.read_bytes()
    style = "format={quote-style='single', line-ending='cr-lf'}"
    subprocess.run(
        [sys.executable, "-m", "ruff", "format", "-q", "--line-length=30", "--config", style], check=True
    )
    assert PROGRAM.read_bytes() != written
    assert (convert().status, PROGRAM.read_bytes()) == (0, written)


@pytest.mark.parametrize(
    "earlier",
    ["", '"""Control Plane objects."""\n\nx = 1\n', '"""Control Plane objects of org acme.\n\nMore.\n"""\n'],
)
def test_an_empty_file_and_the_last_releases_output_are_replaced(convert, earlier):
    PROGRAM.write_text(earlier)
    assert convert().status == 0


@pytest.mark.parametrize("more", ["import os", "for x in ():\n    pass", "pulumi.export('a', 1)", "x = ("])
def test_the_last_releases_output_needs_it_once_it_has_grown(convert, more):
    earlier = '"""Control Plane objects."""\n\nimport pulumi\nfrom cpln_components import Org\n'
    PROGRAM.write_text(f"{earlier}{more}\n")
    assert convert().status == 2
    PROGRAM.write_text(f"{earlier}config = pulumi.Config()\nOrg.api('acme')\n")
    assert convert().status == 0


def test_yaml_does_not_replace_somebodys_program_either(convert):
    PROGRAM.write_text("import pulumi\n")
    assert (convert("--to=manifest").status, PROGRAM.read_text()) == (2, "import pulumi\n")
