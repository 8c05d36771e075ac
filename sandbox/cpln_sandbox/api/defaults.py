"""What the server fills in. A default applies only where its parent object is present."""

from typing import Any

from cpln_sandbox.api.replies import Json
from cpln_sandbox.api.trees import each, first, tidy

_CIPHERS = [
    "ECDHE-ECDSA-AES256-GCM-SHA384",
    "ECDHE-ECDSA-CHACHA20-POLY1305",
    "ECDHE-ECDSA-AES128-GCM-SHA256",
    "ECDHE-RSA-AES256-GCM-SHA384",
    "ECDHE-RSA-CHACHA20-POLY1305",
    "ECDHE-RSA-AES128-GCM-SHA256",
    "AES256-GCM-SHA384",
    "AES128-GCM-SHA256",
]
_RETRY_ON = "connect-failure refused-stream unavailable cancelled resource-exhausted retriable-status-codes"
_PROBE = {"periodSeconds": 10, "timeoutSeconds": 1, "successThreshold": 1, "failureThreshold": 3}
_OFF = {"enabled": False}
_ENVOY = {"spec.sidecar.envoy.volumes.[]": {"recoveryPolicy": "retain"}}
_OPTION_PATHS = ("spec.defaultOptions", "spec.localOptions.[]")
_QUERY: dict[str, Json] = {
    "": {"fetch": "items"},
    "spec": {"match": "all"},
    "spec.terms.[]": {"op": "="},
    "spec.sort": {"order": "asc"},
}
_OPTIONS: dict[str, Json] = {
    "": {"timeoutSeconds": 5, "debug": False, "suspend": False},
    "autoscaling": {"minScale": 1, "maxScale": 5, "scaleToZeroDelay": 300, "maxConcurrency": 0},
    "autoscaling.multi.[]": {"target": 95},
    "multiZone": _OFF,
}
_CONTAINER: dict[str, Json] = {
    "": {"cpu": "50m", "memory": "128Mi", "inheritEnv": False},
    "metrics": {"path": "/metrics"},
    "ports.[]": {"protocol": "http"},
    "readinessProbe": {"initialDelaySeconds": 10, **_PROBE},
    "readinessProbe.httpGet": {"path": "/", "scheme": "HTTP"},
    "livenessProbe": {"initialDelaySeconds": 60, **_PROBE},
    "livenessProbe.httpGet": {"path": "/", "scheme": "HTTP"},
    "gpu.*": {"quantity": 1},
    "volumes.[]": {"recoveryPolicy": "retain"},
}
_LOGGING: dict[str, Json] = {
    "s3": {"prefix": "/"},
    "elastic.aws": {"port": 443},
    "elastic.generic": {"port": 443},
    "fluentd": {"port": 24224},
    "syslog": {"mode": "tcp", "format": "rfc5424", "severity": 6},
}
_MK8S_PROVIDERS: dict[str, Json] = {
    "*.networking": {"serviceNetwork": "10.43.0.0/16", "podNetwork": "10.42.0.0/16"},
    "*.autoscaler": {
        "expander": ["most-pods"],
        "unneededTime": "10m",
        "unreadyTime": "20m",
        "utilizationThreshold": 0.7,
    },
    "hetzner": {"image": "ubuntu-20.04"},
    "aws": {"skipCreateRoles": False},
    "aws.nodePools.[]": {
        "bootDiskSize": 20,
        "onDemandBaseCapacity": 0,
        "onDemandPercentageAboveBaseCapacity": 0,
        "spotAllocationStrategy": "lowest-price",
    },
    "ephemeral.nodePools.[]": {"flavor": "debian"},
    "triton": {"loadBalancer": {"gateway": {}}},
    "triton.loadBalancer.manual": {"count": 1},
    "azure.nodePools.[]": {"bootDiskSize": 30},
    "gcp.nodePools.[]": {"bootDiskSize": 20},
}


def _under(table: dict[str, Json], *prefixes: str) -> dict[str, Json]:
    return {f"{prefix}.{path}".rstrip("."): table[path] for prefix in prefixes for path in table}


