"""`Template` under Pulumi's mocks, with the real Helm."""

import base64
import json
import os
import shutil
import subprocess

import pytest
from pulumi.output import Unknown

from cpln_components import CplnError
from cpln_sandbox import tools
from cpln_sandbox.registry import plain_registry
from support.mocked import PRELUDE, run
from support.projects import assert_hidden

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("helm")]

CANARY = "Canary-51c7e0"
SECRET = f"pulumi.Output.secret({CANARY!r})"
LOGIN = '"auth": {"password": "s3cret"}'
UNKNOWN = "output_of(asyncio.sleep(0, UNKNOWN))"
IMPORTS = """
import asyncio
from cpln_components.engine.outputs import output_of
from cpln_components.models.values import UNKNOWN
"""


@pytest.fixture
def declare(notes):
    def declare(arguments="", values=LOGIN, then="", chart=notes, **options):
        template = f't = Template("my", chart={str(chart)!r}, values={{{values}}}, {arguments or "gvc=shop"})'
        return run(f"{IMPORTS}\n{template}\n{then}", **options)

    return declare


def container(resources):
    return resources.child("Workload", "shop/my-notes").object["spec"]["containers"][0]


def env(resources):
    return {each["name"]: each.get("value") for each in container(resources)["env"]}


def refusal(call, *args, **kwargs):
    with pytest.raises(CplnError) as raised:
        call(*args, **kwargs)
    return str(raised.value)


def test_each_object_is_declared_with_the_injected_values_and_the_options(declare, warnings):
    resources = declare(
        'gvc=shop, tags={"team": "mine", "tier": "1"}, '
        'waive={"pinned-image": "Why.", "unused-value": "Why."}',
        values=LOGIN + ', "cpln": {"org": "other"}, "debug": True, "labels": {"a": "1"}',
    )
    workload = resources.child("Workload", "shop/my-notes")
    assert env(resources)["PLACE"] == "acme shop" and env(resources)["DEBUG"] == "1"
    assert {"team": "chart", "tier": "1", "a": "1"}.items() <= workload.object["tags"].items()
    assert workload.inputs["waivers"] == {"pinned-image": "Why."}
    assert {"Policy acme/my-notes", "VolumeSet acme/shop/my-data"} <= workload.depends_on
    assert resources.child("VolumeSet", "shop/my-data").protect
    assert warnings == []


def test_the_orgs_tags_reach_every_object_and_yield_to_the_templates_and_the_charts(declare):
    prelude = PRELUDE.replace('"acme"', '"acme", tags={"team": "org", "tier": "org", "cost": "org"}')
    resources = declare('gvc=shop, tags={"tier": "1"}', then='Postgres("db", gvc=shop)', prelude=prelude)
    tags = resources.child("Workload", "shop/my-notes").object["tags"]
    assert {"team": "chart", "tier": "1", "cost": "org"}.items() <= tags.items()
    assert {each.object["tags"]["cost"] for each in resources if "object" in each.inputs} == {"org"}


