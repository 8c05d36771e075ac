"""Real manifests, and the same with seeded damage."""

import copy
import random
from fnmatch import fnmatch

import pytest
from ruamel.yaml import YAML

from cpln_components.models import UNKNOWN, InvalidObject, links_of, parse, to_api, warnings_of
from cpln_components.models.compare import canonical, differences, minimal, reconciled
from support import SHARED, needs_shared

pytestmark = needs_shared

CONTEXT = {"org": "acme", "gvc": "demo"}
# File patterns, and a word of the reason. The rest that SOURCES.md lists are custom resources.
INVALID = {
    "examples/rendered/tailscale.yaml": "data.authkey",
    "examples/postgres/single-node.yaml": "YOUR_GVC_HERE",
    "examples/postgres/single-node-restore-from-s3.yaml": "YOUR_GVC_HERE",
    "examples/readme/todo-react-express/*": "MY_ORG",
    "ai-plugin/skills/external-logging-L57.yaml": "ORG",
    "ai-plugin/skills/domain-L*": "GVC",
    "ai-plugin/skills/ipset-load-balancing-L*": "GVC",
    "ai-plugin/skills/stateful-storage-L*": "GVC",
}
JUNK = [None, UNKNOWN, "", "x", "//secret/x", 0, -1, 1e30, True, [], [None], [[]], {}, {1: {}}, {"name": []}]


@pytest.fixture(scope="module")
def corpus():
    root, yaml = SHARED / "corpus", YAML(typ="safe", pure=True)
    return [
        (path.relative_to(root).as_posix(), document)
        for path in sorted(root.rglob("*.yaml"))
        for document in yaml.load_all(path)
        if document and "apiVersion" not in document
    ]


@pytest.fixture(scope="module")
def valid(corpus):
    return [data for name, data in corpus if not any(fnmatch(name, pattern) for pattern in INVALID)]


def test_only_the_invalid_files_are_refused(corpus):
    refused = {}
    for name, data in corpus:
        try:
            parse(data)
        except InvalidObject as error:
            refused[name] = str(error)
    reasons = {name: why for name, _ in corpus for pattern, why in INVALID.items() if fnmatch(name, pattern)}
    assert len(corpus) == 825
    assert refused.keys() == reasons.keys()
    assert all(reasons[name] in message for name, message in refused.items())


def test_nothing_is_lost_on_the_way_through_a_model_or_an_export(valid):
    for data in valid:
        sent = to_api(parse(data))
        assert to_api(parse(sent)) == sent
        assert canonical(sent, **CONTEXT) == canonical(data, **CONTEXT)
        short = minimal(data, org="acme")
        assert differences(to_api(parse(short)), data, **CONTEXT) == []


def damaged(data, chance):
    data = node = copy.deepcopy(data)
    while True:
        key = chance.choice([k for k in node if k != "kind"] if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and chance.random() < 0.85):
            node[key] = chance.choice(JUNK)
            return data
        node = node[key]
        if isinstance(node, dict) and set(node) == {"kind"}:
            return data


def test_damage_is_refused_or_understood(valid):
    chance = random.Random(4)
    refused = 0
    for original in valid:
        data = damaged(original, chance)
        try:
            resource = parse(data)
        except InvalidObject:
            refused += 1
            continue
        assert all(fault.warning for fault in warnings_of(resource))
        assert all(link.name for _, link in links_of(resource))
        sent = to_api(resource)
        assert differences(reconciled(sent, original, **CONTEXT), original, **CONTEXT) == []
    assert 0 < refused < len(valid)
