"""The server's side of `ApiControl`: each public method answers `POST /-sandbox/{method}`."""

import time
from typing import Any, get_args
from urllib.parse import parse_qsl

from cpln_sandbox.api import seeds
from cpln_sandbox.api.access import Caller, live_key, set_keys
from cpln_sandbox.api.deployments import announce, locations_of
from cpln_sandbox.api.faults import Fault
from cpln_sandbox.api.kinds import CLOUDS, KINDS
from cpln_sandbox.api.links import Address, parse, stored_image
from cpln_sandbox.api.replicas import replica_names
from cpln_sandbox.api.replies import Json, Refusal
from cpln_sandbox.api.rest import Call
from cpln_sandbox.api.rewrites import ExtraRewrite
from cpln_sandbox.api.rollouts import Behaviour, Hold, Outcome
from cpln_sandbox.api.state import Org, World
from cpln_sandbox.api.statuses import check_cloud_access
from cpln_sandbox.api.trees import first

CONSOLE = "console"


def org_in(path: str) -> str | None:
    parts = path.split("/")
    return parts[2] if len(parts) > 2 and parts[1] == "org" else None


def log(org: Org, method: str, path: str, principal: str | None, *, dry_run: bool = False) -> Json:
    """Note a request as it arrives. Its status stays 0 until it has an answer."""
    line = {"method": method, "path": path, "status": 0, "principal": principal, "dry_run": dry_run}
    line["arrived"] = time.time()
    org.log.append(line)
    return line


def review_token(world: World, review: Any) -> Json:
    """Kubernetes' TokenReview, which makes the sandbox's cluster accept the keys that an mk8s would."""
    status: Json = {"authenticated": False}
    if key := live_key(world, str(first(review, "spec.token"))):
        orgs = world.orgs.values() if key.every_org else [world.orgs[key.account.org]]
        if any(
            Caller(org, key.account._replace(org=org.name)).may("clusterAdmin", at)
            for org in orgs
            for at in org.entries["mk8s"]
        ):
            user = {"username": key.account.link, "groups": ["system:masters"]}
            status = {"authenticated": True, "user": user}
    version = first(review, "apiVersion") or "authentication.k8s.io/v1"
    return {"apiVersion": version, "kind": "TokenReview", "status": status}


def _address(link: str) -> Address:
    if not (at := parse(link)):
        raise Refusal(400, f"{link!r} is not a full link, such as /org/acme/gvc/shop")
    return at


