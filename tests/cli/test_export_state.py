"""`export --from-state`, on a state that OpenTofu made with the vendor's provider."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

from cpln_components.commands.codegen import old_state
from support import mocked
from support.old_owners import PASSWORD, as_bridged, printed_commands, put_back

FILE = Path("old.tfstate")


@pytest.fixture
def state(own_api):
    return json.loads(put_back(own_api, "shop"))


@pytest.fixture
def export(cli, own_api):
    def run(state, options="--to python"):
        FILE.write_bytes(state if isinstance(state, bytes) else json.dumps(state).encode())
        own_api.clear_requests()
        result = cli("export", "--from-state", FILE, *options.split())
        assert not [request for request in own_api.requests() if request.is_write]
        result.released = [shlex.split(command)[-1] for command in printed_commands(result.err)]
        return result

    return run


def only(state, *types):
    return state | {"resources": [each for each in state["resources"] if each["type"] in types]}


def attributes(state, type_):
    return only(state, type_)["resources"][0]["instances"][0]["attributes"]


def test_just_the_states_objects_are_written_as_they_are_now(export, state, own_api):
    made = {link.split("/")[-2] + "/" + link.split("/")[-1] for link in own_api.objects()}
    own_api.console("POST", "/org/acme/group", {"name": "by-hand"})
    own_api.console("PATCH", "/org/acme/gvc/shop", {"description": "edited in the console"})
    result = export(state, "--to manifest --reveal")
    found = list(yaml.safe_load_all(result.out))
    assert {f"{each['kind']}/{each['name']}" for each in found} == made | {
        "org/acme",
        "location/aws-us-west-2",
    }
    assert sorted(each["gvc"] for each in found if each["name"] == "web") == ["blog", "shop"]
    (shop,) = [each for each in found if each["name"] == "shop"]
    assert (shop["description"], shop["tags"]) == ("edited in the console", {"team": "shop"})
    assert "erraform" not in result.out


def test_each_resource_gets_its_command_and_no_secret_is_shown(export, state):
    result = export(state)
    managed = [
        each for block in state["resources"] if block["mode"] == "managed" for each in block["instances"]
    ]
    assert len(set(result.released)) == len(managed)
    assert {r'cpln_workload.service["the \"api\""]', "module.blog.cpln_workload.web[0]"} <= set(
        result.released
    )
    assert all(command.startswith("tofu state rm ") for command in printed_commands(result.err))
    assert "cpln_service_account_key.ci: the key, which stays valid, is only in the old state" in result.err
    for secret in (PASSWORD, attributes(state, "cpln_service_account_key")["key"]):
        assert secret not in result.out + result.err


def with_sensitive_values(state, own_api):
    """The state with only workload shop/web, which has the password in a variable, an argument and a tag."""
    (block,) = [
        each for each in state["resources"] if (each["type"], each["name"]) == ("cpln_workload", "service")
    ]
    (instance,) = [each for each in block["instances"] if each["attributes"]["name"] == "web"]
    env, args = {"MODE": "live", "API": f"a-{PASSWORD}"}, ["--key", f"b-{PASSWORD}"]
    instance["attributes"]["container"][0] |= {"env": env, "args": args}
    instance["attributes"]["tags"] = tags = {"hook": f"c-{PASSWORD}"}
    live = own_api.get("/org/acme/gvc/shop/workload/web")["spec"]["containers"][0]
    live |= {"env": [{"name": name, "value": value} for name, value in env.items()], "args": args}
    own_api.console(
        "PATCH", "/org/acme/gvc/shop/workload/web", {"spec": {"containers": [live]}, "tags": tags}
    )
    return state | {"resources": [block | {"instances": [instance]}]}


def marked_by_terraform(state):
    def step(value):
        if value in ("container", "env", "args", "tags"):
            return {"type": "get_attr", "value": value}
        return {"type": "index", "value": {"value": value, "type": "number" if value in (0, 1) else "string"}}

    paths = [("container", 0, "env", "API"), ("container", 0, "args", 1), ("tags",)]
    state["resources"][0]["instances"][0]["sensitive_attributes"] = [list(map(step, path)) for path in paths]
    return state


def marked_by_show(state):
    marks = {"container": [{"env": {"API": True}, "args": [False, True]}], "tags": True}
    resource = {
        "address": "cpln_workload.web",
        "mode": "managed",
        "type": "cpln_workload",
        "provider_name": "cpln",
    }
    resource |= {"values": attributes(state, "cpln_workload"), "sensitive_values": marks}
    return {"format_version": "1.0", "values": {"root_module": {"resources": [resource]}}}


def marked_by_pulumi(state):
    secret = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": "v1:a"}
    stack = as_bridged(json.dumps(state))
    container = {"image": "shop/web:1.4", "env": {"MODE": "live", "API": secret}, "args": ["--key", secret]}
    stack["deployment"]["resources"][-1]["inputs"] = {"containers": [container], "tags": secret}
    return stack


@pytest.mark.parametrize("marked", [marked_by_terraform, marked_by_show, marked_by_pulumi])
def test_sensitive_values_come_from_the_config(export, state, own_api, marked):
    state = marked(with_sensitive_values(state, own_api))
    result = export(state)
    assert PASSWORD not in result.out + result.err
    values = {"API": "a", "args": "b", "hook": "c"}
    config = {f"project:workload-shop-web-{key}": f'"{value}-{PASSWORD}"' for key, value in values.items()}
    assert result.err.count("pulumi config set --secret workload-shop-web-") == len(config)
    written = (
        mocked.run(result.out, prelude="", preview=True, config=config).child("Workload", "shop/web").object
    )
    (container,) = written["spec"]["containers"]
    assert {each["name"]: each["value"] for each in container["env"]} == {
        "MODE": "live",
        "API": f"a-{PASSWORD}",
    }
    assert (container["args"], written["tags"]["hook"]) == (["--key", f"b-{PASSWORD}"], f"c-{PASSWORD}")
    assert PASSWORD not in export(state, "--to manifest").out


def test_a_sensitive_value_that_was_changed_since_is_still_hidden(export, state, own_api):
    state = marked_by_terraform(with_sensitive_values(state, own_api))
    attributes(state, "cpln_workload")["container"][0]["env"]["API"] = "older"
    assert PASSWORD not in export(state).out


def test_terraforms_state_gets_terraforms_commands(export, state):
    text = json.dumps(state).replace("registry.opentofu.org", "registry.terraform.io")
    assert "  terraform state rm cpln_gvc.shop\n" in export(text.encode()).err


def test_a_stack_of_the_bridged_provider_gives_the_same_program(export, state):
    stack = as_bridged(json.dumps(state))
    result = export(stack)
    assert result.out == export(state).out
    resources = stack["deployment"]["resources"][2:]
    assert result.released == [each["urn"] for each in reversed(resources)]
    assert [command for command in printed_commands(result.err) if "--force" in command] == [
        "pulumi state delete --yes --force "
        "urn:pulumi:test::old::cpln:index/volumeSet:VolumeSet::cpln_volume_set.uploads"
    ]


def test_what_a_bridged_stack_only_reads_is_left_and_a_foreign_dependant_is_named(export, state):
    stack = as_bridged(json.dumps(only(state, "cpln_agent", "cpln_audit_context")))
    agent, context = stack["deployment"]["resources"][2:]
    agent["external"] = True
    record = {"urn": "urn:pulumi:test::old::dns:Record::www", "type": "dns:Record"}
    stack["deployment"]["resources"].append(record | {"dependencies": [context["urn"]]})
    result = export(stack)
    assert (result.released, "Agent" in result.out) == ([context["urn"]], False)
    assert f"{record['urn']} depends on {context['urn']}" in result.err


def test_only_what_is_written_is_released(export, state):
    result = export(state, "--to python --gvc blog")
    assert result.released == ["module.blog.cpln_gvc.this", "module.blog.cpln_workload.web[0]"]
    assert "cpln_gvc.shop stays in the old state: it is not selected" in result.err
    result = export(state, "--to manifest")
    assert "cpln_secret.db stays in the old state: it is left out of the output" in result.err
    assert "cpln_secret.db" not in result.released


def test_a_gvc_that_stays_behind_is_a_danger_to_what_moves(export, state):
    result = export(state, "--to python --exclude gvc/shop")
    assert "Destroying cpln_gvc.shop would still delete all that is in GVC shop" in result.err


def test_a_route_on_another_owners_domain_becomes_a_domain_route(export, state):
    result = export(only(state, "cpln_domain_route"), "--to python --org acme")
    assert result.released == ["cpln_domain_route.web"]
    assert 'Domain.existing("example.com", org=org)' in result.out
    assert any("DomainRoute" in each.type for each in mocked.run(result.out, prelude="", preview=True))
    assert export(only(state, "cpln_domain_route"), "--to manifest").released == []


def test_an_object_that_is_gone_is_named(export, state, own_api):
    own_api.console("DELETE", "/org/acme/group/deployers")
    result = export(state)
    assert "cpln_group.deployers: group deployers no longer exists" in result.err
    assert (result.status, "deployers" in result.out) == (0, False)


def test_a_name_that_has_gone_to_another_object_is_refused(export, state):
    attributes(state, "cpln_group")["cpln_id"] = "another"
    result = export(state)
    assert (result.status, result.out) == (1, "")
    assert "cpln_group.deployers: group deployers has another id" in result.err
    assert export(state, "--to python --exclude group/deployers").status == 0


def test_one_org_at_a_time(export, state):
    assert export(state, "--to python --org other").status == 2
    attributes(state, "cpln_group")["self_link"] = "/org/other/group/deployers"
    result = export(state)
    assert (result.status, "acme, other" in result.err) == (2, True)
    assert "cpln_group.deployers stays in the old state: it is in org other" in (
        export(state, "--to python --org acme").err
    )


def test_a_release_in_a_state_moves_with_its_objects(export, own_api):
    put_back(own_api, "notes")
    block = {"mode": "managed", "type": "cpln_catalog_template", "name": "notes", "provider": "cpln"}
    state = {"version": 4, "resources": [block | {"instances": [{"attributes": {"name": "my"}}]}]}
    result = export(state, "--to python --org acme")
    assert "Exported 5 objects" in result.err
    assert [command.split()[:3] for command in printed_commands(result.err)] == [
        ["terraform", "state", "rm"],
        *[["cpln", "secret", "delete"]] * 2,
    ]


def release(name, provider="cpln", label=None):
    block = {"mode": "managed", "type": "cpln_helm_release", "name": label or name, "provider": provider}
    return block | {"instances": [{"attributes": {"name": name}}]}


@pytest.mark.parametrize("other", [release("theirs", "cpln.live"), release("my", label="live")])
def test_a_release_that_may_be_in_another_org_is_not_let_go(export, own_api, other):
    put_back(own_api, "notes")
    result = export({"version": 4, "resources": [release("my"), other]}, "--to python --org acme")
    assert (result.released, "export it with --helm-release my" in result.err) == ([], True)


def test_a_release_that_is_exported_in_part_is_a_danger_to_that_part(export, own_api):
    put_back(own_api, "notes")
    result = export({"version": 4, "resources": [release("my")]}, "--to python --org acme workload")
    assert result.released == []
    assert "Destroying cpln_helm_release.my would still delete workload " in result.err


def test_a_release_that_cannot_be_read_does_not_hold_up_the_rest(export, own_api):
    put_back(own_api, "notes")
    (record,) = [link for link in own_api.objects() if link.endswith("-v2")]
    own_api.console("PATCH", record, {"$replace/data": {"encoding": "plain", "payload": "x"}})
    gvc = {"mode": "managed", "type": "cpln_gvc", "name": "shop", "provider": "cpln"}
    gvc["instances"] = [{"attributes": {"self_link": "/org/acme/gvc/shop"}}]
    result = export({"version": 4, "resources": [release("my"), gvc]})
    assert result.released == ["cpln_gvc.shop"]
    assert "cpln_helm_release.my stays in the old state: its Helm release cannot be read" in result.err


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ("--gvc shpo", "no object in GVC shpo of org acme"),
        ("secret group/deployer", "no group/deployer in org acme"),
        ("--gvc blog workload/api", "no workload/api in GVC blog"),
    ],
)
def test_a_selection_that_the_state_does_not_hold_is_refused(export, state, selection, cause):
    result = export(state, f"--to python {selection}")
    assert (result.status, result.out, cause in result.err) == (1, "", True)


def test_an_unfinished_replacement_is_named(export, state):
    state = only(state, "cpln_group")
    stack = as_bridged(json.dumps(state))
    instances, resources = state["resources"][0]["instances"], stack["deployment"]["resources"]
    instances.append({"deposed": "00000001", "attributes": {"self_link": "/org/acme/group/before"}})
    resources.append(resources[-1] | {"delete": True})
    for result in (export(state), export(stack)):
        assert len(result.released) == 1
        assert "cpln_group.deployers also holds an object that was replaced" in result.err


def test_the_output_never_replaces_the_state(export, state):
    assert export(state, f"--to manifest --force -o ./{FILE}").status == 2
    assert json.loads(FILE.read_text()) == state


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_state_as_powershell_saves_it(export, state, encoding):
    saved = json.dumps(state, indent=2).replace("\n", "\r\n").encode(encoding)
    assert export(saved) == export(state)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b'{\n"password": hunter2}', "old.tfstate:2: is not valid JSON"),
        (b'["hunter2"]', "is not shaped like a state"),
        (b"[" * 100_000, "is not shaped like a state"),
        (b'{"a": "\xe9"}', "is not UTF-8"),
        (b'{"encrypted_data": "x"}', "is encrypted"),
        (b'{"version": 3, "backend": {"type": "s3"}}', "a backend's stub"),
        (b'{"version": 4, "resources": []}', "holds no resource"),
        (
            b'{"version": 4, "resources": [{"mode": "managed", "type": "cpln_gvc"}]}',
            "not shaped like a state",
        ),
        (b" " * (2**20 + 1), "is larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_state_is_refused_without_quoting_it(cli, monkeypatch, content, cause):
    monkeypatch.setattr(old_state, "MAX_STATE_MIB", 1)
    FILE.write_bytes(content)
    result = cli("export", "--from-state", FILE, "--to=python")
    assert (result.status, result.out) == (1, "")
    assert cause in result.err
    assert PASSWORD not in result.err


def test_a_plain_export_drops_terraforms_tags_and_says_who_manages_the_objects(cli, state):
    result = cli("export", "--org=acme", "--to=python")
    assert "erraform" not in result.out
    assert "Terraform manages some of these" in result.err
