"""The Helm post-renderer that fixes the operator's chart. Helm runs it as a program."""

import sys
from collections.abc import Iterable, Iterator

from ruamel.yaml import YAML

from cpln_components.cluster.operator.launcher import ALL_SECRETS
from cpln_components.cluster_access.schema import opened
from cpln_components.manifests.dumping import dump_yaml
from cpln_components.models.cluster_names import MANAGED_BY_LABEL, MANAGED_BY_OPERATOR
from cpln_components.models.values import Json

_DEFAULT_PORT = 9443
_OURS_ONLY = (
    "request.resource.group != '' || (has(object.metadata.labels) && "
    f"object.metadata.labels.exists(key, key == '{MANAGED_BY_LABEL}' && "
    f"object.metadata.labels[key] == '{MANAGED_BY_OPERATOR}'))"
)


def mended(documents: Iterable[Json | None], *, match_conditions: bool) -> Iterator[Json]:
    chart = list(filter(None, documents))
    _follow_webhook_port(chart)
    for document in chart:
        if document["kind"] == "Namespace":
            continue  # With it the documented install fails. If Helm adopts ours, the uninstall fails.
        if document["kind"] == "CustomResourceDefinition":
            document = opened(document)
            # Without this, uninstalling would delete every stack's resources, and the operator would then
            # delete their objects.
            document["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
        if document["kind"] == "MutatingWebhookConfiguration" and match_conditions:
            # Narrow each webhook, or no Secret can be written while the operator is down.
            for webhook in document["webhooks"]:
                webhook.setdefault("matchConditions", []).append(
                    {"name": "synced-only", "expression": _OURS_ONLY}
                )
        yield document


def _follow_webhook_port(chart: list[Json]) -> None:
    """Points the container's port and the Service at `WEBHOOK_PORT`.

    The chart lets that variable choose the pod's port, but its Service always leads to the default.
    """
    named = {each["kind"]: each for each in chart if each["metadata"]["name"] == "operator"}
    if not {"Deployment", "Service"} <= named.keys():
        return
    container = named["Deployment"]["spec"]["template"]["spec"]["containers"][0]
    variables = {each["name"]: each.get("value") for each in container.get("env", ())}
    port = int(variables.get("WEBHOOK_PORT") or _DEFAULT_PORT)
    for entries, key in (
        (container.get("ports", ()), "containerPort"),
        (named["Service"]["spec"]["ports"], "targetPort"),
    ):
        for entry in entries:
            if entry.get(key) == _DEFAULT_PORT:
                entry[key] = port


if __name__ == "__main__":
    chart = YAML(typ="safe").load_all(sys.stdin.buffer)
    sys.stdout.buffer.write(dump_yaml(mended(chart, match_conditions=ALL_SECRETS not in sys.argv)).encode())