# For each kind, the path of a parent object and the defaults of its fields. Parents come before children.
DEFAULTS: dict[str, dict[str, Json]] = {
    "certificategenerator": {"spec": {"provider": "acme"}, "spec.acme.challenge.dns01": {"provider": "cpln"}},
    "domain": {
        "spec": {"acceptAllHosts": False, "acceptAllSubdomains": False, "ports": [{"routes": []}]},
        "spec.ports.[]": {"number": 443, "protocol": "http2"},
        "spec.ports.[].tls": {"minProtocolVersion": "TLSV1_2", "cipherSuites": _CIPHERS},
    },
    "group": {**_under(_QUERY, "memberQuery"), "identityMatcher": {"language": "jmespath"}},
    "gvc": {
        **_under(_QUERY, "spec.staticPlacement.locationQuery"),
        **_ENVOY,
        "spec.loadBalancer": {"trustedProxies": 0},
        "spec.loadBalancer.multiZone": _OFF,
        "spec.keda": _OFF,
    },
    "identity": {
        "aws.trustPolicy": {"Version": "2012-10-17"},
        "gcp": {"scopes": ["https://www.googleapis.com/auth/cloud-platform"]},
        "ngs": {"subs": -1, "data": -1, "payload": -1},
        "ngs.resp": {"max": 1},
    },
    "mk8s": {
        "spec": {"firewall": [{"sourceCIDR": "0.0.0.0/0", "description": "Default allow-all rule"}]},
        **_under(_MK8S_PROVIDERS, "spec.provider"),
    },
    "org": {
        **_under(_LOGGING, "spec.logging", "spec.extraLogging.[]"),
        "spec.observability": {
            "logsRetentionDays": 30,
            "metricsRetentionDays": 30,
            "tracesRetentionDays": 30,
            "defaultAlertEmails": [],
        },
        "spec.security.threatDetection.syslog": {"transport": "tcp"},
    },
    "policy": _under(_QUERY, "targetQuery"),
    "volumeset": {
        "spec": {"fileSystemType": "ext4"},
        "spec.snapshots": {"createFinalSnapshot": True},
        "spec.autoscaling.predictive": {
            "enabled": False,
            "lookbackHours": 24,
            "projectionHours": 6,
            "minDataPoints": 10,
            "minGrowthRateGBPerHour": 0.01,
        },
        "spec.mountOptions.resources": {
            "minCpu": "500m",
            "maxCpu": "2000m",
            "minMemory": "1Gi",
            "maxMemory": "2Gi",
        },
    },
    "workload": {
        "spec": {"type": "serverless", "supportDynamicTags": False},
        **_under(_CONTAINER, "spec.containers.[]"),
        **_under(_OPTIONS, *_OPTION_PATHS),
        **_ENVOY,
        "spec.firewallConfig.external": {
            "inboundAllowCIDR": [],
            "inboundBlockedCIDR": [],
            "outboundAllowHostname": [],
            "outboundAllowCIDR": [],
            "outboundBlockedCIDR": [],
        },
        "spec.firewallConfig.external.outboundAllowPort.[]": {"protocol": "tcp"},
        "spec.firewallConfig.internal": {"inboundAllowType": "none", "inboundAllowWorkload": []},
        "spec.job": {"concurrencyPolicy": "Forbid", "historyLimit": 5, "restartPolicy": "Never"},
        "spec.rolloutOptions": {
            "minReadySeconds": 0,
            "scalingPolicy": "OrderedReady",
            "terminationGracePeriodSeconds": 90,
        },
        "spec.loadBalancer": {"replicaDirect": False},
        "spec.loadBalancer.geoLocation": _OFF,
        "spec.requestRetryPolicy": {"attempts": 2, "retryOn": _RETRY_ON.split()},
        "spec.vm": {"guestOS": "linux", "runStrategy": "Always"},
        "spec.vm.bootDisk": {"bus": "virtio", "bootOrder": 1},
        "spec.vm.firmware": {"bootloader": "efi", "secureBoot": False},
        "spec.vm.networks.[]": {"name": "default"},
        "spec.vm.accessCredentials.[]": {"deliveryMethod": "qemuGuestAgent"},
        "spec.vm.clock": {"timezone": "UTC"},
        "spec.sandbox": {"ide": "browser", "type": "dev", "appPort": 8080, "scaleToZeroDelay": 300},
        "spec.sandbox.volume": {"initialCapacity": 20},
        "spec.sandbox.scaling": {
            "maxSessions": 20,
            "minWorkers": 1,
            "maxWorkers": 10,
            "idleDeleteDelay": 3600,
        },
    },
}


