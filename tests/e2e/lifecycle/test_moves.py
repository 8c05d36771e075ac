"""No surprise deletes and no takeover: each move is harmless, or fails with the way forward."""

import json

from support.projects import FRANKFURT, NO_TOKEN

SHOP = """
    options = dict({options})
    shop = Gvc("shop", org=org, locations=[FRANKFURT], **options)
    db = Secret.dictionary("db", {{"password": {password!r}}}, org=org, **options)
    Workload("api", gvc=shop, image="api:1", type={type!r}, port=8080, env={{"DB": db}}, **options)
"""


def shop(options="", password="first-password", type="standard"):
    return SHOP.format(options=options, password=password, type=type)


def test_moving_between_routes_is_refused_until_kept_and_then_keeps_every_id(new_project):
    project = new_project("api", operator=True)
    project.up(shop())
    ids = project.ids()
    for route in ("operator", "api"):
        before, project.route = project.route, route
        output = project.up(shop("adopt=True"), fails=True)
        assert f"is held by this stack on the {before} route" in output and "keep=True" in output
        project.route = before
        project.up(shop("keep=True"))
        project.route = route
        project.up(shop("adopt=True, keep=False"))
        assert project.ids() == ids
    assert project.sent("DELETE") == []
    assert project.kubectl_json("workloads.cpln.io", "-n", f"{project.org}-shop")["items"] == []
    project.stack.destroy()
    assert project.objects() == {}


def test_moving_between_stacks_and_removing_kept_objects(project):
    project.up(shop())
    ids, other = project.ids(), project.neighbour()
    assert f"is held by stack {project.name}/test" in other.preview(shop("adopt=True"), fails=True)
    project.up(shop("keep=True"))
    project.stack.destroy()
    assert project.ids() == ids

    project.forget()
    output = other.up(shop(), fails=True)
    assert "already exists in Control Plane. Take it over with adopt=True" in output
    output = other.preview(shop("adopt=True", password="another-password"), fails=True)
    assert "cannot be adopted" in output and "data.password" in output and "-password" not in output
    assert project.sent() == []
    other.up(shop("adopt=True"))
    assert project.ids() == ids
    assert project.sent("DELETE", "POST") == []
    assert other.name in project.objects()["gvc/shop/workload/api"]["tags"]["cpln.io/owner"]


def test_an_immutable_field_changes_only_with_allow_replace_and_a_new_secret_value_redeploys(project):
    bystander = '    Workload("other", gvc=shop, image="other:1")\n'
    project.up(shop() + bystander)
    ids = project.ids()
    output = project.preview(shop(type="serverless") + bystander, fails=True)
    assert (
        "spec.type cannot change from 'standard' to 'serverless'" in output and "allow_replace=True" in output
    )

    project.forget()
    project.up(shop(password="second-password") + bystander)
    objects = project.objects()
    assert project.ids() == ids and project.sent("DELETE") == []
    assert objects["secret/db"]["data"] == {"password": "second-password"}
    assert "cpln/deployTimestamp" in objects["gvc/shop/workload/api"]["tags"]
    assert set(project.sent()) == {"secret/db", "gvc/shop/workload/api"}

    project.up(shop("allow_replace=True", "second-password", "serverless") + bystander)
    assert project.sent("DELETE") == ["gvc/shop/workload/api"]
    assert project.objects()["gvc/shop/workload/api"]["spec"]["type"] == "serverless"


def test_another_parent_is_harmless_on_the_api_route(new_project):
    project = new_project("api")
    project.up(shop())
    ids = project.ids()
    project.up(shop('opts=pulumi.ResourceOptions(parent=pulumi.ComponentResource("my:app:Shop", "shop"))'))
    assert project.ids() == ids and project.sent("DELETE") == []

    project.console("POST", "gvc/shop/identity", {"name": "by-hand"})
    output = project.stack.destroy(check=False).output
    assert "would delete the 1 objects still in it: identity by-hand" in output
    assert project.objects().keys() >= {"gvc/shop", "gvc/shop/identity/by-hand"}


