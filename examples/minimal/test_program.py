"""What the program declares. These tests need no account, no Pulumi engine and no network."""

from pathlib import Path

from cpln_components import models
from cpln_components.testing import declared


def workloads(stack: str) -> dict[str, models.Workload]:
    objects = declared(Path(__file__).parent, stack=stack).values()
    return {each.name: each for each in objects if isinstance(each, models.Workload)}


def test_only_web_is_public() -> None:
    public = []
    for name, workload in workloads("prod").items():
        firewall = workload.spec.firewall_config
        if firewall and firewall.external and firewall.external.inbound_allow_cidr:
            public.append(name)
    assert public == ["web"]


def test_two_stacks_share_no_object() -> None:
    folder = Path(__file__).parent
    assert not declared(folder, stack="prod").keys() & declared(folder, stack="pr-1").keys()
