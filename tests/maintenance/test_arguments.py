"""Mistakes, and the kubeconfigs that people have."""

import base64
import json
import os

import pytest

from cpln_components import MaintenanceAccess, RbacRule
from cpln_components.errors import CplnError
from cpln_components.manifests.kubeconfig import single_context
from cpln_components.routes.operator.kubeconfig import Connection, Unreachable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "Operator"}, "name 'Operator' is not a Kubernetes name"),
        ({"namespace": None}, "namespace must be a plain string"),
        ({"namespaces": []}, "namespaces is empty"),
        ({"exec": "false"}, "exec must be True or False"),
        ({"extra_rules": [{"verbs": ["get"]}]}, "list of RbacRule"),
        ({"adopt": True, "rotation": 1}, "adopt=True first"),
        ({"waive": {"long-lived-token": " "}}, "each waiver needs a reason"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(CplnError, match=f"MaintenanceAccess '.perator': .*{message}"):
        MaintenanceAccess(**{"name": "operator"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verbs": ["exec"]}, "pods/exec"),
        ({"verbs": []}, "verbs is empty"),
        ({"verbs": "get,list"}, "one list item for each"),
        ({"resources": ["ConfigMap"]}, "lower case"),
        ({"api_groups": ["core"]}, "Leave api_groups out"),
        ({"resource_names": None}, "list of strings"),
    ],
)
def test_a_rule_that_would_allow_nothing_is_refused(options, message):
    with pytest.raises(CplnError, match=message):
        RbacRule(**{"resources": ["pods"], "verbs": ["get"]} | options)


def test_a_lone_string_is_a_list_of_one():
    assert RbacRule(resources="pods", verbs="get") == RbacRule(resources=["pods"], verbs=["get"])


def test_a_kubeconfig_is_text_or_files_and_lends_only_its_cluster(tmp_path, monkeypatch):
    first = single_context(
        "a", {"server": "https://a.example", "certificate-authority": "ca.pem"}, {"token": "t"}
    )
    second = single_context(
        "b", {"server": "https://b.example", "tls-server-name": "b", "extensions": [1]}, {}
    )
    (tmp_path / "ca.pem").write_text("PEM")
    (tmp_path / "first").write_text(json.dumps(first))
    (tmp_path / "second").write_text(json.dumps(second))
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join(str(tmp_path / name) for name in ("gone", "first", "second"))
    )

    inlined = {"server": "https://a.example", "certificate-authority-data": base64.b64encode(b"PEM").decode()}
    assert Connection.parse(None).portable_cluster() == inlined
    for connection in (Connection.parse(None, "b"), Connection.parse(json.dumps(second))):
        assert connection.portable_cluster() == {"server": "https://b.example", "tls-server-name": "b"}
    with pytest.raises(Unreachable, match="no context 'c'"):
        Connection.parse(None, "c")


def test_a_broken_kubeconfig_is_not_quoted():
    with pytest.raises(Unreachable) as error:
        Connection.parse("users:\n- token: [hunter2\n")
    assert "hunter2" not in str(error.value)
