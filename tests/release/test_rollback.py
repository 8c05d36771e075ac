"""A release that fails says why, and goes back."""

from support.projects import FRANKFURT, assert_hidden
from support.shops import GVC, NEW, OLD, PASSWORD, assert_settled, crash, images, runs, shop, specs, state_of


def test_a_crashing_release_explains_itself_and_goes_back(stack):
    stack.api.set_image_behaviour(stack.org, "shop:1", logs=["the old version is serving"])
    stack.up(shop(1))
    before = specs(stack)

    crash(stack)
    said = stack.up(shop(2, web="filesystem_group_id=7, timeout_s=3000"), fails=True)
    assert f"workload {stack.org}/shop/web keeps crashing in {FRANKFURT}" in said
    assert "container web exited with code 3 (Error)" in said
    assert "Events:" in said and "could not connect with password [secret]" in said
    assert "old version is serving" not in said and "GET / HTTP" not in said
    assert """cpln logs '{gvc="shop", workload="web", location=""" in said
    for name in ("web", "worker"):
        assert f"shop/{name} was rolled back to its last ready spec, and is ready" in said
    assert_hidden([PASSWORD], said)
    assert specs(stack) == before and runs(stack) == 2

    said = stack.preview()
    assert "image: declared as 'shop:2', but is 'shop:1'" in said and "outside Pulumi" not in said
    assert {f"update Workload {stack.org}/shop/{name}" for name in ("web", "worker")} <= set(stack.steps)

    stack.up(shop(1))
    assert specs(stack) == before and runs(stack) == 2
    assert_settled(stack)


def test_a_release_that_was_rolled_back_can_be_tried_again(site):
    site.up(shop(1))
    crash(site)
    for _ in range(2):
        site.up(shop(2), fails=True)
        assert images(site) == OLD

    site.api.set_image_behaviour(site.org, "shop:2")
    site.up()
    assert images(site) == NEW and runs(site) == 2
    assert_settled(site)

    crash(site, "late:3")
    site.up(shop(3), fails=True)
    assert images(site) == NEW


SMOKE = """
    shop = Gvc("shop", org=org, locations=[FRANKFURT])
    old, new = Secret.opaque("old", "one", org=org), Secret.opaque("new", "two", org=org)
    web = Workload("web", gvc=shop, image="shop:{version}", env={{"KEY": {secret}}}, {option})
    Job("smoke", gvc=shop, image="smoke:{version}", location=FRANKFURT, triggers=[{version}], after=[web])
"""


def test_the_option_works_at_once_for_a_failed_job_and_can_be_taken_away(site):
    site.up(SMOKE.format(version=1, secret="old", option=""))
    for version, secret in ((2, "new"), (3, "'plain'")):
        crash(site, f"smoke:{version}")
        said = site.up(SMOKE.format(version=version, secret=secret, option="rollback=True"), fails=True)
        assert "web was rolled back to its last ready spec, and is ready" in said
        assert images(site) == {"web": "shop:1"}

    site.api.set_image_behaviour(site.org, "smoke:3")
    site.up(SMOKE.format(version=3, secret="'plain'", option=""))
    assert images(site) == {"web": "shop:3"}
    assert "lastReady" not in state_of(site)
    assert_settled(site)


KEYED = """
key = Secret.opaque("key", {key!r}, org=org)
Workload("web", gvc=shop, image="shop:{version}", env={{"KEY": key}}, rollback=True)
Workload("worker", gvc=shop, image="worker:{version}", rollback=True)
"""


def test_from_a_first_deploy_that_crashes_to_a_secret_that_does(site):
    def release(version, key="canary-one", **how):
        return site.up(GVC + KEYED.format(version=version, key=key), **how)

    crash(site, "shop:1")
    for _ in range(2):
        said = release(1, fails=True)
        assert "shop/web keeps crashing" in said
        assert "web was not rolled back, because no earlier spec of it is known to have been ready" in said
    release(2)
    before = specs(site)

    # Without a probe, a worker is ready between its crashes.
    site.api.set_image_behaviour(site.org, "worker:3", "flap", logs=["panic"])
    assert "shop/worker keeps crashing" in release(3, fails=True)
    assert specs(site) == before

    release(2)
    site.api.set_image_behaviour(site.org, "shop:2", "crash", logs=["bad key canary-two"])
    said = release(2, key="canary-two", fails=True)
    assert "web was not rolled back, because this update did not change its spec" in said
    assert "bad key [secret]" in said
    assert_hidden(["canary-one", "canary-two"], said)

    site.api.set_image_behaviour(site.org, "shop:2")
    release(2)
    assert specs(site) == before
    assert_settled(site)


CANARY = """
    shop = Gvc("shop", org=org, locations=[FRANKFURT])
    web = Workload("web", gvc=shop, image="shop:1", port=8080, public=True)
    route = Route(web)
    if (percent := {percent}) is not None:
        canary = Workload("next", gvc=shop, image="shop:2", port=8080, public=True)
        route = Route(web, canary=canary, canary_percent=percent)
    Domain("shop.example.com", org=org, routes={{"/": route}})
"""


def test_a_canary_from_all_requests_to_none_and_away(site):
    def weights():
        (route,) = site.objects()["domain/shop.example.com"]["spec"]["ports"][0]["routes"]
        return [each["weight"] for each in route.get("canaries") or ()]

    site.api.add_txt_record("_cpln-shop.example.com", site.org)
    for percent in (100, 0):
        site.up(CANARY.format(percent=percent))
        assert weights() == [percent]
    assert_settled(site)
    site.up(CANARY.format(percent=None))
    assert weights() == [] and "gvc/shop/workload/next" not in site.objects()


def test_no_server_goes_back_to_files_that_a_newer_one_may_have_written(stack):
    program = """
        shop = Gvc("shop", org=org, locations=[FRANKFURT])
        for name, image in {}.items():
            data = {{"/var/lib/postgresql": VolumeSet(name, gvc=shop)}}
            Workload(name, gvc=shop, type="stateful", image=image, volumes=data, rollback=True)
    """.format
    stack.up(program({"cache": "redis:7.4", "db": "postgres:17.1"}))
    crash(stack, "redis:8.0")
    said = stack.up(program({"cache": "redis:8.0", "db": "postgres:17.2"}), fails=True)
    assert "cache was not rolled back, because volume set 'cache' may hold the files of Redis 8.0" in said
    assert images(stack) == {"cache": "redis:8.0", "db": "postgres:17.1"}


def test_an_update_that_goes_on_after_the_failure_reports_it_once(stack):
    stack.up(shop(1))
    crash(stack)
    said = stack.up(shop(2), fails=True)
    assert said.count("shop/web was rolled back") == 1 and "Nothing was deleted" in said
