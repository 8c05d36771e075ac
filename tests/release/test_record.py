"""The record of releases, and the promotions and rollbacks that go by it."""

import re
import subprocess

import pytest
from google.protobuf.json_format import MessageToDict

from cpln_components import CplnError
from cpln_components.commands.review.project import WrongCall
from cpln_components.commands.stack.rollback import Rollback, plan_rollback
from cpln_components.engine.command import Command
from cpln_components.engine.exports import as_stored
from cpln_components.engine.wire import plain
from cpln_components.images.approval import VARIABLE as APPROVED
from cpln_components.images.names import Reference
from cpln_components.release import promotion, record
from cpln_components.release.recording import resolved_digest
from cpln_components.run.previous import Previous, StateFound
from support.deployed import deployed
from support.images import images

SHOP = 'shop = Gvc("shop", org=org, locations=[FRANKFURT])\n'
MIGRATE = 'after = [Job("migrate", gvc=shop, image=image, location=FRANKFURT, triggers=[image])]\n'


def release(stack, version, web="", *, fails=False, job=False, more=""):
    image = f"//image/shop:{version}"
    if f"shop:{version}" not in images(stack):
        stack.api.add_image(stack.org, f"shop:{version}")
    patience = f"timeout_s={1 if fails else 60}"
    program = f'Workload("web", gvc=shop, image=image, after=after, {patience}, {web})\n{more}'
    return stack.up(
        f"image, after = {image!r}, []\n" + SHOP + (MIGRATE if job else "") + program, fails=fails
    )


def crash(stack, version, behaviour="crash", **where):
    stack.api.set_image_behaviour(stack.org, f"//image/shop:{version}", behaviour, **where)


def released(stack):
    """The tag of `web` in each release."""
    web = f"{stack.org}/shop/web"
    return {
        each.number: each.images_of(web)["web"].ref.partition(":")[2]
        for each in deployed(stack).record.releases
    }


def running(stack, name="web"):
    return stack.objects()[f"gvc/shop/workload/{name}"]["spec"]["containers"][0]["image"].partition("image/")[
        2
    ]


def as_command(monkeypatch, command):
    monkeypatch.setattr("cpln_components.run.run.running_command", lambda: command)


def forget_the_record(stack):
    stack.state = {urn: each for urn, each in stack.state.items() if record.RECORD_TYPE not in urn}


def test_only_an_update_that_changes_a_workload_and_succeeds_is_a_release(stack):
    assert "This is release 1." in release(stack, 1)
    assert "release" not in release(stack, 1, 'description="The shop"', more='Identity("other", gvc=shop)')
    crash(stack, 2)
    release(stack, 2, fails=True)
    release(stack, 3)
    release(stack, 3, 'env={"MODE": "s3cr3t-looking"}')

    assert released(stack) == {1: "1", 2: "3", 3: "3"}
    latest = deployed(stack).record.latest
    assert [each.digest for each in latest.images.values()] == [
        stack.console("GET", "image/shop:3")["digest"]
    ]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", latest.time) and latest.commit is None
    assert "s3cr3t" not in deployed(stack).record.as_text()


def test_a_stack_without_a_workload_has_no_record(stack):
    stack.up(SHOP)
    assert not [urn for urn in stack.state if record.RECORD_TYPE in urn]


def test_the_record_is_bounded_and_names_the_commit(stack, tmp_path, monkeypatch):
    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(
            ["git", *who, *words], check=True, capture_output=True, text=True
        ).stdout.strip()

    monkeypatch.setattr(record, "MOST_RELEASES", 2)
    release(stack, 1)
    (tmp_path / "file").write_text("first")
    for words in (["init"], ["add", "file"], ["commit", "-m", "First"], ["tag", "-am", "First", "v1"]):
        git(*words)
    release(stack, 2)
    (tmp_path / "file").write_text("second")
    release(stack, 3)

    commit = git("rev-parse", "HEAD")
    assert [(each.number, each.commit) for each in deployed(stack).record.releases] == [
        (2, commit),
        (3, f"{commit}-dirty"),
    ]


