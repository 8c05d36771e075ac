"""The operator's process. Like the real one, it takes its settings from its pod's variables."""

import asyncio
import json
import logging
import os
from pathlib import Path

import aiohttp

from cpln_sandbox.kube import SECRETS, Access, Key, Kube, Mirror, Object, Resource, encode
from cpln_sandbox.operator.control_plane import ControlPlane
from cpln_sandbox.operator.health import Health
from cpln_sandbox.operator.queue import WorkQueue
from cpln_sandbox.operator.reconciler import Reconciler
from cpln_sandbox.operator.stores import FINALIZER, HOME_NAMESPACE, MANAGED, CustomResources, NativeSecrets
from cpln_sandbox.serving import admission_webhook, https_server

# These kinds only report on Control Plane, so they get no controller and no finalizer.
_READ_ONLY_KINDS = {
    "containerstatus",
    "deployment",
    "deploymentversion",
    "image",
    "jobexecutionstatus",
    "persistentvolumestatus",
    "user",
    "volumesetstatuslocation",
}


def _add_finalizer(request: Object) -> Object:
    kind, metadata = request["object"]["kind"], request["object"]["metadata"]
    finalizers = metadata.get("finalizers", [])
    unmanaged_secret = kind == "Secret" and not MANAGED.items() <= metadata.get("labels", {}).items()
    if (
        kind in _READ_ONLY_KINDS
        or unmanaged_secret
        or "deletionTimestamp" in metadata
        or FINALIZER in finalizers
    ):
        return {}
    patch = [{"op": "add", "path": "/metadata/finalizers", "value": [*finalizers, FINALIZER]}]
    return {"patchType": "JSONPatch", "patch": encode(json.dumps(patch))}


def _managed_kinds() -> list[Resource]:
    """The custom resources to sync, which MANAGE_KINDS may narrow. Secrets are synced whatever it says."""
    chosen = [kind.strip() for kind in os.environ.get("MANAGE_KINDS", "").split(",")]
    installed = [
        json.loads(file.read_text())["spec"]["names"] for file in Path("chart/templates/crd").iterdir()
    ]
    return [
        Resource("cpln.io/v1", names["plural"])
        for names in installed
        if names["kind"] not in {"secret", *_READ_ONLY_KINDS} and (chosen == [""] or names["kind"] in chosen)
    ]


def _number(name: str, default: int) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else default


async def _run_controllers(kube: Kube, session: aiohttp.ClientSession) -> None:
    calls_per_second = _number("SANDBOX_OPERATOR_QPS", 20)  # Each kind has this limit to itself.
    secret_queue = WorkQueue()

    def secret_changed(key: Key) -> None:
        if key[0] != HOME_NAMESPACE:
            secret_queue.add(key)

    secrets = Mirror(kube, SECRETS, secret_changed, ",".join(f"{k}={v}" for k, v in MANAGED.items()))
    api = ControlPlane(session, os.environ["CPLN_API_URL"], secrets)
    health = Health(api, session, os.environ["CPLN_WORKLOAD_STATUS_URL"])
    reconciler = Reconciler(
        api,
        health,
        interval_s=_number("RECONCILE_INTERVAL_SECONDS", 30),
        backoff_base=_number("EXPONENTIAL_BACKOFF_BASE", 2),
        backoff_max_s=_number("EXPONENTIAL_BACKOFF_MAX", 30),
    )
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(secrets.run())
        await secrets.filled.wait()
        tasks.create_task(secret_queue.work(reconciler.of(NativeSecrets(kube, calls_per_second))))
        for resource in _managed_kinds():
            queue = WorkQueue()
            tasks.create_task(Mirror(kube, resource, queue.add).run())
            tasks.create_task(queue.work(reconciler.of(CustomResources(kube, resource, calls_per_second))))


async def _main() -> None:
    env = os.environ
    certificates = Path(env["TLS_CERT_DIR"])
    cert, key = env.get("TLS_CERT_NAME") or "tls.crt", env.get("TLS_KEY_NAME") or "tls.key"
    webhook = admission_webhook(_add_finalizer)
    async with (
        https_server(webhook, certificates / cert, certificates / key, int(env["WEBHOOK_PORT"])),
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session,
    ):
        logging.info("starting the operator stand-in")
        if env.get("CONTROLLER_ENABLED", "").lower() not in ("0", "f", "false"):
            await _run_controllers(Kube(Access.read(Path(env["KUBECONFIG"])), "operator"), session)
        await asyncio.Future()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s\t%(levelname)s\t%(message)s")
    asyncio.run(_main())
