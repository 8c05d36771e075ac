"""Other people's manifests."""

from pathlib import Path

import pytest

from cpln_components.manifests import scan_manifests
from support import SHARED, needs_shared

pytestmark = needs_shared
CORPUS = SHARED / "corpus"
INVALID = {
    "ai-plugin/skills/domain-L45.yaml": "GVC",
    "ai-plugin/skills/external-logging-L57.yaml": "ORG",
    "ai-plugin/skills/ipset-load-balancing-L25.yaml": "GVC",
    "ai-plugin/skills/k8s-operator-L48.yaml": "ORG",
    "ai-plugin/skills/k8s-operator-L71.yaml": "ORG",
    "ai-plugin/skills/stateful-storage-L35.yaml": "GVC",
    "ai-plugin/skills/stateful-storage-L84.yaml": "GVC",
    "examples/postgres/single-node-restore-from-s3.yaml": "YOUR_GVC_HERE",
    "examples/postgres/single-node.yaml": "YOUR_GVC_HERE",
    "examples/readme/todo-react-express/README-L13.yaml": "MY_ORG",
    "examples/readme/todo-react-express/README-L33.yaml": "MY_ORG",
    "examples/rendered/tailscale.yaml": "data.authkey: is empty",
}


@pytest.fixture(scope="module")
def scan():
    return scan_manifests([CORPUS])


def test_only_the_invalid_files_are_refused(scan):
    assert {Path(error.file).relative_to(CORPUS).as_posix() for error in scan.errors} == set(INVALID)
    assert (len(scan.files), len(scan.manifests)) == (119, 817)


@pytest.mark.parametrize(("file", "reason"), INVALID.items())
def test_each_for_its_reason(scan, file, reason):
    first = next(error for error in scan.errors if error.file == str(CORPUS / file))
    assert reason in first.message
    assert (
        reason.removeprefix("data.").partition(":")[0]
        in (CORPUS / file).read_text().splitlines()[first.line - 1]
    )
