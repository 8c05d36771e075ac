"""A case for each rule: the smallest edit that breaks it, the field blamed, and how hard."""

import json

import pytest

from cpln_components import models
from cpln_components.models import UNKNOWN, InvalidObject, Link, faults_of_links, parse, warnings_of

C = "spec.containers[0]"
AUTO = "spec.defaultOptions.autoscaling"
PEM = "-----BEGIN X-----\nAAAA\n-----END X-----\n"
UUID = "123e4567-e89b-12d3-a456-426614174000"
VM = {"bootDisk": {"source": {"oci": {"image": "disk:1"}}, "persist": {"volumeSet": "cpln://volumeset/boot"}}}
DAILY = {"schedule": "0 3 * * *"}
USER = ["//user/ann@example.com"]


def workload(type="standard", container=None, scaling=None, options=None, tags=None, name="api", **spec):
    options = {"autoscaling": scaling} | (options or {})
    containers = [{"name": "main", "image": "api:1"} | (container or {})]
    spec = {"type": type, "containers": containers, "defaultOptions": options} | spec
    return {"kind": "workload", "name": name, "gvc": "shop", "tags": tags, "spec": spec}


def container(**fields):
    return workload(container=fields)


def serverless(container=None, **rest):
    return workload("serverless", {"ports": [{"number": 8080}]} | (container or {}), **rest)


def vm(container=None, **rest):
    return workload("vm", {"image": None} | (container or {}), **({"vm": VM} | rest))


def env(name="A", value="1"):
    return container(env=[{"name": name, "value": value}])


def mounts(*paths):
    return container(volumes=[{"uri": "scratch://tmp", "path": path} for path in paths])


def other(kind, **fields):
    return {"kind": kind, "name": "thing", **fields}


def secret(type, data):
    return other("secret", type=type, data=data)


def volumes(size=10, **spec):
    return other("volumeset", spec={"initialCapacity": size, **spec})


def policy(*permissions, principals=USER, **fields):
    bindings = [{"permissions": granted, "principalLinks": principals} for granted in permissions]
    return other("policy", **({"targetKind": "secret", "target": "all", "bindings": bindings} | fields))


def network(**fields):
    return other("identity", networkResources=[{"name": "db", "ports": [5432], **fields}])


def outside(**fields):
    return workload(firewallConfig={"external": fields})


def two(first, second):
    return workload(containers=[{"name": "aa", "image": "a"} | first, {"name": "bb", "image": "b"} | second])


