"""Public Compose projects from `../shared`, made whole with stubs for the files that were not copied."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cpln_sandbox import tools
from support import SHARED

CORPUS = SHARED / "compose"
PROJECTS = sorted(each.parent.name for each in CORPUS.glob("*/SOURCE.json"))
_DOCKERFILES = {
    "django-example": {"Dockerfile": ("assets", "app")},
    "fastapi-template": {"backend/Dockerfile": ()},
    "nginx-flask-mysql": {"backend/Dockerfile": ("builder",), "proxy/Dockerfile": ()},
    "voting-app": {"vote/Dockerfile": ("dev",), "result/Dockerfile": (), "worker/Dockerfile": ()},
}


def checked_out(name, parent):
    """Copies a project as its owner would have it, and returns its Compose files."""
    folder = Path(shutil.copytree(CORPUS / name, parent / name))
    source = json.loads((folder / "SOURCE.json").read_text())
    if source.get("env_example") not in (None, ".env"):
        shutil.copy(folder / source["env_example"], folder / ".env")
    if name == "fastapi-template":  # Its file demands it.
        (folder / ".env").write_text((folder / ".env").read_text() + "\nDOMAIN=example.com\n")
    for path, kind in source["bind_sources"].items():
        file = folder / path / "stub.conf" if kind == "directory" else folder / path
        if kind in ("directory", "file") and not file.exists() and file.resolve().is_relative_to(folder):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("# stub\n")
    for path, stages in _DOCKERFILES.get(name, {}).items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(
            "".join(f"FROM scratch AS {each}\nLABEL a=b\n" for each in stages or ["all"])
        )
    return [folder / file for file in source["files"]]


@pytest.fixture
def docker_compose(monkeypatch, tmp_path_factory):
    """Puts conda-forge's Docker Compose on PATH, and hides this machine's own images."""
    for name in ("DOCKER_HOST", "CONTAINER_HOST"):
        monkeypatch.setenv(name, f"unix://{tmp_path_factory.getbasetemp()}/none")
    monkeypatch.setenv("PATH", str(tools.docker_compose().parent), prepend=os.pathsep)
    for name in [name for name in os.environ if name.startswith(("COMPOSE_", "AWS_"))]:
        monkeypatch.delenv(name)
