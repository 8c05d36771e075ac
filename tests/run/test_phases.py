"""What waits for the program's end does so in a program that awaits, too."""

import asyncio
import pickle

import pulumi
import pytest

from cpln_components.engine.waiting import send_early
from cpln_components.run.run import Phase, current
from support.mocked import run

ASYNC = """
shop = Gvc("shop", org=org, locations=[FRANKFURT])

async def main():
    web = Workload("web", gvc=shop, image="web:{0}", port=80, rollback=True)
    await web.endpoint.future()
    await asyncio.sleep(0.3)
    Workload("worker", gvc=shop, image="worker:{0}", rollback=True)

pulumi.run(main)
"""


def test_a_release_is_rolled_back_as_a_whole_across_an_await(stack):
    stack.api.set_image_behaviour(stack.org, "worker:2", "crash")
    stack.up(ASYNC.format(1), asyncio=asyncio)
    stack.up(ASYNC.format(2), fails=True, asyncio=asyncio)
    workloads = [each for each in stack.objects().values() if each["kind"] == "workload"]
    assert {each["spec"]["containers"][0]["image"] for each in workloads} == {"web:1", "worker:1"}


def test_the_checks_between_objects_wait_for_an_async_program(stack):
    program = """
    shop = Gvc("shop", org=org, locations=[FRANKFURT])

    async def main():
        Workload("api", gvc=shop, image="api:1", port=80, allow_from=["web"])
        await asyncio.sleep(0.3)
        Workload("web", gvc=shop, image="web:1", port=80)

    pulumi.run(main)
    """
    assert "unknown-caller" not in stack.preview(program, asyncio=asyncio)
    assert "unknown-caller" in stack.preview(program.replace('"web", gvc', '"site", gvc'), asyncio=asyncio)


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ('Identity("api", gvc=shop, tagz={})', "takes no argument 'tagz'"),
        ("print(shoop)", "NameError: name 'shoop'"),
    ],
)
def test_a_later_failure_does_not_hide_the_programs_own_error(stack, typo, message):
    shop = 'shop = Gvc("shop", org=org, locations=[FRANKFURT])'
    stack.up(shop)
    stack.config["cpln:token"] = "wrong"
    said = stack.preview(f"{shop}; {typo}", fails=True)
    assert message in said and "The token is wrong" in said


def test_a_run_goes_through_its_phases(stack):
    seen = []

    async def watch():
        seen.append(current().phase)
        await current().declared()
        seen.append(current().phase)

    runs = []
    program = """
    runs.append(current())
    current().see_through(watch())
    pulumi.run(lambda: asyncio.sleep(0.01))
    """
    stack.up(program, runs=runs, current=current, watch=watch, asyncio=asyncio)
    assert [*seen, runs[0].phase] == list(Phase)


def test_a_dynamic_provider_of_the_program_works_after_many_of_our_resources():
    class Own(pulumi.dynamic.ResourceProvider):
        settings = {"b": 1, "a": 2}  # noqa: RUF012

    run('Secret.opaque("first", "x", org=org)')
    before = dict(vars(pickle._Pickler))
    run('for number in range(20): Secret.opaque(f"s{number}", "x", org=org)')
    assert dict(vars(pickle._Pickler)) == before
    assert pulumi.dynamic.dynamic.serialize_provider(Own())


def test_a_registration_is_sent_early_only_if_no_other_work_would_begin():
    done = []

    async def note(what):
        done.append(what)

    async def program():
        send_early(lambda: asyncio.ensure_future(note("first")))
        assert done == ["first"]
        waiting = asyncio.ensure_future(note("a write"))
        send_early(lambda: done.append("second"))
        assert done == ["first"]
        await waiting

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(program())


def test_a_callback_from_before_the_first_object_runs_after_the_programs_code(stack):
    stack.up("""
    pulumi.Output.secret("x").apply(lambda _: Identity("late", gvc=shop))
    shop = Gvc("shop", org=org, locations=[FRANKFURT])
    """)
    assert "gvc/shop/identity/late" in stack.objects()