REFUSED = [
    ("name", workload(name="Api")),
    ("name", workload(name="api\n")),
    ("name", workload(name="a" * 50)),
    ("name", workload(name="api-headless")),
    ("description", other("gvc", description="x" * 251)),
    ("tags", other("gvc", tags={f"t{n}": n for n in range(51)})),
    ("spec.identityLink", workload(identityLink="api")),
    ("spec.identityLink", workload(identityLink="//secret/api")),
    ("spec.containers", workload(containers=None)),
    ("spec.containers", workload(containers=[])),
    ("spec.containers[1].name", two({}, {"name": "aa"})),
    (f"{C}.name", container(name="cpln-agent")),
    (f"{C}.image", container(image=None)),
    (f"{C}.image", container(image="https://registry/api")),
    (f"{C}.cpu", container(cpu="24m")),
    (f"{C}.cpu", container(cpu="1 core")),
    (f"{C}.memory", container(memory="31Mi")),
    (f"{C}.memory", container(memory="1GB")),
    (f"{C}.memory", container(memory="401Mi")),
    (f"{C}.memory", workload(container={"memory": "1601Mi"}, tags={"cpln/relaxMemoryToCpuRatio": True})),
    (f"{C}.memory", workload(container={"memory": "401Mi"}, tags={"cpln/relaxMemoryToCpuRatio": "false"})),
    (f"{C}.minCpu", container(minCpu="51m")),
    (f"{C}.minMemory", container(minMemory="1Gi", memory="512Mi", cpu="1")),
    (f"{C}.minCpu", workload("stateful", {"cpu": "401m", "minCpu": "100m"})),
    (f"{C}.minCpu", workload("stateful", {"cpu": "8", "minCpu": "3"})),
    (f"{C}.minMemory", workload("stateful", {"cpu": "2", "memory": "8Gi", "minMemory": "3Gi"})),
    (f"{C}.ports[0].number", container(ports=[{"number": 79}])),
    (f"{C}.ports[0].number", container(ports=[{"number": 9090}])),
    (f"{C}.ports", container(port=80, ports=[{"number": 81}])),
    ("spec.containers[1].ports[0].number", two({"port": 80}, {"ports": [{"number": 80}]})),
    (f"{C}.env[0].name", env("1A")),
    (f"{C}.env[0].name", env("CPLN_ORG")),
    (f"{C}.env[0].value", env(value="x" * 4097)),
    (f"{C}.env[0].value", env(value="postgres://app:cpln://secret/db.password@db")),
    (f"{C}.env[0].value", env(value="cpln://secret/db.user:cpln://secret/db.password")),
    (f"{C}.env[0].value", env(value="cpln://secret/DB")),
    (f"{C}.env[1].name", container(env=[{"name": "A"}, {"name": "A"}])),
    (f"{C}.volumes", mounts(*(f"/v{n}" for n in range(16)))),
    (f"{C}.volumes[0].path", mounts("/tmp/")),
    (f"{C}.volumes[0].path", mounts("data")),
    (f"{C}.volumes[0].path", mounts(None)),
    (f"{C}.volumes[1].path", mounts("/data", "/data/")),
    (f"{C}.volumes[1].path", mounts("/data/logs", "/data")),
    (f"{C}.volumes[0].uri", container(volumes=[{"uri": "nfs://x", "path": "/x"}])),
    (f"{C}.volumes[0].uri", container(volumes=[{"uri": "cpln://volumeset/NAME", "path": "/x"}])),
    (f"{C}.volumes[0].bus", container(volumes=[{"uri": "scratch://x", "path": "/x", "bus": "sata"}])),
    (f"{C}.readinessProbe", container(readinessProbe={"periodSeconds": 5})),
    (f"{C}.livenessProbe.httpGet", container(livenessProbe={"tcpSocket": {}, "httpGet": {}})),
    (f"{C}.metrics.dropMetrics[0]", container(metrics={"port": 80, "path": "/", "dropMetrics": ["a(?=b)"]})),
    (f"{C}.gpu.nvidia.quantity", container(gpu={"nvidia": {"model": "a10g", "quantity": 2}})),
    ("spec.containers", workload("serverless")),
    (f"{C}.ports[1].number", serverless({"ports": [{"number": 80}, {"number": 81}]})),
    (f"{C}.env[0].value", serverless({"env": [{"name": "PORT", "value": 3000}]})),
    (f"{AUTO}.metric", serverless(scaling={"metric": "latency"})),
    (f"{AUTO}.multi", serverless(scaling={"multi": [{"metric": "cpu"}]})),
    ("spec.defaultOptions.timeoutSeconds", serverless(options={"timeoutSeconds": 601})),
    (f"{AUTO}.metric", workload(scaling={"metric": "concurrency"})),
    (f"{AUTO}.minScale", workload(scaling={"metric": "cpu", "minScale": 0})),
    ("spec.loadBalancer.replicaDirect", workload(loadBalancer={"replicaDirect": True})),
    ("spec.job", workload("cron")),
    ("spec.job", workload(job=DAILY)),
    ("spec.job.schedule", workload("cron", job={"schedule": "0 24 * * *"})),
    ("spec.job.schedule", workload("cron", job={"schedule": "0 0 3 * * *"})),
    (f"{C}.ports[0].number", workload("cron", {"ports": [{"number": 80}]}, job=DAILY)),
    ("spec.disruptionBudget", workload("cron", job=DAILY, disruptionBudget={"minAvailable": 1})),
    ("spec.sandbox", workload(sandbox={})),
    ("spec.vm", workload(vm=VM)),
    ("spec.vm", vm(vm=None)),
    (f"{C}.image", vm({"image": "api:1"})),
    (f"{C}.volumes[0].name", vm({"volumes": [{"uri": "cpln://volumeset/data"}]})),
    ("spec.securityOptions", vm(securityOptions={"runAsUser": 1})),
    (f"{AUTO}.minScale", workload(scaling={"minScale": 6})),
    (f"{AUTO}.maxScale", workload(scaling={"maxScale": 0})),
    (f"{AUTO}.target", workload(scaling={"metric": "memory", "target": 101})),
    (f"{AUTO}.target", workload(scaling={"metric": "keda", "target": 1})),
    (f"{AUTO}.metric", workload(scaling={"metric": "cpu", "multi": [{"metric": "rps"}]})),
    (f"{AUTO}.target", workload(scaling={"target": 5, "multi": [{"metric": "rps"}]})),
    (f"{AUTO}.multi[0].target", workload(scaling={"multi": [{"metric": "cpu", "target": 101}]})),
    (f"{AUTO}.multi[1].metric", workload(scaling={"multi": [{"metric": "cpu"}, {"metric": "cpu"}]})),
    (
        "spec.localOptions[0].autoscaling.metric",
        workload(localOptions=[{"location": "//location/here", "autoscaling": {"metric": "concurrency"}}]),
    ),
    ("spec.defaultOptions.capacityAI", workload(scaling={"metric": "cpu"}, options={"capacityAI": True})),
    ("spec.defaultOptions.capacityAI", workload(scaling={"multi": [{}]}, options={"capacityAI": True})),
    (
        "spec.defaultOptions.capacityAI",
        workload("standard", {"gpu": {"nvidia": {}}}, None, {"capacityAI": True}),
    ),
    ("spec.rolloutOptions.maxSurgeReplicas", workload(rolloutOptions={"maxSurgeReplicas": "half"})),
    ("spec.firewallConfig.external.inboundAllowCIDR[0]", outside(inboundAllowCIDR=["10.0.0.0/33"])),
    ("spec.firewallConfig.external.outboundAllowHostname[0]", outside(outboundAllowHostname=["https://a.b"])),
    ("spec.tracing.provider", other("gvc", spec={"tracing": {"sampling": 1, "provider": {}}})),
    ("spec.initialCapacity", volumes(None)),
    ("spec.initialCapacity", volumes(199, performanceClass="high-throughput-ssd")),
    ("spec.initialCapacity", volumes(20, autoscaling={"maxCapacity": 19})),
    ("spec.snapshots", volumes(fileSystemType="shared", snapshots=DAILY)),
    ("aws", other("identity", aws={"cloudAccountLink": "//cloudaccount/aws", "policyRefs": []})),
    ("gcp", other("identity", gcp={"cloudAccountLink": "//cloudaccount/gcp"})),
    ("networkResources[0]", network()),
    ("networkResources[0].FQDN", network(IPs=["10.0.0.1"], FQDN="db.example.com")),
    ("networkResources[0].IPs[0]", network(IPs=["10.0.0.256"])),
    ("target", policy(targetLinks=["//secret/db"])),
    ("targetLinks[0]", policy(target=None, targetLinks=["//gvc/shop"])),
    ("targetQuery.spec.terms[0]", policy(target=None, targetQuery={"spec": {"terms": [{"value": 1}]}})),
    ("bindings[1].permissions", policy(["use", "view"], ["view", "use"])),
    ("bindings[0].principalLinks", policy(["use"], principals=[])),
    ("bindings[0].principalLinks[0]", policy(["use"], principals=["//identity/api"])),
    ("bindings[0].principalLinks[0]", policy(["use"], principals=["//gvc/shop/workload/api"])),
    ("data", secret("opaque", None)),
    ("data", secret("opaque", "text")),
    ("data.payload", secret("opaque", {"payload": "not base64!", "encoding": "base64"})),
    ("data.a b", secret("dictionary", {"a b": "x"})),
    ("data.key", secret("dictionary", {"key": None})),
    ("data.password", secret("userpass", {"username": "ann", "password": ""})),
    ("data.cert", secret("tls", {"cert": "cert.pem"})),
    ("data.secretKey", secret("keypair", {"secretKey": "key.pem"})),
    ("data.accessKey", secret("aws", {"accessKey": "ASIA", "secretKey": "x"})),
    ("data.repos", secret("ecr", {"accessKey": "AKIA", "secretKey": "x", "repos": []})),
    ("data.url", secret("azure-connector", {"url": "http://example.com", "code": "x"})),
    ("data.accountId", secret("nats-account", {"accountId": "A", "privateKey": "SA" + "A" * 56})),
    ("data", secret("docker", "{")),
    ("data", secret("docker", '{"auths": {}}')),
    ("data", secret("gcp", '{"type": "service_account"}')),
    (
        "data",
        secret("azure-sdk", '{"subscriptionId": "a", "tenantId": "b", "clientId": "c", "clientSecret": "d"}'),
    ),
]

