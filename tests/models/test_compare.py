"""What counts as a difference between a declaration and the live object."""

import copy

import pytest

from cpln_components.models import UNKNOWN, parse
from cpln_components.models.compare import canonical, default_at, differences, minimal, reconciled
from cpln_components.models.values import dotted

ORG = {"org": "acme"}
MAIN = ("spec", "containers", 0)
OPTIONS = ("spec", "defaultOptions")
DECLARED = {
    "kind": "workload",
    "name": "api",
    "tags": {"public": True},
    "spec": {
        "type": "standard",
        "identityLink": "//identity/api",
        "containers": [
            {
                "name": "main",
                "image": "api:1",
                "cpu": "0.5",
                "memory": "1gi",
                "args": ["a", "b"],
                "ports": [{"number": "8080"}, {"number": 8081.0}],
                "env": [{"name": "B", "value": 2}, {"name": "A", "value": "hunter2"}],
                "livenessProbe": {"tcpSocket": {}},
            },
            {"name": "side", "image": "side:1"},
        ],
        "firewallConfig": {"external": {"outboundAllowCIDR": ["10.2.0.0/16", "10.1.0.0/16", "10.2.0.0/16"]}},
        "defaultOptions": {"spot": True},
    },
}
LIVE = {
    "kind": "workload",
    "name": "api",
    "gvc": "shop",
    "description": "api",
    "id": "1234",
    "version": 7,
    "status": {"endpoint": "https://api.example.com"},
    "tags": {"public": "true", "cpln/deployTimestamp": "now", "cpln.io/owner": "us"},
    "spec": {
        "type": "standard",
        "identityLink": "/org/acme/gvc/shop/identity/api",
        "containers": [
            {
                "name": "main",
                "image": "api:1",
                "cpu": "500m",
                "memory": "1Gi",
                "inheritEnv": False,
                "args": ["a", "b"],
                "ports": [{"number": 8080, "protocol": "http"}, {"number": 8081, "protocol": "http"}],
                "env": [{"name": "A", "value": "hunter2"}, {"name": "B", "value": "2"}],
                "livenessProbe": {
                    "tcpSocket": {"port": 8080},
                    "initialDelaySeconds": 60,
                    "periodSeconds": 10,
                },
            },
            {"name": "side", "image": "side:1", "cpu": "50m", "memory": "128Mi", "env": []},
        ],
        "firewallConfig": {
            "external": {"inboundAllowCIDR": [], "outboundAllowCIDR": ["10.1.0.0/16", "10.2.0.0/16"]},
            "internal": {"inboundAllowType": "none", "inboundAllowWorkload": []},
        },
        "defaultOptions": {
            "capacityAI": True,
            "timeoutSeconds": 5,
            "autoscaling": {"metric": "disabled", "target": 95, "minScale": 1, "maxScale": 5},
        },
        "supportDynamicTags": False,
    },
}


def edited(data, path, value):
    data = parent = copy.deepcopy(data)
    for step in path[:-1]:
        parent = parent[step]
    if value is None:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value(parent[path[-1]]) if callable(value) else value
    return data


def changes(declared, live):
    return {dotted(found.path): found.change for found in differences(declared, live, **ORG)}


