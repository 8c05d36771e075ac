"""Starts a job's run, and records that it succeeded.

The program awaits the run between the two. Control Plane forgets old runs, so without the record a
failure that it has forgotten would pass for a success.
"""

from pulumi.dynamic import CreateResult, DiffResult, UpdateResult

from cpln_components.client import ApiError, NoCredentials
from cpln_components.engine.wire import plain
from cpln_components.errors import CplnError
from cpln_components.lifecycle.refusals import refusal
from cpln_components.lifecycle.values import digest
from cpln_components.models.values import Json
from cpln_components.providers.base import Provider, changed, say
from cpln_components.providers.commands import FAILED, send_command, wait_until
from cpln_components.providers.snapshots import take_snapshots

_TRIGGERS_TAG = "cpln-components/triggers"
"""The tag on the command of a job with `once`.

It holds a fingerprint of the triggers, by which the run is found again after an update was killed.
"""


class RunProvider(Provider):
    """Starts a run, unless `once` finds that there has been one.

    With `once`, the output `runs` has the run of each earlier value of the triggers, by that value's
    fingerprint, and `ranBefore` says that `command` is one of those and is known to have succeeded.
    """

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        """A run that failed is a change, so the next update runs it again."""
        if changed(_olds, _news, "workload", "triggers"):
            return DiffResult(changes=True)
        try:
            return DiffResult(changes=self._stage(_olds["command"]) in FAILED)
        except NoCredentials:
            return DiffResult(changes=False)

    def create(self, props: Json) -> CreateResult:
        return CreateResult(props["workload"], self.update("", {}, props).outs)

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        olds, news = plain(_olds), plain(_news)
        try:
            outs = self._run_once(olds, news) if news.get("once") else self._run(olds, news)
        except ApiError as error:
            raise refusal(f"a run of {news['workload']}", error.status, {"message": error.message}) from None
        return UpdateResult({**_news, **outs})

    def _run_once(self, olds: Json, news: Json) -> Json:
        workload, key = news["workload"], _fingerprint(news["triggers"])
        runs = dict(olds.get("runs") or {})
        if olds:
            last = olds["command"]
            succeeded = (
                olds.get("ranBefore") or last == news.get("lastSuccess") or self._stage(last) == "completed"
            )
            runs[_fingerprint(olds["triggers"])] = {"command": last, "succeeded": succeeded}
        if (earlier := runs.get(key)) and earlier["succeeded"]:
            say(f"The job {workload} is not run, because it has already succeeded with these triggers.")
            return {"command": earlier["command"], "runs": runs, "ranBefore": True}
        if earlier and self._stage(earlier["command"]) not in (None, *FAILED):
            return {"command": earlier["command"], "runs": runs}
        # Whoever may view the workload sees the tag, so it is salted: a trigger may be a secret.
        tags = {_TRIGGERS_TAG: digest(news["salt"], key)}
        for command in self.client.list(f"{workload}/-command"):
            if (
                tags.items() <= (command.get("tags") or {}).items()
                and command.get("lifecycleStage") not in FAILED
            ):
                return {"command": f"{workload}/-command/{command['id']}", "runs": runs}
        return {**self._run(olds, news, tags), "runs": runs}

    def _run(self, olds: Json, news: Json, tags: Json | None = None) -> Json:
        workload, location, timeout_s = news["workload"], news["location"], news["timeoutS"]
        self._await_version(workload, location, timeout_s)
        # A failed attempt may have changed the data, so the snapshots from before the first one matter most.
        first = olds.get("firstSnapshots") or olds.get("snapshots")
        if first and self._stage(olds["command"]) not in FAILED:
            first = None
        snapshots = take_snapshots(self.client, workload, news.get("snapshot") or (), timeout_s)
        command = {"type": "runCronWorkload", "spec": {"location": location}}
        path = send_command(self.client, workload, {**command, "tags": tags} if tags else command)
        return {"command": path, "snapshots": snapshots or None, "firstSnapshots": first}

    def _stage(self, command: str) -> str | None:
        """A command's lifecycle stage, or None if Control Plane has forgotten it."""
        return (self.client.find(command) or {}).get("lifecycleStage")

    def _await_version(self, workload: str, location: str, timeout_s: float) -> None:
        """Waits until the location has the workload's current version.

        Before that it would run the old image.
        """
        version = self.client.get(workload)["version"]

        def seen() -> bool:
            deployment = self.client.find(f"{workload}/deployment/{location}") or {}
            return bool(deployment.get("status", {}).get("lastProcessedVersion", 0) >= version)

        if not wait_until(seen, timeout_s):
            raise CplnError(
                f"The job {workload} was not run: after {timeout_s:g} s, {location} has not picked up its "
                f"version {version} and would run the earlier one. The next update tries again."
            )


def _fingerprint(triggers: object) -> str:
    """A digest of the triggers. They may be secret, so it is stored only as a secret, or salted."""
    return digest(triggers)


class ResultProvider(Provider):
    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        return DiffResult(changes=bool(changed(_olds, _news, "command")))

    def create(self, props: Json) -> CreateResult:
        return CreateResult(props["command"], self.update("", {}, props).outs)

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        if not _news["succeeded"]:
            raise CplnError(
                f"Control Plane no longer knows the run {_news['command']}, and it was never seen to "
                "succeed. Change a trigger to run the job again."
            )
        return UpdateResult(_news)
