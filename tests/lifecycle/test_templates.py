"""The vendor's published templates go up on both routes and are stored whole."""

import pytest
from ruamel.yaml import YAML

from projects import FRANKFURT, ORGS, give_operator_a_key, new_org
from support import SHARED, needs_shared

TEMPLATES = sorted((SHARED / "corpus/templates").glob("*.yaml"))
SAMPLE = [path for path in TEMPLATES if path.name.startswith(("manticore", "umami", "unleash"))]
BATCHES = [pytest.param(SAMPLE, id="sample")] + [
    pytest.param(TEMPLATES[start::4], id=f"quarter{start}", marks=pytest.mark.exhaustive)
    for start in range(4)
]


def missing_from(stored, written, path=()):
    """The leaves of a manifest that the stored object lacks, judged without the library's comparison."""
    if isinstance(written, dict) and isinstance(stored, dict):
        return [
            lost
            for key, value in written.items()
            for lost in missing_from(stored.get(key), value, (*path, key))
        ]
    if isinstance(written, list) and isinstance(stored, list):
        unmatched = [item for item in written if all(missing_from(other, item) for other in stored)]
        return [path] * bool(unmatched or len(stored) > len(written))
    if written in (None, {}, []) or str(stored).lower() == str(written).lower():
        return []
    is_link = (
        isinstance(written, str) and written.startswith("/") and str(stored).endswith(written.lstrip("/"))
    )
    return [] if is_link else [path]


@needs_shared
@pytest.mark.parametrize("paths", BATCHES)
def test_templates_are_stored_with_no_field_lost_or_changed(project, paths, tmp_path):
    """They reuse names, so each gets an org of its own."""
    program, written = "", {}
    for path in paths:
        org = new_org(project.box, prefix=project.org)
        project.api.refuse_dangling_links(org, refuse=False)  # some name secrets that are made elsewhere
        if project.route == "operator":
            give_operator_a_key(project.box, org)
        copy = tmp_path / path.name
        copy.write_text(path.read_text().replace("/org/acme/", f"/org/{org}/"))
        documents = [each for each in YAML(typ="safe").load_all(copy) if each]
        gvc = next((each["name"] for each in documents if each["kind"] == "gvc"), None)
        program += f"org = {ORGS[project.route].format(org)}\n"
        program += "" if gvc else f"Gvc('demo', org=org, locations=[{FRANKFURT!r}])\n"
        program += f"load_manifests({str(copy)!r}, org=org, gvc={gvc or 'demo'!r}, allow_delete=True)\n"
        for each in documents:
            scope = f"gvc/{gvc or 'demo'}/" if each["kind"] in ("workload", "identity", "volumeset") else ""
            written[f"/org/{org}/{scope}{each['kind']}/{each['name']}"] = each
    project.up(program)
    for link, document in written.items():
        if document["kind"] == "secret" and project.route == "operator":  # a Secret has no place for these
            document = {key: value for key, value in document.items() if key not in ("description", "tags")}
        if document.get("spec", {}).get("type") == "stateful":  # Control Plane itself drops this
            (document["spec"].get("rolloutOptions") or {}).pop("maxUnavailableReplicas", None)
        assert missing_from(project.api.objects(link.split("/")[2])[link], document) == [], link
    project.assert_settled()