def test_a_refresh_and_an_update_that_leaves_a_change_out_record_nothing(stack, monkeypatch):
    worker = 'Workload("worker", gvc=shop, image=image)'
    release(stack, 1, more=worker)
    for command in (Command(is_update=False), Command(targets=["**/shop/worker"])):
        as_command(monkeypatch, command)
        release(stack, 2, more=worker)
        assert released(stack) == {1: "1"}

    as_command(monkeypatch, Command())
    stack.up()
    assert released(stack) == {1: "1", 2: "2"}


@pytest.mark.parametrize(("version", "containers", "digest"), [(3, 1, None), (4, 1, "a"), (4, 2, "a")])
def test_another_registrys_digest_is_the_one_resolved_for_this_version(version, containers, digest):
    images = [{"digest": each, "manifests": [{"image": f"{each}:1"}]} for each in "ab"[:containers]]
    status = {"resolvedImages": {"resolvedForVersion": version, "images": images}}
    assert (
        resolved_digest({"version": 4, "spec": {"containers": [{}] * containers}, "status": status}, "a:1")
        == digest
    )


def state_of(stack):
    return as_stored(
        {"urn": urn, "outputs": plain(MessageToDict(each.outputs))} for urn, each in stack.state.items()
    )


def promoted(stack, version):
    found = promotion.released_for(
        Reference("shop", str(version), None), stack.org, Previous(StateFound(state_of(stack)))
    )
    return found and found.tag


@pytest.mark.parametrize(
    ("web", "behaviour", "has_record"),
    [
        ("", "crash", True),
        ("rollback=True", "crash", True),
        ("", "fail", True),
        ("rollback=True", "crash", False),
    ],
)
def test_the_last_released_image_is_promoted_in_place_of_one_that_failed(stack, web, behaviour, has_record):
    release(stack, 1, web, job=True)
    crash(stack, 2, behaviour, workload="web" if behaviour == "crash" else "migrate")
    release(stack, 2, web, job=True, fails=True)
    if not has_record:
        forget_the_record(stack)

    assert (promoted(stack, 1), promoted(stack, 2)) == ("1", "1")


def test_nothing_is_promoted_before_an_images_first_release(stack):
    stack.up(SHOP)
    assert promoted(stack, 1) == "1"  # A stack that only builds has no release to fail.

    crash(stack, 1)
    release(stack, 1, fails=True)
    assert promoted(stack, 1) is None

    other = 'Workload("other", gvc=shop, image="nginx:1.27")'
    stack.up(SHOP + other)
    assert promoted(stack, 1) == "1"
    release(stack, 1, more=other, fails=True)
    assert promoted(stack, 1) is None


def test_prod_goes_by_stagings_record_and_then_by_what_was_approved(stack, monkeypatch):
    import pulumi

    from cpln_components.engine.outputs import output_of

    async def text(value):
        return value

    def exported(version):
        reference = object.__new__(pulumi.StackReference)
        vars(reference).update(vars(pulumi.ComponentResource("my:app:Staging", "staging")), name="staging")
        return output_of(text(f"//image/shop:{version}"), reference)

    def promote(version, *, fails=False):
        program = f'image = Image.promote(exported({version}), source=org, org=org, name="prod")'
        said = prod.up(program, exported=exported, fails=fails)
        return said, [each.output("image") for each in state_of(prod) if each.output("image")]

    prod = stack.neighbour()
    monkeypatch.setattr(promotion, "read_other_stack", lambda *_: state_of(stack))
    monkeypatch.setattr(
        "cpln_components.release.image_sources.copy_image",
        lambda *given: stack.api.add_image(stack.org, str(given[4])),
    )
    monkeypatch.setattr("cpln_components.release.image_sources.FromOrg.check", lambda *_: text(None))
    crash(stack, 0)
    release(stack, 0, fails=True)
    assert "no release of stack staging is known to have succeeded with shop:0" in promote(0, fails=True)[0]

    release(stack, 1)
    release(stack, 2)
    crash(stack, 3)
    release(stack, 3, fails=True)
    said, images = promote(3)
    assert "exports shop:3, but that release failed" in said and images == ["prod:2"]

    monkeypatch.setenv(APPROVED, f"{stack.org}/prod:1")
    assert promote(3)[1] == ["prod:1"]


