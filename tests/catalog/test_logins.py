"""Passwords and generated secrets through a stack's life: made once, and never lost or overwritten."""

import re

import pytest

from support.projects import assert_hidden

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("helm")]

SHOP = 'shop = Gvc("shop", org=org, locations=[FRANKFURT], keep=True)\n'
LOGIN = "secret/shop-db-postgres-credentials"
TEMPLATE = (
    'Template("db", template="postgres", version="3.4.1", gvc=shop, '
    'values={"config": {"credentialsSecretName": "login"}})\n'
)


def postgres(arguments="", kind="Postgres"):
    return f'{SHOP}db = {kind}("db", gvc=shop, {arguments})\n'


def generated(*keys, name="app", options=""):
    return f"{SHOP}app = Secret.generated({name!r}, keys={list(keys)}, org=org, {options})\n"


def data(stack, link=LOGIN):
    return stack.objects()[link]["data"]


def refusal(stack, program):
    """What a preview and an update both say. Neither writes."""
    writes = stack.sent()
    said = stack.preview(program, fails=True)
    assert stack.up(program, fails=True) and stack.sent() == writes
    return said


def test_the_login_changes_only_once_that_is_confirmed(stack):
    stack.up(postgres())
    made = data(stack)["password"]
    assert re.fullmatch("[0-9a-f]{48}", made)
    stack.preview(postgres(f"password={made!r}"))
    assert stack.steps == []
    said = refusal(stack, postgres('password="canary-17"'))
    assert "would never learn the new one" in said and "password_version=2" in said
    assert_hidden([made, "canary-17"], said)
    assert "Give user='app', or first rename it" in refusal(stack, postgres('user="shop"'))
    assert "cannot change from False to True" in refusal(stack, postgres("highly_available=True"))

    stack.up(postgres('password="new", database="shop", password_version=2'))
    assert data(stack)["url"] == "postgresql://app:new@db-postgres.shop.cpln.local:5432/shop"
    assert "password_version=3" in refusal(stack, postgres(f'password={made!r}, database="shop"'))
    stack.preview(postgres('database="shop"'))
    assert stack.steps == []


def test_an_older_state_takes_the_password_back(stack):
    stack.up(SHOP)
    before_it = dict(stack.state)
    stack.up(postgres("allow_delete=True"))
    first, made = dict(stack.state), data(stack)
    stack.state = dict(before_it)
    stack.up()
    assert data(stack) == made

    stack.up(postgres('allow_delete=True, password="changed", password_version=2'))
    stack.state = dict(first)
    stack.up(postgres("allow_delete=True, password_version=2"))
    assert data(stack)["password"] == "changed"

    stack.up(SHOP)
    stack.up(postgres("allow_delete=True"))
    second = data(stack)
    stack.state = dict(first)
    stack.up()
    assert data(stack) == second != made
    (record,) = [each for urn, each in stack.state.items() if "cpln:Database" in urn]
    assert second["password"] in str(record.outputs)

    stack.state = dict(before_it)
    stack.console("DELETE", LOGIN)
    assert "already holds a database" in refusal(stack, postgres())


@pytest.mark.parametrize("kind", ["Postgres", "Redis"])
@pytest.mark.parametrize("is_ha", [False, True])
def test_a_kept_database_comes_back_after_a_wrong_declaration(stack, kind, is_ha):
    right, link = f"keep=True, highly_available={is_ha}", f"secret/shop-db-{kind.lower()}-credentials"
    stack.up(postgres(right, kind))
    made, ids = data(stack, link), stack.ids()
    stack.up(SHOP)
    wrong = postgres(f"keep=True, highly_available={not is_ha}", kind)
    assert f"Give highly_available={is_ha}" in refusal(stack, wrong)
    if (kind, is_ha) == ("Postgres", False):
        assert "has another password" in refusal(stack, postgres(f'{right}, password="other"'))
        assert "Give database='app'." in refusal(stack, postgres(f'{right}, database="other"'))
    stack.up(postgres(right, kind))
    assert (data(stack, link), stack.ids()) == (made, ids)


def test_a_template_takes_a_databases_place_only_with_its_password(stack):
    def preview(program, **outcome):
        """Moves the chart's objects to their new parent first, as the engine does for an alias."""
        state, moved = stack.state, r"Postgres(?=\$cpln:index:(VolumeSet|Workload|Identity))"
        stack.state = {re.sub(moved, "Template", urn): each for urn, each in state.items()}
        said = stack.preview(SHOP + program + TEMPLATE, **outcome)
        stack.state = state
        return said

    login = (
        'Secret.dictionary("login", {{"password": {!r}, "username": "app", "database": "app"}}, org=org)\n'
    )
    stack.up(postgres("allow_delete=True"))
    assert "has the only copy" in preview(login.format("other"), fails=True)
    preview(login.format(data(stack)["password"]))
    stack.up(postgres("keep=True"))
    preview(login.format("other"))


