import sys
from types import SimpleNamespace

import pytest

from cpln_components.cli import main
from cpln_sandbox.api import ApiServer


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cpln-components", *map(str, arguments)])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture
def own_api(monkeypatch, tmp_path):
    """An empty org for one test, which the command then reads."""
    with ApiServer() as server:
        monkeypatch.setenv("CPLN_ENDPOINT", server.endpoint)
        monkeypatch.setenv("CPLN_TOKEN", server.token)
        monkeypatch.setenv("CPLN_HOME", str(tmp_path))
        monkeypatch.delenv("CPLN_PROFILE", raising=False)
        yield server.control