def roll_back(stack, monkeypatch, number=None):
    """This engine knows no --target, so the program is the one that was last run."""
    found = deployed(stack)
    request = Rollback(None, found, plan_rollback(found, number)).request
    with monkeypatch.context() as patch:
        for name, value in request.as_environment().items():
            patch.setenv(name, value)
        stack.up()


def test_each_rollback_goes_further_back_and_keeps_the_variables(stack, monkeypatch):
    for version, mode in ((1, "a"), (2, "a"), (3, "a"), (3, "b")):
        release(stack, version, f'env={{"MODE": "{mode}"}}')
    stack.body = stack.body.replace('"b"', '"not deployed yet"')

    roll_back(stack, monkeypatch)
    assert (running(stack), promoted(stack, 3)) == ("shop:2", "2")
    roll_back(stack, monkeypatch)
    assert running(stack) == "shop:1"
    assert stack.objects()["gvc/shop/workload/web"]["spec"]["containers"][0]["env"][0]["value"] == "b"
    assert [each.rollback_to for each in deployed(stack).record.releases[-3:]] == [None, 2, 1]
    with pytest.raises(WrongCall, match="No earlier release"):
        plan_rollback(deployed(stack), None)
    with pytest.raises(WrongCall, match=r"no release 9\. Its record has 1 to 6"):
        plan_rollback(deployed(stack), 9)

    assert "was rolled back to release 1; an update releases the program's version again" in stack.preview()
    stack.up()
    assert released(stack)[7] == "3" and "rolled back" not in stack.preview()


def test_after_a_failed_update_the_way_back_is_the_latest_release(stack, monkeypatch):
    release(stack, 1)
    release(stack, 2)
    crash(stack, 3)
    release(stack, 3, fails=True)

    roll_back(stack, monkeypatch)

    assert running(stack) == "shop:2"


def test_a_rollback_refuses_a_deleted_image_and_leaves_a_database_alone(stack):
    database = 'data = dict(type="stateful", volumes={{"/var/lib": VolumeSet("data", gvc=shop)}})\n'
    database += 'Workload("db", gvc=shop, image="postgres:{}", **data)'
    release(stack, 1, more=database.format(17.1))
    release(stack, 2, more=database.format(17.2))

    plan = plan_rollback(deployed(stack), 1)
    assert list(plan.changes.values()) == [("//image/shop:2", "//image/shop:1")]
    assert "shop/db stays as it is, since an older image may not read its volume" in plan.notes[0]

    stack.console("DELETE", "image/shop:1")
    with pytest.raises(CplnError, match=r"no longer has shop:1@sha256:.*, which release 1 ran"):
        plan_rollback(deployed(stack), 1)


def test_not_even_the_option_rolls_a_server_back_that_could_not_read_its_files(stack):
    database = 'data = dict(type="stateful", volumes={{"/data": VolumeSet("data", gvc=shop)}})\n'
    database += 'Workload("db", gvc=shop, image="redis:{}", rollback=True, **data)'
    for number, tag in enumerate(("7.4", "8.0.1", "8.0.2"), 1):
        release(stack, number, more=database.format(tag))

    assert ("redis:8.0.2", "redis:8.0.1") in plan_rollback(deployed(stack), 2).changes.values()
    plan = plan_rollback(deployed(stack), 1)
    assert list(plan.changes.values()) == [("//image/shop:3", "//image/shop:1")]
    assert "may hold the files of Redis 8.0, and Redis 7.4 cannot read them" in plan.notes[0]
