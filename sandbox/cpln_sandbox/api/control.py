"""Looks into a running stand-in and steers it, from any process."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from typing import Any, Literal
from urllib.parse import urlsplit

from cpln_sandbox.api.replies import Json
from cpln_sandbox.api.rollouts import START_S, Outcome


class ControlError(Exception):
    """The stand-in refused a control call, or an edit made through `console`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{message} (status {status})")
        self.status = status


@dataclass(frozen=True)
class Request:
    """One line of the request log, which holds no body and no token."""

    method: str
    path: str
    """The request's path, without the query string."""
    status: int
    """The status that the client got. It is 0 if there is no answer yet, or the connection was dropped."""
    principal: str | None
    """The service account's name, "console", or None for a token that was never issued."""
    dry_run: bool
    arrived: float = field(default=0, compare=False)
    """When it arrived, by `time.time`."""

    @property
    def is_write(self) -> bool:
        """Whether the request asked for a change, granted or not. Queries and dry runs don't."""
        return self.method != "GET" and not self.dry_run and not self.path.endswith("/-query")


class ApiControl:
    """The remote control of a running stand-in.

    `token` is the one that the sandbox started with, which steers the sandbox even after it is revoked.
    """

    def __init__(self, endpoint: str, token: str) -> None:
        self._address = urlsplit(endpoint).netloc
        self._token = token

    def _call(self, action: str, /, **arguments: Any) -> Any:
        with closing(HTTPConnection(self._address, timeout=60 + arguments.get("timeout_s", 0))) as connection:
            headers = {"Authorization": f"Bearer {self._token}"}
            connection.request("POST", f"/-sandbox/{action}", json.dumps(arguments).encode(), headers)
            response = connection.getresponse()
            body = json.load(response)
        if response.status != 200:
            raise ControlError(response.status, body["message"])
        return body["result"]

    def add_org(self, name: str) -> None:
        """Make an org with its built-ins, in which the deployer is a superuser.

        An org that exists already is left as it is.
        """
        self._call("add_org", name=name)

    def objects(self, org: str = "acme") -> dict[str, Json]:
        """The objects that users made, by self link.

        Secrets come with their data. An object that is being deleted counts as gone.
        """
        return dict(self._call("objects", org=org))

    def get(self, link: str) -> Json | None:
        """One object by its full link, built-ins included."""
        found: Json | None = self._call("get", link=link)
        return found

    def console(self, method: str, path: str, body: Json | None = None) -> Any:
        """Call the API as a person in the console would, free of faults. Returns the JSON reply, if any."""
        return self._call("console", method=method.upper(), path=path, body=body)

    def requests(self, org: str | None = None) -> list[Request]:
        """The log of one org in order of arrival, or of every org in turn."""
        return [Request(**line) for line in self._call("requests", org=org)]

    def clear_requests(self, org: str | None = None) -> None:
        self._call("clear_requests", org=org)

    def add_fault(
        self,
        org: str = "acme",
        *,
        method: str | None = None,
        path: str | None = None,
        status: int | None = None,
        message: str | None = None,
        times: int | None = None,
        rate: float | None = None,
        lose_reply: bool | Literal["drop"] = False,
        delay_s: float = 0,
        retry_after: int | str | None = None,
    ) -> None:
        """Fail the calls that have this method and a match for the regular expression `path`.

        It strikes a seeded `rate` of them (default: all), `times` times (default: until cleared), with
        `status` (default: 503). With `lose_reply` the call takes effect first and then answers 502, or
        with "drop" loses its connection. `delay_s` alone only slows the call. `retry_after` is sent as the
        header `Retry-After`: seconds, or an HTTP date.
        """
        self._call(
            "add_fault",
            org=org,
            method=method,
            path=path,
            status=status,
            message=message,
            times=times,
            rate=rate,
            lose_reply=lose_reply,
            delay_s=delay_s,
            retry_after=retry_after,
        )

    def clear_faults(self, org: str | None = None) -> None:
        self._call("clear_faults", org=org)

    def refuse_dangling_links(self, org: str = "acme", refuse: bool = True) -> None:
        """Refuse a write that names a missing object of a kind that is made before its own."""
        self._call("refuse_dangling_links", org=org, refuse=refuse)

    def ignore_cloud_drop(self, org: str = "acme", ignore: bool = True) -> None:
        """Accept `$drop` of an identity's cloud block, and keep the block all the same."""
        self._call("ignore_cloud_drop", org=org, ignore=ignore)

    def show_absence(self, org: str = "acme", show: bool = True) -> None:
        """Answer 404 for a missing object even to a caller who could not view it, in place of 403."""
        self._call("show_absence", org=org, show=show)

    def add_rewrite(
        self, org: str, kind: str, path: str, value: Any, *, only_if_absent: bool = False
    ) -> None:
        """From now on store `value` at `path` wherever its parent is present. None removes the field.

        It stands for a default or a rewrite that no client knows of. In `path`, `[]` is every element of a
        list, as in `spec.containers.[].workingDir`.
        """
        self._call("add_rewrite", org=org, kind=kind, path=path, value=value, only_if_absent=only_if_absent)

    def set_cloud_error(self, org: str, cloud: str, message: str | None) -> None:
        """Make every identity's `cloud` block unusable, with `message` as its `lastError`.

        A `message` of None makes them usable again.
        """
        self._call("set_cloud_error", org=org, cloud=cloud, message=message)

    def hold_location(self, org: str, location: str, seconds: float) -> None:
        """Keep a location from hearing of workloads' writes for `seconds`. 0 ends a hold.

        Meanwhile it reports the version before them, and runs that version of a job.
        """
        self._call("hold_location", org=org, location=location, seconds=seconds)

    def set_handover(self, org: str, seconds: float) -> None:
        """Set how long a deployment stays `deploying`, with both versions ready, once the new one is up."""
        self._call("set_handover", org=org, seconds=seconds)

    def set_secret_pause(self, org: str, seconds: float) -> None:
        """Set how long a rollout pauses when it adds a secret, or once a secret becomes readable.

        A forced redeploy, which is a new value of the tag `cpln/deployTimestamp`, is not paused.
        """
        self._call("set_secret_pause", org=org, seconds=seconds)

    def set_detach_delay(self, org: str, seconds: float) -> None:
        """Set how long a volume set refuses deletion with 409 after the workload that mounted it has gone."""
        self._call("set_detach_delay", org=org, seconds=seconds)

    def set_snapshot_error(self, org: str, message: str | None) -> None:
        """Make every snapshot of a volume fail with `message`. None lets them succeed again."""
        self._call("set_snapshot_error", org=org, message=message)

    def undiscoverable_locations(self, link: str) -> list[str]:
        """Where a workload was suspended and then resumed, so that other locations can no longer reach it.

        No status shows this. It lasts until the workload is deleted.
        """
        return list(self._call("undiscoverable_locations", link=link))

    def set_image_behaviour(
        self,
        org: str,
        image: str,
        outcome: Outcome = "succeed",
        *,
        message: str | None = None,
        delay_s: float = START_S,
        location: str | None = None,
        workload: str | None = None,
        logs: Sequence[str] = (),
        exit_code: int = 1,
        reason: str = "Error",
    ) -> None:
        """Decide what containers of `image` do after `delay_s`, in rollouts and in runs of a job.

        `message` is the container's. `location` confines it to one, and `workload` to those of that name.
        A version that is ready stays ready.
        A container prints `logs` each time it starts. With "fail" it is never ready. With "crash" it ends
        with `exit_code` and `reason`, and a workload's is restarted again and again. "flap" is the same,
        but the workload's container is reported as ready, as one without a probe is between its crashes.
        """
        behaviour = {"outcome": outcome, "message": message, "delay_s": delay_s}
        where = {"location": location, "workload": workload}
        ending = {
            "logs": [logs] if isinstance(logs, str) else list(logs),
            "exit_code": exit_code,
            "reason": reason,
        }
        self._call("set_image_behaviour", org=org, image=image, **behaviour, **where, **ending)

    def simulated_images(self) -> dict[str, str]:
        """In a sandbox with containers: each image that cannot be had or run, and why."""
        return dict(self._call("simulated_images"))

    def replicas(self, link: str) -> list[str]:
        """The names of a workload's replicas, in all its locations."""
        return list(self._call("replicas", link=link))

    def execute(
        self, link: str, *command: str, replica: str | None = None, timeout_s: float = 50
    ) -> tuple[int, str]:
        """Run a command in the first container of a workload's replica. Returns its exit code and output."""
        done = self._call("execute", link=link, command=command, replica=replica, timeout_s=timeout_s)
        return done["code"], done["output"]

    def add_txt_record(self, host: str, value: str) -> None:
        """Publish a record in the sandbox's DNS, where domains' ownership is checked."""
        self._call("add_txt_record", host=host, value=value)

    def add_image(self, org: str, name: str) -> str:
        """Push `name:tag` to the org's registry. Returns its digest, which is new each time."""
        return str(self._call("add_image", org=org, name=name))

    def new_token(
        self,
        org: str = "acme",
        group: str | None = "superusers",
        *,
        grants: dict[str, list[str]] | None = None,
        saml: bool = False,
    ) -> str:
        """A key that works at once, of a new service account in `group` (None: in no group).

        `grants` gives it permissions on whole kinds, as in `{"gvc": ["manage"]}`. With `saml` it stands for
        a user who logged in by SAML.
        """
        return str(self._call("new_token", org=org, group=group, grants=grants or {}, saml=saml))

    def revoke(self, token: str) -> None:
        self._call("revoke", token=token)

    def set_key_delay(self, delay_s: float, org: str | None = None) -> None:
        """Set how long a key from `-addKey` gets 401 before it works, in one org or by default."""
        self._call("set_key_delay", delay_s=delay_s, org=org)

    def set_cluster(self, server_url: str, ca_pem: str) -> None:
        """Set the Kubernetes cluster that mk8s objects stand for, if they are written from now on."""
        self._call("set_cluster", server_url=server_url, ca_pem=ca_pem)
