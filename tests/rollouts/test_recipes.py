"""The recipes of the page "Releases", run as they are printed."""

import shlex

import pytest

from pages import blocks

PAGE = "docs/2-guides/releases.md"
CONFIG = "config = pulumi.Config()\n"
SHOP = 'shop = Gvc("shop", org=org, locations=[FRANKFURT])\n'

pytestmark = pytest.mark.exhaustive


def block(language, containing):
    (text,) = [text for _, text in blocks(PAGE, language) if containing in text]
    return text


def updates(project, script):
    """Runs a script's commands, and stops after each `pulumi up`."""
    for _, *words in map(shlex.split, script.splitlines()):
        if words == ["up"]:
            yield project.up()
        else:
            project.stack.run(*words)


def traffic(project):
    """The image and the share of each workload that the domain leads to."""

    def image(target):
        return project.api.get(target["workloadLink"])["spec"]["containers"][0]["image"].rpartition("/")[2]

    (route,) = project.objects()["domain/shop.example.com"]["spec"]["ports"][0]["routes"]
    canaries = [(image(each), each["weight"]) for each in route.get("canaries", [])]
    return [(image(route), 100 - sum(share for _, share in canaries)), *canaries]


def prove_ownership(project):
    project.api.add_txt_record("_cpln-shop.example.com", project.org)


def test_a_release_in_steps(project):
    prove_ownership(project)
    project.stack.set_config("image", "ghcr.io/acme/shop:1")
    project.up(CONFIG + SHOP + block("python", "nextImage"))

    project.stack.set_config("nextImage", "broken:1")
    project.stack.set_config("percent", 10)
    project.api.set_image_behaviour(project.org, "broken:1", "crash", logs=["panic"])
    project.up(fails=True)
    assert traffic(project) == [("shop:1", 100)]

    assert [traffic(project) for _ in updates(project, block("sh", "nextImage"))] == [
        [("shop:1", 90), ("shop:2", 10)],
        [("shop:1", 50), ("shop:2", 50)],
        [("shop:2", 100)],
    ]
    assert "gvc/shop/workload/web-next" not in project.objects()
    project.assert_settled()


def test_a_maintenance_page_while_a_release_is_broken(new_project):
    application = new_project("api")
    front = application.neighbour()
    prove_ownership(front)
    application.write(CONFIG + SHOP + block("python", "snapshot=[data]"))
    application.stack.set_config("version", 1)
    application.up()
    front.up(CONFIG + block("python", "maintenance"))
    assert traffic(front) == [("shop:1", 100)]

    application.api.set_image_behaviour(front.org, "ghcr.io/acme/shop:2", "crash", logs=["column exists"])
    application.stack.set_config("version", 2)
    assert "column exists" in application.up(fails=True)

    front.forget()
    assert [traffic(front) for _ in updates(front, block("sh", "maintenance"))] == [[("maintenance:1", 100)]]
    assert front.sent() == ["domain/shop.example.com"]
