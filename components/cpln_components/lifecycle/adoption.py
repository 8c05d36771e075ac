"""What taking over an object tells the person, and what becomes of another tool's marks on it."""

import shlex
from collections.abc import Iterable

from cpln_components.models.managers import Manager, is_checksum_tag, is_ownership_mark, manager_of
from cpln_components.models.values import Json

ADOPT = "Adopt "
"""Starts the message that announces an adoption. The report looks for it."""

_CATALOG_TAG_PREFIX = "cpln/marketplace"
_IF_FROM_TERRAFORM = (
    "If Terraform installed it, as a cpln_catalog_template or a cpln_helm_release, first run `terraform "
    "state rm` on that resource, and then remove it from Terraform's files."
)
_STILL_HELD = {
    "terraform": (
        "Terraform manages objects that this update adopts. While they are in its state, `terraform destroy` "
        "or removing them from its files deletes them, and `terraform apply` overwrites them. The same holds "
        "for OpenTofu and for the Pulumi provider that is bridged from Terraform's. Unless you have done so, "
        "take them out of that state: `cpln-components export --from-state FILE` prints the commands."
    ),
    "helm": (
        "Helm release {name} manages objects that this update adopts. While the release's secrets exist, "
        "`cpln helm uninstall` deletes the objects, and an upgrade or a rollback may overwrite or delete "
        "them. Unless you have done so, delete those secrets: `cpln-components export --helm-release {name}` "
        "prints the commands. " + _IF_FROM_TERRAFORM
    ),
}


def adoption_notice(title: str, manager: Manager | None) -> str:
    source = f" from {manager}" if manager else ""
    return f"{ADOPT}{title}{source}: it exists already, and is not created anew."


def other_tool_warning(manager: Manager | None) -> str | None:
    """The warning that another tool still holds an object. A stack of ours lets go, and needs none."""
    if manager is None or manager.tool not in _STILL_HELD:
        return None
    return _STILL_HELD[manager.tool].format(name=manager.name)


def release_commands(org: str, secrets: Iterable[str]) -> list[str]:
    """The commands that make `cpln helm` forget a release, given the secrets in which it records it."""
    return [shlex.join(["cpln", "secret", "delete", name, "--org", org]) for name in secrets]


def release_warning(org: str, name: str, secrets: Iterable[str]) -> str:
    """The warning about a Helm release whose secrets are known to exist."""
    commands = "".join(f"\n  {command}" for command in release_commands(org, secrets))
    return (
        f"Helm release {name} still lists objects that this program adopts, so `cpln helm uninstall` would "
        f"delete them, and an upgrade or a rollback may overwrite or delete them. {_IF_FROM_TERRAFORM} Once "
        f"the objects are deployed from here, delete the release's own secrets, which leaves them:{commands}"
    )


def without_undeclared_marks(live: Json, declared: Json) -> Json:
    """The object as adoption leaves it: without other tools' marks, unless the program declares them."""
    tags, wanted = live.get("tags") or {}, declared.get("tags")
    own = wanted if isinstance(wanted, dict) else {}
    marks = {key for key in tags if is_ownership_mark(key)}
    if (manager := manager_of({"kind": declared["kind"], **live})) and manager.tool == "helm":
        # `Template` drops a secret's checksum, and the catalog's tags depend on how the chart was installed.
        marks |= {key for key, value in tags.items() if is_checksum_tag(key, value)}
        marks |= {key for key in tags if key.startswith(_CATALOG_TAG_PREFIX)}
    kept = {key: value for key, value in tags.items() if key in own or key not in marks}
    return live if kept == tags else {**live, "tags": kept}
