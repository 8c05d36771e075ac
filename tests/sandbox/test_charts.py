"""The built-in operator chart beside the vendor's."""

import tarfile

import pytest
from ruamel.yaml import YAML

from cpln_sandbox.charts.crds import operator_crds
from cpln_sandbox.charts.repository import serve_charts
from support import SHARED, needs_shared

VENDOR_CHART = SHARED / "vendor/cpln-operator-0.5.0.tgz"

pytestmark = needs_shared


def differences(own, vendor, path):
    """Where a level that our schema spells out is not the vendor's."""
    if own["type"] != vendor["type"]:
        yield path
    elif own["type"] == "array":
        yield from differences(own["items"], vendor["items"], f"{path}[]")
    elif "properties" in own and not own.get("x-kubernetes-preserve-unknown-fields"):
        ours, theirs = own["properties"], vendor["properties"]
        yield from (f"{path}.{name}" for name in (ours.keys() ^ theirs.keys()) - {"kind"})
        for name in ours.keys() & theirs.keys():
            yield from differences(ours[name], theirs[name], f"{path}.{name}")


def test_the_crds_agree_with_the_vendors_as_deep_as_they_go():
    with tarfile.open(VENDOR_CHART) as chart:
        crds = [YAML(typ="safe").load(chart.extractfile(m)) for m in chart if "/templates/crd/" in m.name]
    vendors = {crd["spec"]["names"]["kind"]: crd for crd in crds}
    assert operator_crds().keys() == vendors.keys()
    found = []
    for kind, own in operator_crds().items():
        assert own["metadata"]["name"] == vendors[kind]["metadata"]["name"]
        schemas = (crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for crd in (own, vendors[kind]))
        found += differences(*schemas, kind)
    assert found == ["org.status.operator.healthStatusMessage"]  # the operator cannot sync an org at all


@pytest.mark.parametrize("show", ["values", "objects"])
def test_the_release_has_the_vendors_values_and_objects(box, tmp_path, show):
    def of(chart):
        if show == "values":
            return YAML(typ="safe").load(box.run("helm", "show", "values", chart).stdout)
        lines = box.run("helm", "template", "cpln-operator", chart).stdout
        documents = [part for part in lines.split("\n---\n") if "CustomResourceDefinition" not in part]
        objects = filter(None, map(YAML(typ="safe").load, documents))
        return sorted((found["kind"], found["metadata"]["name"]) for found in objects)

    serve_charts(tmp_path / "charts", None)
    assert of(tmp_path / "charts" / VENDOR_CHART.name) == of(VENDOR_CHART)