@pytest.mark.parametrize("save", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_chart_as_windows_saves_it_gives_the_same(declare, notes, tmp_path, warnings, save):
    chart = shutil.copytree(notes, tmp_path / "my charts/notes")
    for file in chart.rglob("*.yaml"):
        file.write_bytes(save(file.read_text()).encode())

    def declared(chart):
        warnings.clear()
        resources = declare('gvc=shop, version="1.0.0"', LOGIN + ', "replica": 2', chart=chart)
        bodies = [each.object | {"tags": None} for each in resources if "object" in each.inputs]
        return sorted(bodies, key=str), sorted(warnings)

    assert declared(chart) == declared(notes)


def test_a_chart_may_make_its_own_gvc_and_keep_an_object(declare):
    resources = declare("org=org", LOGIN + ', "gvc": {"name": "own"}')
    assert "Gvc acme/own" in resources.child("Workload", "own/my-notes").depends_on
    kept = declare('gvc=Gvc.existing("theirs", org=org)', LOGIN + ', "storage": {"keep": True}')
    assert kept.child("VolumeSet", "theirs/my-data").inputs["keep"]
    assert "keep" not in kept.child("Workload", "theirs/my-notes").inputs


@pytest.mark.parametrize(
    "use",
    [
        'env={"P": t.get(Secret, "my-login").key("password")}',
        'env={"P": "cpln://secret/my-login.password"}',
        "after=[t]",
        "opts=pulumi.ResourceOptions(depends_on=[t])",
    ],
)
def test_what_uses_its_objects_comes_after_them(declare, use):
    resources = declare(then=f'Workload("web", gvc=shop, image="web:1", {use})')
    assert "Secret acme/my-login" in resources.child("Workload", "shop/web").depends_on


def test_any_resource_can_depend_on_it_even_while_the_program_waits(declare):
    then = """
pulumi.CustomResource("other:index:Thing", "acme/thing", {}, pulumi.ResourceOptions(depends_on=[t]))
Postgres("db", gvc=shop, values={"image": pulumi.Output.from_input("postgres:18.1")})
"""
    assert "Workload acme/shop/my-notes" in declare(then=then).child("Thing", "thing").depends_on


def test_outputs_give_their_values_and_their_order(declare):
    values = LOGIN + ', "greeting": shop.urn.apply(lambda _: "hi"), "replicas": pulumi.Output.from_input(3)'
    resources = declare(values=values)
    assert env(resources)["GREETING"] == "aGk="
    scaling = resources.child("Workload", "shop/my-notes").object["spec"]["defaultOptions"]["autoscaling"]
    assert scaling["minScale"] == 3
    assert "Gvc acme/shop" in resources.child("Secret", "my-login").depends_on


@pytest.mark.parametrize("text", ["no", "1e3", "007", "a: #b\n\t'\"{{ x }}", "é😀\u2028\x7f", "2026-01-01"])
def test_text_stays_text(declare, text):
    assert (
        base64.b64decode(env(declare(values=f'{LOGIN}, "greeting": {text!r}'))["GREETING"]).decode() == text
    )


def test_a_secret_reaches_the_secret_alone_and_no_command_line(declare, monkeypatch):
    commands, real = [], subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda words, **more: commands.append(words) or real(words, **more)
    )
    resources = declare(values=f'"auth": {{"password": {SECRET}}}')
    data = resources.child("Secret", "my-login").inputs.pop("data")
    assert json.loads(data["value"])["password"] == CANARY
    assert "cpln/checksum" not in resources.child("Workload", "shop/my-notes").object["tags"]
    assert commands
    assert_hidden([CANARY], str(resources), str(commands))


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (
            f'"greeting": {SECRET}',
            "greeting is a Pulumi secret, and notes/templates/objects.yaml would put it in spec.",
        ),
        (f'"labels": pulumi.Output.secret({{"a": {CANARY!r}}})', "labels.a is a Pulumi secret"),
        (f'"labels": {{"hash": pulumi.Output.secret("{"ab12" * 16}")}}', "would put it in tags.hash"),
        ('"interval": pulumi.Output.secret("1234m")', "interval is a Pulumi secret"),
        ('"storage": {"enabled": pulumi.Output.secret(True)}', "it decides which objects"),
        (
            f'"auth": {{"password": pulumi.Output.secret("{CANARY} x")}}',
            'the password "[secret]" has a space',
        ),
    ],
)
def test_a_secret_in_a_plain_field_or_an_error_is_refused_unquoted(declare, values, said):
    message = refusal(declare, values=values)
    assert said in message and "template 'my'" in message
    assert_hidden([CANARY], message)


@pytest.fixture
def with_template(notes, tmp_path):
    """Gives the notes chart with one more template."""

    def with_template(text):
        chart = shutil.copytree(notes, tmp_path / "notes")
        (chart / "templates/more.yaml").write_text(text)
        return chart

    return with_template


URL_ONLY = '{{ if not (hasPrefix "postgres://" .Values.url) }}{{ fail "That is no URL." }}{{ end }}\n'
URL = f'{LOGIN}, "url": pulumi.Output.secret("postgres://app:{CANARY}@db.example.com/app")'
IDENTITY = "kind: identity\nname: more\ndescription: "
DICTIONARY = "kind: secret\nname: more\ntype: dictionary\ndata:\n  key: "


@pytest.mark.parametrize("shown", ["(urlParse .Values.url).userinfo", "upper .Values.url"])
def test_a_part_of_a_secret_is_refused_though_the_chart_checks_another(declare, with_template, shown):
    chart = with_template(URL_ONLY + IDENTITY + "{{ " + shown + " | quote }}")
    message = refusal(declare, values=URL, chart=chart)
    assert "url is a Pulumi secret" in message and "would put it in description" in message


