"""The server's side of `ApiControl`: each public method answers `POST /-sandbox/{method}`."""

from typing import Any, get_args
from urllib.parse import parse_qsl

from cpln_sandbox.api import seeds
from cpln_sandbox.api.access import Caller, live_key, set_keys
from cpln_sandbox.api.deployments import announce, locations_of
from cpln_sandbox.api.faults import Fault
from cpln_sandbox.api.links import Address, expand, parse
from cpln_sandbox.api.replies import Json, Refusal
from cpln_sandbox.api.rest import Call
from cpln_sandbox.api.rollouts import Behaviour, Outcome
from cpln_sandbox.api.state import Org, World
from cpln_sandbox.api.trees import first

CONSOLE = "console"


def org_in(path: str) -> str | None:
    parts = path.split("/")
    return parts[2] if len(parts) > 2 and parts[1] == "org" else None


def log(org: Org, method: str, path: str, principal: str | None, *, dry_run: bool = False) -> Json:
    """Note a request as it arrives. Its status stays 0 until it has an answer."""
    line = {"method": method, "path": path, "status": 0, "principal": principal, "dry_run": dry_run}
    org.log.append(line)
    return line


def review_token(world: World, review: Any) -> Json:
    """Kubernetes' TokenReview, which makes the sandbox's cluster accept the keys that an mk8s would."""
    status: Json = {"authenticated": False}
    if key := live_key(world, str(first(review, "spec.token"))):
        orgs = world.orgs.values() if key.every_org else [world.orgs[key.account.org]]
        if any(
            Caller(org, key.account.name).may("clusterAdmin", at)
            for org in orgs
            for at in org.entries["mk8s"]
        ):
            user = {"username": key.account.link, "groups": ["system:masters"]}
            status = {"authenticated": True, "user": user}
    version = first(review, "apiVersion") or "authentication.k8s.io/v1"
    return {"apiVersion": version, "kind": "TokenReview", "status": status}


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
        if not (at := parse(link)):
            raise Refusal(400, f"{link!r} is not a full link, such as /org/acme/gvc/shop")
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

    def set_image_behaviour(self, org: str, image: str, **behaviour: Any) -> None:
        if behaviour["outcome"] not in get_args(Outcome):
            raise Refusal(400, f"outcome is {behaviour['outcome']!r}; use one of {get_args(Outcome)}")
        found = self._world.org(org)
        image = expand(image, Address(org, "org", org))
        workloads = found.entries["workload"].values()
        for workload in workloads:
            if workload.rollout:
                workload.rollout.settle(locations_of(found, workload), found.behaviours)
        found.behaviours[image] = Behaviour(**behaviour)
        for workload in workloads:
            announce(found, workload)

    def add_txt_record(self, host: str, value: str) -> None:
        self._world.txt_records.add((host.lower().rstrip("."), value))

    def add_image(self, org: str, name: str) -> str:
        return seeds.add_image(self._world, self._world.org(org), name)

    def new_token(self, org: str, group: str | None) -> str:
        return seeds.new_token(self._world, self._world.org(org), group)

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
