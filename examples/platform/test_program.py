"""What the program declares. These tests need no account, no cluster and no Pulumi engine."""

from pathlib import Path

from cpln_components import models
from cpln_components.testing import declared


def test_developers_may_only_view() -> None:
    policies = declared(Path(__file__).parent, stack="prod").every(models.Policy)
    bindings = [binding for policy in policies for binding in policy.bindings or ()]
    theirs = [each for each in bindings if any("/group/developers" in link for link in each.principal_links)]
    assert [each.permissions for each in theirs] == [["view"]]
