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
org = Operator("cpln", cert_manager=CertManager("cert-manager")).connect(config.require("org"))

ci = ServiceAccount("ci", org=org)
developers = Group("developers", org=org, members=[ci], shared=True)
Policy(
    "view-workloads",
    org=org,
    target_kind="workload",
    targets="all",
    grants={"view": [developers]},
    shared=True,
)
aws = CloudAccount("aws", org=org, provider="aws", role_arn="arn:aws:iam::123456789012:role/control-plane")
gvc = Gvc("apps", org=org, locations=["aws-eu-central-1"], keep=True)  # it holds other stacks' workloads
domain = Domain("apps.example.com", org=org, shared=True)

datadog = Secret.opaque("datadog", config.require_secret("datadogKey"), org=org)
logs = models.DatadogLogging(host="http-intake.logs.datadoghq.com", credentials=datadog.link)
OrgSettings(org=org, logging=models.Logging(datadog=logs))

pulumi.export("shared", {"org": org.name, "gvc": gvc.name, "cloud_account": aws.name, "domain": domain.name})
pulumi.export("ci_key", ServiceAccountKey("pipeline", service_account=ci).key)
