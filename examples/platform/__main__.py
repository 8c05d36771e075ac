"""The operator, and what the org's teams share. Plain outputs are apart from secret ones."""

import pulumi

from cpln_components import (
    CertManager,
    CloudAccount,
    Domain,
    Group,
    Gvc,
    Operator,
    OrgSettings,
    Policy,
    Secret,
    ServiceAccount,
    ServiceAccountKey,
    models,
)

config = pulumi.Config()
operator = Operator("cpln", cert_manager=CertManager("cert-manager"))
org = operator.connect(config.require("org"), tags={"team": "platform"})

ci = ServiceAccount("ci", org=org)
developers = Group("developers", org=org, members=[ci], shared=True)
Policy(
    "view-workloads",
    org=org,
    target_kind="workload",
    targets="all",
    grants={"view": [developers]},
    shared=True,
    waive={"no-wildcard-policy": "Developers may see every workload, and change none."},
)
gvc = Gvc("apps", org=org, locations=["aws-eu-central-1"], keep=True)  # it holds other stacks' workloads
shared = {"org": org.name, "gvc": gvc.name}

if role := config.get("awsRole"):
    shared["cloud_account"] = CloudAccount("aws", org=org, provider="aws", role_arn=role).name
if host := config.get("domain"):
    shared["domain"] = Domain(host, org=org, shared=True, keep=True).name
if (key := config.get_secret("datadogKey")) is not None:
    datadog = Secret.opaque("datadog", key, org=org, keep=True)
    logs = models.DatadogLogging(host="http-intake.logs.datadoghq.com", credentials=datadog.link)
    OrgSettings(org=org, logging=models.Logging(datadog=logs))

pipeline = ServiceAccountKey("pipeline", service_account=ci, rotation=config.get("rotation") or "1")
pulumi.export("shared", shared)
pulumi.export("ci_key", pipeline.key)
