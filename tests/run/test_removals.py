"""What leaves with its declaration and what stays, on the routes that need no cluster."""

import pytest

from e2e.invariants.attempts import assert_parts_stay_as_they_move_into_their_owners
from e2e.invariants.observing import members_of, read_yaml, rendered_files, secrets_granted_to

SHOP = 'shop = Gvc("shop", org=org, locations=[FRANKFURT])\n'
SPEC = {"initialCapacity": 10, "performanceClass": "general-purpose-ssd"}


def in_files(body, options=""):
    return f'org = Org.files(org.name, "deploy", {options})\n{body}'


@pytest.mark.parametrize("on_route", [str, in_files])
def test_a_gvc_that_becomes_a_reference_takes_nothing_with_it(stack, on_route):
    contents = 'Workload("api", gvc=shop, image="api:1")\nVolumeSet("data", gvc=shop)\n'
    stack.up(on_route(SHOP + contents))
    ids, files = stack.ids(), rendered_files(stack)
    said = stack.up(on_route('shop = Gvc.existing("shop", org=org)\n' + contents), fails=True)
    assert "shop cannot be deleted" in said and "workload api, volumeset data" in said
    assert stack.ids() == ids and rendered_files(stack) == files


def test_removing_a_gvc_spares_what_another_stack_declares_in_it(stack):
    stack.up(SHOP)
    stack.neighbour().up('VolumeSet("data", gvc=Gvc.existing("shop", org=org))')
    ids = stack.ids()
    for said in (stack.preview("", fails=True), stack.up(fails=True), stack.destroy(fails=True)):
        assert "shop cannot be deleted" in said and "the 1 objects still in it: volumeset data" in said
    assert stack.ids() == ids


def test_a_gvc_goes_with_what_the_same_update_removes_but_not_with_what_was_made_by_hand(stack):
    stack.up(SHOP + 'Workload("api", gvc=shop, image="api:1")')
    stack.console("POST", "gvc/shop/identity", {"name": "by-hand"})
    assert "would delete the 1 objects still in it: identity by-hand" in stack.up("", fails=True)
    assert stack.sent("DELETE") == []
    stack.console("DELETE", "gvc/shop/identity/by-hand")
    stack.up()
    assert stack.objects() == {}


def test_a_token_that_cannot_see_into_a_gvc_does_not_delete_it(stack):
    stack.up(SHOP)
    stack.console("POST", "gvc/shop/volumeset", {"name": "theirs", "spec": SPEC})
    stack.config["cpln:token"] = stack.api.new_token(stack.org, None, grants={"gvc": ["manage"]})
    ids = stack.ids()
    assert "shop cannot be deleted, because it may hold objects" in stack.up("", fails=True)
    assert stack.ids() == ids


def test_without_a_token_nothing_is_created_unless_it_may_go_unchecked(stack, monkeypatch):
    stack.sign_out(monkeypatch)
    assert "cannot check that new names are free" in stack.preview(in_files(SHOP))
    assert "allow_unchecked=True" in stack.up(fails=True) and rendered_files(stack) == {}
    assert stack.up(in_files(SHOP, "allow_unchecked=True")) == "" and rendered_files(stack)
    stack.up(in_files(SHOP.replace("])", '], description="edited")')))
    assert "edited" in str(rendered_files(stack))


def test_without_a_token_no_gvc_is_deleted_unless_it_may_go_unchecked(stack, monkeypatch):
    stack.up(in_files(SHOP))
    files = rendered_files(stack)
    stack.sign_out(monkeypatch)
    stack.preview(in_files(""))
    for said in (stack.up(fails=True), stack.destroy(fails=True)):
        assert "shop cannot be deleted without a Control Plane token" in said
    assert rendered_files(stack) == files
    for remove in (lambda: stack.up(in_files("")), stack.destroy):
        stack.up(in_files(SHOP, "allow_unchecked=True"))
        remove()
        assert rendered_files(stack) == {}


