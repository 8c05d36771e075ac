"""The parts of an object that the server writes: ids, links, aliases, status and its own tags."""

import hashlib
from uuid import uuid4

from cpln_sandbox.api.domains import domain_status
from cpln_sandbox.api.kinds import KINDS
from cpln_sandbox.api.links import Address
from cpln_sandbox.api.replies import Json, timestamp
from cpln_sandbox.api.state import Org, World
from cpln_sandbox.api.trees import each, first

_SECRET_TAGS = {
    "aws": "cpln/aws.accessKeyPrefix",
    "ecr": "cpln/aws.accessKeyPrefix",
    "azure-sdk": "cpln/azure.source",
    "azure-connector": "cpln/azure.source",
    "docker": "cpln/docker.source",
    "gcp": "cpln/gcp.source",
    "tls": "cpln/tls.source",
}
_LOCATION_TAGS = ("cpln/city", "cpln/state", "cpln/country", "cpln/continent")


def complete(world: World, org: Org, at: Address, body: Json, old: Json | None) -> Json:
    """The whole object, from its writable fields and the version before it."""
    now, read_only = timestamp(), KINDS[at.kind].read_only.split()
    links = [{"rel": "self", "href": at.link}]
    if at.kind != "org":
        links.append({"rel": "org", "href": f"/org/{at.org}"})
    if at.gvc:
        links.append({"rel": "gvc", "href": at.parent.link})
    if at.kind == "workload":
        links.append({"rel": "deployment", "href": f"{at}/deployment"})
    elif at.kind == "secret":
        links.append({"rel": "reveal", "href": f"{at}/-reveal"})
    uid = old["id"] if old else org.id if at.kind == "org" else str(uuid4())
    fresh: Json = {"gvc": at.gvc, "alias": _alias(uid), "origin": "default", "keys": []}
    known = fresh | (old or {})
    whole: Json = {
        "id": uid,
        "kind": at.kind,
        "version": old["version"] + 1 if old else 1,
        "created": old["created"] if old else now,
        "lastModified": now,
        "links": links,
        **{key: known[key] for key in read_only if key in known},
        **body,
    }
    _add_tags(whole, old)
    if at.kind == "gvc" and (naming := first(old, "spec.endpointNamingFormat") if old else "org"):
        for spec in each(whole, "spec", dict):
            spec.setdefault("endpointNamingFormat", naming)
    if (status := _status(world, org, at, whole)) is not None:
        whole["status"] = status
    return whole


def _alias(uid: str) -> str:
    return hashlib.sha256(uid.encode()).hexdigest()[:13]


def _add_tags(body: Json, old: Json | None) -> None:
    if body["kind"] == "secret" and (tag := _SECRET_TAGS.get(str(body.get("type")))):
        body["tags"][tag] = "AKIA" if "aws" in tag else "sandbox"
    elif body["kind"] == "location" and old:
        body["tags"] |= {tag: old["tags"][tag] for tag in _LOCATION_TAGS if tag in old["tags"]}


def _status(world: World, org: Org, at: Address, body: Json) -> Json | None:
    match at.kind:
        case "workload":
            gvc = org.get(at.parent).body
            prefix = f".{_alias(org.id)[:8]}" if first(gvc, "spec.endpointNamingFormat") == "org" else ""
            url = f"https://{at.name}-{gvc['alias']}{prefix}.cpln.app"
            return {
                "endpoint": url,
                "canonicalEndpoint": url,
                "internalName": f"{at.name}.{at.gvc}.cpln.local",
            }
        case "domain":
            return domain_status(org, body)
        case "identity":
            clouds: Json = {cloud: {"usable": True} for cloud in ("aws", "gcp", "azure") if cloud in body}
            return {"objectName": f"cpln-{at.org}-{_alias(body['id'])}", **clouds}
        case "volumeset":
            return {"bindingId": body["id"], "locations": []}
        case "ipset":
            return {"ipAddresses": _addresses(body)}
        case "mk8s":
            return {
                "serverUrl": world.cluster_url,
                "oidcProviderUrl": f"https://{body['alias']}.mk8s.invalid",
                "homeLocation": "aws-eu-central-1",
            }
        case "cloudaccount":
            return {"usable": True, "lastChecked": body["created"]}
        case "agent":
            return {"protocolVersion": "v2"}
        case "org":
            return {"active": True, "endpointPrefix": _alias(org.id)[:8]}
    return None


def _addresses(ipset: Json) -> list[Json]:
    """One address for each location, from a range that is reserved for documentation."""
    return [
        {
            "name": location,
            "ip": f"203.0.113.{int(_alias(ipset['id'] + location), 16) % 254 + 1}",
            "id": f"eipalloc-{_alias(ipset['id'] + location)}",
            "state": "bound" if first(ipset, "spec.link") else "unbound",
            "created": ipset["created"],
        }
        for location in each(ipset, "spec.locations.[].name", str)
    ]
