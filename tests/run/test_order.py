import pytest

from cpln_components import CplnError
from support.mocked import run


def test_links_order_towards_earlier_kinds_only():
    resources = run("""
        db = Secret.opaque("db", "x", org=org)
        a = Workload("aa", gvc=shop, image="a:1", allow_from=["bb"], env={"DB": db}, grant=False)
        Workload("bb", gvc=shop, image="b:1", allow_from=[a])
        Domain("example.com", org=org, routes={"/": a})
        Domain("www.example.com", org=org)
    """)
    assert resources.child("Workload", "shop/aa").depends_on == {"Gvc acme/shop", "Secret acme/db"}
    assert resources.child("Workload", "shop/bb").depends_on == {"Gvc acme/shop"}
    assert resources.child("Domain", "example.com").depends_on == {"Workload acme/shop/aa"}
    assert resources.child("Domain", "www.example.com").depends_on == {"Domain acme/example.com"}


def test_a_workload_waits_for_later_policies_on_its_identity_unless_they_wait_for_it():
    resources = run("""
        identity = Identity("api", gvc=shop)
        api = Workload("api", gvc=shop, image="a:1", identity=identity)
        Secret.existing("db", org=org).grant_reveal(identity)
        Secret.opaque("url", api.endpoint, org=org).grant_reveal(identity)
    """)
    waits_for = resources.child("Workload", "shop/api").depends_on
    assert {each for each in waits_for if each.startswith("Policy")} == {"Policy acme/db-reveal-shop-api"}


def test_a_volume_set_waits_for_its_workloads_secrets_unless_they_wait_for_it(monkeypatch):
    monkeypatch.setattr("cpln_components.run.order._LONGEST_WAIT_FOR_SECRET_S", 2)
    resources = run("""
        before = Secret.opaque("before", "x", org=org)
        data = VolumeSet("data", gvc=shop, spec=models.VolumeSetSpec(file_system_type="shared"))
        after = Secret.generated("after", keys=["KEY"], org=org)
        loop = Secret.opaque("loop", "x", org=org, opts=pulumi.ResourceOptions(depends_on=[data]))
        Secret.opaque("unused", "x", org=org)
        env = {"A": before, "B": after.key("KEY"), "C": loop}
        api = Workload("api", gvc=shop, image="a:1", env=env, volumes={"/data": data})
        env = {"A": Secret.opaque("url", api.endpoint, org=org), "B": Secret.opaque("last", "x", org=org)}
        Workload("web", gvc=shop, image="a:1", env=env, volumes={"/data": data})
    """)
    secrets = {f"Secret acme/{name}" for name in ("before", "after", "last")}
    assert resources.child("VolumeSet", "shop/data").depends_on == {"Gvc acme/shop", *secrets}


def test_a_volume_set_waits_for_the_secrets_of_a_workload_that_comes_after_a_pause():
    resources = run("""
        import asyncio
        from cpln_components.engine.waiting import block_on
        data = VolumeSet("data", gvc=shop)
        block_on(asyncio.sleep(0.3))  # As a database or a provider's lookup does.
        env = {"KEY": Secret.opaque("key", "x", org=org)}
        Workload("api", gvc=shop, image="a:1", type="stateful", env=env, volumes={"/data": data})
    """)
    assert "Secret acme/key" in resources.child("VolumeSet", "shop/data").depends_on


def test_a_workload_does_not_wait_for_a_policy_on_a_volume_set_whose_secret_waits_for_it(monkeypatch):
    monkeypatch.setattr("cpln_components.run.order._LONGEST_WAIT_FOR_SECRET_S", 3)
    resources = run("""
        data, identity = VolumeSet("data", gvc=shop), Identity("api", gvc=shop)
        api = Workload("api", gvc=shop, image="a:1", identity=identity)
        env = {"URL": Secret.opaque("url", api.endpoint, org=org)}
        Workload("db", gvc=shop, image="a:1", type="stateful", env=env, volumes={"/data": data})
        Policy("snapshots", org=org, targets=[data], grants={"exec": [identity]})
    """)
    assert "Secret acme/url" in resources.child("VolumeSet", "shop/data").depends_on


