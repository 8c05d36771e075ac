"""The checks as a program runs them: under Pulumi's mocks, and once against the sandbox's API."""

import re

import pytest

from cpln_components import CplnError
from support import ROOT
from support.mocked import run

PLAIN_CASES = """
    db = Secret.dictionary("db", {"password": "x"}, org=org)
    data = VolumeSet("data", gvc=shop, max_size_gb=100, snapshot_schedule="0 2 * * *")
    eu, us = "aws-eu-central-1", "aws-us-east-2"
    wide = Gvc("wide", org=org, locations=[eu, us], env={"DB": db.key("password")})
    store = Workload(
        "store", gvc=shop, image="postgres:17", type="stateful", port=5432, protocol="tcp",
        volumes={"/var/lib/postgresql": data}, env_from=[db], allow_from=["web", "migrate"],
    )
    web = Workload(
        "web", gvc=shop, image="//image/web:1", port=8080, health="/healthz", public=True, replicas=(2, 10),
        command="bundle", args=["exec", "rails"], egress=["api.stripe.com"],
        env={"PW": db.key("password"), "URL": f"postgres://shop:$(PW)@{store.host}/shop"},
    )
    Job("migrate", gvc=shop, image="shop/web:1", location=eu, triggers=[1], egress=["any"])
    Workload("one", gvc=wide, image="a:1", only_in=[eu], inherit_env=True, allow_from=["same-gvc"])
    Workload("report", gvc=wide, image="a:1", schedule="0 6 * * *", only_in=[eu], replicas=1)
    Workload("each", gvc=wide, image="a:1", type="stateful", only_in="all", suspend=True)
    Workload("late", gvc=shop, image=shop.alias, command=shop.alias, env={"A": shop.alias})
    Domain("shop.example.com", org=org, routes={"/": web})
"""


@pytest.fixture
def warnings(monkeypatch):
    """Runs a program, and gives the warnings that have an id."""

    def of(program, **options):
        heard = []
        monkeypatch.setattr("pulumi.log.warn", lambda message, *_, **__: heard.append(message))
        run(program, preview=True, **options)
        return [message for message in heard if re.search(r": \[[-a-z]+\] ", message)]

    return of


def ids(messages):
    return sorted(re.search(r"\[([-a-z]+)\]", message)[1] for message in messages)


def test_the_plain_case_of_each_shortcut_gets_no_warning(warnings):
    assert warnings(PLAIN_CASES) == []


@pytest.mark.parametrize(
    "example", sorted(ROOT.glob("examples/*/__main__.py")), ids=lambda file: file.parent.name
)
def test_an_example_gets_no_warning(warnings, monkeypatch, helm, example):
    monkeypatch.chdir(example.parent)
    program = example.read_text()
    config = {f"project:{key}": "acme" for key in re.findall(r"require(?:_secret)?\(.(\w+)", program)}
    for stack in ("prod", "pr-1"):
        monkeypatch.setattr("pulumi.get_stack", lambda stack=stack: stack)
        assert warnings(program, prelude="", config=config) == []


def test_a_part_gets_the_warnings_of_its_model(warnings):
    heard = warnings("""
        web = Route(Workload.existing("web", gvc=shop), host_prefix="eu.")
        DomainRoute("part", domain=Domain.existing("apps.example.com", org=org), routes={"/": web})
    """)
    assert ids(heard) == ["host-route"]


def test_each_common_slip_is_named_once_at_its_line(warnings):
    heard = warnings("""\
        Gvc("other", org=org, locations=["us-east-2"])
        Workload("aa", gvc=shop, image="a:1", allow_from=["wbe"])
        Workload("bb", gvc=shop, image="a:1", command="bundle exec rails server")
        closed = Workload("cc", gvc=shop, image="a:1", port=8080, health="healthz")
        Workload("dd", gvc=shop, image="a:1", env={"A": "$(NOPE)"})
        Workload("ee", gvc=shop, image="a:1", public=True)
        Domain("shop.example.com", org=org, routes={"/": closed})
        DomainRoute("part", domain=Domain.existing("apps.example.com", org=org), routes={"/": closed})
    """)
    assert sorted(re.match(r"program.py:(\d+): .*?\[([-a-z]+)\]", each).groups() for each in heard) == [
        ("10", "dead-route"),
        ("3", "missing-location"),
        ("4", "unknown-caller"),
        ("5", "command-with-arguments"),
        ("6", "probe-path"),
        ("7", "undefined-variable"),
        ("8", "public-without-port"),
        ("9", "dead-route"),
    ]