def test_another_stack_finds_a_database_by_its_name(stack):
    stack.up(postgres("highly_available=True") + 'Redis("cache", gvc=shop)')
    found, other = [], stack.neighbour()
    other.up(
        """
        shop = Gvc.existing("shop", org=org)
        for each in (Postgres.existing("db", gvc=shop), Redis.existing("cache", gvc=shop)):
            found.append((each.host, each.port, each.url, each.volume_set.name))
        """,
        found=found,
    )
    assert found == [
        ("db-postgres-ha-proxy.shop.cpln.local", 5432, f"cpln://{LOGIN}.url", "db-postgres-ha-vs"),
        (
            "cache-redis.shop.cpln.local",
            6379,
            "cpln://secret/shop-cache-redis-credentials.url",
            "cache-redis-vs",
        ),
    ]
    said = other.preview('Redis.existing("db", gvc=Gvc.existing("shop", org=org)).host', fails=True)
    assert "redis 'db': GVC 'shop' has no such database" in said


def test_another_stack_is_told_of_a_caller_that_the_database_does_not_admit(stack):
    stack.up(postgres('allow_from=["front/web"]'))
    said = stack.neighbour().preview("""
        db = Postgres.existing("db", gvc=Gvc.existing("shop", org=org))
        front = Gvc("front", org=org, locations=[FRANKFURT])
        for name, waive in {"web": {}, "worker": {}, "idle": {"unlisted-caller": "Not yet."}}.items():
            Workload(name, gvc=front, image="web:1", env={"URL": db.url}, waive=waive)
    """)
    assert said.count("[unlisted-caller]") == 1 and "add 'front/worker' in the stack that declares it" in said


def test_a_generated_value_is_made_once_and_comes_back(stack):
    stack.up(SHOP)
    before_it = dict(stack.state)
    stack.up(generated("A"))
    first, (a,) = dict(stack.state), data(stack, "secret/app").values()
    assert re.fullmatch("[0-9a-f]{64}", a)
    stack.preview()
    assert stack.steps == []
    stack.up(generated("B"))
    (b,) = data(stack, "secret/app").values()
    stack.up(generated("A", "B"))
    assert data(stack, "secret/app") == {"A": a, "B": b} and a != b
    for older in (first, before_it):
        stack.state = dict(older)
        stack.up()
        assert data(stack, "secret/app") == {"A": a, "B": b}


def test_a_generated_secret_does_not_read_anothers(stack):
    stack.neighbour().up('Secret.dictionary("app", {"A": "canary-17"}, org=org)')
    stack.up(generated("A"), fails=True)
    assert "canary-17" not in str(stack.state)


def test_a_generated_value_stays_while_a_volume_may_need_it(stack):
    server = """
files = VolumeSet("files", gvc=shop, size_gb=10)
Workload("db", gvc=shop, image="db:1", type="stateful", env={"KEY": app.key("A")}, volumes={"/data": files})
"""
    stack.up(generated("A") + server)
    assert "has the only copy" in stack.preview(generated("A", name="renamed") + server, fails=True)
    stack.up(generated("A", options="allow_delete=True") + server)
    stack.preview(generated("A", name="renamed") + server)


def test_a_generated_value_is_kept_with_the_volume_that_may_need_it(stack):
    server = """
files = VolumeSet("files", gvc=shop, keep=True)
Workload("db", gvc=shop, image="db:1", type="stateful", env={"KEY": app.key("A")}, volumes={"/data": files})
"""

    def program(options):
        return generated("A", options=options) + server

    assert "a destroy would delete the only copy" in stack.preview(program(""), fails=True)
    stack.preview(program("allow_delete=True"))
    stack.up(program("keep=True"))
    stack.destroy()
    assert stack.objects().keys() == {"gvc/shop", "gvc/shop/volumeset/files", "secret/app"}


@pytest.mark.parametrize("keys", ["[]", "[1]", "None", "['a b']", "pulumi.Output.from_input(['A'])"])
def test_generated_keys_are_plain_names(stack, keys):
    assert "keys" in stack.preview(f'Secret.generated("app", keys={keys}, org=org)', fails=True)
