"""What the program declares. These tests need no account and no Pulumi engine."""

from pathlib import Path

from cpln_components import models
from cpln_components.testing import declared

FOLDER = Path(__file__).parent


def is_public(workload: models.Workload) -> bool:
    firewall = workload.spec.firewall_config
    return bool(firewall and firewall.external and firewall.external.inbound_allow_cidr)


def test_only_web_is_public() -> None:
    workloads = declared(FOLDER, stack="prod").every(models.Workload)
    assert [each.name for each in workloads if is_public(each)] == ["web"]


def test_a_review_environment_shares_no_object_with_staging() -> None:
    review = declared(FOLDER, stack="pr-1", config={"org": "acme"})
    assert not review.keys() & declared(FOLDER, stack="staging", config={"org": "acme"}).keys()
