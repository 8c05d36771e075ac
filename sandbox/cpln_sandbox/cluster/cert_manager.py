"""A stand-in for cert-manager: one program for each of its pods, so each job stops with its pod.

It serves self-signed issuers only, and never renews.
"""

import asyncio
import logging
from base64 import b64decode
from collections.abc import Awaitable, Callable, Sequence

import trustme

from cpln_sandbox.cluster.container import Container
from cpln_sandbox.kube import SECRETS, Key, Kube, KubeError, Mirror, Object, Resource, encode, key_of
from cpln_sandbox.serving import admission_webhook, https_server

_CERTIFICATES, _ISSUERS, _CLUSTER_ISSUERS = (
    Resource("cert-manager.io/v1", plural) for plural in ("certificates", "issuers", "clusterissuers")
)
_WEBHOOK_CONFIGURATIONS = [
    Resource("admissionregistration.k8s.io/v1", f"{kind}webhookconfigurations")
    for kind in ("mutating", "validating")
]

log = logging.getLogger(__name__)

Seen = dict[Resource, dict[Key, Object]]


async def controller(container: Container) -> int:
    """Issues Certificates."""
    return await _on_each_change(container, [_CERTIFICATES, _ISSUERS, _CLUSTER_ISSUERS, SECRETS], _issue)


async def ca_injector(container: Container) -> int:
    """Puts CAs into the webhook configurations that ask for one."""
    return await _on_each_change(container, [_CERTIFICATES, SECRETS, *_WEBHOOK_CONFIGURATIONS], _inject)


async def webhook(container: Container) -> int:
    """cert-manager's own webhook, which makes its own CA. It allows everything."""
    namespace = container.pod["metadata"]["namespace"]
    pairs = [arg.replace("$(POD_NAMESPACE)", namespace).partition("=")[::2] for arg in container.spec["args"]]
    flags = dict(pairs)
    path = SECRETS.path(namespace, flags["--dynamic-serving-ca-secret-name"])
    kube = container.host.kube
    if not (secret := await kube.find(path)):
        made = trustme.CA()
        data = {"ca.crt": encode(made.cert_pem.bytes()), "tls.key": encode(made.private_key_pem.bytes())}
        metadata = {"name": flags["--dynamic-serving-ca-secret-name"]}
        secret = await kube.call("POST", SECRETS.path(namespace), {"metadata": metadata, "data": data})
    authority = trustme.CA.from_pem(*(b64decode(secret["data"][key]) for key in ("ca.crt", "tls.key")))
    services = ",".join(value for flag, value in pairs if flag == "--dynamic-serving-dns-names").split(",")
    pem = container.root / "serving.pem"
    authority.issue_cert(*services).private_key_and_cert_chain_pem.write_to_path(pem)
    async with https_server(admission_webhook(lambda _: {}), pem) as port:
        container.ports[int(flags["--secure-port"])] = port
        await container.ready()
        return await asyncio.Future[int]()


async def startup_check(container: Container) -> int:
    """The chart's hook, which ends once the API takes a Certificate."""
    await container.ready()
    spec = {"secretName": "check", "dnsNames": ["check.example"], "issuerRef": {"name": "check"}}
    probe = {
        "apiVersion": "cert-manager.io/v1",
        "kind": "Certificate",
        "metadata": {"name": "check"},
        "spec": spec,
    }
    path = _CERTIFICATES.path(container.pod["metadata"]["namespace"])
    for _ in range(240):
        try:
            await container.host.kube.call("POST", path, probe, dryRun="All")
        except KubeError as error:
            container.log.write_text(f"Not ready: {error}\n")
            await asyncio.sleep(0.25)
        else:
            return 0
    return 1


async def _on_each_change(
    container: Container, resources: list[Resource], mend: Callable[[Kube, Seen], Awaitable[None]]
) -> int:
    kube = container.host.kube
    changed = asyncio.Event()
    mirrors = {resource: Mirror(kube, resource, lambda _: changed.set()) for resource in resources}
    async with asyncio.TaskGroup() as tasks:
        for mirror in mirrors.values():
            tasks.create_task(mirror.run())
        await container.ready()
        for mirror in mirrors.values():
            await mirror.filled.wait()
        while True:
            changed.clear()
            try:
                await mend(kube, {resource: dict(mirror.objects) for resource, mirror in mirrors.items()})
            except* KubeError as errors:
                log.warning("cert-manager will try again: %s", errors.exceptions[0])
                asyncio.get_running_loop().call_later(1, changed.set)
            await changed.wait()