def test_python_models_and_manifests_give_the_same_urns(tmp_path):
    (tmp_path / "api.yaml").write_text(
        "kind: workload\nname: api\nspec:\n  type: standard\n  containers:\n  - {name: api, image: 'a:1'}\n"
    )
    programs = (
        'Workload("api", gvc=shop, image="a:1")',
        'spec = {"type": "standard", "containers": [{"name": "api", "image": "a:1"}]}\n'
        'from_model(models.Workload(name="api", spec=spec), gvc=shop)',
        f"loaded = load_manifests({str(tmp_path)!r}, gvc=shop)\n"
        'assert loaded.get(Workload, "api").host == "api.shop.cpln.local"',
    )
    first, *others = ({(each.type, each.name, each.parent) for each in run(program)} for program in programs)
    assert others == [first, first]


def test_a_volume_set_is_protected_unless_kept_or_allowed():
    resources = run("""
        kept = Gvc("kept", org=org, locations=[], keep=True)
        VolumeSet("plain", gvc=shop)
        VolumeSet("allowed", gvc=shop, allow_delete=True)
        VolumeSet("kept", gvc=kept, keep=True)
    """)
    assert [each.name for each in resources if each.protect] == ["acme/shop/plain"]


def test_what_a_route_cannot_carry_goes_through_the_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = """
        Gvc("shop", org=org, locations=[])
        ServiceAccount("robot", org=org)
        Agent("tunnel", org=org)
        OrgSettings(org=org)
        Location("aws-eu-central-1", org=org, enabled=True)
        Secret.ecr("ecr", org=org, access_key="AKIA1", secret_key="x",
                   repos=["111122223333.dkr.ecr.eu-west-1.amazonaws.com/a"])
        Secret.opaque("db", "x", org=org)
    """
    always = {"ServiceAccount", "Agent", "OrgSettings", "Location", "Secret"}
    for org, by_api in (('Org.operator("acme")', 5), ('Org.files("acme", "deploy")', 6)):
        types = [
            each.type.rpartition(":")[2]
            for each in run(program, prelude=f"org = {org}\n")
            if "dynamic" in each.type and "GvcGuard" not in each.type
        ]
        assert set(types) - {"File"} == always and len(types) - types.count("File") == by_api


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ('Gvc("shop", org=org, locations=[])', "declared twice: at program.py:2 and at program.py:3"),
        (
            'Workload("api", gvc=shop, image="a:1", env={"A": "cpln://secret/db"})\n'
            'Secret.opaque("db", "x", org=org)',
            r"secret acme/db \(at program.py:4\) is declared after policy .* \(at program.py:3\)",
        ),
        ('Identity("api", gvc=shop, adopt=True)', "it is kept, but its GVC 'shop' is not"),
        ('Gvc("other", org=org, locations=[], keep=True, allow_replace=True)', "Add keep=False"),
        ('AuditContext("audit", org=org, keep=False)', "always kept"),
        ('Gvc("other", org=org, locations=[], wait="done")', "is not one of"),
        ('Gvc("other", org=org, locations=[], waive={"required-tags": ""})', "needs a reason"),
        ('Gvc("other", org="acme", locations=[])', "org must be made by"),
        ('Gvc.existing("Not A Name", org=org)', "lower-case"),
        ('Org("acme")', "needs a route"),
        ('from_model(models.Gvc(name="other"), org=org, tags={})', "takes no argument 'tags'"),
        ('OrgSettings("other", org=org)', "Give it the org's name"),
        ('GroupMember("m", group=Group("team", org=org), member="a@example.com")', "shared=True"),
        ('Policy("pp", org=org, targets="all")', "target_kind"),
        ('Org.operator("acme", namespace="controlplane")', "syncs no Secret"),
        ('Org.api("acme", token_key="cpln:other")', "config set --secret cpln:other"),
        (
            "import pulumi_kubernetes as k8s\n"
            'Secret.opaque("db", "x", org=Org.operator("other", provider=k8s.Provider("p")))',
            "cluster_provider",
        ),
        (
            'one = Org.operator("other", namespace="one")\n'
            'for name in ("aa", "bb"): Identity("api", gvc=Gvc(name, org=one, locations=[]))',
            "would be the same resource in namespace 'one'",
        ),
    ],
)
def test_mistakes_name_their_fix(program, message):
    with pytest.raises(CplnError, match=message):
        run(program)


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("example.com", "_cpln.example.com"),
        ("example.co.uk", "_cpln.example.co.uk"),
        ("pr-7.dev.example.com", "_cpln-pr-7.dev.example.com"),
    ],
)
def test_a_domains_ownership_record_is_known_beforehand(name, host):
    run(
        f"record = Domain.ownership_record({name!r}, org=org)\nassert (record.host, record.value) == "
        f"({host!r}, 'acme')"
    )