def test_files_that_hold_data_are_marked_as_kept_until_allow_delete(stack):
    def marked():
        files = rendered_files(stack).items()
        return sorted(path.rpartition("/")[2] for path, text in files if "resource-policy: keep" in text)

    program = SHOP + 'VolumeSet("data", gvc=shop, allow_delete={})\nIdentity("api", gvc=shop)'
    stack.up(in_files(program.format(False)))
    assert marked() == ["gvc-shop.yaml", "volumeset-data.yaml"]
    assert stack.preview() == "" and stack.steps == []
    stack.up(in_files(program.format(True)))
    assert marked() == []
    stack.neighbour().up(SHOP + 'VolumeSet("theirs", gvc=shop)')
    stack.console("PATCH", "gvc/shop", {"tags": {"cpln.io/owner": owner_in_file(stack)}})
    stack.up()
    assert marked() == ["gvc-shop.yaml"]


def owner_in_file(stack):
    return read_yaml(stack.folder / "deploy" / f"{stack.org}-shop" / "gvc-shop.yaml")["tags"]["cpln.io/owner"]


def test_parts_that_move_into_their_shared_owner_stay(stack):
    assert_parts_stay_as_they_move_into_their_owners(stack)


def test_the_preview_names_the_parts_that_dropping_shared_would_remove(stack):
    group = 'Group("team", org=org, members=["zoe@example.com"], shared={})'
    stack.up(group.format(True))
    stack.neighbour().up(
        'GroupMember("guest", group=Group.existing("team", org=org), member="ana@example.com")'
    )
    assert members_of(stack.objects()["group/team"]) == ["ana@example.com", "zoe@example.com"]
    assert "ana@example.com" in stack.preview(group.format(False))


def test_derived_access_goes_with_the_last_secret_and_stays_with_a_kept_workload(stack):
    start = SHOP.replace("])", "], keep=True)") + 'db = Secret.opaque("db", "value", org=org, keep=True)\n'
    workload = 'Workload({!r}, gvc=shop, image="api:1", env={}, keep=True)\n'
    stack.up(start + workload.format("weaned", '{"DB": db}') + workload.format("left", '{"DB": db}'))
    said = stack.up(start + workload.format("weaned", "{}"))
    objects = stack.objects()
    assert "policy/shop-weaned-secrets" not in objects and "weaned-secrets leaves the stack" not in said
    assert secrets_granted_to("left", objects) == {"db"}
    assert objects.keys() >= {"gvc/shop/workload/left", "gvc/shop/identity/left"}


def test_a_comment_among_the_resources_of_the_kustomization_does_no_harm(stack):
    stack.up(in_files(SHOP + 'Identity("old", gvc=shop)'))
    index = stack.folder / "deploy" / "kustomization.yaml"
    index.with_name("ours.yaml").write_text("kind: ConfigMap\n")
    index.write_text(index.read_text().replace("resources:\n", "resources:\n  # Ours.\n  - ours.yaml\n"))

    stack.up(in_files(SHOP + 'Identity("new", gvc=shop)'))
    assert sorted(read_yaml(index)["resources"]) == sorted(rendered_files(stack).keys() - {index.name})
    assert "# Ours." in index.read_text()


@pytest.mark.parametrize("on_route", [str, in_files])
def test_removing_a_protected_volume_set_deletes_nothing_else_either(stack, on_route):
    data = 'VolumeSet("data", gvc=shop, allow_delete=False)\n'
    stack.up(on_route(SHOP + data + 'Secret.opaque("login", "x", org=org)'))
    ids = stack.ids()
    assert "Nothing was deleted" in stack.up(on_route(SHOP), fails=True)
    assert stack.ids() == ids and not stack.steps


def test_the_error_for_a_protected_volume_set_names_allow_delete_which_works(stack):
    stack.up(SHOP + 'VolumeSet("data", gvc=shop)')
    ids = stack.ids()
    assert "allow_delete=True" in stack.up(SHOP, fails=True) and stack.ids() == ids
    stack.up(SHOP + 'VolumeSet("data", gvc=shop, allow_delete=True)')
    stack.up(SHOP)
    assert stack.objects().keys() == {"gvc/shop"}
