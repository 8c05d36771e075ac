"""Choosing a builder, and the login that it gets. Scripts stand in for the builders."""

import json
import stat

import pytest

from cpln_components import CplnError
from cpln_components.images.builders import Builder, find_builder

HOST = "acme.registry.cpln.io"


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """Puts a script on a PATH that holds nothing else, in an empty home."""
    for name in ("CPLN_BUILDER", "DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))

    def script(name, text=""):
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
        return Builder(name, str(tmp_path / name))

    return script


def test_the_first_builder_that_works_is_taken_unless_one_is_named(install, monkeypatch):
    install("docker", "exit 1")
    podman, buildah = install("podman"), install("buildah")
    assert find_builder() == podman

    monkeypatch.setenv("CPLN_BUILDER", "buildah")
    assert find_builder() == buildah

    monkeypatch.setenv("CPLN_BUILDER", "kaniko")
    with pytest.raises(CplnError, match="Set it to one of docker, podman, buildah"):
        find_builder()


def test_without_a_builder_the_error_says_what_is_wrong_with_each(install):
    install("docker", "echo 'Is the docker daemon running?' >&2; exit 1")

    with pytest.raises(CplnError, match="Install or start Docker, Podman or Buildah") as error:
        find_builder()

    assert "podman is not on PATH" in str(error.value)
    assert "docker version` fails: Is the docker daemon running?" in str(error.value)


def test_docker_gets_a_config_of_its_own_with_the_users_other_logins(install, tmp_path):
    own = {"auths": {"ghcr.io": {}}, "credsStore": "desktop", "credHelpers": {HOST: "cpln", "gcr.io": "gcr"}}
    (tmp_path / ".docker/contexts").mkdir(parents=True)
    (tmp_path / ".docker/config.json").write_text(json.dumps(own))

    env = install("docker").log_in(folder := tmp_path / "login", HOST, "the-login")

    assert env["DOCKER_CONFIG"] == str(folder)
    assert json.loads((folder / "config.json").read_text()) == {
        "auths": {"ghcr.io": {}, HOST: {"auth": "the-login"}},
        "credsStore": "desktop",
        "credHelpers": {HOST: "", "gcr.io": "gcr"},
    }
    assert stat.S_IMODE((folder / "config.json").stat().st_mode) == 0o600
    assert (folder / "contexts").is_dir()
    assert json.loads((tmp_path / ".docker/config.json").read_text()) == own


def test_podman_keeps_its_own_logins(install, tmp_path):
    (tmp_path / ".config/containers").mkdir(parents=True)
    (tmp_path / ".config/containers/auth.json").write_text('{"auths": {"quay.io": {"auth": "theirs"}}}')

    install("podman").log_in(tmp_path / "login", HOST, "ours")

    logins = json.loads((tmp_path / "login/config.json").read_text())["auths"]
    assert logins == {"quay.io": {"auth": "theirs"}, HOST: {"auth": "ours"}}


def test_a_broken_docker_config_is_named_and_not_quoted(install, tmp_path):
    (tmp_path / ".docker").mkdir()
    (tmp_path / ".docker/config.json").write_text('{"auths": hunter2')

    with pytest.raises(CplnError, match=r"config\.json cannot be read as a JSON object") as error:
        install("docker").log_in(tmp_path / "login", HOST, "ours")
    assert "hunter2" not in str(error.value)


def test_each_line_is_reported_and_a_failure_has_the_last_ones_without_secrets(install):
    counting = 'n=0; while [ $n -lt 50 ]; do n=$((n + 1)); echo "step $n"; done'
    builder, lines = install("docker", rf"{counting}; printf 'bad \377 key hunter2\n' >&2; exit 3"), []

    with pytest.raises(CplnError, match="`docker build` exited with 3") as error:
        builder.run(["build"], {}, lines.append, ["hunter2"])

    assert (len(lines), lines[-1]) == (51, "bad \N{REPLACEMENT CHARACTER} key [secret]")
    assert [line.strip() for line in str(error.value).splitlines()[1:]] == lines[-30:]
