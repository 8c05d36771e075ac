"""A failure with its evidence: the workload's events and its last log lines, without secret values.

Whatever cannot be read is left out with a note, so that no second error hides the first.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cpln_components.client import ApiError, Client
from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.values import Json
from cpln_components.rollouts.deployments import Container, messages_of, times
from cpln_components.rollouts.logs import LogQuery
from cpln_components.rollouts.secrets import UsedSecrets, used_secrets

_MOST_EVENTS = 5
_MOST_LINES = 20
_LONGEST_LINE = 400
_PATIENCE_S = 2
_LOG_DELAY_S = 2
"""How long the last lines of a container that has just ended may take to reach the log server."""
_BOOKKEEPING = ("category", "component", "cloudProvider", "cluster", "principalLink", "fingerprint")


@dataclass(frozen=True)
class Explanation:
    summary: str
    """What Control Plane says about the failure.

    The caller puts the workload's name before it, so that cutting out secret values cannot hide the name.
    """
    details: tuple[str, ...]
    """The events and the log lines, each under a heading."""
    command: str
    """The command of Control Plane's CLI that prints more of the log. It needs no project."""
    workload: str
    """As GVC/NAME."""

    def __str__(self) -> str:
        more = [f"For more: cpln-components logs {self.workload}", f"      or: {self.command}"]
        return "\n".join([self.summary, *self.details, *more])


def explain_rollout(
    client: Client,
    org: str,
    workload: Json,
    summary: str,
    containers: list[Container],
    known: Mapping[str, Json],
) -> Explanation:
    """Explains a failed rollout, with the workload's events and the log of the first of `containers`.

    `known` holds the secrets that the caller already has, by full link.
    """
    labels: Json = {}
    if containers:
        first = containers[0]
        labels = {"location": first.location, "container": first.name, "version": first.version}
    evidence = _Evidence(org, workload, labels, workload.get("lastModified", ""), has_log=bool(containers))
    return evidence.explain(client, summary, known)


def explain_run(
    client: Client, org: str, workload: Json, command: Json, known: Mapping[str, Json]
) -> Explanation:
    """Explains a job's run that has failed or does not end. `command` is the one that started the run."""
    location = command["spec"]["location"]
    run = _execution(client, _link(org, workload), command)
    statuses = (run.get("containers") or {}).items()
    exits = [Container(location, None, name, status).last_exit for name, status in statuses]
    outcome = command.get("status") or {}
    reasons = [*messages_of(run), *filter(None, exits)] or outcome.get("messages")
    said = "; ".join(reasons or ["Control Plane gives no reason"])
    replica = run.get("replica") or outcome.get("replica")
    summary = f"{said}. Its location is {location}."
    names = [name for name, each in statuses if (each.get("restarts") or {}).get("exitCode")]
    names += [each["name"] for each in workload["spec"].get("containers") or ()]
    labels = {"location": location, "container": next(iter(names), None), "replica": replica}
    evidence = _Evidence(org, workload, labels, command.get("created", ""), has_log=bool(replica))
    return evidence.explain(client, summary, known)


def _execution(client: Client, link: str, command: Json) -> Json:
    """The report on a command's run, or failing that on a later one. It is empty if there is none to read."""
    try:
        deployment = client.get(f"{link}/deployment/{command['spec']['location']}")
    except CplnError:
        return {}
    runs = deployment.get("status", {}).get("jobExecutions") or []
    ours = [run for run in runs if command["id"] in run.get("name", "")]
    later = [run for run in runs if run.get("startTime", "") >= command.get("created", "")]
    return dict(max(ours or later, key=lambda run: run.get("startTime", ""), default={}))


def _link(org: str, workload: Json) -> str:
    return KINDS["workload"].link(org, workload["name"], workload["gvc"])


@dataclass(frozen=True)
class _Evidence:
    org: str
    workload: Json
    labels: Json
    """The log labels that set the failed container's lines apart from the workload's other lines."""
    since: str
    """The time from which events are shown. Earlier ones are about something else."""
    has_log: bool

    @property
    def _query(self) -> LogQuery:
        workload = {"gvc": self.workload["gvc"], "workload": self.workload["name"]}
        return LogQuery(self.org, workload | self.labels)

    def explain(self, patient: Client, summary: str, known: Mapping[str, Json]) -> Explanation:
        with Client(patient.credentials, patience_s=_PATIENCE_S) as client:
            secrets = used_secrets(client, self.org, self.workload, known)
            details = [*self._events(client, secrets), *self._log(client, secrets)]
        one_line = " ".join(secrets.printable(summary).split())  # a container's message may have several
        name = f"{self.workload['gvc']}/{self.workload['name']}"
        return Explanation(one_line, tuple(details), self._query.command, name)

    def _events(self, client: Client, secrets: UsedSecrets) -> Iterator[str]:
        try:
            events = client.list(f"{_link(self.org, self.workload)}/-eventlog")
        except CplnError as error:
            yield f"Its events could not be read: {_cause(error, secrets)}"
            return
        recent = sorted((each for each in events if _time_of(each) >= self.since), key=_time_of)
        if recent:
            yield "Events:"
        for event in recent[-_MOST_EVENTS:]:
            yield from _quoted(_time_of(event)[11:19], _described(event), secrets)

    def _log(self, client: Client, secrets: UsedSecrets) -> Iterator[str]:
        if not self.has_log:
            return
        try:
            lines = self._query.last_lines(client, _MOST_LINES)
            if not lines:
                time.sleep(_LOG_DELAY_S)
                lines = self._query.last_lines(client, _MOST_LINES)
        except CplnError as error:
            if isinstance(error, ApiError) and error.status == 403:
                yield f"Its log is not shown, because the token lacks readLogs on org {self.org}."
            else:
                yield f"Its log could not be read: {_cause(error, secrets)}"
            return
        if not lines:
            yield "It has logged nothing in the last hour."
        elif secrets.unknown:
            yield (
                f"Its log is not shown, because the token could not reveal {' and '.join(secrets.unknown)}, "
                "whose values would have to be cut from it."
            )
        else:
            yield f"Last log lines in {self.labels['location']}:"
            for when, text in lines:
                yield from _quoted(f"{when:%H:%M:%S}", text, secrets)


def _time_of(event: Json) -> str:
    return str(event.get("lastEventTime") or event.get("created") or "")


def _described(event: Json) -> str:
    """Puts an event into words.

    Control Plane does not document what an event's context holds, so all but its bookkeeping is shown.
    """
    context = {key: value for key, value in (event.get("context") or {}).items() if key not in _BOOKKEEPING}
    words = [context.pop("location", None), event.get("status"), context.pop("message", None)]
    notes = [f"{key}={value}" for key, value in context.items()]
    if (count := event.get("eventCount") or 1) > 1:
        notes.append(times(count))
    said = ": ".join(str(each) for each in words if each)
    return f"{said} ({', '.join(notes)})" if notes else said


def _cause(error: CplnError, secrets: UsedSecrets) -> str:
    cause = f"Control Plane answered {error.status}." if isinstance(error, ApiError) else str(error)
    return secrets.printable(cause)


def _quoted(when: str, text: str, secrets: UsedSecrets) -> Iterator[str]:
    """Yields the lines of a text, made safe to print and cut to `_LONGEST_LINE`.

    Each line starts with the time, so that a CI runner takes none of them for a command of its own.
    """
    for line in secrets.printable(text).splitlines():
        yield f"  {when} {line[:_LONGEST_LINE]}{'...' if len(line) > _LONGEST_LINE else ''}"
