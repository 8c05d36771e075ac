"""The operator's pod, and what it needs in order to start and to admit writes."""

from collections.abc import Iterator

from cpln_components.commands.doctor.diagnosis import READ_LOG, Diagnosis
from cpln_components.commands.doctor.reading import at, readable
from cpln_components.commands.doctor.snapshot import Snapshot
from cpln_components.models.cluster_names import MANAGED_BY_LABEL, MANAGED_BY_OPERATOR, OPERATOR_NAMESPACE
from cpln_components.models.values import Json

_OPERATOR = f"deployment {OPERATOR_NAMESPACE}/operator"
_KUBECTL = f"kubectl -n {OPERATOR_NAMESPACE}"
_WEBHOOK = "controlplane-operator"
_INSTALL = "Install the operator: the `Operator` component does, with its namespace."


def check(seen: Snapshot) -> Iterator[Diagnosis]:
    for part in (_operator, _release, _cert_manager, _certificate, _webhook):
        yield from readable(part(seen))


def _operator(seen: Snapshot) -> Iterator[Diagnosis]:
    if seen.deployment is None:
        if seen.cluster.get(f"/api/v1/namespaces/{OPERATOR_NAMESPACE}") is None:
            problem = "It does not exist, and the operator runs in no other."
            yield Diagnosis("namespace-missing", f"namespace {OPERATOR_NAMESPACE}", problem, _INSTALL)
        else:
            yield Diagnosis("operator-missing", _OPERATOR, "It does not exist.", _INSTALL)
        return
    if ((seen.settings or {}).get("CONTROLLER_ENABLED") or "").lower() in ("false", "f", "0"):
        problem = "CONTROLLER_ENABLED is false, so it syncs nothing."
        yield Diagnosis(
            "controller-disabled", _OPERATOR, problem, "Set env.CONTROLLER_ENABLED=true in the chart."
        )
    if at(seen.deployment, "spec", "replicas") == 0:
        fix = f"{_KUBECTL} scale deployment/operator --replicas=1"
        yield Diagnosis("operator-down", _OPERATOR, "It is scaled to zero.", fix)
    elif not at(seen.deployment, "status", "readyReplicas"):
        fix = f"Fix any certificate finding first. Then: {_KUBECTL} describe pod -l app=operator; {READ_LOG}"
        yield Diagnosis("operator-down", _OPERATOR, "No pod is ready.", fix)
    yield from _pods(seen)


def _pods(seen: Snapshot) -> Iterator[Diagnosis]:
    """Reports operator pods whose container is stuck waiting.

    Readiness does not show this: the pod has no probes, so one that keeps crashing is ready for a moment
    after each start.
    """
    for pod in seen.pods:
        for container in at(pod, "status", "containerStatuses") or ():
            waiting = at(container, "state", "waiting") or {}
            if waiting.get("reason") not in (None, "ContainerCreating", "PodInitializing"):
                problem = f"{waiting['reason']}: {waiting.get('message', 'no message')}"
                name = pod["metadata"]["name"]
                fix = f"{_KUBECTL} describe pod {name}; {_KUBECTL} logs --previous {name}"
                yield Diagnosis("pod-failing", f"pod {OPERATOR_NAMESPACE}/{name}", problem, fix)


def _release(seen: Snapshot) -> Iterator[Diagnosis]:
    path = f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/secrets"
    for record in seen.cluster.items(path, labels="owner=helm,status=pending-install", metadata_only=True):
        name = record["metadata"]["labels"].get("name")
        yield Diagnosis(
            "install-unfinished",
            f"Helm release {name}",
            "It is pending-install.",
            f"Unless Helm is still at work: helm -n {OPERATOR_NAMESPACE} uninstall --no-hooks {name}, and "
            "install again. Control Plane's chart deletes its CRDs, and so every object, on uninstall: "
            "first check that `helm get manifest` shows them with helm.sh/resource-policy: keep, or that "
            "there are no objects yet.",
            "warning",
        )


def _cert_manager(seen: Snapshot) -> Iterator[Diagnosis]:
    if seen.cluster.get("/apis/cert-manager.io/v1") is None:
        problem = "Its API is not served, and the operator's webhook needs a certificate from it."
        yield Diagnosis("cert-manager-missing", "cert-manager", problem, "Install it: `CertManager` does.")
        return
    parts = "app.kubernetes.io/name in (cert-manager,cainjector,webhook)"
    for deployment in seen.cluster.items("/apis/apps/v1/deployments", labels=parts):
        namespace, name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
        if "cert-manager" in name and not at(deployment, "status", "readyReplicas"):
            problem = "No pod is ready, so no certificate is issued or renewed."
            fix = f"kubectl -n {namespace} describe deployment {name}"
            yield Diagnosis("cert-manager-down", f"deployment {namespace}/{name}", problem, fix)


def _certificate(seen: Snapshot) -> Iterator[Diagnosis]:
    if seen.deployment is None:
        return
    subject = f"certificate {OPERATOR_NAMESPACE}/webhook-cert"
    certificate = seen.cluster.get(
        f"/apis/cert-manager.io/v1/namespaces/{OPERATOR_NAMESPACE}/certificates/webhook-cert"
    )
    if certificate is None:
        yield Diagnosis(
            "certificate-not-ready", subject, "It does not exist.", "Upgrade the operator's Helm release."
        )
        return
    ready: Json = next(
        (item for item in at(certificate, "status", "conditions") or () if item["type"] == "Ready"), {}
    )
    if ready.get("status") != "True":
        problem = f"It is not ready: {ready.get('message') or 'cert-manager has not looked at it'}"
        fix = f"Check cert-manager's pods, then: {_KUBECTL} describe certificate webhook-cert"
        yield Diagnosis("certificate-not-ready", subject, problem, fix)


def _webhook(seen: Snapshot) -> Iterator[Diagnosis]:
    subject = f"mutatingwebhookconfiguration {_WEBHOOK}"
    found = seen.cluster.get(
        f"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/{_WEBHOOK}"
    )
    if found is None and seen.deployment:
        problem = "It does not exist, so new objects get no finalizer and outlive their resources."
        yield Diagnosis("webhook-missing", subject, problem, "Upgrade the operator's Helm release.")
    for hook in at(found, "webhooks") or ():
        if not at(hook, "clientConfig", "caBundle"):
            problem = "It has no CA bundle, so every write that it matches fails."
            yield Diagnosis("webhook-untrusted", subject, problem, "Check cert-manager's cainjector pod.")
        narrowed = hook.get("matchConditions") or hook.get("objectSelector")
        if (
            not narrowed
            and hook.get("failurePolicy") != "Ignore"
            and any(map(_has_secrets, hook.get("rules", ())))
        ):
            yield Diagnosis(
                "webhook-catches-all-secrets",
                subject,
                "Every Secret write in the cluster goes to the one operator pod, and fails while it is down.",
                "Install with the `Operator` component, or add a match condition that passes only cpln.io "
                f"objects and Secrets labelled {MANAGED_BY_LABEL}={MANAGED_BY_OPERATOR} (Kubernetes 1.28+).",
                "warning",
            )


def _has_secrets(rule: Json) -> bool:
    return bool(
        {"", "*"} & set(rule.get("apiGroups", ())) and {"secrets", "*"} & set(rule.get("resources", ()))
    )