WARNED = [
    (f"{C}.port", container(port=80)),
    (f"{C}.gpu.nvidia.quantity", container(gpu={"nvidia": {"quantity": 0}})),
    (f"{C}.livenessProbe", workload("cron", {"livenessProbe": {"tcpSocket": {}}}, job=DAILY)),
    (f"{AUTO}.metric", workload("stateful", scaling={"metric": "concurrency"})),
    (f"{AUTO}.minScale", workload(scaling={"metric": "rps", "minScale": 0})),
    (f"{AUTO}.minScale", workload(scaling={"minScale": 0, "maxScale": 0})),
    ("spec.defaultOptions.capacityAI", workload("stateful", options={"capacityAI": True})),
    ("spec.identityLink", workload(identityLink="//gvc/other/identity/api")),
    (
        "spec.rolloutOptions.terminationGracePeriodSeconds",
        workload(rolloutOptions={"terminationGracePeriodSeconds": 901}),
    ),
    ("spec.initialCapacity", volumes(65537)),
    ("spec.snapshots", volumes(fileSystemType="shared", snapshots={"retentionDuration": "7d"})),
    ("spec.mountOptions.resources.minCpu", volumes(mountOptions={"resources": {"maxCpu": "100m"}})),
    ("", policy(target=None)),
    ("targetQuery", policy(target=None, targetLinks=["//secret/db"], targetQuery={})),
    ("targetLinks[0]", policy(targetKind="workload", target=None, targetLinks=["//workload/api"])),
    ("bindings[0].permissions[0]", policy(["pull"])),
]