def test_a_chart_that_checks_a_secret_may_keep_a_part_of_it_in_a_secret(declare, with_template, warnings):
    chart = with_template(URL_ONLY + DICTIONARY + "{{ (urlParse .Values.url).userinfo | quote }}")
    data = declare(values=URL, chart=chart).child("Secret", "more").inputs["data"]
    assert json.loads(data["value"]) == {"key": f"app:{CANARY}"} and warnings == []


def test_an_error_hides_a_secret_in_capitals(declare, with_template):
    message = refusal(declare, values=URL, chart=with_template("{{ fail (upper .Values.url) }}"))
    assert "[secret]" in message and CANARY.upper() not in message


def test_a_password_that_the_chart_makes_up_on_each_run_is_refused(declare, with_template):
    said = refusal(declare, chart=with_template(DICTIONARY + "{{ randAlphaNum 24 | quote }}"))
    assert "the chart makes up data in notes/templates/more.yaml anew each time" in said


def test_a_chart_that_tells_the_time_is_named(declare, with_template, warnings):
    declare(chart=with_template(IDENTITY + "{{ now | unixEpoch | quote }}"))
    assert ["[random-value] the chart makes up description" in each for each in warnings] == [True]


def test_a_random_field_that_is_taken_for_a_leak_is_named(declare, with_template):
    chart = with_template(IDENTITY + "{{ uuidv4 }}")
    message = refusal(declare, values=f'"auth": {{"password": {SECRET}}}', chart=chart)
    assert "the chart makes up description in notes/templates/more.yaml" in message


@pytest.mark.parametrize(
    ("pasted", "secret", "is_misread"),
    [
        ("{{ .Values.key }}", "first #second", True),
        ('"{{ .Values.key }}"', r"first\tsecond", True),
        ("{{ .Values.key | quote }}\n  other: {{ .Values.key }}", "first #second", True),
        ("{{ .Values.key }}", "1.10", True),
        ("{{ .Values.key }}", "first ", True),
        ("{{ .Values.key | quote }}", "first\n", True),
        ("{{ .Values.key | quote }}", "first\r\n", True),
        ("{{ .Values.key | quote }}", "first\nsecond\n", False),
        ("{{ .Values.key | quote }}", "1.10", False),
        ("{{ .Values.key | quote }}", "first #second", False),
        ("{{ .Values.key | quote }}", r"'first\tsecond", False),
    ],
)
def test_a_secret_that_is_stored_as_other_text_is_refused(declare, with_template, pasted, secret, is_misread):
    given = {
        "values": f'{LOGIN}, "key": pulumi.Output.secret({secret!r})',
        "chart": with_template(DICTIONARY + pasted),
    }
    if is_misread:
        said = refusal(declare, **given)
        assert "values.key: " in said and "waive 'misread-secret'" in said
        assert_hidden(["first"], said)
    assert declare('gvc=shop, waive={"misread-secret": "Meant."}' if is_misread else "", **given)


def test_a_plain_value_that_is_cut_at_a_comment_is_refused(declare, with_template):
    chart = with_template(IDENTITY + "{{ .Values.key }}")
    assert "values.key: means something else" in refusal(
        declare, values=f'{LOGIN}, "key": "a #b"', chart=chart
    )


@pytest.mark.parametrize("password", ["change-me-notes", "your-admin-password", "postgres"])
def test_the_charts_own_password_is_refused_before_anything_is_written(stack, notes, tmp_path, password):
    values = shutil.copytree(notes, tmp_path / "chart") / "values.yaml"
    values.write_text(values.read_text().replace("change-me-notes", password))
    program = 'Template("my", chart="chart", gvc=Gvc.existing("shop", org=org), {})'.format
    said = stack.up(program(""), fails=True)
    assert "values.auth.password: is still" in said and "waive 'placeholder-value'" in said
    assert stack.sent() == []
    assert run(program('waive={"placeholder-value": "In use."}'))


def test_a_whole_number_arrives_as_its_digits(declare, with_template):
    numbers = {"a": 1000000, "b.c,d": [-123456789, {"e": 2**53 + 1}], "f": 5e6, "g": 10**30, "h": 999999}
    printed = '{{ with .Values.n }}{{ .a }} {{ index . "b.c,d" }} {{ .f }} {{ .g }} {{ .h }}{{ end }}'
    chart = with_template(DICTIONARY + f"'{printed} {{{{ toJson .Values.n.a }}}} {{{{ .Values.pin }}}}'")
    resources = declare(values=f'{LOGIN}, "n": {numbers}, "pin": pulumi.Output.secret(87654321)', chart=chart)
    assert json.loads(resources.child("Secret", "more").inputs["data"]["value"]) == {
        "key": f"1000000 [-123456789 map[e:{2**53 + 1}]] 5000000 {10**30} 999999 1000000 87654321"
    }