def test_what_the_server_does_is_no_difference():
    assert changes(DECLARED, LIVE) == {}
    assert repr(reconciled(DECLARED, LIVE, **ORG)) == repr(DECLARED)
    assert canonical(DECLARED, gvc="shop", **ORG) == canonical(LIVE, **ORG)


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        (("description",), "mine", {"description": "added"}),
        (("tags", "team"), "shop", {"tags.team": "added"}),
        (("tags",), None, {"tags.public": "missing"}),
        (("spec", "identityLink"), "/org/other/gvc/shop/identity/api", {"spec.identityLink": "changed"}),
        ((*MAIN, "cpu"), "501m", {"spec.containers[0].cpu": "changed"}),
        ((*MAIN, "args"), None, {"spec.containers[0].args": "missing"}),
        ((*MAIN, "args"), ["b", "a"], {"spec.containers[0].args": "changed"}),
        ((*MAIN, "env", 0, "value"), "x", {"spec.containers[0].env[1].value": "changed"}),
        ((*MAIN, "env", 1), None, {"spec.containers[0].env[0]": "missing"}),
        ((*MAIN, "env"), lambda env: [{"name": "C"}, *env], {"spec.containers[0].env[2]": "added"}),
        ((*MAIN, "livenessProbe"), None, {"spec.containers[0].livenessProbe": "missing"}),
        ((*MAIN, "readinessProbe"), {"tcpSocket": {}}, {"spec.containers[0].readinessProbe": "added"}),
        ((*MAIN, "metrics"), {"port": 80, "path": "/metrics"}, {"spec.containers[0].metrics": "added"}),
        (("spec", "containers", 1), None, {"spec.containers[1]": "missing"}),
        (("spec", "firewallConfig"), None, {"spec.firewallConfig.external.outboundAllowCIDR": "missing"}),
        (
            ("spec", "firewallConfig", "external", "inboundAllowCIDR"),
            ["0.0.0.0/0"],
            {"spec.firewallConfig.external.inboundAllowCIDR": "added"},
        ),
        (("spec", "requestRetryPolicy"), {"retryOn": []}, {"spec.requestRetryPolicy.retryOn": "added"}),
        (
            OPTIONS,
            {"capacityAI": False, "autoscaling": {"metric": "cpu"}},  # each the default beside the other
            {"spec.defaultOptions.capacityAI": "added", "spec.defaultOptions.autoscaling.metric": "added"},
        ),
    ],
)
def test_real_differences_are_found_and_taken(path, value, expected):
    live, before = edited(LIVE, path, value), copy.deepcopy(DECLARED)
    assert changes(DECLARED, live) == expected
    assert canonical(live, **ORG) != canonical(LIVE, **ORG)
    taken = reconciled(DECLARED, live, **ORG)
    assert changes(taken, live) == changes(minimal(live, **ORG), live) == {}
    assert taken["spec"]["containers"][0]["memory"] == "1gi"
    assert parse(taken).name == parse(minimal(live, **ORG)).name
    assert before == DECLARED


@pytest.mark.parametrize("path", [(*MAIN, "ports"), ("spec", "containers")])
def test_order_matters_where_the_server_keeps_it(path):
    live = edited(LIVE, path, lambda items: items[::-1])
    assert changes(DECLARED, live)
    assert changes(reconciled(DECLARED, live, **ORG), live) == {}


def test_an_empty_description_is_the_default():
    assert changes(DECLARED | {"description": ""}, LIVE) == {}


def test_reconciling_changes_only_what_differs():
    live = edited(LIVE, (*MAIN, "env", 0, "value"), "new")
    assert reconciled(DECLARED, live, **ORG) == edited(DECLARED, (*MAIN, "env", 1, "value"), "new")


@pytest.mark.parametrize(
    "path",
    [
        ("spec", "type"),
        (*MAIN, "args"),
        (*MAIN, "args", 0),
        (*MAIN, "env", 0),
        (*MAIN, "env", 0, "name"),
        (*MAIN, "ports", 0, "number"),
        ("spec", "firewallConfig", "external", "outboundAllowCIDR", 1),
        OPTIONS,
    ],
)
def test_an_unknown_equals_anything_and_hides_nothing_else(path):
    declared = edited(DECLARED, path, UNKNOWN)
    assert changes(declared, edited(LIVE, (*MAIN, "image"), "api:2")) == {
        "spec.containers[0].image": "changed"
    }


def test_fields_newer_than_the_models_count_only_when_declared():
    live = edited(LIVE, (*MAIN, "newer"), {"size": 1, "filled": 2})
    assert changes(DECLARED, live) == changes(edited(DECLARED, (*MAIN, "newer"), {"size": 1.0}), live) == {}
    declared = edited(DECLARED, (*MAIN, "newer"), {"size": True})
    assert changes(declared, live) == {"spec.containers[0].newer.size": "changed"}
    assert minimal(live, **ORG)["spec"]["containers"][0]["newer"] == {"size": 1, "filled": 2}


