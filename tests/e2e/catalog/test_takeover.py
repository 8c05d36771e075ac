"""`Template(..., adopt=True)` on a release that `cpln helm` or the vendor's catalog installed."""

import re
import shutil

import pytest

from cpln_components.charts.chart import Chart, ChartRelease
from cpln_components.models.kinds import KINDS
from cpln_sandbox import Sandbox
from support import SHARED, needs_shared, old_owners
from support.projects import FRANKFURT, Project, assert_hidden

VENDORS = SHARED / "vendor/catalog"
MY_RELEASE = """
values = {{
    "labels": {{"tier": "gold", "zone": "north", "app.io/rank": "7th"}},
    "greeting": "hello,\\nworld\\n",
    "auth": {{"password": pulumi.Output.secret({password!r})}},
    "replicas": 2,
    "storage": {{"enabled": {storage}}},
}}
shop = Gvc.existing("shop", org=org)
Template("my", chart={chart!r}, gvc=shop, values=values, tags={{"owner": "sam"}}, adopt=True)
"""


@pytest.fixture
def installed(tmp_path, helm):
    """A project in an org where the vendor's CLI has installed the notes chart as `my`, and upgraded it."""
    with Sandbox(cluster=False) as box:
        old_owners.put_back(box.api, "notes")
        yield Project(box, tmp_path / "project", "api", org="acme")


def test_a_release_is_taken_over_with_its_ids_and_then_let_go_of(installed, notes):
    project, ids = installed, installed.ids()
    records = sorted(link for link in ids if link.startswith("secret/cpln-helm-release-"))

    newer = shutil.copytree(notes, project.folder / "newer")
    (newer / "Chart.yaml").write_text((notes / "Chart.yaml").read_text().replace("1.0.0", "2.0.0"))
    wrong = MY_RELEASE.format(password=old_owners.PASSWORD, storage=False, chart="newer")
    output = project.preview(wrong, fails=True)
    assert "the Helm release has version 1.0.0 of its chart, not 2.0.0" in output
    assert "also has /org/acme/gvc/shop/volumeset/my-data, which these values do not render" in output
    assert "workload acme/shop/my-notes exists, is not in this stack's state, and cannot be adopted" in output

    output += project.up(MY_RELEASE.format(password=old_owners.PASSWORD, storage=True, chart=str(notes)))
    assert project.ids() == ids
    assert "Adopt volumeset acme/shop/my-data from Helm release my" in output
    assert "cpln_catalog_template or a cpln_helm_release, first run `terraform state rm`" in output
    assert_hidden([old_owners.PASSWORD], output, str(project.resources()))
    for link, live in project.objects().items():
        if link not in (*records, "gvc/shop"):
            assert "cpln.io/owner" in live["tags"] and "cpln/release" not in live["tags"], link

    to_delete = set(re.findall(r"cpln (secret) delete (\S+) --org acme", output))
    assert sorted("/".join(each) for each in to_delete) == records
    for link in records:
        project.console("DELETE", link)
    assert "Helm release" not in project.preview(None, "--refresh", "--expect-no-changes")


@needs_shared
@pytest.mark.exhaustive
@pytest.mark.usefixtures("helm")
def test_a_release_of_the_vendors_catalog_is_taken_over_on_each_route(project):
    """The hosted installer cannot run here, so the objects are written as its source says that it does."""
    placement = {"staticPlacement": {"locationLinks": [f"//location/{FRANKFURT}"]}}
    project.console("POST", "gvc", {"name": "shop", "spec": placement})
    entries = ChartRelease(Chart(VENDORS / "redis-3.5.1.tgz"), "my", project.org, "shop").render({})
    for body in sorted((each.data for each in entries), key=lambda body: KINDS[body["kind"]].rank):
        marks = {"cpln/marketplace": "true", "cpln/release": "cpln-helm-release-my-0k3f9a1z-v1"}
        if body["kind"] == "workload":
            marks["cpln/secret:my-redis-config"] = "ab12"
        body = {key: value for key, value in body.items() if key != "gvc"}
        collection = f"gvc/shop/{body['kind']}" if KINDS[body["kind"]].in_gvc else body["kind"]
        project.console("POST", collection, body | {"tags": (body.get("tags") or {}) | marks})
    ids, env = project.ids(), {"CPLN_CATALOG": str(VENDORS)}
    output = project.up(
        'Template("my", template="redis", version="3.5.1", gvc=Gvc.existing("shop", org=org), adopt=True)',
        env=env,
    )
    assert project.ids() == ids
    assert "Helm release my manages objects that this update adopts" in output
    project.assert_settled(env)
    assert not [link for link, live in project.objects().items() if "cpln/release" in live["tags"]]
