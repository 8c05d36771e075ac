"""What a failure quotes, what it leaves out, and what it says when it may not look."""

import base64
import itertools
import json
import shlex
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from cpln_components.cli import app
from cpln_components.client import Client, Credentials
from cpln_components.rollouts.deployments import progress, unready, unready_containers
from cpln_components.rollouts.explanation import explain_rollout, explain_run
from cpln_components.rollouts.logs import LogQuery
from cpln_components.rollouts.secrets import UsedSecrets
from cpln_sandbox.api import ApiServer

HERE, THERE = "aws-eu-central-1", "aws-us-west-2"
KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END KEY-----\n"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server():
    with ApiServer() as server:
        yield server


class Shop:
    """An org whose workload `web` has a secret of its own and one of its GVC's, and crashes in one place."""

    def __init__(self, server, logs):
        self.server, self.api, self.org = server, server.control, f"org-{next(_numbers)}"
        self.link = f"/org/{self.org}/gvc/shop/workload/web"
        self.api.add_org(self.org)
        self.api.set_image_behaviour(
            self.org,
            "web:1",
            "crash",
            logs=logs,
            delay_s=0,
            exit_code=137,
            reason="OOMKilled",
            location=THERE,
        )
        for name in ("own", "inherited"):
            self.put(f"secret/{name}", type="dictionary", data={"key": f"canary-{name}"})
        placement = {"locationLinks": [f"//location/{name}" for name in (HERE, THERE)]}
        env = [{"name": "A", "value": "cpln://secret/inherited.key"}]
        self.put("gvc/shop", spec={"staticPlacement": placement, "env": env})
        self.put("gvc/shop/identity/web")
        binding = {"permissions": ["reveal"], "principalLinks": ["//gvc/shop/identity/web"]}
        self.put("policy/web", targetKind="secret", target="all", bindings=[binding])
        env = [{"name": "B", "value": "cpln://secret/own.key"}]
        container = {"name": "main", "image": "web:1", "env": env, "inheritEnv": True}
        self.put("gvc/shop/workload/web", spec={"containers": [container], "identityLink": "//identity/web"})

    def put(self, path, **fields):
        self.api.console("PUT", f"/org/{self.org}/{path}", fields)

    def containers(self, restarts=1):
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            deployments = self.api.console("GET", f"{self.link}/deployment")["items"]
            found = unready_containers(self.api.get(self.link), deployments)
            if found and found[0].restarts >= restarts:
                return found
            time.sleep(0.05)
        raise AssertionError("it never crashed")

    def explained(self, token=None, known=None):
        with Client(Credentials(self.server.endpoint, token or self.server.token)) as client:
            workload = self.api.get(self.link)
            return str(
                explain_rollout(client, self.org, workload, "It failed.", self.containers(), known or {})
            )

    def token(self, **grants):
        return self.api.new_token(self.org, "viewers", grants=grants)

    def doctor(self, *args):
        env = {"CPLN_ENDPOINT": self.server.endpoint, "CPLN_TOKEN": self.server.token}
        return CliRunner().invoke(app, ["doctor", "--org", self.org, "--no-cluster", *args], env=env)


def test_it_quotes_the_last_lines_in_order_without_secrets_or_terminal_codes(server):
    logs = [*(f"line {number}" for number in range(30)), "x" * 395 + "canary-own"]
    logs += ["::error::canary-\x1b[1minherited\x1b[0m\n::warning::second"]
    lines = Shop(server, logs).explained().splitlines()
    quoted = [line[11:] for line in lines[lines.index(f"Last log lines in {THERE}:") + 1 : -2]]
    assert quoted[:18] == [f"line {number}" for number in range(12, 30)]
    assert quoted[18:] == ["x" * 395 + "[secr...", "::error::[secret]", "::warning::second"]
    assert not any(line.strip().startswith("::") for line in lines)
    assert lines[1] == "Events:" and f"{THERE}: OOMKilled" in lines[2]


def test_a_containers_message_stays_on_the_first_line(server):
    shop = Shop(server, [])
    with Client(Credentials(server.endpoint, server.token)) as client:
        explained = explain_rollout(
            client, shop.org, shop.api.get(shop.link), "a\n::error::canary-own", [], {}
        )
    assert explained.summary == "a ::error::[secret]"