def test_minimal():
    short = minimal(LIVE, **ORG)
    main = short["spec"]["containers"][0]
    assert list(short) == ["kind", "name", "gvc", "tags", "spec"]
    assert short["tags"] == {"public": "true"}
    assert list(short["spec"]) == ["type", "identityLink", "containers", "firewallConfig"]
    assert short["spec"]["identityLink"] == "//gvc/shop/identity/api"
    assert (main["memory"], main["livenessProbe"]) == ("1Gi", {"tcpSocket": {}})
    assert short["spec"]["containers"][1] == {"name": "side", "image": "side:1"}


LIGHTSTEP = {"endpoint": "example.com:443"}


@pytest.mark.parametrize(
    ("kind", "declared", "live"),
    [
        (
            "workload",
            {"type": "cron", "containers": [{"name": "main", "readinessProbe": {"tcpSocket": {}}}]},
            {"type": "cron", "containers": [{"name": "main"}]},
        ),
        (
            "workload",
            {"type": "stateful", "rolloutOptions": {"maxUnavailableReplicas": 1, "maxSurgeReplicas": 1}},
            {"type": "stateful", "rolloutOptions": {"maxSurgeReplicas": "1", "minReadySeconds": 0}},
        ),
        (
            "gvc",
            {"tracing": {"sampling": 5, "lightstep": LIGHTSTEP}},
            {"tracing": {"sampling": 5.0, "lightstep": LIGHTSTEP, "provider": {"lightstep": LIGHTSTEP}}},
        ),
        (
            "domain",
            {"ports": [{"routes": [{"prefix": "/"}, {"prefix": "/api"}]}]},
            {"dnsMode": "cname", "ports": [{"number": 443, "tls": {}, "routes": [{"prefix": "/api"}, {}]}]},
        ),
    ],
)
def test_the_servers_rewrites(kind, declared, live):
    assert changes({"kind": kind, "spec": declared}, {"kind": kind, "spec": live}) == {}


@pytest.mark.parametrize(
    "data",
    [
        {"kind": "policy", "targetQuery": {}},
        {"kind": "volumeset", "spec": {"snapshots": {}}},
        {"kind": "workload", "spec": {"sandbox": {}}},
        {"kind": "mk8s", "spec": {"addOns": {"dashboard": {}}}},
        {"kind": "mk8s", "spec": {"addOns": {"metrics": {}}}},
    ],
    ids=str,
)
def test_an_empty_object_counts_where_it_turns_something_on(data):
    without = {"kind": data["kind"], "spec": {}} if "spec" in data else {"kind": data["kind"]}
    assert list(changes(data, without).values()) == ["missing"]
    assert canonical(data, **ORG) != canonical(without, **ORG)
    assert minimal(data, **ORG) == data


def test_differences_show_no_secret():
    secret = {"kind": "secret", "name": "db", "type": "dictionary", "data": {"a": "hunter2", "b": "hunter2"}}
    opaque = {"kind": "secret", "name": "db", "type": "opaque", "data": {"payload": "x", "name": "hunter2"}}
    found = [
        *differences(secret, secret | {"data": {"a": "hunter2!", "c": "hunter2"}}, **ORG),
        *differences(opaque, {"kind": "secret", "name": "db", "type": "opaque"}, **ORG),
        *differences(DECLARED, edited(LIVE, (*MAIN, "env", 0, "value"), "x"), **ORG),
        *differences(DECLARED, edited(LIVE, (*MAIN, "env"), None), **ORG),
    ]
    assert len(found) == 6
    assert "hunter2" not in repr(found) + "".join(map(str, found))


def test_a_difference_in_words():
    (found,) = differences(DECLARED, edited(LIVE, (*MAIN, "image"), "api:2"), **ORG)
    assert str(found) == "spec.containers[0].image: declared as 'api:1', but is 'api:2'"


@pytest.mark.parametrize(
    ("path", "default"),
    [
        ("spec.type", "serverless"),
        ("description", "api"),
        ("spec.containers[1].cpu", "50m"),
        ((*MAIN, "livenessProbe", "tcpSocket", "port"), 8080),
        ((*OPTIONS, "autoscaling", "metric"), "disabled"),
        ("spec.identityLink", None),
        ("spec.newer.field", None),
    ],
)
def test_default_at(path, default):
    assert default_at(DECLARED, path) == default