ACCEPTED = [
    container(cpu=0.5, memory="4000mi", minCpu="500m"),
    container(image="registry.example.com:5000/team/api@sha256:" + "a" * 64),
    container(image="/org/acme/image/api:v1.2_rc"),
    container(metrics={"port": 80, "path": "/", "dropMetrics": [r"(?i)^go_\pL+[[:alpha:]]\z", r"(?<n>a)"]}),
    workload(container={"memory": "1600Mi"}, tags={"cpln/relaxMemoryToCpuRatio": "true"}),
    workload("stateful", {"cpu": "400m", "minCpu": "100m"}, loadBalancer={"replicaDirect": True}),
    workload(scaling={"metric": "keda", "minScale": 0}),
    workload(tags={"cpln/relaxGracePeriodMax": True}, rolloutOptions={"terminationGracePeriodSeconds": 3600}),
    workload("cron", job={"schedule": "*/5 1-3,22 ? JAN mon-fri"}),
    workload(
        firewallConfig={"internal": {"inboundAllowWorkload": ["cpln://internal/keda", "//workload/web"]}}
    ),
    serverless({"env": [{"name": "PORT", "value": "8080"}]}, scaling={"minScale": 0}),
    vm({"volumes": [{"uri": "cpln://volumeset/data", "name": "data", "bootOrder": 2}]}),
    mounts("/data", "/data-old", "/tmp/cache"),
    env(value="cpln://reference/status.podIP"),
    outside(inboundAllowCIDR=["10.0.0.1", "::/0"], outboundAllowHostname=["*.example.com"]),
    policy(["exec.restoreVolume"], targetKind="volumeset"),
    policy(["pull"], targetKind="image", target=None, targetLinks=["//image/team/api:1"]),
    policy(["view"], targetKind="org", target=None, targetLinks=["/org/acme"]),
    secret("opaque", {"payload": "aGk=\n", "encoding": "base64"}),
    secret("tls", {"cert": PEM, "key": PEM}),
    secret("docker", '{"auths": {"example.com": {}}}'),
    secret(
        "azure-sdk",
        json.dumps(dict.fromkeys(["subscriptionId", "tenantId", "clientId", "clientSecret"], UUID)),
    ),
]


def field_of(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(("field", "data"), REFUSED, ids=field_of)
def test_refused(field, data):
    with pytest.raises(InvalidObject) as raised:
        parse(data)
    assert [fault.field for fault in raised.value.faults] == [field]
    assert raised.value.faults[0].fix


@pytest.mark.parametrize(("field", "data"), WARNED, ids=field_of)
def test_warned(field, data):
    assert [fault.field for fault in warnings_of(parse(data))] == [field]


@pytest.mark.parametrize("data", ACCEPTED)
def test_accepted(data):
    assert warnings_of(parse(data)) == []


def with_each_node_unknown(data):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            if data[key] is not None and key != "kind":
                for changed in (UNKNOWN, *with_each_node_unknown(data[key])):
                    copy = data.copy()
                    copy[key] = changed
                    yield copy


def test_an_unknown_never_makes_a_valid_object_invalid():
    for data in (*ACCEPTED, *(data for _, data in WARNED)):
        for variant in with_each_node_unknown(data):
            assert parse(variant).kind == data["kind"]


def test_stateful_limits_only_warn_under_capacity_ai():
    data = workload("stateful", {"cpu": "1", "minCpu": "100m"}, options={"capacityAI": True})
    assert f"{C}.minCpu" in [fault.field for fault in warnings_of(parse(data))]


@pytest.mark.parametrize(("type", "count"), [("opaque", 1), ("docker", 0), (UNKNOWN, 0)])
def test_pull_secrets_must_be_able_to_pull(type, count):
    gvc = models.Gvc(name="shop", spec={"pull_secret_links": ["//secret/thing", "//secret/elsewhere"]})
    declared = {Link("secret", "thing"): parse(secret(type, UNKNOWN))}
    assert len(faults_of_links(gvc, declared.get)) == count


@pytest.mark.parametrize(
    ("type", "system", "count"), [("standard", None, 1), ("standard", "shared", 0), ("stateful", "xfs", 0)]
)
def test_block_volumes_need_a_stateful_workload(type, system, count):
    user = parse(workload(type, {"volumes": [{"uri": "cpln://volumeset/thing", "path": "/data"}]}))
    declared = {Link("volumeset", "thing", "shop"): parse(volumes(fileSystemType=system))}
    assert len(faults_of_links(user, declared.get)) == count
