"""The admission policy that labels a Deployment as it is created, inside the API server."""

from collections.abc import Sequence

import pulumi

from cpln_components.cluster.labeler.crd import API_VERSION, KIND, is_key
from cpln_components.cluster.lookup import Json, read
from cpln_components.cluster.objects import manifest
from cpln_components.labeler import syntax

GROUP = "admissionregistration.k8s.io"
VERSIONS = ("v1", "v1beta1")
MAX_LABELS = 2 * syntax.MAX_LABELS

_LIVE = "has(params.spec) && !has(params.metadata.deletionTimestamp)"

# The keys that a Labeler may set. An invalid label is left out, because it would fail the Deployment's own
# validation, which no failure policy covers, and a Labeler stored under an older CRD may have one. Labelers
# run in no fixed order, so each also leaves out the keys that its status says another has won. The cap keeps
# many Labelers from making a Deployment too large.
_KEYS = f"""size(object.metadata.?labels.orValue({{}})) + size(params.spec.customLabels) > {MAX_LABELS} ? [] :
params.spec.customLabels.filter(k,
  {is_key("k")} &&
  params.spec.customLabels[k].matches('{syntax.VALUE_PATTERN}') &&
  !params.?status.?conflicts.orValue([]).exists(c, c.key == k))"""

_PATCH = """(has(object.metadata.labels) ? [] : [JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]) +
variables.keys.map(k, JSONPatch{
  op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey(k), value: params.spec.customLabels[k]})"""


def policy_and_binding(version: str, name: str, namespaces: Sequence[str] | None) -> tuple[Json, Json]:
    creating = {
        "apiGroups": ["apps"],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["deployments"],
    }
    policy = {
        "paramKind": {"apiVersion": API_VERSION, "kind": KIND},
        "matchConstraints": {"resourceRules": [creating]},
        "matchConditions": [{"name": "live", "expression": _LIVE}],
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "Never",
        "variables": [{"name": "keys", "expression": _KEYS}],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _PATCH}}],
    }
    # A reference without a namespace selects every Labeler in the Deployment's namespace.
    binding = {"policyName": name, "paramRef": {"selector": {}, "parameterNotFoundAction": "Allow"}}
    if namespaces:
        among = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": list(namespaces)}
        binding["matchResources"] = {"namespaceSelector": {"matchExpressions": [among]}}
    return (
        manifest(f"{GROUP}/{version}", "MutatingAdmissionPolicy", name, spec=policy),
        manifest(f"{GROUP}/{version}", "MutatingAdmissionPolicyBinding", name, spec=binding),
    )


async def served_version(component: pulumi.Resource) -> str | None:
    for version in VERSIONS:
        group = await read(component, f"/apis/{GROUP}/{version}")
        if group and any(resource["name"] == "mutatingadmissionpolicies" for resource in group["resources"]):
            return version
    return None
