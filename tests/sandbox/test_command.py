"""`cpln-sandbox` as a user runs it. Leftover processes are found by a variable that they inherit."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

COMMAND = str(Path(sys.executable).with_name("cpln-sandbox"))
LINGERING = ("sh", "-c", "sleep 600 & echo $CPLN_SANDBOX_ID; exec sleep 600")

pytestmark = pytest.mark.slow


@pytest.fixture
def env(tmp_path):
    (tmp_path / "temp files").mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "temp files"), "CPLN_SANDBOX_HOME": str(tmp_path / "home")}


def call(env, *args):
    return subprocess.run([COMMAND, *args], env=env, capture_output=True, text=True, timeout=300)


def started(env, sandbox_id=None):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            seen = process.environ()
            if seen.get("TMPDIR") == env["TMPDIR"] or (
                sandbox_id and seen.get("CPLN_SANDBOX_ID") == sandbox_id
            ):
                found.append(process)
    return found


def assert_nothing_left(env, sandbox_id=None):
    deadline = time.monotonic() + 30
    while started(env, sandbox_id) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert started(env, sandbox_id) == []
    assert list(Path(env["TMPDIR"]).iterdir()) == []


def test_run_hides_the_users_accounts_and_passes_on_the_exit_status(env, tmp_path):
    theirs = ["CPLN_TOKEN", "CPLN_PROFILE", "PULUMI_ACCESS_TOKEN", "HELM_KUBEAPISERVER", "KUBECONFIG"]
    theirs += ["AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "GITHUB_TOKEN"]
    env |= dict.fromkeys(theirs, "their-own") | {"UNRELATED": "kept"}
    script = "env; pulumi whoami --json; sleep 600 >/dev/null 2>&1 & exit 7"
    done = call(env, "run", "--no-cluster", "--", "sh", "-c", script)
    assert done.returncode == 7
    assert re.fullmatch(r"Real: Pulumi[^\n]*\. Stand-ins: the Control Plane API\.\n", done.stderr)
    assert "their-own" not in done.stdout
    assert {"UNRELATED=kept", "CPLN_ORG=acme"} <= set(done.stdout.splitlines())
    assert f'"url": "file://{env["TMPDIR"]}' in done.stdout
    assert_nothing_left(env)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_leaves_nothing_behind(env, number):
    options = [] if number == signal.SIGKILL else ["--no-cluster"]
    with subprocess.Popen(
        [COMMAND, "run", *options, "--", *LINGERING],
        env=env,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `make test &` ignores it
    ) as process:
        sandbox_id = process.stdout.readline().decode().strip()
        assert len(started(env, sandbox_id)) >= 5
        process.send_signal(number)
        assert process.wait(60) in (128 + number, -signal.SIGKILL)
    assert_nothing_left(env, sandbox_id)


def test_up_keeps_a_sandbox_until_down(env):
    assert call(env, "up", "--no-cluster").returncode == 0
    try:
        assert call(env, "up", "--no-cluster", "--latency-ms", "5").returncode == 2
        endpoint = json.loads(call(env, "env", "--format", "json").stdout)["CPLN_ENDPOINT"]
        assert endpoint in call(env, "status").stdout
        script = f'eval "$({COMMAND} env)"; echo "$CPLN_ENDPOINT ${{CPLN_PROFILE-unset}} $CPLN_HOME"'
        shell = subprocess.check_output(["sh", "-c", script], env=env | {"CPLN_PROFILE": "prod"}, text=True)
        assert shell.startswith(f"{endpoint} unset {env['TMPDIR']}")
    finally:
        assert call(env, "down").stderr == "The sandbox is stopped.\n"
    assert_nothing_left(env)
    status = call(env, "status")
    assert (status.returncode, status.stdout) == (1, "")
    assert "cpln-sandbox up" in status.stderr


def test_down_tells_a_terminal_that_points_at_the_sandbox(env):
    assert call(env, "up", "--no-cluster").returncode == 0
    variables = json.loads(call(env, "env", "--format", "json").stdout)
    assert "This terminal still points at it" in call(env | variables, "down").stderr


def test_a_kept_sandbox_whose_servers_are_killed_is_gone(env):
    assert call(env, "up", "--no-cluster").returncode == 0
    next(process for process in started(env) if "cpln_sandbox.daemon" in process.cmdline()).kill()
    assert_nothing_left(env)
    assert call(env, "down").stderr == "No sandbox was running.\n"


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["--charts", "nowhere", "true"], 2, "nowhere is not a folder with packaged Helm charts"),
        (["--operator-binary", "nowhere", "true"], 2, "nowhere is not an executable file"),
        (["--no-cluster", "no-such-command"], 2, "cannot run no-such-command"),
        (["--no-cluster", "--charts", "{tmp}", "true"], 1, "broken.tgz is not a packaged Helm chart"),
    ],
)
def test_a_wrong_call_gets_one_line(env, tmp_path, args, code, message):
    (tmp_path / "broken.tgz").write_text("not an archive")
    done = call(env, "run", *(arg.format(tmp=tmp_path) for arg in args))
    assert done.returncode == code
    assert message in done.stderr
    assert len([line for line in done.stderr.splitlines() if not line.startswith("Real: ")]) == 1
    assert_nothing_left(env)


def test_without_the_extra_the_command_says_how_to_get_it_and_pytest_loads_nothing_heavy():
    script = """
import sys
sys.modules["rattler"] = None
import cpln_sandbox.pytest_plugin
assert not {"aiohttp", "psutil", "pulumi", "ruamel", "starlette", "typer"} & sys.modules.keys()
from cpln_sandbox.cli import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "status"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install 'PATH[sandbox]'" in done.stderr


def test_ctrl_c_in_a_terminal_reaches_the_command_once_with_the_servers_still_up(env):
    command = """
import os, signal, time, urllib.request
presses = []
signal.signal(signal.SIGINT, lambda *_: presses.append(1))
print("waiting", flush=True)
while not presses:
    time.sleep(0.01)
time.sleep(0.3)
print("presses", len(presses), "api", urllib.request.urlopen(os.environ["CPLN_ENDPOINT"] + "/about").status)
"""
    terminal, its_end = os.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    argv = [sys.executable, "-c", login, COMMAND, "run", "--no-cluster", sys.executable, "-c", command]
    with subprocess.Popen(argv, env=env, stdin=its_end) as process, os.fdopen(terminal) as screen:
        os.close(its_end)
        assert screen.readline().startswith("Real: ")
        assert screen.readline() == "waiting\n"
        os.write(terminal, b"\x03")
        assert "presses 1 api 200" in screen.readline()
        assert process.wait(60) == 0
    assert_nothing_left(env)


def test_the_pytest_fixture_serves_a_users_own_tests(env, tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "def test_org(cpln_sandbox, cpln_sandbox_options):\n"
        "    assert cpln_sandbox.api.get('/org/acme')['name'] == 'acme'\n"
        "    assert cpln_sandbox_options == dict(\n"
        "        cluster=False, containers=False, charts=None, operator_binary=None, provider_binary=None)\n"
    )
    argv = [sys.executable, "-m", "pytest", "--cpln-no-cluster", "-p", "no:hypothesispytest"]
    done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout
    assert_nothing_left(env)
