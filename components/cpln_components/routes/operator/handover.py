"""Takes from the operator an object that moves to the API with its id, by removing its resource."""

import pulumi

from cpln_components.cluster_access.cluster import Cluster
from cpln_components.errors import CplnError
from cpln_components.kube import ClusterUnreachable, KubeClient, KubeError, load_context
from cpln_components.lifecycle.annotations import PROVIDER
from cpln_components.lifecycle.owners import Claimant, Owner
from cpln_components.manifests.metadata import annotations_of
from cpln_components.manifests.names import metadata_for
from cpln_components.models.cluster_names import POLICY_ANNOTATION
from cpln_components.routes import cron
from cpln_components.routes.operator import guard
from cpln_components.routes.operator.operator_cluster import OperatorCluster, collection
from cpln_components.run.access import Access
from cpln_components.run.declaration import Declaration
from cpln_components.run.previous import PreviousObject
from cpln_components.run.run import current
from cpln_components.run.waiting import in_thread, wait_out

_SKIP_WEBHOOK = "skip-webhook"


async def hand_over(
    access: Access, operator: OperatorCluster, workload: Declaration, namespace: str
) -> str | None:
    """Removes a cron workload's custom resource, so that the api route can take the workload over.

    Returns the workload's owner tag from the operator route, if that is this stack's. It waits for no other
    resource, because none can be written while the operator keeps crashing.

    State migration: format 1 gave cron workloads to the operator.
    """
    if current().mocked or current().previous.object(workload.kind, workload.state_name, "api"):
        return None
    earlier = current().previous.object(workload.kind, workload.state_name, "k8s")
    if earlier and not cron.is_cron(earlier.body):
        raise cron.type_change(workload)
    recorded = earlier.owner if earlier else None
    place = await operator.place(namespace, None) or (recorded.place if recorded else "k8s-new")
    claimant = Claimant(current().stack, place, recorded=recorded)

    def is_ours(found: Owner | None) -> bool:
        """Whether the tag is this stack's.

        A refresh drops a resource that is gone from the state, so for a tag without a stack id the name must
        be enough.
        """
        return found is not None and (
            claimant.holds(found) or (claimant.is_namesake(found) and not found.stack_id)
        )

    name = metadata_for(workload.name, namespace)["name"]
    for resource in (await operator.resources(workload.kind, namespace)).get(name, ()):
        if guard.owner_of(resource) is None and guard.is_same_object(
            workload.desired(workload.given), resource
        ):
            raise guard.held_by_hand(workload.title, resource)
        if is_ours(guard.owner_of(resource)):
            pulumi.log.warn(
                f"{workload.title} moves to the API, because {cron.WHY}. Pulumi shows its resource in the "
                "cluster as deleted and another as created; the workload itself stays, and keeps its id."
            )
            cluster = await operator.cluster()
            if cluster and current().applying:
                await _remove_resource(cluster, workload, namespace, name)
    live = await access.call(lambda client: client.find(workload.path))
    return str(found) if is_ours(found := Owner.of(live or {})) else None


async def hand_over_secret(secret: Declaration, earlier: PreviousObject) -> None:
    """Removes a kept Secret from its cluster before the api route adopts the secret, and not after.

    The operator copies no tag back into a Secret. Once it sees the new owner's, it writes the old one again.
    """
    await secret.resolved
    run, metadata = current(), earlier.metadata
    if not run.applying or run.command.leaves_out([earlier.stored.urn]):
        return
    path = f"{collection(earlier.kind, metadata['namespace'])}/{metadata['name']}"

    async def obstacle() -> str | None:
        found = await in_thread(client.get, path) if client else None
        if not (client and found and found["metadata"]["uid"] == metadata["uid"]):
            return None
        if annotations_of(found).get(POLICY_ANNOTATION) != "keep":
            raise guard.held_by_hand(secret.title, found)
        if not found["metadata"].get("deletionTimestamp"):
            await in_thread(client.request, "DELETE", path)
        return guard.deletion_remedy(found)  # The operator lets it go only after any write that it has begun.

    try:
        client = _client_in_state(earlier)
        await wait_out(obstacle, f"the resource of {secret.title} to go", secret.timeout_s)
    except (ClusterUnreachable, KubeError) as error:
        raise CplnError(
            f"{secret.title} cannot leave the operator route while its resource is in the cluster: {error}. "
            "Give this update the access to the cluster that the last one had."
        ) from None


def _client_in_state(earlier: PreviousObject) -> KubeClient | None:
    """The client of the provider that wrote a resource, which the program may no longer declare."""
    for each in current().previous.resources():
        is_provider = each.types[-1] == "pulumi:providers:kubernetes"
        if (
            is_provider
            and earlier.annotations.get(PROVIDER) == f"identifier:{each.output('clusterIdentifier')}"
        ):
            return KubeClient(load_context(*map(each.output, ("kubeconfig", "context", "cluster"))))
    return None


async def _remove_resource(cluster: Cluster, workload: Declaration, namespace: str, name: str) -> None:
    """Removes the resource and leaves its object in Control Plane, whether the operator is running or not."""
    path = f"{collection(workload.kind, namespace)}/{name}"
    labelled = False

    async def label_namespace(value: str | None) -> None:
        await cluster.request(
            "PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": {_SKIP_WEBHOOK: value}}}
        )

    async def obstacle() -> str | None:
        nonlocal labelled
        try:
            await cluster.request("PATCH", path, {"metadata": {"annotations": {POLICY_ANNOTATION: "keep"}}})
            await cluster.request("DELETE", path)
            await cluster.request("PATCH", path, {"metadata": {"finalizers": None}})
        except KubeError as error:
            if error.status == 404:
                return None
            if "webhook" not in error.message:
                raise
            if not labelled:  # The crashed operator's webhook refuses every write.
                await label_namespace("true")
                labelled = True
            return error.message
        return None

    try:
        await wait_out(obstacle, f"the resource of {workload.title} to go", workload.timeout_s)
    except KubeError as error:
        raise CplnError(
            f"The resource of {workload.title} could not be removed. {error}. `cpln-components doctor` gives "
            "the commands by which an administrator can remove it."
        ) from None
    finally:
        if labelled:
            await label_namespace(None)
