"""Construction, errors, secrecy and Outputs."""

import copy
import datetime
import inspect
import pickle
import subprocess
import sys
import traceback

import pytest

from cpln_components import models
from cpln_components.errors import CplnError
from cpln_components.models import KINDS, UNKNOWN, InvalidObject, Link, map_pending, parse, to_api
from cpln_components.models.links import InvalidLink, links_of, parse_link


class Later:
    """Like an Output, it can only be passed on."""

    def apply(self, fn):
        raise AssertionError("models must not wait for a value")


def workload(spec=None, **container):
    containers = [{"name": "main", "image": "api:1", **container}]
    return {
        "kind": "workload",
        "name": "api",
        "spec": {"type": "standard", "containers": containers, **(spec or {})},
    }


def refusal(data, **options):
    with pytest.raises(InvalidObject) as raised:
        parse(data, **options)
    return raised.value


def test_both_spellings_give_one_model_and_only_what_was_set_is_sent():
    built = models.Workload(
        name="api",
        description=None,
        spec=models.WorkloadSpec(
            type="standard",
            containers=(models.Container(name="main", image="api:1", inherit_env=False),),
            default_options={"capacity_ai": False},
        ),
    )
    data = workload({"defaultOptions": {"capacityAI": False}}, inheritEnv=False)
    assert to_api(built) == built.model_dump() == data
    assert parse(data) == built == models.Workload.model_validate(data) == pickle.loads(pickle.dumps(built))


def test_values_are_coerced_as_the_server_does():
    given = workload(
        {
            "defaultOptions": {"suspend": "False", "timeoutSeconds": 30.0},
            "rolloutOptions": {"maxSurgeReplicas": 1.0},
        },
        ports=[{"number": "8080"}],
        cpu=2,
        args=[1, 2.0, 2.5, True],
    )
    expected = workload(
        {
            "defaultOptions": {"timeoutSeconds": 30, "suspend": False},
            "rolloutOptions": {"maxSurgeReplicas": 1},
        },
        args=["1", "2", "2.5", "true"],
        ports=[{"number": 8080}],
        cpu="2",
    )
    assert repr(to_api(parse(given))) == repr(expected)


@pytest.mark.parametrize(
    "container",
    [
        *({"port": port} for port in (True, 80.5, "80 80", "1_000", float("nan"), float("inf"), [80])),
        *({"inheritEnv": flag} for flag in ("yes", 1)),
        *({"args": args} for args in ("--debug", {"a": 1}, [None], [datetime.date(2026, 1, 1)], [b"x"])),
        {"ports": [models.EnvVar(name="A")]},
        {"inheritEnv": True, "inherit_env": False},
        {"extra": {"cpu": "1"}},
    ],
    ids=str,
)
def test_what_cannot_be_read_one_way_is_refused(container):
    assert len(refusal(workload(**container)).faults) == 1


def test_all_faults_come_together_with_the_callers_line():
    part = models.Container(name="main", image="api:1", ports=[{"number": 5}], min_cpu="1", workng_dir="/")
    spec = models.WorkloadSpec(type="cron", containers=[part], identity_link=Later())
    with pytest.raises(CplnError) as raised:
        line = inspect.currentframe().f_lineno + 1
        models.Workload(name="api", spec=spec)
    assert isinstance(raised.value, ValueError)
    assert str(raised.value).replace(f"{__file__}:{line}: ", "> ").splitlines() == [
        "workload 'api' is invalid:",
        "  > spec.containers[0].ports[0].number = 5: is out of range; use 80 to 65535",
        "  > spec.containers[0].workng_dir: is not a known field; did you mean 'working_dir'?",
        "  > spec.containers[0].minCpu = '1': exceeds cpu, which is 50m unless it is set; "
        "lower minCpu, or raise cpu",
        "  > spec.job: is required for a cron workload; give it a schedule",
    ]
    assert pickle.loads(pickle.dumps(raised.value)).faults == raised.value.faults


def test_source_may_depend_on_the_field():
    error = refusal(workload(port=5), source=lambda path: f"app.yaml:{len(path)}")
    assert [(f.path, f.value, f.source) for f in error.faults] == [
        (("spec", "containers", 0, "port"), 5, "app.yaml:4")
    ]


