import json
import re

import pytest

from cpln_components.providers.commands import wait_until
from support.projects import FRANKFURT, OREGON

PROGRAM = """
shop = Gvc("shop", org=org, locations=[FRANKFURT, OREGON])
key = Secret.dictionary("key", {"value": "canary-value"}, org=org)
Workload("web", gvc=shop, image="web:1", port=80, public=True, replicas=2, env={"KEY": key.key("value")})
Workload("paused", gvc=shop, image="web:1", suspend=True)
Workload("nightly", gvc=shop, image="web:1", schedule="0 3 * * *", suspend=True, only_in=[OREGON])
data = VolumeSet("data", gvc=shop)
Workload("db", gvc=shop, image="db:1", type="stateful", volumes={"/data": data}, only_in=[OREGON])
Job("migrate", gvc=shop, image="web:1", location=FRANKFURT, triggers=[1], snapshot=[data])
GroupMember("ann", group=Group.existing("viewers", org=org), member="ann@example.com")
"""
WEB = "gvc/shop/workload/web"
SMALL = """
shop = Gvc("shop", org=org, locations=[FRANKFURT])
Workload("web", gvc=shop, image={!r}, rollback=True)
"""


def status(command, code=0, **options):
    result = command("status", "--format", "json", **options)
    assert result.exit_code == code, result.output
    assert "canary" not in result.output
    found = json.loads(result.stdout)
    found["workloads"] = {each["name"].rpartition("/")[2]: each for each in found["workloads"]}
    return found


def states(workload):
    return {each["location"]: each["state"] for each in workload["locations"]}


def test_it_shows_what_runs_and_then_who_changed_it(stack, command):
    stack.up(PROGRAM)
    stack.api.clear_requests(stack.org)
    found = status(command)
    assert not stack.sent() and (found["edits"], found["notes"]) == ({}, [])
    web = found["workloads"]["web"]
    assert (web["release"], web["images"]) == (1, {"web": "web:1"}) and web["url"].startswith("https://")
    assert [(each["readyReplicas"], each["replicas"]) for each in web["locations"]] == [(2, 2)] * 2
    assert {name: states(each) for name, each in found["workloads"].items()} == {
        "web": {FRANKFURT: "ready", OREGON: "ready"},
        "paused": {None: "suspended"},
        "nightly": {None: "suspended"},
        "db": {OREGON: "ready"},
        "migrate": {None: "on demand"},
    }
    assert found["volumes"][0]["lastSnapshot"]["name"].startswith("before-migrate-")
    assert re.search(rf"(?s)Location +Replica.*data +{OREGON} +0 ", command("status").stdout)

    stack.api.set_image_behaviour(stack.org, "web:2", "fail", message="no canary-value \x1b[2J")
    stack.console("PATCH", WEB, {"spec": {"$patch/containers": [{"name": "web", "image": "web:2"}]}})
    stack.console("PATCH", "secret/key", {"data": {"value": "canary-other"}})
    stack.console("PATCH", "group/viewers", {"memberLinks": []})
    found = status(command)
    assert (found["workloads"]["web"]["release"], states(found["workloads"]["web"])[OREGON]) == (
        None,
        "updating",
    )
    edits = {title.split()[0]: each for title, (each,) in found["edits"].items()}
    assert edits.keys() == {"workload", "secret", "group"}
    assert {each["by"] for each in edits.values()} == {"person@example.com"}
    assert edits["workload"]["isCertain"] and not edits["secret"]["isCertain"]
    table = command("status").stdout
    assert "but is 'web:2' (by person@example.com at" in table and "before-migrate-" in table


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("DELETE", WEB), "deleted"),
        (("PATCH", WEB, {"spec": {"defaultOptions": {"suspend": True}}}), "stopped"),
    ],
)
def test_a_workload_that_someone_took_down_is_a_finding(stack, command, edit, cause):
    stack.up(SMALL.format("web:1"))
    stack.console(*edit)
    wait_until(
        lambda: cause != "deleted" or not stack.api.console("GET", f"/org/{stack.org}/workload")["items"], 5
    )
    (whole,) = status(command, 1)["workloads"]["web"]["locations"]
    assert whole["state"] == "down" and cause in whole["message"]


@pytest.mark.parametrize(
    ("given", "state"),
    [
        ('unmanaged=["suspend"]', "suspended"),
        ('opts=pulumi.ResourceOptions(ignore_changes=["spec.default_options"])', "suspended"),
        ('unmanaged=["replicas"]', "down"),
    ],
)
def test_a_stop_is_no_finding_if_an_update_would_keep_it(stack, command, given, state):
    stack.up(SMALL.format("web:1").replace("rollback=True", given))
    stack.console("PATCH", WEB, {"spec": {"defaultOptions": {"suspend": True}}})
    found = status(command, int(state == "down"))
    assert (states(found["workloads"]["web"]), bool(found["edits"])) == ({None: state}, state == "down")


def test_one_location_that_is_down_is_a_finding(stack, command):
    stack.api.set_image_behaviour(stack.org, "web:1", "crash", location=OREGON)
    stack.up("""
        shop = Gvc("shop", org=org, locations=[FRANKFURT, OREGON])
        Workload("web", gvc=shop, image="web:1", wait="accepted")
    """)
    assert wait_until(lambda: states(status(command, 1)["workloads"]["web"])[FRANKFURT] == "ready", 5)
    assert f"Down: {stack.org}/shop/web." in command("status").said


def test_a_rollback_is_no_edit(stack, command):
    stack.up(SMALL.format("web:1"))
    stack.api.set_image_behaviour(stack.org, "web:2", "crash")
    stack.up(SMALL.format("web:2"), fails=True)
    found = status(command)
    assert (found["edits"], found["workloads"]["web"]["release"]) == ({}, 1)


def test_it_names_the_rights_that_the_token_lacks(stack, command):
    stack.up(SMALL.format("web:1"))
    stack.console("PATCH", WEB, {"description": "edited"})
    found = status(command, grants={"workload": ["view"], "gvc": ["view"]})
    assert len(found["edits"]) == 1 and "lacks `readAudit` on the audit context cpln" in found["notes"][0]
    found = status(command, 1, grants={"gvc": ["view"]})
    assert found["notes"] == [f"The token lacks `view` on workload {stack.org}/shop/web."]
    assert states(found["workloads"]["web"]) == {None: "unknown"}
