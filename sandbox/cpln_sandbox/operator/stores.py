"""How a Control Plane object is kept in the cluster: as a custom resource, or as a Secret and its shadow."""

from base64 import b64decode
from contextlib import suppress

from cpln_sandbox.kube import SECRETS, Key, Kube, KubeError, Object, Resource, encode, key_of
from cpln_sandbox.operator.throttle import Throttle

FINALIZER = "cpln.io/sync-protection"
HOME_NAMESPACE = "controlplane"
MANAGED = {"app.kubernetes.io/managed-by": "cpln-operator"}

_ONE_STRING_TYPES = ("azure-sdk", "docker", "gcp")


def annotations_of(resource: Object) -> dict[str, str]:
    return dict(resource["metadata"].get("annotations", {}))


def name_in_control_plane(resource: Object) -> str:
    return annotations_of(resource).get("cpln.io/name-replacement", key_of(resource)[1])


def operator_status(resource: Object) -> Object:
    status: Object = resource.setdefault("status", {}).setdefault("operator", {})
    return status


class CustomResources:
    """Reads and writes the custom resources of one kind.

    A write replaces the whole object at the version that was read, and updates the caller's copy with the
    reply.
    """

    def __init__(self, kube: Kube, resource: Resource, calls_per_second: int) -> None:
        self._kube = kube
        self._resource = resource
        self._throttle = Throttle(calls_per_second)

    async def _call(self, method: str, path: str, body: Object | None = None) -> Object:
        await self._throttle.wait()
        return await self._kube.call(method, path, body)

    async def read(self, key: Key) -> Object | None:
        await self._throttle.wait()
        return await self._kube.find(self._resource.path(*key))

    async def create(self, resource: Object) -> Object:
        return await self._call("POST", self._resource.path(key_of(resource)[0]), resource)

    async def write(self, resource: Object, *subresource: str) -> None:
        stored = await self._call("PUT", self._resource.path(*key_of(resource), *subresource), resource)
        resource.clear()
        resource.update(stored)

    async def write_status(self, resource: Object) -> None:
        await self.write(resource, "status")

    async def remove(self, key: Key) -> None:
        """Delete it from the cluster, finalizer and all."""
        path = self._resource.path(*key)
        await self._call("DELETE", path)
        resource = await self._call("GET", path)
        if finalizers := resource["metadata"].get("finalizers"):
            resource["metadata"]["finalizers"] = [name for name in finalizers if name != FINALIZER]
            await self.write(resource)

    def to_body(self, resource: Object) -> Object:
        fields = {k: v for k, v in resource.items() if k not in ("apiVersion", "metadata", "status", "org")}
        return {"name": name_in_control_plane(resource), **fields}

    def from_body(self, body: Object, resource: Object) -> Object:
        return body | {
            k: v for k, v in resource.items() if k in ("apiVersion", "kind", "metadata", "org", "gvc")
        }


class NativeSecrets(CustomResources):
    """Reads and writes Secrets as if they were custom resources.

    A shadow custom resource holds each Secret's status, and the Secret's resource version serves as its
    generation.
    """

    def __init__(self, kube: Kube, calls_per_second: int) -> None:
        super().__init__(kube, SECRETS, calls_per_second)
        self._shadows = CustomResources(kube, Resource("cpln.io/v1", "secrets"), calls_per_second)

    async def read(self, key: Key) -> Object | None:
        secret = await super().read(key)
        if secret and (shadow := await self._shadows.read(key)):
            secret["status"] = shadow.get("status", {})
            secret["metadata"]["generation"] = int(secret["metadata"]["resourceVersion"])
        return secret

    async def write_status(self, resource: Object) -> None:
        """Writes a Secret's status to its shadow, as incompletely as the real operator does.

        A new shadow gets only the health annotations, and an existing one gets only the status. That is
        because a create drops the status, a status write drops the annotations, and the real operator
        continues with the server's reply each time.
        """
        if shadow := await self._shadows.read(key_of(resource)):
            await self._shadows.write_status(shadow | {"status": resource["status"]})
            return
        problem = operator_status(resource).get("validationError")
        health = {"cpln.io/sync-health-status": "Degraded" if problem else "Healthy"}
        if problem:
            health["cpln.io/sync-health-message"] = problem
        namespace, name = key_of(resource)
        owner = {"apiVersion": "v1", "kind": "Secret", "name": name, "uid": resource["metadata"]["uid"]}
        metadata = {"namespace": namespace, "name": name, "annotations": health, "ownerReferences": [owner]}
        org = annotations_of(resource)["cpln.io/org"]
        await self._shadows.create(
            {"apiVersion": "cpln.io/v1", "kind": "secret", "metadata": metadata, "org": org}
        )

    async def remove(self, key: Key) -> None:
        with suppress(KubeError):
            await self._shadows.remove(key)
        await super().remove(key)

    def to_body(self, resource: Object) -> Object:
        secret_type = resource["type"].lower()
        data = {key: b64decode(value).decode(errors="replace") for key, value in resource["data"].items()}
        return super().to_body(resource) | {
            "kind": "secret",
            "type": secret_type,
            "tags": {
                key: value for key, value in annotations_of(resource).items() if key.startswith("cpln.io/")
            },
            "data": data["value"] if secret_type in _ONE_STRING_TYPES else data,
        }

    def from_body(self, body: Object, resource: Object) -> Object:
        """The Secret for a body from Control Plane.

        Tags are not copied back, so the Secret keeps its annotations.
        """
        data = {"value": body["data"]} if body["type"] in _ONE_STRING_TYPES else body["data"]
        return super().from_body(body, resource) | {
            "data": {key: encode(value) for key, value in data.items()}
        }
