"""A run starts only if it can read the stack's state, and if Pulumi's SDK has all that it needs."""

import subprocess
import sys

import pytest
from pulumi.runtime import rpc
from pulumi.runtime import stack as sdk

from cpln_components.engine import state

SHOP = 'shop = Gvc("shop", org=org, locations=[FRANKFURT])\n'
WEB = SHOP + 'Workload("web", gvc=shop, image="web:{}", port=80, rollback=True)'


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(state, "_FIRST_PAUSE_S", 0)


@pytest.fixture
def rolled_back(stack):
    stack.api.set_image_behaviour(stack.org, "web:2", "crash")
    stack.up(WEB.format(1))
    assert "was rolled back" in stack.up(WEB.format(2), fails=True)
    stack.api.clear_requests(stack.org)
    return stack


def test_a_read_of_the_state_that_fails_once_is_retried(rolled_back):
    rolled_back.read_errors = ["connection reset"]
    assert "was rolled back to its last ready spec" in rolled_back.up(fails=True)


@pytest.mark.parametrize("command", ["up", "preview"])
def test_nothing_is_written_while_the_state_cannot_be_read(rolled_back, command):
    rolled_back.read_errors = ["503 Slow Down"] * 100
    said = getattr(rolled_back, command)(fails=True)
    assert "would not give this stack's state to the program: 503 Slow Down" in said
    assert rolled_back.sent() == rolled_back.steps == []


@pytest.mark.parametrize("organization", ["acme", "organization"])
def test_a_failed_read_never_falls_back_on_the_bare_name(stack, organization):
    stack.organization, stack.read_errors = organization, ["timeout"] * 2
    stack.preview(SHOP)
    assert stack.reads == [f"{organization}/{stack.name}/test"] * 3


def test_only_the_old_layout_of_a_self_managed_backend_gets_the_bare_name(stack):
    refusal = "a stack name may only contain alphanumeric, hyphens, underscores, or periods"
    stack.read_errors = [refusal]
    stack.preview(SHOP)
    stack.organization, stack.read_errors = "acme", [refusal]
    stack.preview(SHOP)
    assert stack.reads == [f"organization/{stack.name}/test", "test", *[f"acme/{stack.name}/test"] * 2]


async def unrelated(*_):
    pass


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda patch: patch.delattr(sdk, "_wait_for_shutdown"), "the last call to the engine"),
        (
            lambda patch: patch.setattr(sdk, "run_pulumi_func", without_last_call),
            "the last call to the engine",
        ),
        (lambda patch: patch.setattr(sdk, "run_in_stack", unrelated), "the end of the program's code"),
        (lambda patch: patch.setattr(rpc, "_add_dependency", unrelated), "the wait for a dependency's URN"),
    ],
)
def test_an_sdk_that_lacks_a_part_or_no_longer_uses_it_is_refused(stack, monkeypatch, change, part):
    change(monkeypatch)
    assert f"has changed {part}, which cpln-components needs" in stack.up(SHOP, fails=True)
    assert stack.sent() == []


async def without_last_call(program):
    await program()
    await sdk.wait_for_rpcs()


async def with_a_last_call_that_is_skipped(program):
    await program()
    await sdk.wait_for_rpcs()
    if program is None:
        await sdk._wait_for_shutdown()
    await sdk._shutdown_callbacks()


def test_an_update_fails_if_the_sdk_skips_its_last_call(stack, monkeypatch):
    monkeypatch.setattr(sdk, "run_pulumi_func", with_a_last_call_that_is_skipped)
    assert "has changed the last call to the engine" in stack.up(SHOP, fails=True)


def test_nothing_is_deleted_if_something_takes_the_place_of_the_last_call(stack, monkeypatch):
    stack.up(SHOP)
    replace = lambda: monkeypatch.setattr(sdk, "_wait_for_shutdown", sdk._wait_for_shutdown._original)  # noqa: E731
    assert "the last call to the engine" in stack.up("replace()", fails=True, replace=replace)
    assert "gvc/shop" in stack.objects()


IMPORTING = """
import gc, pickle, sys
import pulumi
from pulumi.runtime import resource, stack

sys.orig_argv[1:] = ["pulumi-language-python-exec"]
parts = (pulumi.log, resource, stack, pickle._Pickler)
process = lambda: (gc.get_threshold(), [dict(vars(each)) for each in parts])
before = process()
from cpln_components import Gvc, Org, Postgres, Workload
assert process() == before
"""


@pytest.mark.slow
def test_importing_the_library_changes_nothing_in_the_process():
    done = subprocess.run([sys.executable, "-c", IMPORTING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


LIGHTENED = """
import gc, signal, sys
from cpln_components.engine.processes import end_quietly, lighten_process

sys.orig_argv[1:] = sys.argv[1:]
usual = gc.get_threshold()
lighten_process()
import httpx

httpx.Client().close()
end_quietly()
print(gc.get_threshold() == usual, "rich" in sys.modules, signal.getsignal(signal.SIGINT) != signal.SIG_IGN)
"""


@pytest.mark.parametrize(
    ("program", "printed"),
    [("pulumi-language-python-exec", "False False False"), ("service.py", "True True True")],
)
def test_only_pulumis_own_processes_are_changed(program, printed):
    done = subprocess.run([sys.executable, "-c", LIGHTENED, program], capture_output=True, text=True)
    assert done.stdout.strip() == printed, done.stderr


def test_a_refused_token_is_reported_once(stack):
    stack.up(SHOP + 'Secret.opaque("key", "value", org=org); Identity("app", gvc=shop)')
    stack.config["cpln:token"] = "wrong"
    assert stack.preview(fails=True).count("answered 401") == 1
