"""`decide_delete` and `decide_gvc_delete`, for every combination of their inputs."""

from itertools import product

import pytest

from cpln_components.lifecycle.decisions import (
    Absent,
    Delete,
    Found,
    Leave,
    Refuse,
    decide_delete,
)
from cpln_components.lifecycle.desired import Desired
from cpln_components.lifecycle.gvcs import Contents, decide_gvc_delete
from cpln_components.lifecycle.owners import Claimant, Owner, object_id

GVC = {"kind": "gvc", "name": "shop"}
DATA = {"kind": "volumeset", "name": "data", "gvc": "shop"}
CLAIMANT = Claimant("infra/prod", "api", "me", recorded=Owner("infra/prod", "api-1a.me"), same_object=True)
OURS = ["infra/prod:api-1a.me", "infra/prod:api-2b.me", "infra/old:api-1a.me", "infra/prod:api-2b"]
OTHERS = ["infra/prod:api-2b.you", "team/prod:api-2b", "infra/prod:k8s-ns.me"]
BOTH = [False, True]


@pytest.mark.parametrize("tag", [*OURS, *OTHERS, None])
def test_only_its_own_undeclared_and_unkept_object_is_deleted(tag):
    for keep, kept_tag, protected, declared, needless in product(BOTH, repeat=5):
        tags = {"cpln/protected": protected}
        if tag:
            tags["cpln.io/owner"] = f"{tag}:keep" if kept_tag else tag
        recorded, live = Desired("acme", GVC, keep=keep), Found({**GVC, "tags": tags})
        decision = decide_delete(recorded, live, CLAIMANT, still_declared=declared, needless=needless)
        if declared or tag in OTHERS:
            assert decision == Leave()
        elif (keep or (kept_tag and tag)) and not needless:
            assert decision == Leave("gvc acme/shop stays in Control Plane: it is kept.")
        elif tag is None:
            assert "its tag cpln.io/owner was removed" in decision.note
        else:
            assert isinstance(decision, Refuse if protected else Delete)


def test_what_is_gone_is_left_alone():
    for keep, declared, needless in product(BOTH, repeat=3):
        recorded = Desired("acme", GVC, keep=keep)
        assert (
            decide_delete(recorded, Absent(), CLAIMANT, still_declared=declared, needless=needless) == Leave()
        )


def test_a_gvc_goes_only_if_it_is_known_to_be_empty_or_may_go_unseen():
    for staying, unseen, has_token, allow_delete, unchecked in product(
        [[], [DATA]], [[], ["workload"]], *[BOTH] * 3
    ):
        gvc = Desired("acme", GVC, allow_delete=allow_delete, allow_unchecked=unchecked)
        decision = decide_gvc_delete(gvc, Contents(staying, unseen, has_token))
        if staying:
            assert "still in it: volumeset data" in decision.reason
        elif not has_token and not unchecked:
            assert "allow_unchecked=True" in decision.reason
        elif unseen and not allow_delete and not unchecked:
            assert "every workload" in decision.reason and "allow_delete=True" in decision.reason
        else:
            assert decision == Delete()


@pytest.mark.parametrize(
    ("tag", "goes"),
    [
        ("infra/prod:k8s-ns.me", True),
        (f"infra/prod:k8s-ns.me.{object_id('/org/acme/gvc/shop/volumeset/data')}", True),
        (f"infra/prod:k8s-ns.me.{object_id('/org/acme/gvc/shop/volumeset/original')}", False),  # a clone
        ("infra/prod:k8s-ns", True),  # written in state format 1
        ("infra/prod:api-1a.provider", True),  # a cron workload, which goes through the API
        ("infra/prod:k8s-ns.you", False),  # a stack of the same name in another backend
        ("infra/prod:k8s-ns.me:keep", False),
        ("team/prod:k8s-ns.me", False),
        (None, False),
    ],
)
def test_a_gvc_takes_only_its_own_stacks_objects_with_it(tag, goes):
    gvc, contents = Desired("acme", GVC), Contents([{**DATA, "tags": {"cpln.io/owner": tag}}])
    decision = decide_gvc_delete(gvc, contents, lambda path: Owner.read("infra/prod:k8s-ns.me"))
    assert isinstance(decision, Delete if goes else Refuse)
    assert isinstance(decide_gvc_delete(gvc, contents), Refuse)
