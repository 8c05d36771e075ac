"""A workload's deployments, one per location, and the runs of a cron workload."""

import asyncio

from cpln_sandbox.api.links import expand
from cpln_sandbox.api.queries import matches
from cpln_sandbox.api.replies import Json, Refusal
from cpln_sandbox.api.rollouts import PICKUP_S, START_S, Launch, Rollout, Run, images_of
from cpln_sandbox.api.state import Entry, Org
from cpln_sandbox.api.trees import each, first

_EXECUTION_STATUS = {"pending": "pending", "running": "active", "completed": "successful", "failed": "failed"}


def locations_of(org: Org, workload: Entry) -> list[str]:
    placement = first(org.get(workload.at.parent).body, "spec.staticPlacement")
    names = {link.rpartition("/")[2] for link in each(placement, "locationLinks.[]", str)}
    if query := first(placement, "locationQuery"):
        names |= {entry.at.name for entry in org.entries["location"].values() if matches(entry.body, query)}
    return sorted(names)


def roll_out(org: Org, workload: Entry) -> None:
    workload.rollout = workload.rollout or Rollout()
    workload.rollout.record(workload.body)
    announce(org, workload)


def announce(org: Org, workload: Entry) -> None:
    """Send a frame to the workload's watchers at each moment that its deployments will change."""
    delays = {
        org.behaviours[image].delay_s for image in images_of(workload.body).values() & org.behaviours.keys()
    }
    for delay in {0, START_S, *delays}:
        asyncio.get_running_loop().call_later(PICKUP_S + delay + 0.01, org.notify, workload.at)


def deployments(org: Org, workload: Entry) -> list[Json]:
    if not workload.rollout or not (body := workload.rollout.processed()):
        return []
    return [
        {
            "name": location,
            "kind": "deployment",
            "lastModified": body["lastModified"],
            "links": [
                {"rel": "self", "href": f"{workload.at}/deployment/{location}"},
                {"rel": "workload", "href": workload.at.link},
                {"rel": "location", "href": f"/org/{org.name}/location/{location}"},
            ],
            "status": _status(org, workload.rollout, body, location),
        }
        for location in locations_of(org, workload)
    ]


def _status(org: Org, rollout: Rollout, body: Json, location: str) -> Json:
    def version(launch: Launch) -> Json:
        report: Json = {"ready": launch.outcome(location, org.behaviours) == "succeed"}
        report |= launch.report(location, org.behaviours)
        if suspended or cron:  # nothing is started, so nothing can fail
            state = {"ready": not suspended, "message": "The workload is suspended" if suspended else ""}
            containers = launch.report(location, org.behaviours)["containers"]
            report = {**state, "containers": {name: {**item, **state} for name, item in containers.items()}}
        return {"name": f"{body['name']}-{launch.version}", "workload": launch.version, "gvc": 1, **report}

    suspended, cron = _is_suspended(body, location), first(body, "spec.type") == "cron"
    *older, newest = [launch for launch in rollout.launches if launch.version <= body["version"]]
    versions = [version(newest)]
    if not versions[0]["ready"]:
        versions[:0] = [serving for serving in map(version, older) if serving["ready"]][-1:]
    status = {
        "ready": versions[0]["ready"],
        "deploying": not versions[-1]["ready"] and not suspended,
        "endpoint": body["status"]["canonicalEndpoint"].replace(".", f".{location}.", 1),
        "message": versions[-1]["message"],
        "lastProcessedVersion": body["version"],
        "expectedDeploymentVersion": newest.version,
        "internal": {"syncFailed": False},
        "versions": versions,
    }
    if cron:
        runs = [run for run in rollout.runs.values() if run.spec["location"] == location]
        status["jobExecutions"] = [_execution(org, run) for run in runs]
    return status


def _is_suspended(body: Json, location: str) -> bool:
    for options in each(body, "spec.localOptions.[]", dict):
        if str(options.get("location")).rpartition("/")[2] == location:
            break
    else:
        options = first(body, "spec.defaultOptions")
    return first(options, "suspend") is True or first(options, "autoscaling.maxScale") == 0


def _execution(org: Org, run: Run) -> Json:
    stage, report = run.progress(org.behaviours)
    return {
        "name": f"command-{run.id}",
        "workloadVersion": run.launch.version,
        "status": _EXECUTION_STATUS[stage],
        "startTime": run.created,
        **report,
    }


def start_run(org: Org, workload: Entry, command: Json) -> Run:
    if command.get("type") != "runCronWorkload":
        raise Refusal(400, '"type" must be runCronWorkload: the sandbox runs no other command')
    if not workload.rollout or first(workload.body, "spec.type") != "cron":
        raise Refusal(400, f"{workload.at} is not a cron workload")
    if (location := first(command, "spec.location")) not in locations_of(org, workload):
        raise Refusal(400, f"{workload.at} does not run in location {location}")
    images = images_of(workload.body)
    for override in each(command, "spec.containerOverrides.[]", dict):
        if (name := str(override.get("name"))) not in images:
            raise Refusal(400, f"{workload.at} has no container {name}")
        images[name] = str(expand(override.get("image", images[name]), workload.at))
    run = Run(command["spec"], Launch(workload.body["version"], images))
    workload.rollout.runs[run.id] = run
    announce(org, workload)
    return run


def commands(org: Org, workload: Entry) -> list[Json]:
    """A command says only that it failed. Why is in the deployment's execution `command-{id}`."""
    return [
        {
            "id": run.id,
            "kind": "command",
            "type": "runCronWorkload",
            "created": run.created,
            "lastModified": run.created,
            "lifecycleStage": run.progress(org.behaviours)[0],
            "spec": run.spec,
            "status": {"minimumWorkloadVersion": run.launch.version},
            "links": [{"rel": "self", "href": f"{workload.at}/-command/{run.id}"}],
        }
        for run in (workload.rollout.runs.values() if workload.rollout else ())
    ]
