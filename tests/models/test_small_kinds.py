"""Agents, audit contexts, IP sets, locations and service accounts."""

import pytest

from cpln_components.models import AgentStatus, InvalidObject, compare, parse, to_api


@pytest.mark.parametrize(
    ("declared", "from_server"),
    [
        ({"kind": "agent"}, {"status": {"protocolVersion": "v2"}}),
        ({"kind": "auditctx"}, {"origin": "default"}),
        ({"kind": "serviceaccount"}, {"origin": "default", "keys": [{"name": "s1", "key": "hunter2"}]}),
        ({"kind": "location", "provider": "byok"}, {"origin": "custom", "status": {"ipRanges": []}}),
    ],
)
def test_what_the_server_writes_is_dropped(declared, from_server):
    declared = declared | {"name": "one"}
    assert to_api(parse(declared | from_server | {"id": "1", "version": 3})) == declared


@pytest.mark.parametrize(
    ("data", "field"),
    [
        ({"kind": "ipset"}, "spec"),
        ({"kind": "ipset", "spec": {"link": "//secret/db"}}, "spec.link"),
        (
            {"kind": "ipset", "spec": {"locations": [{"name": "aws-us-east-2", "retentionPolicy": "keep"}]}},
            "spec.locations[0].name",
        ),
        ({"kind": "location", "provider": "own"}, "provider"),
    ],
)
def test_is_refused(data, field):
    with pytest.raises(InvalidObject) as refused:
        parse(data | {"name": "one"})
    assert [fault.field for fault in refused.value.faults] == [field]


def test_a_location_need_not_declare_its_region():
    declared = {"kind": "location", "name": "aws-us-east-2", "provider": "aws"}
    assert compare.differences(declared, declared | {"region": "us-east-2"}, org="acme") == []


def test_an_agents_token_is_not_printed():
    status = AgentStatus.model_validate({"bootstrapConfig": {"registrationToken": "hunter2"}})
    assert status.bootstrap_config.registration_token == "hunter2"
    assert "hunter2" not in f"{status} {status!r}"