def test_another_namespace_kubeconfig_or_parent_on_the_operator_route(new_project, tmp_path):
    project = new_project("operator")
    project.route = None
    program = """
    provider = cluster_provider("cluster", kubeconfig={kubeconfig!r}, cluster_identifier={identifier!r})
    org = Org.operator({org!r}, provider=provider, namespace={namespace!r})
    """

    def write(options="", namespace=None, kubeconfig=None, identifier="main"):
        return program.format(
            org=project.org, namespace=namespace, kubeconfig=kubeconfig, identifier=identifier
        ) + shop(options)

    project.up(write())
    ids = project.ids()
    output = project.up(write(namespace=f"{project.org}-all"), fails=True, env=NO_TOKEN)
    assert "in another namespace or cluster" in output and "keep=True" in output
    assert "cluster_identifier='main'" in project.up(write(identifier="renamed"), fails=True)
    parent = 'opts=pulumi.ResourceOptions(parent=pulumi.ComponentResource("my:app:Shop", "shop"))'
    project.up(write(parent))
    assert project.sent("DELETE") == []

    config = json.loads(project.box.kubectl("config", "view", "--raw", "--flatten", "-ojson").stdout)
    config["clusters"][0]["cluster"]["server"] += "/"
    project.up(write("keep=True", kubeconfig=json.dumps(config)))
    assert project.sent("DELETE") == []
    project.up(write("adopt=True", namespace=f"{project.org}-all"))
    assert project.ids() == ids and project.sent("DELETE") == []
    assert len(project.kubectl_json("workloads.cpln.io", "-n", f"{project.org}-all")["items"]) == 1


def test_the_operator_deletes_no_gvc_that_holds_a_kept_object_or_that_no_token_can_check(new_project):
    project = new_project("operator")
    gvc = 'shop = Gvc("shop", org=org, locations=[FRANKFURT], keep={})\n'
    assert "allow_unchecked=True" in project.up(gvc.format(True), fails=True, env=NO_TOKEN)
    assert project.objects() == {}
    project.up(gvc.format(True) + 'VolumeSet("data", gvc=shop, keep=True)')
    project.up(gvc.format(False))
    assert "still in it: volumeset data" in project.up("", fails=True)
    assert "without a Control Plane token" in project.stack.destroy(check=False, env=NO_TOKEN).output
    assert project.objects().keys() == {"gvc/shop", "gvc/shop/volumeset/data"}
    assert project.sent("DELETE") == []


def test_a_resource_applied_by_hand_is_adopted_only_on_request(new_project):
    project = new_project("operator")
    namespace = f"{project.org}-shop"
    spec = {"staticPlacement": {"locationLinks": [f"//location/{FRANKFURT}"]}}
    metadata = {"name": "shop", "namespace": namespace}
    project.box.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        {"apiVersion": "cpln.io/v1", "kind": "gvc", "metadata": metadata, "org": project.org, "spec": spec},
    )
    ids = project.box.wait_until(project.ids, "the operator to sync it")
    program = 'Gvc("shop", org=org, locations=[FRANKFURT], adopt={})'
    assert "already exists" in project.preview(program.format(False), fails=True, env=NO_TOKEN)
    project.up(program.format(True))
    assert project.ids() == ids


def test_a_plain_provider_settles_and_its_changed_address_is_refused(new_project):
    project = new_project("operator")
    project.route = None
    config = json.loads(project.box.kubectl("config", "view", "--raw", "--flatten", "-ojson").stdout)
    program = f"""
        import pulumi_kubernetes as k8s
        org = Org.operator({project.org!r}, provider=k8s.Provider("plain", kubeconfig=KUBECONFIG))
        Gvc("shop", org=org, locations=[FRANKFURT])
    """
    project.up(program.replace("KUBECONFIG", repr(json.dumps(config))))
    project.assert_settled()
    config["clusters"][0]["cluster"]["server"] += "/"
    output = project.preview(program.replace("KUBECONFIG", repr(json.dumps(config))), fails=True)
    assert "its provider changed but the cluster is the same" in output and "cluster_provider" in output


def test_the_operator_leaves_a_secret_alone_while_it_moves_to_the_api(new_project):
    project = new_project("operator")
    project.up('Secret.opaque("db", "value", org=org, keep=True)', "--skip-preview")
    ids, project.route = project.ids(), "api"
    with_two_passes_of_the_operator = """
        import time
        db = Secret.opaque("db", "value", org=org, adopt=True, keep=False)
        shop = Gvc("shop", org=org, locations=[FRANKFURT], env={"DB": db})
        shop.alias.apply(lambda _: time.sleep(10))
    """
    project.up(with_two_passes_of_the_operator, "--skip-preview")
    secret = project.objects()["secret/db"]
    assert secret["id"] == ids["secret/db"] and ":api-" in secret["tags"]["cpln.io/owner"]
