import subprocess
import sys

from stacks.manifests import gvcs_for
from support import ROOT

WORKLOAD = (
    "kind: workload\nname: {}\nspec: {{type: standard, containers: [{{name: main, image: 'api:1'}}]}}\n"
)


def demo(*arguments):
    command = [sys.executable, "-m", "stacks.demo", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def checkout():
    return {path: path.stat().st_mtime for path in (ROOT / "stacks").glob("*.*")}


def test_the_demo_deploys_the_platform_and_the_users_manifests(tmp_path):
    (tmp_path / "my app.yaml").write_text(WORKLOAD.format("mine"))
    before = checkout()
    done = demo("--manifests", tmp_path)
    assert done.returncode == 0, done.stderr
    rows = [line.split() for line in done.stdout.splitlines()]
    endpoints = {row[1]: row[2] for row in rows if row[:1] == ["workload"]}
    assert endpoints.keys() == {"storefront/web", "demo/mine"}
    assert all(url.startswith("https://") for url in endpoints.values())
    assert "Stand-ins:" in done.stdout and "Labeler" in done.stderr and checkout() == before


def test_a_bad_manifest_fails_before_anything_starts(tmp_path):
    (tmp_path / "bad.yaml").write_text(WORKLOAD.format("Not_A_Name"))
    done = demo("--manifests", tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "bad.yaml:2" in done.stderr and "Traceback" not in done.stderr


def test_objects_without_a_gvc_go_in_the_only_one_in_sight(tmp_path):
    (tmp_path / "api.yaml").write_text(WORKLOAD.format("api"))
    assert gvcs_for(tmp_path) == (["demo"], "demo")
    (tmp_path / "gvc.yaml").write_text("kind: gvc\nname: own\n")
    assert gvcs_for(tmp_path) == ([], "own")
