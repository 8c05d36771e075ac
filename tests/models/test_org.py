import pytest

from cpln_components.models import InvalidObject, Org, links_of, warnings_of

FLUENTD = {"fluentd": {"host": "logs.example.com"}}
LOKI = {"loki": {"endpoint": "https://loki.example.com", "credentials": "//secret/loki"}}
ELASTIC = {"host": "es", "index": "logs", "type": "_doc", "credentials": "//secret/es"}


@pytest.mark.parametrize(
    ("name", "spec", "field"),
    [
        ("index", {}, "name"),
        ("xserve-a", {}, "name"),
        ("acme", {"logging": {}}, "spec.logging"),
        ("acme", {"logging": FLUENTD | LOKI}, "spec.logging.loki"),
        ("acme", {"logging": {"elastic": {}}}, "spec.logging.elastic"),
        ("acme", {"logging": LOKI, "extraLogging": [FLUENTD] * 4}, "spec.extraLogging"),
        ("acme", {"sessionTimeoutSeconds": 899}, "spec.sessionTimeoutSeconds"),
        ("acme", {"observability": {"logsRetentionDays": 3651}}, "spec.observability.logsRetentionDays"),
        ("acme", {"authConfig": {"domainAutoMembers": ["@a.com"]}}, "spec.authConfig.domainAutoMembers[0]"),
    ],
)
def test_is_refused(name, spec, field):
    with pytest.raises(InvalidObject) as refused:
        Org(name=name, spec=spec)
    assert [fault.field for fault in refused.value.faults] == [field]


def test_extra_logging_alone_only_warns_because_the_org_may_have_logging_already():
    (warning,) = warnings_of(Org(name="acme", spec={"extraLogging": [FLUENTD]}))
    assert warning.field == "spec.extraLogging"


def test_the_secrets_of_every_destination_are_links():
    org = Org(name="acme", spec={"logging": LOKI, "extraLogging": [{"elastic": {"generic": ELASTIC}}]})
    assert [link.name for _, link in links_of(org)] == ["loki", "es"]


def test_a_password_is_not_printed():
    org = Org(name="acme", spec={"logging": {"elastic": {"generic": ELASTIC | {"password": "hunter2"}}}})
    assert "hunter2" not in repr(org)
