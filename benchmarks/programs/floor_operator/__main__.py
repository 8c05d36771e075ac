"""The floor of the operator route: one bare custom resource for each object, awaited by annotation."""

import os
from typing import Any

import bodies
import pulumi
from wrapping import options

ORG = os.environ["CPLN_ORG"]
NAMESPACE = f"{ORG}-shop"
SETTLED = (
    "jsonpath={.status[?@.lastSyncedGeneration == $.metadata.generation || "
    "((@.lastProcessedGeneration == $.metadata.generation && @.syncRetries > 0) && "
    "search(@.validationError, 'status 4'))]}"
)


def declare(body: dict[str, Any], after: pulumi.Resource) -> pulumi.Resource:
    metadata = {"name": body["name"], "namespace": NAMESPACE, "annotations": {"pulumi.com/waitFor": SETTLED}}
    fields = {key: value for key, value in body.items() if key != "name"}
    return pulumi.CustomResource(
        f"kubernetes:cpln.io/v1:{body['kind']}",
        body["name"],
        {"apiVersion": "cpln.io/v1", "metadata": metadata, "org": ORG, **fields},
        options(body["name"], after),
    )


namespace = pulumi.CustomResource(
    "kubernetes:core/v1:Namespace",
    NAMESPACE,
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
    pulumi.ResourceOptions(retain_on_delete=True),  # as the library leaves its own
)
shop = declare(bodies.GVC, namespace)
for number in range(int(os.environ["BENCH_WORKLOADS"])):
    declare(bodies.workload(number), shop)
