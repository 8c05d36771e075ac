"""Every kind on each route: create, refresh, update, remove a field, delete."""

import json

import pytest

from projects import assert_hidden
from support import SHARED, needs_shared

PEM = "-----BEGIN X-----\\ncanary-pem\\n-----END X-----"
EVERY_KIND = f"""
    first = FIRST
    def said(value):
        return value if first else None
    common = dict(description=said("first"), tags={{"team": "shop", "cost": 7, **({{"old": True}} if first else {{}})}})
    uuid = "123e4567-e89b-12d3-a456-426614174000"

    edge = Location("edge", org=org, enabled=first, **common)
    Location("aws-us-west-2", org=org, enabled=False)
    robot = ServiceAccount("robot", org=org, **common)
    team = Group("team", org=org, members=["zoe@example.com", robot] if first else [], **common)
    agent = Agent("tunnel", org=org, **common)
    AuditContext("billing", org=org, **common)
    env = Secret.dictionary("env", {{"a": "canary-a", **({{"b": "canary-b"}} if first else {{}})}}, org=org)
    logs = Secret.opaque("logs", "canary-opaque", org=org)
    registry = Secret.docker("registry", org=org, registry="ghcr.io", username="ci", password="canary-docker")
    Secret.userpass("login", org=org, username="app", password="canary-userpass")
    Secret.tls("cert", org=org, cert="{PEM}", key=said("{PEM}"))
    Secret.keypair("pair", org=org, secret_key="{PEM}")
    Secret.aws("aws", org=org, access_key="AKIA1234", secret_key="canary-aws")
    Secret.ecr("ecr", org=org, access_key="AKIA1234", secret_key="canary-ecr", repos=["b", "a"])
    Secret.gcp("gcp", dict(type="x", project_id="p", private_key="canary-gcp", client_email="e"), org=org)
    Secret.azure_sdk("sdk", dict(subscriptionId=uuid, tenantId=uuid, clientId=uuid, clientSecret="canary-sdk"), org=org)
    Secret.azure_connector("connector", org=org, url="https://example.com", code="canary-code")
    Secret.nats_account("nats", org=org, account_id="A" * 56, private_key="SA" + "A" * 56)
    cloud = CloudAccount("aws", org=org, provider="aws", role_arn=f"arn:aws:iam::123:role/{{'a' if first else 'b'}}", **common)
    Mk8s("cluster", org=org, **common,
         spec=models.Mk8sSpec(version="1.34.2", provider=models.Mk8sProvider(generic=models.Mk8sGeneric(location=FRANKFURT))))
    addresses = IpSet("egress", org=org, locations=[FRANKFURT] if first else [], **common)
    shop = Gvc("shop", org=org, locations=["gcp-us-east1", FRANKFURT], pull_secrets=[registry] if first else [], **common)
    identity = Identity("api", gvc=shop, **common,
        aws=models.AwsIdentity(cloud_account_link=cloud.link, policy_refs=["aws::ReadOnlyAccess"]),
        network_resources=said([models.NetworkResource(name="db", ips=["10.0.0.1"], ports=[5432, 443], agent_link=agent.link)]))
    data = VolumeSet("data", gvc=shop, max_size_gb=said(50), allow_delete=True, **common)
    Policy("readers", org=org, targets=[env], grants={{"view, reveal": [team, robot] if first else [team]}}, **common)
    api = Workload("api", gvc=shop, image="api:1", type="stateful", only_in=[FRANKFURT], port=8080, identity=identity,
                   env={{"Z": env.key("a"), "A": 1}}, volumes={{"/data": data}}, args=["b", "a"] if first else ["a", "b"],
                   cpu=said("100m"), public=first, **common,
                   spec=models.WorkloadSpec(rollout_options=said(models.RolloutOptions(max_surge_replicas="25%"))))
    domain = Domain("example.com", org=org, routes={{"/": api, **({{"/v1": api}} if first else {{}})}}, **common)
    OrgSettings(org=org, spec=models.OrgSpec(session_timeout_seconds=said(1800)),
                logging=models.Logging(datadog=models.DatadogLogging(host="http-intake.logs.datadoghq.com", credentials=logs.link)))

    pulumi.export("bootstrap", agent.bootstrap.registration_token)
    pulumi.export("alias", shop.alias)
    pulumi.export("records", domain.dns_records.apply(lambda records: [record.type for record in records]))
    pulumi.export("usable", cloud.status.usable)
"""
CANARIES = [
    f"canary-{each}"
    for each in ("opaque", "docker", "userpass", "pem", "aws", "ecr", "gcp", "sdk", "code", "a")
]


