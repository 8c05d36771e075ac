"""The library beside what else a program may do."""

import pytest

PROGRAM = """
import pulumi.dynamic

pulumi.runtime.register_invoke_transform(lambda args: None)
for number in range({}):
    Secret.opaque(f"key-{{number}}", "value", org=org)

class Own(pulumi.dynamic.ResourceProvider):
    def create(self, props):
        return pulumi.dynamic.CreateResult("own", {{}})

class Thing(pulumi.dynamic.Resource):
    pass

Thing(Own(), "own", {{}})
"""


@pytest.mark.parametrize("count", [1, pytest.param(400, marks=pytest.mark.exhaustive)])
def test_an_invoke_transform_and_a_dynamic_provider_of_the_program_work(new_project, count):
    project = new_project("api")
    project.up(PROGRAM.format(count))
    assert len([link for link in project.objects() if link.startswith("secret/")]) == count
    assert "own" in [each.get("id") for each in project.resources()]


FAILING_DURING_A_HOOK = """
import asyncio

has_begun = asyncio.Event()

async def slow(args):
    has_begun.set()
    await asyncio.sleep(1)

async def reserved_port():
    await has_begun.wait()
    return 9090

hooks = pulumi.ResourceHookBinding(before_create=[pulumi.ResourceHook("slow", slow)])
shop = Gvc("shop", org=org, locations=[FRANKFURT], opts=pulumi.ResourceOptions(hooks=hooks))
Workload("web", gvc=shop, image="web:1", port=8080)
Workload("api", gvc=shop, image="api:1", port=pulumi.Output.from_input(reserved_port()))
"""


def test_a_mistake_found_during_a_hook_is_the_only_error_and_begins_no_further_step(new_project):
    project = new_project("api")
    output = project.up(FAILING_DURING_A_HOOK, fails=True)
    assert "9090: is reserved" in output
    assert "before hook" not in output
    assert [link for link in project.objects() if link.startswith("gvc")] == ["gvc/shop"]
