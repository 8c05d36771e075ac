"""What `review` decides without Pulumi: which stacks are stale, which URLs show, and what is disposable."""

from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from cpln_components import CplnError
from cpln_components.cli import app
from cpln_components.commands.review.environments import check_base, stale
from cpln_components.commands.review.project import StackSummary, WrongCall
from cpln_components.commands.review.urls import urls_in
from cpln_components.lifecycle.reviews import REVIEW_KEY
from support import mocked

NOW = datetime(2027, 1, 10, tzinfo=UTC)
PROGRAM = """
    org = Org.api("acme", keep=True)
    shop = Gvc("shop", org=org, locations=["aws-eu-central-1"])
    VolumeSet("data", gvc=shop, keep=False, snapshot_schedule="0 2 * * *")
    VolumeSet("shared", gvc=shop, spec=models.VolumeSetSpec(file_system_type="shared"), keep=True)
    Secret.opaque("key", "value", org=org)
    Identity("taken", gvc=shop, adopt=True)
"""


def aged(days, updating=False):
    return StackSummary(None if days is None else NOW - timedelta(days=days), updating)


def test_only_old_review_stacks_are_stale():
    others = ("prod", "pr-", "pr-0", "pr-07", "pr-7x", "pr-7\n", "PR-7", "my-pr-7")
    stacks = dict.fromkeys(others, aged(100))
    stacks |= {"pr-10": aged(5), "pr-2": aged(4.9), "pr-3": aged(None, updating=True), "pr-4": aged(None)}
    assert stale(stacks, 5, NOW) == [4, 10]
    assert stale(stacks, 0, NOW) == [2, 4, 10]
    assert stale(stacks, float("inf"), NOW) == [4]


@pytest.mark.parametrize(
    ("base", "said"), [("pr-1", "a review environment itself"), ("test", "one of: dev.")]
)
def test_a_base_is_a_lasting_stack(base, said):
    with pytest.raises(WrongCall, match=said):
        check_base(base, {"dev": aged(1), "pr-1": aged(1)})


def test_urls_are_the_exported_ones_and_those_of_public_workloads():
    def workload(endpoint, cidrs):
        spec = {"firewallConfig": {"external": {"inboundAllowCIDR": cidrs}}}
        return {
            "inputs": {"object": {"spec": spec}},
            "outputs": {"observed": {"status": {"endpoint": endpoint}}},
        }

    exported = {
        "url": "https://web.test",
        "more": {"admin": ["https://web.test/admin?a=1"], "count": 2},
        "not": ["postgres://db", "https://user:password@web.test", "https://two.test words"],
    }
    resources = [
        {"type": "pulumi:pulumi:Stack", "outputs": exported},
        workload("https://web.test", ["0.0.0.0/0"]),
        workload("https://api.test", ["10.0.0.0/8"]),
        workload("https://closed.test", []),
    ]
    assert urls_in({"resources": resources}) == [
        "https://web.test",
        "https://web.test/admin?a=1",
        "https://api.test",
    ]


@pytest.mark.parametrize(("marked", "disposable"), [("stack", True), ("pr-1", False)])
def test_only_the_marked_stack_keeps_protects_and_adopts_nothing(marked, disposable):
    made = mocked.run(PROGRAM, prelude="", config={REVIEW_KEY: marked})
    data, shared = made.child("VolumeSet", "shop/data"), made.child("VolumeSet", "shop/shared")
    taken, key = made.child("Identity", "shop/taken"), made.child("Secret", "key")
    lasting = [
        data.protect,
        taken.inputs.get("adopt"),
        *(each.inputs.get("keep") for each in (shared, key, taken)),
    ]
    assert [bool(each) for each in lasting] == [not disposable] * 5
    snapshots = data.object["spec"]["snapshots"]
    assert (snapshots["schedule"], snapshots.get("createFinalSnapshot", True)) == (
        "0 2 * * *",
        not disposable,
    )
    assert "snapshots" not in shared.object["spec"]


@pytest.mark.parametrize(
    "settings",
    ['OrgSettings(org=org, description="Acme")', 'Location("aws-us-west-2", org=org, enabled=True)'],
)
def test_a_review_environment_may_not_change_the_settings_that_all_stacks_share(settings):
    mocked.run(settings)
    with pytest.raises(CplnError, match="a review environment may not change them"):
        mocked.run(settings, config={REVIEW_KEY: "stack"})


@pytest.mark.parametrize(("marked", "owner"), [("stack", "project/stack"), ("pr-1", "shop/staging")])
def test_a_review_environment_never_signs_as_its_base(marked, owner):
    made = mocked.run("", config={REVIEW_KEY: marked, "cpln:owner": "shop/staging"})
    assert made.child("Gvc", "shop").inputs["owner"] == owner


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("up --pr 0", "--pr"),
        ("down --pr prod", "--pr"),
        ("up --pr 1 --config version", "KEY=VALUE"),
        ("sweep --older-than -1", "--older-than"),
        ("sweep", "is not in a Pulumi project"),
    ],
)
def test_a_wrong_call_says_why(words, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["review", *words.split()])
    assert (result.exit_code, result.stdout) == (2, "") and said in result.stderr


@pytest.mark.parametrize(("folder", "said"), [(".", "in the folder infra."), ("infra", "cpln-sandbox env")])
def test_the_wrong_folder_or_a_new_terminal_is_told_the_step_that_it_lacks(
    folder, said, tmp_path, monkeypatch
):
    (tmp_path / "infra").mkdir()
    (tmp_path / "infra/Pulumi.yaml").write_text("name: shop")
    monkeypatch.chdir(tmp_path / folder)
    result = CliRunner().invoke(app, ["review", "sweep"], env={"PATH": ""})
    assert result.exit_code == 2 and said in result.stderr