def test_every_kind_is_created_updated_trimmed_and_deleted(project):
    project.api.add_txt_record("_cpln.example.com", project.org)
    project.console("PATCH", "", {"spec": {"observability": {"logsRetentionDays": 7}}})
    org_before = project.api.get(f"/org/{project.org}")["spec"]
    output = project.up(EVERY_KIND.replace("FIRST", "True"), "--diff")
    made = project.objects()
    kinds = {item["kind"] for item in made.values()}
    assert len(kinds - {"org"}) == 15
    assert len({item["type"] for item in made.values() if item["kind"] == "secret"}) == 12
    assert made["gvc/shop/identity/api"]["networkResources"][0]["IPs"] == ["10.0.0.1"]
    assert made["gvc/shop/workload/api"]["spec"]["rolloutOptions"]["maxSurgeReplicas"] == "25%"
    assert project.api.get(f"/org/{project.org}/location/aws-us-west-2")["spec"]["enabled"] is False
    settings = project.api.get(f"/org/{project.org}")["spec"]
    assert (settings["sessionTimeoutSeconds"], settings["observability"]["logsRetentionDays"]) == (1800, 7)
    assert not [r for r in project.api.requests(project.org) if r.is_write and r.status >= 400]
    outputs = project.stack.outputs()
    assert (outputs["alias"], outputs["records"], outputs["usable"]) == (
        made["gvc/shop"]["alias"],
        ["CNAME"],
        True,
    )

    project.console("PATCH", "gvc/shop/workload/api", {"tags": {"cpln/deployTimestamp": "2027-01-01"}})
    project.forget()
    output += project.up(None, "--refresh", "--diff", "--expect-no-changes")
    assert project.sent() == []
    assert project.stack.outputs() == outputs
    assert_hidden([*CANARIES, outputs["bootstrap"]], output, json.dumps(project.stack.export()))

    project.console("POST", "serviceaccount/robot/-addKey", {"description": "made by hand"})
    project.up(EVERY_KIND.replace("FIRST", "False"))
    changed = project.objects()
    assert {link: item["id"] for link, item in changed.items()} == {
        link: item["id"] for link, item in made.items()
    }
    for link, item in changed.items():
        if "team" in made[link].get("tags", {}):
            assert (item["description"], "old" in item["tags"]) == (item["name"], False), link
    workload = changed["gvc/shop/workload/api"]["spec"]
    assert (workload["containers"][0]["args"], workload["containers"][0]["cpu"]) == (["a", "b"], "50m")
    assert not workload.get("firewallConfig", {}).get("external", {}).get("inboundAllowCIDR")
    assert "maxSurgeReplicas" not in workload.get("rolloutOptions", {})
    assert changed["secret/env"]["data"] == {"a": "canary-a"}
    assert "key" not in changed["secret/cert"]["data"]
    assert not changed["group/team"].get("memberLinks") and not changed["gvc/shop/identity/api"].get(
        "networkResources"
    )
    assert not changed["gvc/shop"]["spec"].get("pullSecretLinks")
    assert "autoscaling" not in changed["gvc/shop/volumeset/data"]["spec"]
    assert len(changed["domain/example.com"]["spec"]["ports"][0]["routes"]) == 1
    assert len(changed["serviceaccount/robot"]["keys"]) == 1
    assert project.api.get(f"/org/{project.org}")["spec"].get("sessionTimeoutSeconds") != 1800
    project.assert_settled()

    output = project.stack.destroy().output
    assert {link for link, item in project.objects().items() if item["kind"] != "org"} == {"auditctx/billing"}
    assert "cannot be deleted" in output
    assert project.api.get(f"/org/{project.org}")["spec"] == org_before
    assert project.api.get(f"/org/{project.org}/location/aws-us-west-2")["spec"]["enabled"] is True


def test_a_preview_with_unknown_values_succeeds_and_still_catches_a_bad_port(project):
    program = """
        shop = Gvc("shop", org=org, locations=[FRANKFURT])
        unknown = Workload("first", gvc=shop, image="first:1").endpoint
        db = Secret.dictionary("db", {{"url": unknown, "user": "app"}}, org=org)
        Workload("api", gvc=shop, image=unknown, env={{"URL": unknown, "DB": db.key("url")}},
                 port=pulumi.Output.from_input({port}), cpu=pulumi.Output.{wrap}("100m"))
    """
    assert "to create" in project.preview(program.format(port=8080, wrap="from_input"))
    output = project.preview(program.format(port=9090, wrap="secret"), fails=True)
    assert "__main__.py:9: spec.containers[0].ports[0].number = 9090: is reserved" in output
    assert "spec.containers[0].cpu: is a Pulumi secret" in output and "100m" not in output


LOAD = """
    demo = Gvc("demo", org=org, locations=[FRANKFURT]) if {makes_gvc} else None
    load_manifests({path!r}, org=org, gvc={gvc!r}, allow_delete=True)
"""
TEMPLATES = sorted((SHARED / "corpus/templates").glob("*.yaml"))
SAMPLE = ("manticore",)


def template_cases():
    return [
        pytest.param(path, id=path.stem, marks=() if path.name.startswith(SAMPLE) else pytest.mark.exhaustive)
        for path in TEMPLATES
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
@pytest.mark.parametrize("path", template_cases())
def test_a_published_template_is_stored_whole(project, path, tmp_path):
    from ruamel.yaml import YAML

    copy = tmp_path / path.name
    copy.write_text(path.read_text().replace("/org/acme/", f"/org/{project.org}/"))
    documents = [each for each in YAML(typ="safe").load_all(copy) if each]
    gvcs = [each["name"] for each in documents if each["kind"] == "gvc"]
    gvc = gvcs[0] if gvcs else "demo"
    project.api.refuse_dangling_links(project.org, refuse=False)
    project.up(LOAD.format(path=str(copy), gvc=gvc, makes_gvc=not gvcs))
    stored = project.objects()
    for document in documents:
        kind = document["kind"]
        scope = f"gvc/{gvc}/" if kind in ("workload", "identity", "volumeset") else ""
        if kind == "secret" and project.route == "operator":  # a Kubernetes Secret has no place for these
            document = {key: value for key, value in document.items() if key not in ("description", "tags")}
        assert missing_from(stored[f"{scope}{kind}/{document['name']}"], document) == [], document["name"]
    project.assert_settled()