@pytest.mark.parametrize(
    ("kind", "advice"), [("Workload", "'workload'?"), (None, "use one of"), ([], "use one of")]
)
def test_a_wrong_kind(kind, advice):
    assert advice in str(refusal({"kind": kind, "name": "api"}))


def test_server_fields_are_dropped():
    served = {"id": "x", "version": 3, "links": [], "status": {"endpoint": "x"}, "health": {}}
    assert to_api(parse(workload() | served)) == workload()


def test_newer_fields_pass_through_extra():
    newer = workload(newField={"deep": [1, None]})
    assert "extra" in str(refusal(newer))
    assert to_api(parse(workload(extra={"newField": {"deep": [1, None]}}))) == newer
    assert to_api(parse(newer, allow_unknown=True)) == newer


def test_free_form_data_that_holds_itself_is_refused():
    loop = {}
    loop["again"] = loop
    assert "affinity.again: contains itself" in str(refusal(workload({"extras": {"affinity": loop}})))


def test_pending_leaves_stay_in_place_and_are_checked_once_resolved():
    port, args = Later(), Later()
    data = to_api(parse(workload(port=port, args=args)))
    assert data == workload(port=port, args=args)
    resolved = map_pending(data, lambda leaf, path: 5 if path[-1] == "port" else UNKNOWN)
    assert [fault.field for fault in refusal(resolved).faults] == ["spec.containers[0].port"]
    assert copy.deepcopy(UNKNOWN) is UNKNOWN


@pytest.mark.parametrize(
    "data",
    [
        workload(env=[{"name": "A", "value": "cpln://hunter2/db"}]),
        workload(env=["A=hunter2"]),
        workload(env={"A": "hunter2"}),
        workload(env=[{"name": "A", "vaule": "hunter2"}]),
        workload({"type": "stateful", "sandbox": {"token": "hunter2"}}),
        *(
            {"kind": "secret", "name": "db", "type": type, "data": data}
            for type, data in [
                ("opaque", "hunter2"),
                ("opaque", {"payload": "hunter2!", "encoding": "base64"}),
                ("opaque", {"payload": "x", "encoding": "hunter2"}),
                ("opaque", {"payload": "a", "hunter2": None}),
                ("opaqe", {"payload": "hunter2"}),
                ("dictionary", {"password=hunter2": None}),
                ("dictionary", {"a": ["hunter2"]}),
                ("ecr", {"accessKey": "AKIA", "secretKey": "x", "repos": ["hunter2"]}),
                ("aws", {"accessKey": "hunter2", "secretKey": "x", "roleArn": "hunter2"}),
            ]
        ),
    ],
)
def test_errors_hold_no_secret(data):
    error = refusal(data)
    assert error.__cause__ is error.__context__ is None
    assert "hunter2" not in repr((error, error.faults, traceback.format_exception_only(error)))


@pytest.mark.parametrize(
    "data",
    [
        workload(env=[{"name": "A", "value": "hunter2 cpln://secret/db"}]),
        {"kind": "secret", "name": "db", "type": "docker", "data": '{"hunter2'},
        {"kind": "secret", "name": "db", "type": "tls", "data": {"cert": "hunter2"}},
    ],
)
def test_warnings_hold_no_secret(data):
    (warning,) = models.warnings_of(parse(data))
    assert "hunter2" not in repr(warning)


def test_secret_paths_hide_more():
    data = workload(image="hunter2!", port=5)
    assert "hunter2" in str(refusal(data))
    text = str(refusal(data, secret_paths={("spec", "containers", 0, "image")}))
    assert "hunter2" not in text
    assert "port = 5" in text


def test_reprs_hold_no_secret():
    shown = [
        models.Secret(name="db", type="dictionary", data={"a": "hunter2"}),
        models.UserpassData(username="ann", password="hunter2", pasword="hunter2"),
        models.Container(env=[{"name": "A", "value": "hunter2"}], extra={"a": "hunter2"}),
        models.Container(env={"A": "hunter2"}),
        models.Container(env=["A=hunter2"]),
    ]
    assert not [model for model in shown if "hunter2" in f"{model} {model!r}"]


