import pytest

from cpln_components import models
from cpln_components.commands.codegen.objects import Declared
from cpln_components.commands.codegen.program import as_program
from cpln_components.errors import CplnError
from cpln_components.models.shapes import fields_of, shape_of


def workload(container=None, name="api", gvc="demo", **spec):
    containers = [{"name": name, "image": "api:1", **(container or {})}]
    return {
        "kind": "workload",
        "name": name,
        **({"gvc": gvc} if gvc else {}),
        "spec": {"type": "standard", "containers": containers} | spec,
    }


def secret(name, type, data):
    return {"kind": "secret", "name": name, "type": type, "data": data}


def gvc(name, **fields):
    return {"kind": "gvc", "name": name, **fields}


AWS = {"accessKey": "AKIAEXAMPLE", "secretKey": "x"}
SHARED_TAGS = {"team": "shop", "tier": "1", "chart": "shop-1.0"}
AWKWARD = {
    "names that Python has": [
        *(gvc(name) for name in ("class", "org", "list", "models", "a-b", "a--b", "g" * 64)),
        *(workload(gvc=name) for name in ("class", "org", "list", "models", "a-b", "a--b", "g" * 64)),
    ],
    "no type": [workload({"port": 8080}, type=None)],
    "no gvc": [workload({"env": [{"name": "A", "value": "cpln://secret/db.a"}, {"name": "B"}]}, gvc=None)],
    "text like a link": [
        secret("db", "dictionary", {}),
        workload({"env": [{"name": "A", "value": "//secret/db"}]}),
    ],
    "half of the replicas": [workload(defaultOptions={"autoscaling": {"minScale": 2}, "suspend": True})],
    "ranges": [
        workload(name=f"range-{number}", defaultOptions={"autoscaling": {"minScale": 2, **scaling}, **more})
        for number, (scaling, more) in enumerate(
            [
                ({}, {}),
                ({"metric": "cpu"}, {}),
                ({"metric": "rps"}, {"timeoutSeconds": 30}),
                ({}, {"capacityAI": False}),
                ({"metric": "cpu", "target": 50}, {"capacityAI": False}),
                ({"multi": [{"metric": "cpu"}]}, {}),
            ]
        )
    ],
    "a range with a minimum": [
        workload(
            {"minCpu": "25m"}, name=name, defaultOptions={"autoscaling": {"minScale": 2, "metric": name}}
        )
        for name in ("cpu", "memory", "rps")
    ],
    "what a shortcut refuses": [
        {"kind": "policy", "name": "readers", "targetKind": "secret", "targetLinks": ["db"]},
        gvc("demo", spec={"pullSecretLinks": ["//secret/registry/key"]}),
    ],
    "one location": [
        workload(
            name=name,
            defaultOptions=elsewhere,
            localOptions=[{"location": "//location/aws-eu-central-1", "suspend": False}],
        )
        for name, elsewhere in {
            "suspended": {"suspend": True},
            "scaled": {"autoscaling": {"minScale": 0, "maxScale": 0}},
        }.items()
    ],
    "secrets that a shortcut would link to otherwise": [
        secret("blob", "opaque", {"payload": "eA==", "encoding": "base64"}),
        secret("db", "dictionary", {"A": "1"}),
        gvc("demo", spec={"env": [{"name": "RAW", "value": "cpln://secret/blob"}]}),
        workload(
            {
                "env": [{"name": "RAW", "value": "cpln://secret/blob"}],
                "envFrom": [{"secretRef": {"name": "db"}}],
            }
        ),
    ],
    "outbound ports": [
        workload(
            firewallConfig={
                "external": {
                    "outboundAllowHostname": ["db.example.com"],
                    "outboundAllowPort": [{"protocol": "tcp", "number": 5432}],
                }
            }
        )
    ],
    "what the platform takes and a shortcut refuses": [
        secret("cert", "tls", {"cert": "no PEM"}),
        gvc("demo", spec={"env": [{"name": "URL", "value": "db://a:cpln://secret/db.pw@db"}]}),
        workload({"ports": [{"number": 8080}]}, type="cron", job={"schedule": "0 3 * * *"}),
        {
            "kind": "volumeset",
            "name": "files",
            "gvc": "demo",
            "spec": {
                "fileSystemType": "shared",
                "initialCapacity": 10,
                "snapshots": {"schedule": "0 2 * * *"},
            },
        },
    ],
    "a cron with more": [workload(type="cron", job={"schedule": "0 3 * * *", "historyLimit": 2})],
    "two containers": [workload(containers=[{"name": name, "image": "a:1"} for name in ("aa", "bb")])],
    "a host called any": [workload(firewallConfig={"external": {"outboundAllowHostname": ["any"]}})],
    "a list of nobody": [workload(firewallConfig={"internal": {"inboundAllowType": "workload-list"}})],
    "newer fields": [
        gvc("demo", newer=1),
        workload({"newer": {"a": [1.5, None]}}),
        workload(name="web") | {"newer": 1},
    ],
    "secret types": [
        secret("aws", "aws", AWS),
        secret("ecr", "ecr", AWS | {"repos": ["111122223333.dkr.ecr.us-east-1.amazonaws.com/a"]}),
        secret("bare-ecr", "ecr", AWS),
        secret("blob", "opaque", {"payload": "eA==", "encoding": "base64"}),
        secret("fn", "azure-connector", {"url": "https://fn.example.com", "code": "x"}),
    ],
    "policies": [
        {"kind": "policy", "name": "all", "targetKind": "gvc", "target": "all"},
        {"kind": "policy", "name": "idle", "targetKind": "gvc", "targetLinks": [], "origin": "default"},
        {"kind": "policy", "name": "query", "targetKind": "gvc", "targetQuery": {"spec": {"terms": []}}},
    ],
    "a domain to elsewhere": [
        {
            "kind": "domain",
            "name": "1.example.com",
            "spec": {"ports": [{"routes": [{"workloadLink": "//gvc/xx/workload/yy"}]}]},
        }
    ],
    "shared tags": [
        gvc(name, tags=SHARED_TAGS | own) for name, own in {"aa": {}, "bb": {}, "cc": {"n": 1}}.items()
    ],
}