class Steering:
    def __init__(self, world: World) -> None:
        self._world = world

    def _orgs(self, org: str | None) -> list[Org]:
        return [self._world.org(org)] if org else list(self._world.orgs.values())

    def add_org(self, name: str) -> None:
        seeds.add_org(self._world, name)

    def objects(self, org: str) -> Json:
        entries = self._world.org(org).all()
        return {entry.at.link: entry.body for entry in entries if not entry.provided and not entry.deleting}

    def get(self, link: str) -> Json | None:
        at = _address(link)
        entry = self._world.org(at.org).find(at)
        return entry.body if entry and not entry.deleting else None

    def console(self, method: str, path: str, body: Any) -> Any:
        path, _, query = path.partition("?")
        org = self._world.org(org_in(path) or path)
        line = log(org, method, path, CONSOLE)
        try:
            reply = Call(self._world, Caller(org, None), method, path, body, dict(parse_qsl(query))).answer()
        except Refusal as refusal:
            line["status"] = refusal.reply.status
            raise
        line["status"] = reply.status
        return None if isinstance(reply.body, str) else reply.body

    def requests(self, org: str | None) -> list[Json]:
        return [line for found in self._orgs(org) for line in found.log]

    def clear_requests(self, org: str | None) -> None:
        for found in self._orgs(org):
            found.log.clear()

    def add_fault(self, org: str, **fault: Any) -> None:
        faults = self._world.org(org).faults
        faults.append(Fault(seed=len(faults), **fault))

    def clear_faults(self, org: str | None) -> None:
        for found in self._orgs(org):
            found.faults.clear()

    def refuse_dangling_links(self, org: str, refuse: bool) -> None:
        self._world.org(org).refuses_dangling_links = refuse

    def ignore_cloud_drop(self, org: str, ignore: bool) -> None:
        self._world.org(org).ignores_cloud_drop = ignore

    def show_absence(self, org: str, show: bool) -> None:
        self._world.org(org).shows_absence = show

    def add_rewrite(self, org: str, kind: str, **rewrite: Any) -> None:
        if kind not in KINDS:
            raise Refusal(400, f"kind is {kind!r}; use one of {', '.join(KINDS)}")
        self._world.org(org).extra_rewrites.append(ExtraRewrite(kind, **rewrite))

    def set_cloud_error(self, org: str, cloud: str, message: str | None) -> None:
        if cloud not in CLOUDS:
            raise Refusal(400, f"cloud is {cloud!r}; use one of {', '.join(CLOUDS)}")
        found = self._world.org(org)
        found.cloud_errors[cloud] = message
        for identity in found.entries["identity"].values():
            check_cloud_access(found, identity)

    def hold_location(self, org: str, location: str, seconds: float) -> None:
        found, now = self._world.org(org), time.monotonic()
        found.get(Address(org, "location", location))
        earlier = found.holds.get(location)
        since = earlier.since if earlier and now < earlier.until else now
        found.holds[location] = Hold(since, now + seconds)
        for workload in found.entries["workload"].values():
            announce(found, workload, after_s=seconds)

    def set_handover(self, org: str, seconds: float) -> None:
        found = self._world.org(org)
        found.handover_s = seconds
        for workload in found.entries["workload"].values():
            announce(found, workload)

    def set_secret_pause(self, org: str, seconds: float) -> None:
        self._world.org(org).secret_pause_s = seconds

    def set_detach_delay(self, org: str, seconds: float) -> None:
        self._world.org(org).detach_delay_s = seconds

    def set_snapshot_error(self, org: str, message: str | None) -> None:
        self._world.org(org).snapshot_error = message

    def undiscoverable_locations(self, link: str) -> list[str]:
        at = _address(link)
        rollout = self._world.org(at.org).get(at).rollout
        return sorted(rollout.undiscoverable) if rollout else []

    def set_image_behaviour(self, org: str, image: str, **behaviour: Any) -> None:
        if behaviour["outcome"] not in get_args(Outcome):
            raise Refusal(400, f"outcome is {behaviour['outcome']!r}; use one of {get_args(Outcome)}")
        found = self._world.org(org)
        image = stored_image(image, Address(org, "org", org))
        workloads = found.entries["workload"].values()
        for workload in workloads:
            if workload.rollout:
                workload.rollout.settle(locations_of(found, workload), found.behaviours)
        found.behaviours[image] = Behaviour(**behaviour)
        for workload in workloads:
            announce(found, workload)

    def simulated_images(self) -> dict[str, str]:
        return self._world.runner.simulated_images() if self._world.runner else {}

    def replicas(self, link: str) -> list[str]:
        org = self._world.org((at := _address(link)).org)
        workload = org.get(at)
        return [name for place in locations_of(org, workload) for name in replica_names(org, workload, place)]

    async def execute(self, link: str, command: list[str], replica: str | None, timeout_s: float) -> Json:
        if not self._world.runner:
            raise Refusal(400, "The sandbox was started without containers, so there is none to run it in")
        return await self._world.runner.execute(_address(link), command, replica, timeout_s)

    def add_txt_record(self, host: str, value: str) -> None:
        self._world.txt_records.add((host.lower().rstrip("."), value))

    def add_image(self, org: str, name: str) -> str:
        return seeds.add_image(self._world, self._world.org(org), name)

    def new_token(self, org: str, group: str | None, grants: dict[str, list[str]], saml: bool) -> str:
        return seeds.new_token(self._world, self._world.org(org), group, grants, saml)

    def revoke(self, token: str) -> None:
        if not (key := self._world.keys.get(token)):
            raise Refusal(404, "The sandbox never issued that token")
        if account := self._world.org(key.account.org).find(key.account):
            set_keys(account, [listed for listed in account.body["keys"] if listed["name"] != key.name])

    def set_key_delay(self, delay_s: float, org: str | None) -> None:
        if org:
            self._world.org(org).key_delay_s = delay_s
        else:
            self._world.key_delay_s = delay_s

    def set_cluster(self, server_url: str, ca_pem: str) -> None:
        self._world.cluster_url, self._world.cluster_ca = server_url, ca_pem
