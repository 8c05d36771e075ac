import re

import pytest

from cpln_components.errors import CplnError
from cpln_components.manifests import (
    default_namespace,
    from_custom_resource,
    read_manifests,
    to_custom_resource,
)
from cpln_components.models import UNKNOWN

RESOURCE = """\
apiVersion: cpln.io/v1
kind: volumeset
metadata:
  name: data
  annotations: {cpln.io/resource-policy: keep, cpln.io/name-replacement: db-data}
org: acme
gvc: shop
spec:
  initialCapacity: 10
  performanceClass: general-purpose-ssd
"""
SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: acme
  labels: {app.kubernetes.io/managed-by: cpln-operator}
  annotations: {cpln.io/org: acme, cpln.io/team: data, other/note: x}
type: Dictionary
data:
  password: aHVudGVyMg==
"""


def wrapped(data, namespace="acme"):
    return to_custom_resource(data, org="acme", namespace=namespace)


def test_a_custom_resource_gives_its_org_name_and_policy(write):
    (manifest,) = read_manifests([write(RESOURCE)])
    assert (manifest.org, manifest.gvc, manifest.resource.name, manifest.keep) == (
        "acme",
        "shop",
        "db-data",
        True,
    )


def test_a_secret_is_read_as_the_operator_reads_it(read):
    assert read(SECRET + "stringData: {pin: 007}\n") == [
        {
            "kind": "secret",
            "name": "db",
            "tags": {"cpln.io/team": "data"},
            "type": "dictionary",
            "data": {"password": "hunter2", "pin": "007"},
        }
    ]


@pytest.mark.parametrize(
    ("content", "line", "fix"),
    [
        (RESOURCE.replace("org: acme\n", "") + "  org: acme\n", 10, "move it to the top level"),
        (RESOURCE.replace("gvc: shop\n", "") + "  gvc: shop\n", 10, "move it to the top level"),
        (RESOURCE.replace("org: acme\n", ""), 1, "add `org:`"),
        (RESOURCE.replace("gvc: shop\n", ""), 1, "add `gvc:`"),
        (RESOURCE.replace("org: acme", "org: other"), 6, "but 'acme' was asked for"),
        (RESOURCE.replace("volumeset", "VolumeSet"), 2, "write 'volumeset'"),
        (RESOURCE.replace("volumeset", "mk8s"), 2, "write 'mk8scluster'"),
        (RESOURCE.replace("volumeset", "secret"), 2, "native Secret"),
        (RESOURCE.replace("/v1", "/v2"), 1, "write cpln.io/v1"),
        (RESOURCE.replace(": keep", ": retain"), 5, "write `keep`"),
        (RESOURCE.replace("  name: data\n", ""), 3, "no metadata.name"),
        (RESOURCE + "name: other\n", 11, "second name"),
        (RESOURCE.replace(": 10", ": 1"), 9, "initialCapacity"),
        (SECRET.replace("cpln-operator", "Helm"), 6, "add the label"),
        (SECRET.replace("cpln.io/org: acme, ", ""), 7, "add the annotation `cpln.io/org"),
        (SECRET.replace("namespace: acme", "namespace: controlplane"), 5, "another namespace"),
        (SECRET.replace("aHVudGVyMg==", "hunter2"), 10, "move it to stringData"),
        (SECRET.replace("Dictionary", "docker"), 9, "name it `value`"),
        (SECRET.partition("\ndata:")[0], 1, "has no data"),
        (SECRET.replace("other/note: x", "cpln-components/unsynced: x"), 7, "fix or remove it"),
        (re.sub("labels: .*", "labels: [a]", SECRET), 6, "must be a mapping"),
    ],
)
def test_one_mistake_gives_one_error_with_its_fix(refused, content, line, fix):
    (message,) = refused(content, org="acme").splitlines()
    assert message.startswith(f"m.yaml:{line}: ")
    assert fix in message
    assert "hunter2" not in message


def test_the_operators_credentials_are_not_a_secret_to_sync(read):
    credentials = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: acme, namespace: controlplane}\ndata: {token: eA==}\n"
    )
    assert [data["kind"] for data in read(f"{credentials}---\n{RESOURCE}")] == ["volumeset"]


def test_values_become_text_only_where_the_crds_need_it_and_pending_ones_pass():
    terms = [{"tag": "tier", "value": 1.0}, {"tag": "app", "value": UNKNOWN}, UNKNOWN]
    data = {
        "kind": "gvc",
        "name": "shop",
        "tags": {"a": True, "b": 1.5, "c": UNKNOWN},
        "description": UNKNOWN,
    }
    spec = {"staticPlacement": {"locationQuery": {"spec": {"terms": terms}}}, "tracing": {"sampling": 5}}
    resource = wrapped(data | {"spec": spec}, "acme-shop")
    terms[0]["value"] = "1"
    assert resource == {
        "apiVersion": "cpln.io/v1",
        "kind": "gvc",
        "metadata": {"name": "shop", "namespace": "acme-shop"},
        "org": "acme",
        "tags": {"a": "true", "b": "1.5", "c": UNKNOWN},
        "description": UNKNOWN,
        "spec": spec,
    }


def test_a_name_that_kubernetes_would_refuse_is_replaced():
    first, second = (
        wrapped({"kind": "domain", "name": name}) for name in ("a_b.example.com", "A_b.example.com")
    )
    assert re.fullmatch("a-b-example-com-[0-9a-f]{8}", first["metadata"]["name"])
    assert first["metadata"]["name"] != second["metadata"]["name"]
    assert from_custom_resource(first) == {"kind": "domain", "name": "a_b.example.com"}


def test_a_secret_becomes_a_labelled_secret_and_loses_nothing():
    tags = {"cpln.io/owner": "me", "team": "data"}
    data = {"kind": "secret", "name": "hub", "description": "d", "tags": tags, "type": "docker", "data": "{}"}
    secret = wrapped(data)
    assert (secret["type"], secret["data"]) == ("docker", {"value": "e30="})
    assert secret["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "cpln-operator"}
    assert secret["metadata"]["annotations"].items() >= {"cpln.io/org": "acme", "cpln.io/owner": "me"}.items()
    assert from_custom_resource(secret) == data


@pytest.mark.parametrize(
    ("fields", "namespace", "cause"),
    [
        ({"type": "ecr", "data": {}}, "acme", "repos"),
        ({"type": "dictionary"}, "acme", "empty secret"),
        ({"type": "dictionary", "data": {"a": UNKNOWN}}, "acme", "known"),
        ({"type": "dictionary", "data": {"a": "b"}}, "controlplane", "another namespace"),
    ],
)
def test_a_secret_that_would_not_sync_whole_is_refused(fields, namespace, cause):
    with pytest.raises(CplnError, match=cause):
        wrapped({"kind": "secret", "name": "db"} | fields, namespace)


def test_namespaces():
    assert (default_namespace("acme"), default_namespace("acme", "shop")) == ("acme", "acme-shop")
    assert default_namespace("controlplane") != "controlplane"
    assert len(default_namespace("acme", "g" * 58)) == 63
    assert default_namespace("acme", "g" * 64) == "acme-" + "g" * 49 + "-07848a29"
    assert default_namespace("acme", "g" * 63) != default_namespace("acme", "g" * 64)