def test_a_version_that_was_published_again_is_named(stack, new_version):
    program = 'Redis("db", gvc=Gvc("shop", org=org, locations=[FRANKFURT]), version="9.0.0")'
    new_version("redis", "9.0.0", {})
    stack.up(program)
    new_version("redis", "9.0.0", {})
    assert "published again" not in stack.preview()
    new_version("redis", "9.0.0", {"appendonly yes": "appendonly no"})
    assert "published again" in stack.preview()


def test_a_secret_that_happens_to_match_a_plain_field_is_no_leak(declare):
    assert container(declare(values='"auth": {"password": pulumi.Output.secret("notes")}'))["name"] == "notes"


def test_only_the_fields_that_depend_on_an_unknown_value_are_unknown(declare):
    resources = declare(values=f'{LOGIN}, "greeting": {UNKNOWN}, "replicas": {UNKNOWN}', preview=True)
    scaling = resources.child("Workload", "shop/my-notes").object["spec"]["defaultOptions"]["autoscaling"]
    assert isinstance(env(resources)["GREETING"], Unknown) and isinstance(scaling["minScale"], Unknown)
    assert (env(resources)["INTERVAL"], scaling["metric"]) == ("5m", "disabled")


def test_a_chart_that_refuses_the_stand_in_still_gives_its_objects(declare, warnings):
    resources = declare(
        values=f'{LOGIN}, "interval": {UNKNOWN}', then='t.get(Workload, "my-notes")', preview=True
    )
    spec = resources.child("Workload", "shop/my-notes").object["spec"]
    assert spec["type"] == "stateful" and isinstance(spec["containers"], Unknown)
    (said,) = warnings
    assert "values.interval will be known only in the update" in said and "minutes or hours" in said


def test_an_unknown_secret_in_a_plain_field_is_refused_at_preview(declare):
    values = f'{LOGIN}, "greeting": pulumi.Output.secret({UNKNOWN})'
    assert "greeting is a Pulumi secret" in refusal(declare, values=values, preview=True)


@pytest.mark.parametrize(
    ("values", "id", "said"),
    [
        (
            LOGIN + ', "replica": 2',
            "unused-value",
            "values.replica: is no value of this chart, so it has no effect; did you mean replicas?",
        ),
        (
            LOGIN + ', "storage": {"enable": False}, "debug": True',
            "unused-value",
            "did you mean storage.enabled?",
        ),
        (LOGIN + ', "keep": True', "unused-value", "did you mean storage.keep?"),
        (LOGIN + ', "storage.enabled": False', "unused-value", "did you mean storage.enabled?"),
        (
            '"auth": {"password": "x", "licenceSecretName": "licence"}',
            "missing-secret",
            "values.auth.licenceSecretName: the chart needs secret 'licence', which is not declared",
        ),
    ],
)
def test_a_slip_in_the_values_is_named_and_can_be_waived(declare, warnings, values, id, said):
    declare(values=values)
    (warning,) = warnings
    assert "program.py:" in warning and f"template 'my': [{id}]" in warning and said in warning
    declare(f'gvc=shop, waive={{"{id}": "Meant."}}', values)
    assert warnings == [warning]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("gvc=shop", "give either template="),
        ('template="redis", gvc=shop', "give the exact version"),
        ('template="redis", version="^3", gvc=shop', "give the exact version"),
        ('template="redis", version="1.0.0", gvc=shop', "It has version 3.5.1."),
        ('template="reddis", version="3.5.1", gvc=shop', "Did you mean 'redis'?"),
        ('template="../redis", version="3.5.1", gvc=shop', "is no name in the catalog"),
        ('chart="nowhere", gvc=shop', "there is no chart at"),
        ('chart="https://example.invalid/a.tgz", gvc=shop', "chart= takes a folder"),
        ('chart="oci://example.invalid/a", gvc=shop', "give the exact version"),
        ('chart=NOTES + "/values.yaml", gvc=shop', "Helm says:"),
        ('chart=NOTES, version="2.0.0", gvc=shop', "has version 1.0.0"),
        ("chart=NOTES", "give org="),
        ("chart=NOTES, org=org", "Give gvc=."),
        ('chart=NOTES, gvc=shop, values={"gvc": {"name": "own"}}', "makes its own GVC, 'own'"),
        ('chart=NOTES, gvc=shop, values={"interval": "x"}', "interval must be in minutes or hours"),
        (
            'chart=NOTES, gvc=shop, values={"replicas": -1}',
            "notes/templates/objects.yaml: workload 'my-notes'",
        ),
        ('chart=NOTES, gvc=shop, values={"image": shop}', "values.image is a Gvc. Give its .name"),
        ('chart=NOTES, gvc=shop, values="values.yaml"', "values must be a dict"),
        ("chart=NOTES, gvc=shop, value={}", "Did you mean 'values'?"),
        (
            "chart=NOTES, gvc=shop, values={'auth': {'password': 'a'}}).get(Workload, 'other'",
            "/org/acme/gvc/shop/workload/my-notes",
        ),
    ],
)
def test_a_mistake_names_the_template_and_the_fix(notes, arguments, said):
    message = refusal(run, f'NOTES = {str(notes)!r}\nTemplate("my", {arguments})')
    assert said in message and "program.py:" in message and "template 'my'" in message


