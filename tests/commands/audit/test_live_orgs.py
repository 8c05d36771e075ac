"""The audit of orgs that are given as plain data: access, queries, what is unused, and odd objects."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cpln_components.checks.fields import Field
from cpln_components.commands.audit import as_json, as_markdown, as_text, audit_of
from cpln_components.commands.audit.queries import selects
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.owners import Claimant
from cpln_components.routes.custom_resources import owner_for
from support.audit_cases import CLEAN, MESS, grant, live_org, query
from support.check_cases import (
    EU,
    GVC_ENV,
    IDENTITY,
    PUBLIC,
    US,
    WEB,
    callers,
    direct,
    domain,
    external,
    gvc,
    local,
    policy,
    reader,
    secret,
    stateful,
    volumes,
    workload,
)
from support.guardrail_cases import paths, replaced

PROD = {"tags": {"env": "prod"}}


def audited(items, hidden=(), **options):
    return json.loads(as_json(audit_of(live_org(items, hidden), **options)))


def found(items, prefix, hidden=()):
    return {each["object"] for each in audited(items, hidden)["findings"] if each["rule"].startswith(prefix)}


def image(name, digest="sha256:00"):
    return {"kind": "image", "name": name, "digest": digest}


def user(name, **tags):
    return {"kind": "user", "name": name, "tags": tags}


TAGGED = secret() | {
    "version": 3,
    "tags": {"env": "prod", "on": True},
    "links": [{"rel": "org", "href": "/org/acme"}, *({"rel": "group", "href": name} for name in "ab")],
}
IS_PROD, IS_DEV, UNDECIDED = (
    {"tag": "env", "op": op, "value": v} for op, v in (("=", "prod"), ("=", "dev"), ("~", "p*"))
)


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (query(), None),
        (query({"tag": "on", "value": True}), None),
        (query({"tag": "on", "value": False}), False),
        (query({"tag": "env", "op": "~", "value": "ro"}), True),
        (query({"tag": "env", "op": "~", "value": "PROD"}), None),
        (query({"rel": "group", "value": "b"}), None),
        (query({"tag": "on", "value": "true"}), True),
        (query({"tag": "env", "op": "!=", "value": "prod"}), False),
        (query({"tag": "team", "op": "!=", "value": "ops"}), None),
        (query({"tag": "team", "op": "!exists"}), True),
        (query({"property": "name", "op": "=~", "value": "^d.*"}), True),
        (query({"property": "name", "op": "=~", "value": "(d+)+x"}), None),
        (query({"property": "name", "op": "contains", "value": "x"}), False),
        (query({"property": "version", "op": ">", "value": 10}), False),
        (query({"rel": "org", "value": "acme"}), True),
        (query(IS_DEV, UNDECIDED), False),
        (query(IS_PROD, UNDECIDED), None),
        (query(IS_PROD, UNDECIDED, match="any"), True),
        (query(IS_DEV, UNDECIDED, match="any"), None),
        (query(IS_DEV, match="none"), True),
        (query(IS_PROD, UNDECIDED, match="none"), False),
    ],
)
def test_a_query_is_decided_only_where_its_meaning_is_certain(asked, answer):
    (view,) = live_org([TAGGED]).of_kind("secret")
    assert selects(Field(asked, (), []), view) is answer


OPS = {
    "kind": "group",
    "name": "ops",
    "memberLinks": ["//user/ann@example.com", "//serviceaccount/deleted"],
    "memberQuery": query({"tag": "team", "value": "ops"}),
    "identityMatcher": {"expression": "admin", "language": "jmespath"},
}
PEOPLE = [OPS, user("ann@example.com"), user("bob@example.com", team="ops"), user("eve@example.com")]


def test_readers_are_found_through_groups_and_queries():
    policies = [
        grant("by-tag", "//group/ops", targetQuery=query(IS_PROD)),
        grant("maybe", "//user/eve@example.com", permission="edit", targetQuery=query(UNDECIDED)),
        grant("look", "//user/eve@example.com", permission="view", target="all"),
    ]
    items = [*PEOPLE, *policies, secret() | PROD, secret(name="other")]
    secrets = audited(items)["secrets"]
    assert secrets["other"] == []
    assert [(each["policy"], each["target"]) for each in secrets["db"]] == [
        ("by-tag", "query"),
        ("maybe", "undecided query"),
    ]
    assert secrets["db"][0]["members"] == ["//user/ann@example.com", "//user/bob@example.com"]
    assert (
        "  group ops (user ann@example.com, user bob@example.com, and whoever signs in with matching claims) "
        "has reveal by policy by-tag, whose query selects it\n"
        "  user eve@example.com has edit by policy maybe, if its query selects it\n"
    ) in as_text(audit_of(live_org(items)))
    assert "any other user that its query selects" in audited(items, ["user"])["secrets"]["db"][0]["others"]


def test_a_query_without_terms_grants_on_every_secret():
    items = [IDENTITY, policy(targetQuery=query()), secret(), secret(name="other")]
    assert [each["target"] for each in audited(items)["secrets"]["other"]] == ["all"]


def test_a_query_that_misses_a_workloads_secret_is_found():
    items = [gvc(), IDENTITY, reader(), policy(links=(), targetQuery=query(IS_PROD))]
    assert found([*items, secret()], "secret-not-revealed") == {"//gvc/shop/workload/web"}
    assert found([*items, secret() | PROD], "secret-not-revealed") == set()


def test_edit_on_a_secret_lets_a_workload_reveal_it():
    assert found([gvc(), IDENTITY, reader(), secret(), policy("edit")], "secret-not-revealed") == set()


@pytest.mark.parametrize(
    "items",
    [
        [secret(), gvc(env=GVC_ENV)],
        [secret("docker"), gvc(pullSecretLinks=["/org/acme/secret/db"])],
        [secret(), workload(container={"envFrom": [{"secretRef": {"name": "db"}}]})],
        [secret(), workload(container={"args": ["--from=cpln://secret/db.password"]})],
        [secret(), workload(newerThanThisRelease={"link": "//secret/db"})],
        [
            secret(),
            {"kind": "org", "name": "acme", "spec": {"logging": {"s3": {"credentials": "//secret/db"}}}},
        ],
        [secret(), IDENTITY, policy(), workload(identityLink="//identity/web")],
        [secret(), grant("ann", "//user/ann@example.com", targetLinks=["//secret/db"])],
        [IDENTITY, gvc(keda={"identityLink": "//gvc/shop/identity/web"})],
        [volumes("boot"), workload(vm={"bootDisk": {"persist": {"volumeSet": "cpln://volumeset/boot"}}})],
        [image("web:1"), workload(container={"image": "acme.registry.cpln.io/web:1"})],
        [image("web:latest"), workload(container={"image": "/org/acme/image/web"})],
        [image("web:1", "sha256:ab"), workload(container={"image": "//image/web@sha256:ab"})],
        [
            image("web:1", "sha256:ab"),
            WEB | {"status": {"resolvedImages": {"images": [{"digest": "sha256:ab"}]}}},
        ],
        [IDENTITY, workload(identityLink="//identity/web"), policy("pull", "image", ["//image/web"])],
    ],
)
def test_each_way_to_use_an_object_counts(items):
    assert found(items, "unused") == set()


def test_what_only_unused_objects_use_is_unused_too():
    assert found([secret(), IDENTITY, policy()], "unused") == {
        "//secret/db",
        "//gvc/shop/identity/web",
        "//policy/grant",
    }


def test_a_policy_without_a_target_is_unused():
    assert found([grant("ann", "//user/ann@example.com", targetLinks=[])], "unused") == {"//policy/ann"}


def test_a_member_query_without_terms_names_nobody_for_certain():
    group = {"kind": "group", "name": "ops", "memberQuery": query()}
    items = [group, user("eve@example.com"), secret(), grant("all", "//group/ops", target="all")]
    (reader,) = audited(items)["secrets"]["db"]
    assert (reader["members"], reader["others"]) == ([], ["any other user that its query selects"])


def test_a_mirror_leads_a_domain_to_a_workload():
    route = {
        "workloadLink": "//gvc/shop/workload/web",
        "mirror": [{"workloadLink": "//gvc/shop/workload/spy"}],
    }
    site = {"kind": "domain", "name": "example.com", "spec": {"ports": [{"routes": [route]}]}}
    assert audited([site, workload("spy", **PUBLIC)])["exposed"][0]["domains"] == ["example.com"]


def test_a_namesake_elsewhere_is_no_use():
    elsewhere = stateful(mount="cpln://volumeset/data", env={"A": "/org/other/secret/db"}) | {"gvc": "blog"}
    assert found([volumes(), secret(), elsewhere], "unused") == {"//gvc/shop/volumeset/data", "//secret/db"}


@pytest.mark.parametrize(
    ("items", "rule", "hidden"),
    [
        ([secret()], "unused-secret", "workload"),
        ([secret()], "unused-secret", "domain"),
        ([secret()], "unused-secret", "policy"),
        ([IDENTITY], "unused-identity", "workload"),
        ([volumes()], "unused-volumeset", "workload"),
        ([image("web:1")], "unused-image", "workload"),
        ([policy(), secret()], "unused-policy", "identity"),
        ([policy(), secret(), IDENTITY], "unused-policy", "workload"),
        ([grant("ann", "//user/ann@example.com", targetLinks=["//secret/db"])], "unused-policy", "secret"),
        ([reader()], "missing-secret", "secret"),
        ([reader(), IDENTITY, secret()], "secret-not-revealed", "policy"),
        ([gvc(), workload(**callers("api"))], "unknown-caller", "workload"),
        ([domain()], "missing-object", "workload"),
    ],
)
def test_nothing_is_claimed_from_a_list_that_may_lack_objects(items, rule, hidden):
    assert found(items, rule) and not found(items, rule, [hidden])


def test_only_what_a_location_really_lost_is_a_trap():
    def lost(default, own):
        item = workload(defaultOptions=default, localOptions=[local(EU, **own)])
        return found([gvc(), item], "partial-local-options")

    assert lost({"timeoutSeconds": 60}, {"timeoutSeconds": 5})
    assert not lost({"suspend": True}, {"suspend": False})


def test_a_quota_that_has_been_raised_is_no_trap():
    assert found([volumes(f"data{number}") for number in range(11)], "volume-set-quota") == set()


def test_exposure_names_each_way_in():
    firewall = external(inboundAllowCIDR=["0.0.0.0/0"], inboundBlockedCIDR=["192.0.2.1"])
    items = [
        workload("git", **direct(2222), **firewall),
        workload("closed"),
        {"kind": "domain", "name": "apps.example.com", "spec": {"gvcLink": "//gvc/shop"}},
        {"kind": "mk8s", "name": "edge", "spec": {}},
    ]
    git, cluster = audited(items)["exposed"]
    assert (git["blocked"], git["directPorts"], git["domains"]) == (
        ["192.0.2.1"],
        ["22/TCP"],
        ["apps.example.com"],
    )
    assert (cluster["object"], cluster["everyone"]) == ("//mk8s/edge", True)


def test_a_gvc_is_where_its_query_puts_it():
    places = [{"kind": "location", "name": name, "tags": {"env": "prod"}} for name in (EU, US)]
    items = [*places, gvc(staticPlacement={"locationQuery": query(IS_PROD)}), stateful()]
    assert audited(items)["capacity"]["shop"]["millicores"] == {"least": 100, "most": 100}
    assert audited(items, ["location"])["capacity"]["shop"]["locations"] is None


def test_a_credential_in_an_invalid_field_is_not_quoted():
    text = as_text(audit_of(live_org([gvc() | {"description": "postgres://app:hunter2@db " + "x" * 250}])))
    assert "invalid-object" in text and "hunter2" not in text


@pytest.mark.parametrize(
    "item",
    [
        workload(env={"NOTE": "hunter2" * 700}),
        workload(env={"NOTE": "cpln://hunter2"}),
        workload(container={"env": ["NOTE=hunter2"]}),
        workload(container={"env": {"NOTE": "hunter2"}}),
        workload(container={"args": "--password hunter2"}),
        workload(container={"command": ["run", "hunter2"]}),
        workload(container={"readinessProbe": {"exec": {"command": "mysql -phunter2"}}}),
        workload(
            container={
                "readinessProbe": {"httpGet": {"httpHeaders": [{"name": "A", "value": "hunter2" * 30}]}}
            }
        ),
        gvc(env=[{"name": "NOTE", "value": "hunter2" * 700}]),
    ],
)
def test_no_variable_argument_or_header_is_quoted(item):
    text = as_text(audit_of(live_org([item])))
    assert "invalid-object" in text and "hunter2" not in text


EVERYTHING = [*CLEAN, *MESS[:5], *PEOPLE, grant("by-tag", "//group/ops", targetQuery=query(IS_PROD))]
PLACES = [
    (n, path)
    for n, item in enumerate(EVERYTHING)
    for path in paths(item)
    if path[0] not in ("kind", "name", "gvc")
]
ODD_VALUES = [None, "odd", 7, [], ["odd"], [None], {}, {"odd": [1]}]


@pytest.mark.slow
@settings(max_examples=80)
@given(st.sampled_from(PLACES), st.sampled_from(ODD_VALUES))
def test_a_field_of_any_shape_hides_nothing_of_the_other_objects(place, value):
    index, path = place
    items = [*EVERYTHING[:index], replaced(EVERYTHING[index], path, value), *EVERYTHING[index + 1 :]]
    audit = audit_of(live_org([*items, workload("open", **PUBLIC)]))
    assert "workload `shop/open` admits everyone" in as_markdown(audit)
    assert json.loads(as_json(audit))["clean"] is False


HOSTILE = st.lists(
    st.sampled_from(
        [*'`\n"|*_[]()<>{}\\&#;% \x1b\u202e', "```", "<script>", "@all", "www.a.co", "fa:fa-x", "-->"]
    ),
    max_size=6,
).map(lambda parts: "EVIL".join(["", *parts, ""]))
NODE = r'  n\d+[\[({]+"[a-z]+( ([-A-Za-z0-9./]|#\d+;)+)?"[\])}]+'


@given(HOSTILE)
def test_names_stay_text(name):
    tags = {"tags": {"cpln.io/owner": name}}
    items = [
        WEB,
        domain(name),
        workload(name, **PUBLIC) | {"gvc": name} | tags,
        secret(name=name),
        grant(name, "//user/a", target="all"),
    ]
    audit = audit_of(live_org(items))
    for token in MarkdownIt("commonmark").parse(as_markdown(audit)):
        assert token.type not in ("html_block", "code_block", "blockquote_open")
        assert all(
            child.type == "code_inline" or "EVIL" not in child.content for child in token.children or ()
        )
        if token.type == "fence":
            assert "www." not in token.content
            assert all(
                re.fullmatch(rf"flowchart LR|{NODE}|  n\d+ -\.?-> n\d+", line)
                for line in token.content.splitlines()
            )
    assert all(char.isprintable() or char == "\n" for char in as_text(audit))


def test_a_diagram_leads_from_domains_through_workloads_to_secrets_and_volumes():
    assert audit_of(live_org(CLEAN)).diagrams["shop"][0].splitlines() == [
        "flowchart LR",
        '  n0["workload web"]',
        '  n1["workload db"]',
        '  n2(("internet"))',
        '  n3(["domain example.com"])',
        '  n4{{"secret db"}}',
        '  n5[("volumeset data")]',
        *("  n2 --> n0", "  n3 --> n0", "  n0 --> n4", "  n0 -.-> n1", "  n1 --> n5"),
    ]


def test_a_large_gvc_is_drawn_in_parts_that_mermaid_takes():
    names = {f"V{number}": f"cpln://secret/s{number}" for number in range(30)}
    charts = audit_of(live_org([workload(f"w{n}", env=names) for n in range(20)])).diagrams["shop"]
    arrows = [chart.count("-->") for chart in charts]
    assert sum(arrows) == 600 and max(arrows) < 500


@pytest.mark.parametrize(("emails", "silent"), [(None, 1), ([], 1), (["on-call@example.com"], 0)])
def test_an_org_whose_alerts_reach_nobody(emails, silent):
    org = {"kind": "org", "name": "acme", "spec": {"observability": {"defaultAlertEmails": emails}}}
    assert len(found([org], "silent-alerts")) == silent
    waived = audited([org], waivers={"org/acme": {"silent-alerts": "Grafana pages us."}})
    assert not [
        each for each in waived["findings"] if each["severity"] != "waived" and "alerts" in each["rule"]
    ]


@pytest.mark.parametrize("place", ["api", "k8s-1a2b", "files-1a2b"])
def test_a_clone_is_not_credited_to_the_stack(place):
    owner = owner_for(Desired("acme", workload("web")), Claimant("shop/prod", place, "3c"))
    tags = {"tags": {"cpln.io/owner": "shop/prod:api-1a2b.3c" if place == "api" else str(owner)}}
    items = [
        workload("a-copy") | tags | {"created": "2026-03-02T00:00:00Z"},
        workload("web") | tags | {"created": "2026-03-01T00:00:00Z"},
    ]
    assert [link.name for link in audit_of(live_org(items)).managed.get(None, [])] == ["a-copy"]
