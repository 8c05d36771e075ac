"""What the program declares. These tests need Helm, but no account and no Pulumi engine."""

from pathlib import Path

from cpln_components import models
from cpln_components.testing import declared

FOLDER = Path(__file__).parent


def firewalls() -> dict[str, models.FirewallConfig]:
    objects = declared(FOLDER, stack="prod").values()
    workloads = [each for each in objects if isinstance(each, models.Workload)]
    return {each.name: each.spec.firewall_config or models.FirewallConfig() for each in workloads}


def test_only_web_is_public() -> None:
    public = [
        name for name, each in firewalls().items() if each.external and each.external.inbound_allow_cidr
    ]
    assert public == ["web"]


def test_a_review_environment_shares_no_object_with_staging() -> None:
    review = declared(FOLDER, stack="pr-1", config={"org": "acme"})
    assert not review.keys() & declared(FOLDER, stack="staging", config={"org": "acme"}).keys()
