"""What the program declares is never deleted, whatever earlier updates left in state."""

import pytest

from e2e.invariants.attempts import (
    UNDER_A_PARENT,
    assert_parts_stay_as_they_move_into_their_owners,
    refuse_writes,
    try_destroy,
    try_up,
)
from e2e.invariants.observing import image_of, rendered_files

SHOP = """
    options = dict({options})
    shop = Gvc("shop", org=org, locations=[FRANKFURT], **options)
    db = Secret.opaque("db", "value", org=org, **options)
    api = Workload("api", gvc=shop, image="api:1", env={{"DB": db}}, **options)
"""
LAST_OF_ALL = '    ServiceAccount("last", org=org, opts=pulumi.ResourceOptions(depends_on=[api]))\n'


def test_a_move_that_fails_elsewhere_and_is_reverted_deletes_nothing(project):
    def program(options):
        return SHOP.format(options=options).replace("[FRANKFURT], **options", "[FRANKFURT]")

    project.up(program(""))
    ids = project.ids()
    refuse_writes(project, "/serviceaccount")
    project.up(program(UNDER_A_PARENT) + LAST_OF_ALL, fails=True)
    project.up(program(""))
    assert project.ids() == ids
    assert project.sent("DELETE") == []
    project.assert_settled()


def test_a_move_that_fails_once_and_is_retried_keeps_every_file(new_project):
    project = new_project("files")
    project.up(SHOP.format(options=""))
    files, ids = rendered_files(project), project.ids()
    refuse_writes(project, "/serviceaccount", status=403)
    project.up(SHOP.format(options=UNDER_A_PARENT) + LAST_OF_ALL, fails=True)
    project.api.clear_faults(project.org)
    project.up()
    assert rendered_files(project) == files
    assert ids.items() <= project.ids().items()


@pytest.mark.parametrize("project", ["operator"], indirect=True)
def test_a_gvc_that_becomes_a_reference_takes_nothing_with_it(project):
    contents = 'Workload("api", gvc=shop, image="api:1")\nVolumeSet("data", gvc=shop)\n'
    project.up('shop = Gvc("shop", org=org, locations=[FRANKFURT])\n' + contents)
    ids = project.ids()
    update = try_up(project, 'shop = Gvc.existing("shop", org=org)\n' + contents)
    assert project.ids() == ids
    update.assert_green_or_names("shop")


@pytest.mark.parametrize("project", ["operator"], indirect=True)
def test_removing_a_gvc_spares_what_another_stack_declares_in_it(project):
    project.up('Gvc("shop", org=org, locations=[FRANKFURT], timeout_s=20)')
    project.neighbour().up('VolumeSet("data", gvc=Gvc.existing("shop", org=org))')
    ids = project.ids()

    update = try_up(project, "")
    assert project.ids() == ids
    update.assert_green_or_names("data")

    destroy = try_destroy(project)
    assert project.ids() == ids
    destroy.assert_green_or_names("shop")


@pytest.mark.parametrize("project", ["operator"], indirect=True)
def test_parts_that_move_into_their_shared_owner_stay(project):
    assert_parts_stay_as_they_move_into_their_owners(project)


def test_spelling_out_the_live_value_of_an_immutable_field_replaces_nothing(project):
    program = """
        from cpln_components.models import VolumeSetSpec
        shop = Gvc("shop", org=org, locations=[FRANKFURT])
        VolumeSet("data", gvc=shop, allow_replace=True, allow_delete=True, spec={spec})
    """
    project.up(program.format(spec=None))
    ids = project.ids()
    assert project.objects()["gvc/shop/volumeset/data"]["spec"]["fileSystemType"] == "ext4"
    project.up(program.format(spec='VolumeSetSpec(file_system_type="ext4")'))
    assert project.ids() == ids
    assert project.sent("DELETE") == []


def test_a_renamed_secret_stays_while_a_skipped_workload_uses_it(project):
    """Control Plane deletes a secret that is in use, so it must never be asked to."""
    program = """
        shop = Gvc("shop", org=org, locations=[FRANKFURT])
        db = Secret.opaque("db-{release}", "value", org=org, timeout_s=30)
        gate = ServiceAccount("gate", org=org, description="release {release}")
        migrate = Job("migrate", gvc=shop, image="job:{release}", location=FRANKFURT, triggers=[{release}])
        Workload("api", gvc=shop, image="api:1", env={{"DB": db}}, after=[gate, migrate])
    """
    project.up(program.format(release=1))
    refuse_writes(project, "/serviceaccount")
    project.up(program.format(release=2), "--continue-on-error", fails=True)
    assert project.sent("DELETE") == []

    project.api.clear_faults(project.org)
    project.api.set_image_behaviour(project.org, "job:3", "fail")
    project.up(program.format(release=3), "--continue-on-error", fails=True)
    assert image_of(project.objects()["gvc/shop/workload/migrate"]) == "job:3"
    assert "secret/db-1" not in project.sent("DELETE")


def test_no_destroy_takes_the_secrets_that_a_protected_volume_needs(new_project, helm):
    project = new_project("api")
    project.up(
        """
        shop = Gvc("shop", org=org, locations=[FRANKFURT])
        login = Secret.dictionary("login", dict.fromkeys(["username", "password", "database"], "x"), org=org)
        values = {"config": {"credentialsSecretName": login.name}}
        Template("reports", template="postgres", version="3.4.1", gvc=shop, values=values)
        data = VolumeSet("data", gvc=shop)
        key = Secret.generated("key", keys=["KEY"], org=org)
        env = {"KEY": key.key("KEY")}
        Workload("vault", gvc=shop, image="vault:1", type="stateful", env=env, volumes={"/data": data})
        """,
        "--skip-preview",
    )
    for flags in ((), ("--continue-on-error",), ("--exclude-protected",)):
        project.stack.destroy("--skip-preview", *flags, check=False)
        assert project.objects().keys() >= {"secret/login", "secret/key"}
    assert "gvc/shop/workload/vault" not in project.objects()