def test_a_token_that_may_not_read_logs_gets_the_rest(server):
    shop = Shop(server, ["out of memory"])
    text = shop.explained(shop.token(secret=["reveal"]))
    assert "lacks readLogs" in text and "out of memory" not in text
    assert text.startswith("It failed.") and "OOMKilled" in text
    assert "\nFor more: cpln-components logs shop/web\n      or: cpln logs " in text


def test_the_log_is_withheld_unless_every_secret_is_known(server):
    shop = Shop(server, ["canary-own and canary-inherited"])
    token = shop.token(org=["readLogs"])
    known = {link: body for link, body in shop.api.objects(shop.org).items() if body["kind"] == "secret"}
    assert "[secret] and [secret]" in shop.explained(token, known)
    del known[f"/org/{shop.org}/secret/inherited"]
    text = shop.explained(token, known)
    assert "could not reveal secret inherited" in text and "canary" not in text


def test_evidence_that_cannot_be_read_hides_nothing_else(server):
    shop = Shop(server, ["out of memory"])
    shop.api.add_fault(shop.org, path="-eventlog|/loki/", status=400)
    assert shop.explained().splitlines()[:3] == [
        "It failed.",
        "Its events could not be read: Control Plane answered 400.",
        "Its log could not be read: Control Plane answered 400.",
    ]