def awkward(case, **options):
    return as_program(map(Declared, AWKWARD[case]), org="acme", **options)


@pytest.mark.parametrize("reveal", [False, True])
def test_every_kind_comes_back_the_same(everything, run_program, meaning, reveal):
    assert {item.kind.name for item in everything} == set(models.KINDS)
    written = as_program(everything, org="acme", reveal=reveal)
    assert meaning(run_program(written)) == meaning(everything)
    assert ("hunter2" in written.text) == reveal
    assert "from_model" not in written.text


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_objects_come_back_the_same(run_program, meaning, case):
    assert meaning(run_program(awkward(case, reveal=True))) == meaning(AWKWARD[case])


def test_it_uses_shortcuts_and_passes_objects(everything):
    text = as_program(everything, org="acme", reveal=False).text
    assert (
        """
api = Workload(
    "api",
    gvc=shop,
    image="shop/api:1.4",
    port=8080,
    env={"PASSWORD": db_secret.key("password"), "DEBUG": "off"},
    health="/health",
    public=True,
    allow_from=["store"],
    egress=["api.example.com"],
    replicas=(2, 4),
    metric="disabled",
    identity=api_identity,
    grant=False,
    description='The shop\\'s "API"',
)
"""
        in text
    )
    assert 'routes={"/api": Route(api, replace_prefix="/"), "/": api}' in text
    assert 'grants={"reveal, use": [api_identity, deployers_group]}' in text
    assert 'volumes={"/var/lib/postgresql": data_volumeset}' in text
    assert '"//' not in text.replace('"//gvc/shop"', "")  # an IP set is made before its GVC


def test_the_text_does_not_depend_on_the_order_given(everything):
    forwards, backwards = (
        as_program(each, org="acme", reveal=False) for each in (everything, everything[::-1])
    )
    assert forwards.text == backwards.text


def test_a_kept_object_keeps_its_gvc():
    text = as_program([Declared(gvc("demo")), Declared(workload(), keep=True)], org="acme", reveal=False).text
    assert text.count("keep=True") == 2


def test_an_object_that_would_fail_at_preview_is_named():
    with pytest.raises(CplnError, match=r"(?s)workload 'api' is invalid.*--exclude"):
        as_program([Declared(workload({"cpu": "1m"}))], org="acme", reveal=False)


def test_every_part_can_be_named_through_models():
    def parts(shape):
        if shape.form == "model":
            yield shape.model
            for field in fields_of(shape.model).by_api.values():
                yield from parts(field.shape)
        elif shape.form in ("list", "map"):
            yield from parts(shape.item)

    for part in {part for kind in models.KINDS.values() for part in parts(shape_of(kind.model))}:
        assert getattr(models, part.__name__) is part


@pytest.mark.parametrize("mypy", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_style(everything, check_style, mypy):
    programs = [as_program(everything, org=org, reveal=not org, adopt=bool(org)) for org in ("acme", None)]
    programs += [awkward(case, reveal=reveal) for case in AWKWARD for reveal in (False, True)]
    check_style([program.text for program in programs], mypy=mypy)