@pytest.mark.parametrize(
    ("text", "link", "full"),
    [
        ("//secret/db", Link("secret", "db"), "/org/acme/secret/db"),
        ("cpln://secret/db.pass.word", Link("secret", "db"), "/org/acme/secret/db"),
        ("//gvc/web", Link("gvc", "web"), "/org/acme/gvc/web"),
        ("//identity/api", Link("identity", "api", "shop"), "/org/acme/gvc/shop/identity/api"),
        ("/org/acme/gvc/web/workload/api", Link("workload", "api", "web"), "/org/acme/gvc/web/workload/api"),
        ("//user/Ann@example.com", Link("user", "Ann@example.com"), "/org/acme/user/Ann@example.com"),
        ("/org/acme", Link("org", "acme"), "/org/acme"),
    ],
)
def test_link_spellings(text, link, full):
    assert parse_link(text, "shop") == link == parse_link(link.short)
    assert link.full("acme") == full


@pytest.mark.parametrize(
    "text", ["", "/", "db", "//secret", "//secret/db/", "/secret/db", "//gvc/g1/secret/db"]
)
def test_what_is_not_a_link(text):
    with pytest.raises(InvalidLink):
        parse_link(text)


def test_links_of_a_workload():
    callers = ["/org/other/gvc/g1/workload/w1", "cpln://internal/keda", Later()]
    data = workload(
        {"identityLink": "//identity/api", "firewallConfig": {"internal": {"inboundAllowWorkload": callers}}},
        env=[{"name": "A", "value": "cpln://secret/db.key"}, {"name": "B", "value": "//secret/text"}],
        envFrom=[{"secretRef": {"name": "all"}}],
        volumes=[{"uri": "cpln://volumeset/data", "path": "/a"}, {"uri": "cpln://secret/tls", "path": "/b"}],
    )
    resource, first = parse(data | {"gvc": "shop"}), ("spec", "containers", 0)
    assert dict(links_of(resource, org="acme")) == {
        (*first, "env", 0, "value"): Link("secret", "db"),
        (*first, "envFrom", 0, "secretRef", "name"): Link("secret", "all"),
        (*first, "volumes", 0, "uri"): Link("volumeset", "data", "shop"),
        (*first, "volumes", 1, "uri"): Link("secret", "tls"),
        ("spec", "identityLink"): Link("identity", "api", "shop"),
    }
    assert Link("workload", "w1", "g1") in dict(links_of(resource)).values()


def test_the_table_of_kinds():
    assert [kind.rank for kind in KINDS.values()] == list(range(len(KINDS)))
    assert all(kind.model.kind == name for name, kind in KINDS.items())
    assert all(kind.in_gvc == ("gvc" in kind.model.model_fields) for kind in KINDS.values())
    assert KINDS["workload"].link("acme", "api", "shop") == "/org/acme/gvc/shop/workload/api"
    assert KINDS["workload"].collection("acme") == "/org/acme/workload"
    assert KINDS["secret"].link("acme", "db", "shop") == "/org/acme/secret/db"
    assert KINDS["org"].link("acme", "acme") == "/org/acme"
    with pytest.raises(CplnError, match="lives in a GVC"):
        KINDS["identity"].link("acme", "api")


def test_exported_names_are_distinct():
    assert len(set(models.__all__)) == len(models.__all__)
    assert all(getattr(models, name) is not None for name in models.__all__)


def test_a_program_loads_only_the_kinds_it_uses():
    code = (
        "import sys; from cpln_components.models import KINDS, Gvc, compare, parse, to_api;"
        "print(*(k for k in KINDS if f'cpln_components.models.{k}' in sys.modules), 'pulumi' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["gvc", "False"]


def test_a_changed_copy_has_its_own_warnings():
    def workload(image):
        return models.Workload(
            name="web", spec={"type": "standard", "containers": [{"name": "web", "image": image}]}
        )

    sound, odd = workload("web:1"), workload("-web:1")
    assert [fault.id for fault in models.warnings_of(odd)] == ["image-form"]
    assert models.warnings_of(odd.model_copy(update={"spec": sound.spec})) == []
    assert models.warnings_of(sound.model_copy(update={"spec": odd.spec})) == models.warnings_of(odd)