def fill(body: Json, kind: str) -> None:
    body["description"] = body.get("description") or body["name"]
    body.setdefault("tags", {})
    if kind == "domain" and first(body, "spec.ports") == []:
        del body["spec"]["ports"]
    _fill_table(body, kind)
    _fill_envoy(first(body, "spec.sidecar.envoy"))
    if kind == "workload":
        _fill_probe_ports(body)
        for path in _OPTION_PATHS:
            for options in each(body, path, dict):
                _fill_scaling(options, first(body, "spec.type"))
    elif kind == "domain":
        _fill_domain(body)
        _fill_table(body, kind)  # Fill in again, for a `tls` that was itself a default.
    elif kind == "location" and body.get("provider") == "byok":
        body.setdefault("region", body["name"])
    elif kind == "secret" and body.get("type") in ("opaque", "userpass"):
        for data in each(body, "data", dict):
            data.setdefault("encoding", "plain")


def _fill_table(body: Json, kind: str) -> None:
    for path, values in DEFAULTS.get(kind, {}).items():
        for parent in each(body, path, dict):
            parent.update({key: tidy(value) for key, value in values.items() if key not in parent})


def _fill_envoy(tree: Any) -> None:
    """Fills in the defaults of each gRPC service, which may stand at any depth of Envoy's own schema."""
    for service in each(tree, "grpc_service", dict):
        service.setdefault("timeout", "0.200s")
        for target in each(service, "envoy_grpc", dict):
            if "cluster_name" in target:
                target.setdefault("authority", target["cluster_name"])
    for child in [*each(tree, "*", object), *each(tree, "[]", object)]:
        _fill_envoy(child)


def _fill_probe_ports(body: Json) -> None:
    """Gives HTTP and gRPC probes their container's port.

    A `tcpSocket` probe gets none, because Control Plane's acceptance tests read it back without one.
    """
    for container in each(body, "spec.containers.[]", dict):
        ports = list(each(container, "ports.[]", dict))
        main_port = container.get("port") or first(ports, "[].number")
        grpc_port = next((port.get("number") for port in ports if port["protocol"] == "grpc"), main_port)
        for probe in ("readinessProbe", "livenessProbe"):
            for check, port in (("httpGet", main_port), ("grpc", grpc_port)):
                for action in each(container, f"{probe}.{check}", dict):
                    if port:
                        action.setdefault("port", port)


def _fill_scaling(options: Json, workload_type: Any) -> None:
    scaling: Json = next(each(options, "autoscaling", dict), {})
    suits_capacity_ai = scaling.get("metric") != "cpu" and not scaling.get("multi")
    options.setdefault(
        "capacityAI", suits_capacity_ai and workload_type in ("serverless", "standard", "cron")
    )
    if "autoscaling" not in options or scaling.get("multi"):
        return
    if workload_type == "standard":
        scaling.setdefault("metric", "disabled" if options["capacityAI"] else "cpu")
    elif workload_type == "stateful":
        scaling.setdefault("metric", "cpu")
    else:
        scaling.setdefault("metric", "disabled" if workload_type == "vm" else "concurrency")
    if scaling["metric"] == "latency":
        scaling.setdefault("metricPercentile", "p50")
    if scaling["metric"] != "keda":
        scaling.setdefault("target", 95)


def _fill_domain(body: Json) -> None:
    for spec in each(body, "spec", dict):
        spec.setdefault("dnsMode", "ns" if spec.get("gvcLink") else "cname")
    for port in each(body, "spec.ports.[]", dict):
        if port["number"] == 443 and port["protocol"] != "tcp":
            port.setdefault("tls", {})
        for route in each(port, "routes.[]", dict):
            if "regex" not in route:
                route.setdefault("prefix", "/")