async def _all(steps: Sequence[Awaitable[None]]) -> None:
    """Runs all the steps and then raises the first error, so one refused object holds up no other."""
    for outcome in await asyncio.gather(*steps, return_exceptions=True):
        if outcome is not None:
            raise outcome


async def _issue(kube: Kube, seen: Seen) -> None:
    issuers = [(kind, issuer) for kind in (_ISSUERS, _CLUSTER_ISSUERS) for issuer in seen[kind].values()]
    await _all(
        [_mark_ready(kube, kind, issuer) for kind, issuer in issuers if "selfSigned" in issuer["spec"]]
        + [_issue_one(kube, seen, certificate) for certificate in seen[_CERTIFICATES].values()]
    )


async def _issue_one(kube: Kube, seen: Seen, certificate: Object) -> None:
    namespace, name = key_of(certificate)
    spec = certificate["spec"]
    if spec["issuerRef"].get("kind") == "ClusterIssuer":
        issuer = seen[_CLUSTER_ISSUERS].get(("", spec["issuerRef"]["name"]))
    else:
        issuer = seen[_ISSUERS].get((namespace, spec["issuerRef"]["name"]))
    if issuer is None or "selfSigned" not in issuer["spec"]:
        return
    secret_key = namespace, spec["secretName"]
    if secret_key not in seen[SECRETS] and not await kube.find(SECRETS.path(*secret_key)):
        authority = trustme.CA()
        issued = authority.issue_cert(*spec.get("dnsNames", []), common_name=spec.get("commonName", name))
        pems = {
            "ca.crt": authority.cert_pem,
            "tls.crt": issued.cert_chain_pems[0],
            "tls.key": issued.private_key_pem,
        }
        secret = {
            "metadata": {
                "name": spec["secretName"],
                "annotations": {"cert-manager.io/certificate-name": name},
            },
            "type": "kubernetes.io/tls",
            "data": {key: encode(pem.bytes()) for key, pem in pems.items()},
        }
        await kube.call("POST", SECRETS.path(namespace), secret)
    await _mark_ready(kube, _CERTIFICATES, certificate)


async def _mark_ready(kube: Kube, resource: Resource, obj: Object) -> None:
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": "Ready",
        "observedGeneration": obj["metadata"]["generation"],
    }
    if obj.get("status", {}).get("conditions") != [ready]:
        await kube.call("PATCH", resource.path(*key_of(obj), "status"), {"status": {"conditions": [ready]}})


async def _inject(kube: Kube, seen: Seen) -> None:
    await _all(
        [
            _inject_one(kube, seen, kind, found)
            for kind in _WEBHOOK_CONFIGURATIONS
            for found in seen[kind].values()
        ]
    )


async def _inject_one(kube: Kube, seen: Seen, resource: Resource, configuration: Object) -> None:
    annotations = configuration["metadata"].get("annotations", {})
    namespace, _, name = annotations.get("cert-manager.io/inject-ca-from", "").partition("/")
    if certificate := seen[_CERTIFICATES].get((namespace, name)):
        name = certificate["spec"]["secretName"]
    else:
        namespace, _, name = annotations.get("cert-manager.io/inject-ca-from-secret", "").partition("/")
    ca = seen[SECRETS].get((namespace, name), {}).get("data", {}).get("ca.crt")
    webhooks = configuration.get("webhooks", [])
    if ca and any(hook["clientConfig"].get("caBundle") != ca for hook in webhooks):
        patch = {
            "metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]},
            "webhooks": [
                hook | {"clientConfig": hook["clientConfig"] | {"caBundle": ca}} for hook in webhooks
            ],
        }
        path = resource.path(*key_of(configuration))
        await kube.call("PATCH", path, patch, fieldManager="cert-manager-cainjector")
