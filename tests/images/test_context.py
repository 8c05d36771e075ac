"""What goes into an image's tag, and what `.dockerignore` keeps out of it."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

from cpln_components import CplnError
from cpln_components.images.building import Build
from cpln_components.images.context import BuildContext


def write(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("x")


def sent(app, *arguments):
    """The files that a builder gets, but for the two that every test has."""
    files = {path for path in BuildContext.read(app, *arguments).files if not (app / path).is_dir()}
    return files - {"Dockerfile", ".dockerignore"}


# Docker's own matcher gives these verdicts.
@pytest.mark.parametrize(
    ("patterns", "ignored", "kept"),
    [
        ("*.log", "a.log", "sub/a.log a.logs"),
        ("build", "build/a/b", "src/build/a builds"),
        ("/build/", "build/a", "src/build"),
        ("./src/../build", "build", "src/a"),
        ("**/*.log", "a.log x/y/a.log", "a.logs"),
        ("**.log", "a.log x/a.log", "alog"),
        ("**/cache", "cache/a x/cache/b", "xcache/a"),
        ("docs/**/draft", "docs/draft docs/a/b/draft", "draft docs/redraft"),
        ("docs/**", "docs/a docs/b/c", "docs2/a"),
        ("^tmp**", "^tmp1/a", "tmp1 other"),
        ("*/tmp?", "a/tmp1", "tmp1 a/b/tmp1 a/tmp"),
        ("v[0-2] w[^a] x[!a]", "v1 wb x! xa", "v3 wa xb"),
        (r"what\?", "what?", "whats"),
        ("c++(old)$.*", "c++(old)$.h", "cc(old).h"),
        ("#notes ../a .", "", "#notes a"),
        ("*.md !README.md", "a.md", "README.md"),
        ("!README.md *.md", "README.md", "a"),
        ("log/* !log/.keep", "log/a.log", "log/.keep"),
        ("* !src src/secrets", "a src/secrets/key", "src/lib/a"),
        ("vendor !vendor/*/LICENSE", "vendor/a/code vendor/LICENSE", "vendor/a/LICENSE"),
        ("** !**/*.go", "a/b.txt", "a.go a/b/c.go"),
    ],
)
def test_patterns_mean_what_they_do_to_docker(app, patterns, ignored, kept):
    (app / ".dockerignore").write_text("\n".join(patterns.split()))
    write(app, *ignored.split(), *kept.split())

    assert sent(app) == set(kept.split())


@pytest.mark.parametrize("patterns", ["conf/key\n!conf", "conf\n!conf/key\nconf"])
def test_a_file_is_left_out_where_dockers_two_builders_disagree(app, patterns):
    (app / ".dockerignore").write_text(patterns)
    write(app, "conf/key")

    assert sent(app) == set()


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf.env\r\n*.key\r\n",
        b".env\r*.key",
        b"  .env\t\n\n*.key /\n",
        b"# cl\xe9s\n.env\n*.key",
    ],
)
def test_an_ignore_file_may_be_saved_in_any_usual_way(app, content):
    (app / ".dockerignore").write_bytes(content)
    write(app, ".env", "a.key", "main.py")

    assert sent(app) == {"main.py"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (".dockerignore", ".env".encode("utf-16"), "saved as UTF-16"),
        (".dockerignore", b".env\ncl\xe9s", r"\.dockerignore:2 is not UTF-8"),
        (".dockerignore", b".env\n[a-", r"\.dockerignore:2: '\[a-' is not a valid pattern"),
        (".dockerignore", b"!", "nothing follows the !"),
        (".containerignore", b".env", "Rename it to .dockerignore"),
    ],
)
def test_an_ignore_file_that_would_not_work_is_refused(app, name, content, message):
    (app / name).write_bytes(content)

    with pytest.raises(CplnError, match=message):
        BuildContext.read(app)


def test_the_locale_changes_neither_what_is_ignored_nor_the_hash(app):
    (app / ".dockerignore").write_bytes("clé.pem".encode())
    write(app, "clé.pem", "été.txt", "zone.txt")
    script = "from cpln_components.images.context import BuildContext as C; print(C.read('.').digest)"
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    digest = subprocess.check_output([sys.executable, "-c", script], cwd=app, env=ascii_only, text=True)

    assert sent(app) == {"été.txt", "zone.txt"}
    assert digest.strip() == BuildContext.read(app).digest


def test_a_dockerfile_may_have_an_ignore_file_of_its_own(app):
    write(app, "a", "b", "docker/web")
    (app / ".dockerignore").write_text("a")
    (app / "docker/web.dockerignore").write_text("b\ndocker")

    assert sent(app, "docker/web") == {"a"}


def test_ignored_folders_are_not_entered(app, monkeypatch):
    (app / ".dockerignore").write_text("**/node_modules\n.git\nlog/*\n!log/.keep\n!*.md")
    write(app, "node_modules/a/b", "web/node_modules/c", ".git/objects/d", "log/old/e", "log/.keep")
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.append(path) or scandir(path))

    BuildContext.read(app)

    assert entered == [str(app), str(app / "log"), str(app / "web")]


def test_the_tag_is_the_same_in_every_release(app):
    write(app, "src/main.py")
    for path, mode in {"Dockerfile": 0o644, "src": 0o755, "src/main.py": 0o755}.items():
        (app / path).chmod(mode)

    assert Build(BuildContext.read(app), {"A": "1"}, "release").tag == "7e5c2eb34100f9b188a2"


@pytest.mark.parametrize("mask", [0o002, 0o027, 0o077, 0])
def test_another_checkout_has_the_same_hash_whatever_its_umask_and_leftovers(app, tmp_path, mask):
    (app / ".dockerignore").write_text("*\n!src/**\n!Dockerfile")
    write(app, "src/main.py")
    other = shutil.copytree(app, tmp_path / "other")
    write(other, "debug.log", "src/__pycache__/a.pyc", "src/gone/__pycache__/a.pyc", "src/.DS_Store")
    write(other, "src/.pytest_cache/v/a", "src/.coverage", "src/gha-creds-1a2b.json")
    (other / "src/empty/too").mkdir(parents=True)
    for path in other.rglob("*"):
        os.utime(path, (0, 0))
        path.chmod((0o2777 if path.is_dir() else 0o666) & ~mask)
    os.mkfifo(other / "src/pipe")

    assert BuildContext.read(other).digest == BuildContext.read(app).digest


def test_a_leftover_that_is_asked_for_stays_and_so_does_a_folder_whose_files_are_ignored(app):
    (app / ".dockerignore").write_text("!**/__pycache__\n!empty\npids/*")
    write(app, "src/__pycache__/a.pyc", "pids/.keep")
    (app / "empty").mkdir()

    assert {"src/__pycache__/a.pyc", "empty", "pids"} <= BuildContext.read(app).files.keys()


@pytest.mark.parametrize("name", [".venv-pulumi", "venv", "deploy/env"])
def test_the_environment_that_deploys_is_left_out_and_an_applications_stays(app, name):
    write(app, "runtime/pyvenv.cfg", "tools/bin/cpln-components")
    before = BuildContext.read(app).digest
    write(app / name, "pyvenv.cfg", "bin/cpln-components", "lib/examples/Pulumi.dev.yaml")

    assert BuildContext.read(app).digest == before
    assert sent(app) >= {"runtime/pyvenv.cfg", "tools/bin/cpln-components"}


def test_of_what_git_ignores_reports_and_logs_are_left_out_and_the_rest_is_named(app):
    (app.parent / ".gitignore").write_text("*.log\n/app/coverage\ndist")
    write(app, "src/coverage/report.py", "src/kept.log")
    subprocess.run(["git", "init", "--quiet"], cwd=app.parent, check=True)
    subprocess.run(["git", "add", "--force", "."], cwd=app, check=True)
    clean = BuildContext.read(app)
    assert {"src/coverage/report.py", "src/kept.log"} <= clean.files.keys()

    write(app, "coverage/index.html", "src/test.log", "out/new/a.log")
    assert BuildContext.read(app) == clean

    write(app, "dist/coverage/main.js")
    assert BuildContext.read(app).git_ignored == ["dist"]
    assert "dist/coverage/main.js" in sent(app)


def test_whatever_changes_the_image_changes_the_hash(app):
    (app / ".dockerignore").write_text("Dockerfile")
    edits = [
        lambda: write(app, "a"),
        lambda: (app / "a").write_text("y"),
        lambda: (app / "a").chmod(0o755),
        lambda: (app / "a").rename(app / "b"),
        lambda: write(app, "folder/.keep"),
        lambda: (app / "link").symlink_to("."),
        lambda: ((app / "link").unlink(), (app / "link").symlink_to("nowhere")),
        lambda: (app / "Dockerfile").write_text("FROM scratch\n"),
        lambda: write(app, "caf\N{LATIN SMALL LETTER E WITH ACUTE} \n"),
    ]
    digests = {BuildContext.read(app).digest}
    for edit in edits:
        edit()
        digests.add(BuildContext.read(app).digest)

    assert len(digests) == len(edits) + 1


def test_a_builder_gets_just_what_was_hashed(app, tmp_path):
    (app / ".dockerignore").write_text(".env")
    write(app, ".env", "bin/run")
    (app / "bin/run").chmod(0o700)
    (app / "outside").symlink_to(tmp_path)
    context = BuildContext.read(app)
    write(app, "later")

    context.copy_to(copy := tmp_path / "copy")

    assert sorted(path.name for path in copy.iterdir()) == [".dockerignore", "Dockerfile", "bin", "outside"]
    assert stat.S_IMODE((copy / "bin/run").stat().st_mode) == 0o755
    assert (copy / "outside").readlink() == tmp_path


def test_a_file_that_changes_after_it_was_hashed_stops_the_build(app, tmp_path):
    write(app, "main.py")
    context = BuildContext.read(app)
    (app / "main.py").write_text("edited")

    with pytest.raises(CplnError, match=r"main\.py changed after the tag was computed"):
        context.copy_to(tmp_path / "copy")
