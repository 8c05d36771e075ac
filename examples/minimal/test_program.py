"""What the program declares. These tests need no account, no Pulumi engine and no network."""

from pathlib import Path

from cpln_components import models
from cpln_components.testing import declared

FOLDER = Path(__file__).parent


def workloads(stack: str) -> dict[str, models.Workload]:
    objects = declared(FOLDER, stack=stack).values()
    return {each.name: each for each in objects if isinstance(each, models.Workload)}


def test_only_web_is_public() -> None:
    public = []
    for name, workload in workloads("prod").items():
        firewall = workload.spec.firewall_config
        if firewall and firewall.external and firewall.external.inbound_allow_cidr:
            public.append(name)
    assert public == ["web"]


def test_a_review_environment_shares_no_object_with_staging() -> None:
    review = declared(FOLDER, stack="pr-1", config={"org": "acme"})
    assert not review.keys() & declared(FOLDER, stack="staging", config={"org": "acme"}).keys()