@pytest.mark.parametrize(
    ("data", "printed"),
    [
        ({"payload": KEY, "encoding": "plain"}, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"),
        ({"payload": base64.b64encode(b"hunter2-x").decode(), "encoding": "base64"}, "hunter2-x"),
        ({"payload": "hunter2\n"}, "hunter2"),
        ({"password": "p@ss w/rd"}, "p%40ss%20w%2Frd"),
        ({"password": "p@ss w/rd"}, "p%40ss+w%2Frd"),
        (json.dumps({"auths": {"ghcr.io": {"password": "hunter2"}}}), "hunter2"),
        ({"url": "postgres://shop:hunter%402@db:5432/shop"}, "hunter@2"),
        ({"payload": "Server=db;Password=hunter2;Port=1"}, "hunter2"),
        ({"payload": 'HOST=db\nexport API_KEY="hunter 2"\n'}, "hunter 2"),
        ({"payload": "production:\n  secret_key_base: hunter2\n"}, "hunter2"),
        ({"password": "p@ss/wörd"}, "p%40ss/w%C3%B6rd"),
        ({"password": "p@ss!word"}, "p%40ss!word"),
        ({"password": 'wörd"1'}, r"wörd\"1"),
        ({"password": 'wörd"1'}, r"w\u00f6rd\"1"),
        ({"password": "a&b<c"}, r"a\u0026b\u003cc"),
        ({"password": "a&b<c"}, "a&amp;b&lt;c"),
        ({"password": "a/b/c"}, r"a\/b\/c"),
        ({"password": "a\\b'c\""}, r"a\\b\'c" + '"'),
        ({"password": "hunter2"}, "68756e74657232"),
        ({"password": "hunter2"}, "aHVudGVyMg=="),
        ({"password": "hunter2???"}, "aHVudGVyMj8_Pw"),
    ],
)
def test_a_secret_is_cut_in_the_forms_that_a_program_prints(data, printed):
    secrets = UsedSecrets()
    secrets.add({"data": data})
    assert secrets.cut_from(f"plain text {printed}.") == "plain text [secret]."


@given(st.text(max_size=6), st.text(min_size=8, max_size=30), st.text(max_size=6))
def test_a_secret_is_cut_from_the_base64_of_a_longer_text(before, password, after):
    secrets = UsedSecrets()
    secrets.add({"data": {"password": password}})
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        left = secrets.cut_from(encode(f"{before}{password}{after}".encode()).decode())
        assert len(left.replace("[secret]", "")) <= len(f"{before}{after}".encode()) * 4 / 3 + 5


def test_a_secret_that_becomes_the_environment_as_a_whole_is_cut(server):
    shop = Shop(server, ["canary-whole"])
    shop.put("secret/whole", type="dictionary", data={"KEY": "canary-whole"})
    workload = shop.api.get(shop.link)
    workload["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "whole"}}]
    with Client(Credentials(server.endpoint, server.token)) as client:
        text = str(explain_rollout(client, shop.org, workload, "It failed.", shop.containers(), {}))
    assert "[secret]" in text and "canary" not in text


def test_a_run_that_never_started_is_not_explained_by_an_earlier_one(server):
    shop = Shop(server, [])
    shop.api.set_image_behaviour(shop.org, "job:1", "crash", logs=["an earlier run"], delay_s=0)
    spec = {
        "type": "cron",
        "job": {"schedule": "0 0 1 1 *"},
        "containers": [{"name": "main", "image": "job:1"}],
    }
    shop.put("gvc/shop/workload/job", spec=spec)
    link, run = f"/org/{shop.org}/gvc/shop/workload/job", {"spec": {"location": HERE}}
    shop.api.console("POST", f"{link}/-command", {"type": "runCronWorkload", **run})
    shop.containers(restarts=2)
    (earlier,) = shop.api.console("GET", f"{link}/-command")["items"]
    refused = {**run, "id": "other", "created": "2999-01-01", "status": {"messages": ["No quota is left"]}}
    with Client(Credentials(server.endpoint, server.token)) as client:
        first, second = (
            str(explain_run(client, shop.org, shop.api.get(link), each, {})) for each in (earlier, refused)
        )
    assert "an earlier run" in first
    assert second.startswith("No quota is left.") and "an earlier run" not in second


@pytest.mark.parametrize(("age_s", "is_ready"), [(1, False), (-1, False), (60, True), (-3600, True)])
def test_a_container_is_not_ready_just_after_a_restart(age_s, is_ready):
    restarts = {"count": 1, "lastRestartTime": (datetime.now(UTC) - timedelta(seconds=age_s)).isoformat()}
    versions = [{"workload": 2, "ready": True, "containers": {"main": {"ready": True, "restarts": restarts}}}]
    status = {"ready": True, "lastProcessedVersion": 2, "expectedDeploymentVersion": 2, "versions": versions}
    reason = unready({"version": 2, "spec": {}}, {HERE}, [{"name": HERE, "status": status}])
    assert reason == (None if is_ready else f"in {HERE}, container main has only just restarted")


def test_the_command_keeps_its_selector_in_one_argument():
    words = shlex.split(LogQuery("acme", {"replica": "a'b\"c", "version": None}).command)
    assert words == ["cpln", "logs", '{replica="a\'b\\"c"}', "--org", "acme", "--limit", "0"]


def test_progress_names_every_location_and_quotes_no_container():
    container = {"message": "canary", "restarts": {"count": 2}}
    versions = [{"workload": 2, "containers": {"main": container}}]
    status = {"lastProcessedVersion": 2, "expectedDeploymentVersion": 2, "versions": versions}
    shown = progress({"version": 2, "spec": {}}, {HERE, THERE}, [{"name": HERE, "status": status}])
    assert shown == f"{HERE}: restarted 2 times; {THERE}: not picked up yet"


@pytest.mark.slow
def test_the_doctor_reports_a_crash_at_once_and_a_slow_start_after_its_grace(server):
    shop = Shop(server, ["out of memory, with canary-own"])
    shop.api.set_image_behaviour(shop.org, "slow:1", "hang")
    for name in ("slow", "fine"):
        shop.put(f"gvc/shop/workload/{name}", spec={"containers": [{"name": "main", "image": f"{name}:1"}]})
    shop.containers(restarts=3)

    result = shop.doctor()
    assert result.exit_code == 1 and "1 error, 0 warnings" in result.stderr
    assert "out of memory, with [secret]" in result.stdout and "\ncpln logs '{gvc=" in result.stdout

    crash, slow = json.loads(shop.doctor("--grace-s", "0", "--format", "json").stdout)["findings"]
    assert (crash["check"], crash["subject"]) == ("rollout-crashing", f"workload {shop.org}/shop/web")
    assert f"keeps crashing in {THERE}: container main exited with code 137 (OOMKilled)" in crash["problem"]
    assert (slow["check"], slow["severity"]) == ("rollout-unready", "warning")


def test_the_doctor_needs_an_org_where_it_has_no_cluster():
    assert CliRunner().invoke(app, ["doctor", "--no-cluster"]).exit_code == 2
