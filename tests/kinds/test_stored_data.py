"""A volume set's files stay with a server that can read them, and a new caller waits for its firewall."""

import time

import pytest

from cpln_components.rollouts.deployments import unready
from support.runs import Monitor
from support.shops import crash

SHOP = 'shop = Gvc("shop", org=org, locations=[FRANKFURT])\ndata = VolumeSet("data", gvc=shop)\n'
MOUNT = 'volumes={"/var/lib": data}, env={"PGDATA": "/var/lib/pg"}'


def server(image, name="db", more=MOUNT):
    return f'{SHOP}Workload({name!r}, gvc=shop, type="stateful", image={image!r}, {more})\n'


def test_another_major_is_refused_however_it_comes_to_the_volume(stack):
    stack.up(server("postgres:17"))
    writes, refused = stack.sent(), "holds the files of Postgres 17, and Postgres 18 cannot read them"
    assert refused in stack.up(server("postgres:18"), fails=True) and stack.sent() == writes
    assert refused in stack.preview(server("postgres:18", "renamed"), fails=True)
    assert "no longer mounts volume set 'data'" in stack.preview(server("postgres:17", more=""), fails=True)
    stack.up(SHOP)
    assert refused in stack.preview(server("postgres:18"), fails=True)
    stack.up(server("postgres:18", more=MOUNT + ', waive={"data-format": "Upgraded by hand."}'))
    stack.preview(server("postgres:18.2"))
    assert "files of Postgres 18" in stack.preview(server("postgres:17"), fails=True)


def test_a_server_whose_files_would_be_off_its_volume_is_refused(stack):
    said = stack.preview(server("postgres:17", more='volumes={"/data": data}'), fails=True)
    assert "keeps its files in /var/lib/postgresql/data" in said and "Set PGDATA to /data/pgdata" in said


def test_a_state_that_records_no_server_goes_by_its_workloads(stack):
    stack.up(server("postgres:17"))
    (volume_set,) = [each for urn, each in stack.state.items() if "::cpln:index:VolumeSet::" in urn]
    volume_set.outputs.Clear()
    for name in ("db", "renamed"):
        assert "files of Postgres 17" in stack.preview(server("postgres:18", name), fails=True)


def test_a_preview_plans_the_record_of_the_server(stack, monkeypatch):
    """`up --plan` refuses a component's outputs unless the preview gave them too."""
    stored = []
    monkeypatch.setattr(Monitor, "RegisterResourceOutputs", lambda _, request: stored.append(request))
    stack.preview(server("postgres:17"))
    assert [list(each.outputs) for each in stored if ":VolumeSet::" in each.urn] == [["server"]]


def edit_image(stack, image):
    spec = stack.objects()["gvc/shop/workload/db"]["spec"]
    spec["containers"][0]["image"] = image
    stack.console("PATCH", "gvc/shop/workload/db", {"$replace/spec": spec})


def test_undoing_the_consoles_edit_is_no_downgrade(stack):
    stack.up(server("mysql:8.0"))
    edit_image(stack, "mysql:8.4")
    path = "gvc/shop/workload/db"
    while unready(stack.console("GET", path), set(), stack.console("GET", f"{path}/deployment")["items"]):
        time.sleep(0.1)
    assert "files of MySQL 8.4, and MySQL 8.0 cannot read them" in stack.preview(fails=True)
    for _ in range(2):
        stack.up(server("mysql:8.0", more=MOUNT + ', unmanaged=["image"]'))


def test_an_upgrade_that_never_started_can_be_taken_back(stack):
    stack.up(server("mysql:8.0"))
    crash(stack, "mysql:8.4")
    stack.up(server("mysql:8.4"), fails=True)
    stack.preview(server("mysql:8.0"))


def test_a_server_that_could_not_open_the_files_is_undone(stack):
    stack.up(server("postgres:17"))
    edit_image(stack, "postgres:18")
    assert "an update restores it" in stack.preview()


def test_a_server_leaves_its_volume_set_only_if_that_goes(stack):
    def program(name, option):
        return server("postgres:17").replace('"data", gvc=shop', f"{name!r}, gvc=shop, {option}")

    stack.up(program("old", "keep=True").replace("[FRANKFURT]", "[FRANKFURT], keep=True"))
    assert "no longer mounts volume set 'old'" in stack.preview(program("new", ""), fails=True)
    stack.up(program("old", "allow_delete=True"))
    stack.preview(program("new", ""))


def test_a_server_stays_on_another_stacks_volume_set(stack):
    stack.up(SHOP)
    theirs = 'shop = Gvc.existing("shop", org=org)\ndata = VolumeSet.existing("data", gvc=shop)\n'
    other = stack.neighbour()
    other.up(server("postgres:17").replace(SHOP, theirs))
    said = other.preview(server("postgres:17", more="").replace(SHOP, theirs), fails=True)
    assert "no longer mounts volume set 'data'" in said


@pytest.mark.slow
def test_a_newly_admitted_caller_is_written_once_the_firewall_has_followed(stack, helm, monkeypatch):
    def program(*callers):
        users = "".join(
            f'Workload({each!r}, gvc=shop, image="a:1", env={{"DB": db.url}})\n' for each in callers
        )
        return f'{SHOP}db = Postgres("db", gvc=shop, allow_from={list(callers)})\n{users}'

    monkeypatch.setenv("CPLN_FIREWALL_DELAY_S", "1")
    assert "until the firewall" not in stack.up(program("web"))
    said = stack.up(program("web", "worker"))
    assert said.count("until the firewall") == 1
    assert "shop/worker waits 1 s, until the firewall of db-postgres admits it" in said
    assert stack.sent()[-1] == "gvc/shop/workload"


def test_a_caller_waits_for_a_firewall_that_an_output_opens_and_others_do_not(stack, monkeypatch):
    program = """
    shop = Gvc("shop", org=org, locations=[FRANKFURT])
    spec = models.WorkloadSpec(firewall_config=pulumi.Output.from_input({}))
    api = Workload("api", gvc=shop, image="api:1", port=80, spec=spec)
    Workload("web", gvc=shop, image="web:1", env={{"API": api.host}})
    Workload("other", gvc=shop, image="other:1")
    """
    monkeypatch.setenv("CPLN_FIREWALL_DELAY_S", "1")
    stack.up(program.format({"external": {"outboundAllowHostname": ["example.com"]}}))
    said = stack.up(program.format({"internal": {"inboundAllowType": "same-gvc"}}))
    assert said.count("until the firewall") == 1
    assert "shop/web waits 1 s, until the firewall of api admits it" in said