def test_a_failure_that_the_program_catches_still_fails_it(declare):
    then = "try: t.objects\nexcept Exception: pass"
    assert "minutes or hours" in refusal(declare, values='"interval": "x"', then=then)


def test_a_kubernetes_resource_is_refused(declare, notes, tmp_path):
    chart = shutil.copytree(notes, tmp_path / "notes")
    (chart / "templates/job.yaml").write_text("apiVersion: batch/v1\nkind: Job\nmetadata: {name: hook}\n")
    assert "notes/templates/job.yaml renders something that is no Control" in refusal(declare, chart=chart)


def test_without_helm_it_says_how_to_get_one(declare, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no `helm` on PATH. Install version 3 or 4" in refusal(declare)


@pytest.mark.parametrize("major", ["3", "4"])
def test_a_chart_is_pulled_from_a_registry_once(declare, notes, tmp_path, monkeypatch, major):
    helm = tools.conda_tool("kubernetes-helm", major, program="helm")
    monkeypatch.setenv("PATH", f"{helm.parent}{os.pathsep}{os.environ['PATH']}")
    subprocess.run([helm, "package", notes, "-d", tmp_path], check=True, capture_output=True)
    archive = tmp_path / "notes-1.0.0.tgz"
    expected = container(declare(chart=archive))
    with plain_registry() as address:
        registry = f"oci://{address}/charts"
        subprocess.run([helm, "push", archive, registry, "--plain-http"], check=True, capture_output=True)
        monkeypatch.setenv("CPLN_CATALOG", registry)
        from_mirror = f'Template("my", template="notes", version="1.0.0", gvc=shop, values={{{LOGIN}}})'
        assert container(run(from_mirror)) == expected
        (cached,) = tmp_path.glob("homes/cache/**/*.tgz")
        cached.write_bytes(b"damaged")
        assert container(run(from_mirror)) == expected
        assert container(declare(chart=f"{registry}/notes:1.0.0")) == expected
        assert "cannot be pulled" in refusal(declare, 'gvc=shop, version="9.0.0"', chart=f"{registry}/notes")
    assert container(run(from_mirror)) == expected
    assert container(declare('gvc=shop, version="1.0.0"', chart=f"{registry}/notes")) == expected


@pytest.mark.parametrize(
    ("option", "policies"),
    [
        ("keep=False", ["bucket"]),
        ('waive={"connector-policy": "It makes roles."}', ["cpln-connector", "bucket"]),
        ("adopt=True, keep=False", ["cpln-connector", "bucket"]),
    ],
)
def test_an_identity_loses_the_connector_policy_unless_it_is_waived_or_adopted(option, policies, warnings):
    aws = {"bucket": "ours", "cloudAccountName": "aws", "policyName": "bucket"}
    values = {"config": {"credentialsSecretName": "login"}, "backup": {"enabled": True, "aws": aws}}
    resources = run(
        f'Template("db", template="postgres", version="3.4.1", gvc=shop, values={values}, {option})'
    )
    assert resources.child("Identity", "shop/db-pg-identity").object["aws"]["policyRefs"] == policies
    assert any("[connector-policy]" in each for each in warnings) == ("adopt" in option)
