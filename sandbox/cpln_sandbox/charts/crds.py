"""The CRDs of the sandbox's operator chart.

They list the real chart's fields down to `spec` and `status`, and leave most deeper levels open. Its traps
are kept: tags take only strings, some objects are typed as strings, some fields are missing or misspelt.
"""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
FLAG: Schema = {"type": "boolean"}
OPEN: Schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _object(texts: str = "", opens: str = "", **others: Schema) -> Schema:
    """An object that takes only the fields named: text fields, open objects, and the others."""
    fields = dict.fromkeys(texts.split(), TEXT) | dict.fromkeys(opens.split(), OPEN) | others
    return {"type": "object", "properties": fields}


TEXTS, OPENS = _list(TEXT), _list(OPEN)

_WORKLOAD_SPEC = _object(
    "type identityLink rolloutOptions",
    "defaultOptions firewallConfig job loadBalancer requestRetryPolicy sidecar",
    containers=OPENS,
    localOptions=OPENS,
    supportDynamicTags=FLAG,
    securityOptions=_object(filesystemGroupId=NUMBER, runAsUser=NUMBER),
    extras=_object("affinity", tolerations=TEXTS, topologySpreadConstraints=TEXTS),
)
_WORKLOAD_STATUS = _object(
    "endpoint canonicalEndpoint internalName parentId suspendedStatus",
    "healthCheck resolvedImages",
    currentReplicaCount=NUMBER,
    loadBalancer=OPENS,
    replicaInternalNames=TEXTS,
)
_NETWORK_RESOURCE = _object("name agentLink resolverIP fQDN", iPs=TEXTS, ports=_list(NUMBER))

_AUTHORED: dict[str, Schema] = {
    "agent": _object(status=_object("protocolVersion", "bootstrapConfig")),
    "auditctx": _object("origin"),
    "cloudaccount": _object("provider data", status=_object("lastChecked lastError", usable=FLAG)),
    "domain": _object(
        spec=_object(
            "dnsMode certChallengeType gvcLink workloadLink",
            acceptAllHosts=FLAG,
            acceptAllSubdomains=FLAG,
            ports=OPENS,
        ),
        status=_object("status warning fingerprint", dnsConfig=OPENS, endpoints=OPENS, locations=OPENS),
    ),
    "group": _object("origin", "identityMatcher memberQuery", memberLinks=TEXTS),
    "gvc": _object(
        "alias",
        spec=_object(
            "domain endpointNamingFormat",
            "keda loadBalancer sidecar staticPlacement tracing",
            env=OPENS,
            pullSecretLinks=TEXTS,
        ),
    ),
    "identity": _object(
        "gvc",
        "aws azure gcp ngs",
        memcacheAccess=OPENS,
        spicedbAccess=OPENS,
        nativeNetworkResources=OPENS,
        networkResources=_list(_NETWORK_RESOURCE),
        status=_object("objectName", "aws azure gcp"),
    ),
    "ipset": _object(
        spec=_object("link", locations=OPENS), status=_object("error warning", ipAddresses=OPENS)
    ),
    "location": _object(
        "origin provider region", spec=_object(enabled=FLAG), status=_object("", "geo", ipRanges=TEXTS)
    ),
    "mk8scluster": _object(
        "alias", "spec", status=_object("homeLocation oidcProviderUrl serverUrl", "addOns")
    ),
    "org": _object("", "spec", status=_object("accountLink", active=FLAG)),
    "policy": _object("origin target targetKind", "targetQuery", targetLinks=TEXTS, bindings=OPENS),
    "secret": _object("type data"),
    "serviceaccount": _object("origin", keys=OPENS),
    "volumeset": _object(
        "gvc",
        spec=_object(
            "fileSystemType performanceClass storageClassSuffix",
            "autoscaling customEncryption mountOptions snapshots",
            initialCapacity=NUMBER,
        ),
        status=_object("bindingId parentId usedByWorkload", locations=OPENS, workloadLinks=TEXTS),
    ),
    "workload": _object("gvc", "health", spec=_WORKLOAD_SPEC, status=_WORKLOAD_STATUS),
}
_REPORTED = (
    "containerstatus deployment deploymentversion image jobexecutionstatus persistentvolumestatus user "
    "volumesetstatuslocation"
)
_COMMON = _object(
    "org name description id created lastModified",
    version=NUMBER,
    links=_list(_object("href rel")),
    tags={"type": "object", "additionalProperties": TEXT},
)
_COMMON_STATUS = _object(
    "phase",
    conditions=_list(_object("type status")),
    operator=_object(
        "validationError healthStatusMessage lastSyncTime",
        downstreamOnly=FLAG,
        lastProcessedGeneration=NUMBER,
        lastSyncedGeneration=NUMBER,
        syncRetries=NUMBER,
    ),
)


def operator_crds() -> dict[str, Schema]:
    """Each kind's CustomResourceDefinition."""
    schemas = {kind: _authored(own["properties"]) for kind, own in _AUTHORED.items()}
    schemas |= dict.fromkeys(_REPORTED.split(), OPEN | _object("org", "status"))
    return {kind: _definition(kind, schema) for kind, schema in schemas.items()}


def _authored(own: dict[str, Schema]) -> Schema:
    status = _object(**_COMMON_STATUS["properties"], **own.get("status", {}).get("properties", {}))
    required = ["org", "gvc"] if "gvc" in own else ["org"]
    return _object(**_COMMON["properties"] | own | {"status": status}) | {"required": required}


def _plural(kind: str) -> str:
    if kind == "auditctx":
        return "auditcontexts"
    return kind[:-1] + "ies" if kind.endswith("y") else kind + ("es" if kind.endswith("s") else "s")


def _definition(kind: str, schema: Schema) -> Schema:
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{_plural(kind)}.cpln.io"},
        "spec": {
            "group": "cpln.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": _plural(kind)},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }
