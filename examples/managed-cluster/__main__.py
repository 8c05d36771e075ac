"""A managed cluster, the operator in it, and a GVC through that operator, in one stack."""

import pulumi

from cpln_components import CertManager, Gvc, Mk8s, Operator, Org, ServiceAccount, cluster_provider, models

config = pulumi.Config()
direct = Org.api(config.require("org"))

provider = models.Mk8sProvider(generic=models.Mk8sGeneric(location="aws-eu-central-1"))
cluster = Mk8s("tools", org=direct, spec=models.Mk8sSpec(version="1.34.2", provider=provider))
admin = ServiceAccount("tools-admin", org=direct)
kubeconfig = cluster.kubeconfig(service_account=admin, rotation=config.get("rotation"))

on_cluster = pulumi.ResourceOptions(provider=cluster_provider("tools", kubeconfig=kubeconfig))
operator = Operator("cpln", cert_manager=CertManager("cert-manager", opts=on_cluster), opts=on_cluster)
Gvc("apps", org=operator.connect(direct.name), locations=["aws-eu-central-1"])

pulumi.export("kubeconfig", kubeconfig)
