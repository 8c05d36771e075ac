"""What becomes of a workload's versions and runs. Nothing really runs: it all follows from the clock."""

import time
from dataclasses import dataclass, field
from typing import Literal
from uuid import uuid4

from cpln_sandbox.api.replies import Json, timestamp
from cpln_sandbox.api.trees import each

PICKUP_S = 0.1  # until a location has heard of a write, and still reports the state before it
START_S = 0.3
Outcome = Literal["succeed", "fail", "hang"]
_MESSAGES = {"succeed": "", "fail": "Error: exitCode: 1", "hang": "Waiting for the container to start"}


@dataclass(frozen=True)
class Behaviour:
    """What the containers of one image do."""

    outcome: Outcome = "succeed"
    message: str | None = None
    delay_s: float = START_S
    location: str | None = None


Behaviours = dict[str, Behaviour]


@dataclass
class Launch:
    """A set of containers, started at one moment: a version of a workload, or one run of a job."""

    version: int
    images: dict[str, str]
    started: float = field(default_factory=lambda: time.monotonic() + PICKUP_S)
    settled: dict[str, Behaviours] = field(default_factory=dict)

    def states(self, location: str, behaviours: Behaviours) -> dict[str, tuple[Outcome, str]]:
        """Each container's outcome so far and its message; one that is still starting counts as hanging."""
        states: dict[str, tuple[Outcome, str]] = {}
        for name, image in self.images.items():
            behaviour = self.settled.get(location, behaviours).get(image, Behaviour())
            if behaviour.location not in (None, location):
                behaviour = Behaviour()
            if time.monotonic() < self.started + behaviour.delay_s:
                states[name] = "hang", _MESSAGES["hang"]
            else:
                states[name] = behaviour.outcome, behaviour.message or _MESSAGES[behaviour.outcome]
        return states

    def outcome(self, location: str, behaviours: Behaviours) -> Outcome:
        outcomes = {outcome for outcome, _ in self.states(location, behaviours).values()}
        return "fail" if "fail" in outcomes else "hang" if "hang" in outcomes else "succeed"

    def report(self, location: str, behaviours: Behaviours) -> Json:
        containers = {
            name: {
                "name": name,
                "image": self.images[name],
                "ready": outcome == "succeed",
                "message": message,
            }
            for name, (outcome, message) in self.states(location, behaviours).items()
        }
        message = next((item["message"] for item in containers.values() if not item["ready"]), "")
        return {"message": message, "containers": containers}


@dataclass
class Run:
    spec: Json
    launch: Launch
    id: str = field(default_factory=lambda: str(uuid4()))
    created: str = field(default_factory=timestamp)

    def progress(self, behaviours: Behaviours) -> tuple[str, Json]:
        """The lifecycle stage, and the containers' report."""
        location, deadline = self.spec["location"], self.spec.get("activeDeadlineSeconds")
        report = self.launch.report(location, behaviours)
        age = time.monotonic() - self.launch.started
        outcome = self.launch.outcome(location, behaviours)
        if age < 0:
            return "pending", report
        if outcome == "hang" and isinstance(deadline, int | float) and age > deadline:
            return "failed", {**report, "message": "Job was active longer than specified deadline"}
        return {"succeed": "completed", "fail": "failed", "hang": "running"}[outcome], report


@dataclass
class Rollout:
    launches: list[Launch] = field(default_factory=list)
    writes: list[tuple[float, Json]] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)

    def record(self, body: Json) -> None:
        """Every write is processed, but only one that changes what runs starts a new version."""
        last = self.writes[-1][1] if self.writes else None
        if last is None or _needs_launch(last, body):
            self.launches.append(Launch(body["version"], images_of(body)))
        del self.writes[: max(len(self._heard()) - 1, 0)]
        self.writes.append((time.monotonic() + PICKUP_S, body))

    def processed(self) -> Json | None:
        """The workload as its locations know it."""
        heard = self._heard()
        return heard[-1][1] if heard else None

    def settle(self, locations: list[str], behaviours: Behaviours) -> None:
        """Before behaviours change: what is ready stays ready, and a run that ended stays as it ended."""
        for launch in self.launches:
            for location in locations:
                if launch.outcome(location, behaviours) == "succeed":
                    launch.settled.setdefault(location, dict(behaviours))
        for run in self.runs.values():
            if run.progress(behaviours)[0] in ("completed", "failed"):
                run.launch.settled.setdefault(run.spec["location"], dict(behaviours))

    def _heard(self) -> list[tuple[float, Json]]:
        now = time.monotonic()
        return [write for write in self.writes if write[0] <= now]


def images_of(workload: Json) -> dict[str, str]:
    containers = each(workload, "spec.containers.[]", dict)
    images = {str(container.get("name")): str(container.get("image")) for container in containers}
    return images or {workload["name"]: ""}


def _needs_launch(old: Json, new: Json) -> bool:
    forced = new["tags"].get("cpln/deployTimestamp") not in (None, old["tags"].get("cpln/deployTimestamp"))
    return forced or old.get("spec") != new.get("spec")
