"""Which tool manages an object, as its tags say: a stack of ours, Terraform, a Helm release, or none.

Each tool marks what it writes, and none removes its mark when it lets go. So a mark says who wrote the object
last, and only that tool's own records say whether it still holds it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.values import Json

_TERRAFORM_TAG = "cpln/managedByTerraform"
_RELEASE_TAG = "cpln/release"
_MARKS = (_TERRAFORM_TAG, "cpln/terraformProviderVersion", _RELEASE_TAG)
_SECRET_HASH_PREFIX = "cpln/secret:"
# The names of the secrets in which `cpln helm` records a release. It cuts the release's name to 32 characters
# in them. Its first versions kept a single secret for all revisions.
_REVISION_SECRET = re.compile(r"cpln-helm-release-(.+)-[0-9a-z]{8}-v\d+")
_SINGLE_SECRET = re.compile(r"cpln-release-(.+)")


@dataclass(frozen=True, order=True)
class Manager:
    tool: Literal["pulumi", "terraform", "helm"]
    """`terraform` is also OpenTofu and the Pulumi provider bridged from Terraform's, which tag alike."""
    name: str = ""
    """The stack as `project/stack`, or the release's name.

    It is empty for Terraform, whose tags name no state.
    """

    def __str__(self) -> str:
        if self.tool == "terraform":
            return "Terraform"
        return f"stack {self.name}" if self.tool == "pulumi" else f"Helm release {self.name}"


def manager_of(body: Mapping[str, Any]) -> Manager | None:
    """The tool that manages the object according to its tags, or None.

    Our owner tag is checked first, because the other tools drop it whenever they write an object.
    """
    tags = body.get("tags") or {}
    if owner := tags.get(OWNER_TAG):
        return Manager("pulumi", str(owner).partition(":")[0])
    if release := release_recorded_in(body):
        return Manager("helm", release)
    if secret := str(tags.get(_RELEASE_TAG) or ""):
        named = _REVISION_SECRET.fullmatch(secret) or _SINGLE_SECRET.fullmatch(secret)
        return Manager("helm", named[1] if named else secret)
    return Manager("terraform") if _is_true(tags.get(_TERRAFORM_TAG)) else None


def release_recorded_in(body: Mapping[str, Any]) -> str | None:
    """The name of the Helm release, if the object is one of the secrets in which `cpln helm` records it."""
    if body.get("kind") != "secret":
        return None
    name, tags = str(body.get("name")), body.get("tags") or {}
    if name.startswith("cpln-helm-release-") and tags.get("name"):
        return str(tags["name"])
    single = _SINGLE_SECRET.fullmatch(name)
    is_generated = _is_true(tags.get("cpln/helm")) or _is_true(tags.get("cpln/cli-generated"))
    return single[1] if single and is_generated else None


def is_release_secret(body: Mapping[str, Any]) -> bool:
    return release_recorded_in(body) is not None


def is_checksum_tag(key: str, value: object) -> bool:
    """Whether a tag is a hash such as a chart puts on a workload, to restart it when a secret changes."""
    return bool(re.search("(?i)checksum|hash", key) and re.fullmatch("[0-9a-f]{40,128}", str(value)))


def is_ownership_mark(key: str) -> bool:
    """Whether Terraform or `cpln helm` writes this tag for its own bookkeeping."""
    return key in _MARKS or key.startswith(_SECRET_HASH_PREFIX)


def without_ownership_marks(body: Json) -> Json:
    """A copy of the object without the tags of Terraform and `cpln helm`."""
    tags = {key: value for key, value in (body.get("tags") or {}).items() if not is_ownership_mark(key)}
    return {**body, "tags": tags} if tags else {key: value for key, value in body.items() if key != "tags"}


def _is_true(tag: object) -> bool:
    return str(tag).lower() == "true"