def test_an_output_is_checked_when_it_resolves(warnings):
    program = 'Workload("web", gvc=shop, image="a:1", command=pulumi.Output.from_input("a b"))'
    assert ids(warnings(program)) == ["command-with-arguments"]


def test_a_variable_from_env_from_is_blamed_on_that_argument(warnings):
    (heard,) = warnings("""
        db = Secret.dictionary("db", {"PASSWORD": "x"}, org=org)
        Workload("web", gvc=shop, image="a:1", env_from=[db], env={"A": "1"}, grant=False)
    """)
    assert "[secret-without-identity] env_from (" in heard


def test_a_caller_that_depends_on_its_callee_does_not_hold_it_up(warnings):
    heard = warnings("""
        api = Workload("api", gvc=shop, image="a:1", port=8080, allow_from=["web"])
        Workload("web", gvc=shop, image="a:1", env={"API": api.endpoint})
    """)
    assert heard == []


def test_a_blocking_call_in_the_program_neither_invents_nor_loses_a_warning(warnings):
    heard = warnings("""
        Workload("api", gvc=shop, image="a:1", port=8080, allow_from=["web", "wbe"])
        for _ in range(20):
            pulumi.runtime.invoke("other:index:getThing", {})
        Workload("web", gvc=shop, image="a:1")
    """)
    assert ids(heard) == ["unknown-caller"] and "'wbe'" in heard[0]


def test_a_waiver_silences_one_id_on_one_object(warnings):
    heard = warnings("""
        waive = {"command-with-arguments": "A path."}
        Workload("aa", gvc=shop, image="a:1", command="a b", public=True, waive=waive)
        Workload("bb", gvc=shop, image="a:1", command="a b")
    """)
    assert ids(heard) == ["command-with-arguments", "public-without-port"]


def test_a_grant_by_a_part_counts(warnings):
    program = """
        db, web = Secret.opaque("db", "x", org=org), Identity("web", gvc=shop)
        Workload("web", gvc=shop, image="a:1", env={"A": db}, identity=web, grant=False)
    """
    assert ids(warnings(program)) == ["secret-not-revealed"]
    binding = '    PolicyBinding("web", policy=Policy.existing("p1", org=org), grants={"reveal": [web]})\n'
    assert warnings(program + binding) == []


def test_a_loaded_file_warns_once_at_its_own_line_and_can_be_waived(warnings, tmp_path):
    file = tmp_path / "job.yaml"
    file.write_text(
        "kind: workload\nname: db\nspec:\n  type: stateful\n  defaultOptions: {autoscaling: {maxScale: 1}}\n"
        "  containers:\n    - {name: main, image: 'a:1', port: 8080}\n"
    )
    links = "[//location/aws-eu-central-1, //location/aws-us-east-2]"
    (tmp_path / "gvc.yaml").write_text(
        f"kind: gvc\nname: wide\nspec:\n  staticPlacement: {{locationLinks: {links}}}"
    )
    program = f"""
        load_manifests({str(tmp_path / "gvc.yaml")!r}, org=org)
        load_manifests({str(file)!r}, org=org, gvc="wide", waive=WAIVE)
    """
    heard = warnings(program.replace("WAIVE", "None"))
    assert ids(heard) == ["deprecated-field", "every-location"]
    assert sorted(each.partition(": ")[0] for each in heard) == [f"{file}:4", f"{file}:7"]
    assert (
        warnings(program.replace("WAIVE", '{"deprecated-field": "Old.", "every-location": "Meant."}')) == []
    )


def test_keeping_a_workload_in_vain_names_it_and_not_its_derived_identity():
    program = 'Workload("web", gvc=shop, image="a:1", env={"A": "cpln://secret/db"}, keep=True)'
    with pytest.raises(CplnError, match=r"(?s)^workload acme/shop/web is invalid.*its GVC 'shop' is not"):
        run(program)


def test_an_error_stops_the_program_even_if_its_cause_is_declared_later():
    program = """
        Domain("a.shop.example.com", org=org)
        Domain("shop.example.com", org=org, spec=models.DomainSpec(dns_mode="ns"))
    """
    with pytest.raises(CplnError, match=r"program.py:4: spec.dnsMode: is cname below shop.example.com"):
        run(program)
