"""Which Control Plane objects a state of Terraform, OpenTofu or the bridged Pulumi provider holds.

A state has secrets in the clear. So it only tells which objects it holds and which of their values are
sensitive, and no message quotes the file.
"""

import json
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from cpln_components.commands.codegen.sensitive import Sensitive
from cpln_components.errors import CplnError
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link, is_object_name, split_link
from cpln_components.models.values import Json

MAX_STATE_MIB = 256
_HOW = "give the output of `terraform state pull`, `tofu state pull` or `pulumi stack export`"
_BRIDGED_TYPE = re.compile(r"cpln:index/\w+:(\w+)")
_RELEASES = ("catalogtemplate", "helmrelease")
_ORG_SETTINGS = ("org", "orglogging", "orgtracing")
_PARTS = {
    "domainroute": ("domain", "domainlink"),
    "serviceaccountkey": ("serviceaccount", "serviceaccountname"),
    "mk8skubeconfig": ("mk8s", "name"),
}
"""For the resources that are a part of an object: its kind, and the attribute that names it."""
_HCL_ESCAPES = {"\\": "\\\\", '"': '\\"', "${": "$${", "%{": "%%{"}


@dataclass(frozen=True)
class StateEntry:
    """One resource of Control Plane's provider."""

    address: str
    """Terraform's address, or Pulumi's URN."""
    type: str
    """In lower case without `cpln_` and underscores, which is the same for both tools: `volumeset`."""
    command: str
    """Takes it out of the state, and leaves it in Control Plane."""
    provider: str
    org: str | None = None
    link: Link | None = None
    """The object, or the one that it is a part of."""
    id: str | None = None
    release: str | None = None
    route: tuple[int, str | None] | None = None
    """The port and the prefix of a domain's route. One that matches by a regex has no prefix."""
    sensitive: Sensitive = field(default_factory=Sensitive)

    @property
    def is_part(self) -> bool:
        return self.type in _PARTS


@dataclass
class OldState:
    tool: str
    """`Terraform`, `OpenTofu` or `Pulumi`."""
    entries: list[StateEntry]
    """In an order in which they can be taken out."""
    dependants: dict[str, set[str]] = field(default_factory=dict)
    """Pulumi only: for each URN, those that depend on it. Pulumi takes nothing out from under them."""
    replaced: list[str] = field(default_factory=list)
    """The addresses that still hold an object which was replaced, and which the tool has yet to delete."""

    @property
    def orgs(self) -> list[str]:
        return sorted({entry.org for entry in self.entries if entry.org})

    def is_org_in_doubt(self, entry: StateEntry) -> bool:
        """Each provider may have another org, and two releases of one name cannot be in the same."""
        if entry.release and sum((e.release, e.org) == (entry.release, entry.org) for e in self.entries) > 1:
            return True
        return entry.org is None and (len(self.orgs) > 1 or len({e.provider for e in self.entries}) > 1)


def read_state(path: Path) -> OldState:
    """The path `-` is standard input."""
    is_piped, limit = str(path) == "-", MAX_STATE_MIB * 2**20
    file = "standard input" if is_piped else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise CplnError(f"{file}: can't be read: {error.strerror}.") from None
    if len(content) > limit:
        raise CplnError(f"{file}: is larger than {MAX_STATE_MIB} MiB, which is the limit for a state.")
    if not content.strip():
        raise CplnError(f"{file}: is empty; {_HOW}.")
    try:
        state = _recognised(json.loads(content), file)
    except json.JSONDecodeError as error:
        raise CplnError(f"{file}:{error.lineno}: is not valid JSON ({error.msg}); {_HOW}.") from None
    except UnicodeDecodeError:
        raise CplnError(f"{file}: is not UTF-8 text; {_HOW}.") from None
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        raise CplnError(f"{file}: is not shaped like a state; {_HOW}.") from None
    if not state.entries:
        raise CplnError(f"{file}: holds no resource of Control Plane's Terraform provider or of its bridge.")
    return replace(state, entries=_with_orgs(state.entries))


def _recognised(data: Json, file: str) -> OldState:
    if "encrypted_data" in data:
        raise CplnError(f"{file}: is encrypted; give the output of `tofu state pull`.")
    if "deployment" in data or "checkpoint" in data:
        deployment = data["deployment"] if "deployment" in data else data["checkpoint"].get("latest")
        return _pulumi((deployment or {}).get("resources") or [])
    if "format_version" in data and "planned_values" not in data:
        return _terraform(list(_shown_instances(data.get("values", {}).get("root_module", {}))))
    if data["version"] != 4:
        raise CplnError(f"{file}: is not a state of version 4, but an older one or a backend's stub; {_HOW}.")
    return _terraform(list(_stored_instances(data["resources"])))


class _Instance(NamedTuple):
    address: str
    type: str
    provider: str
    attributes: Json
    sensitive: Sensitive
    is_deposed: bool
    """Whether it was replaced. It then shares its successor's address."""


def _terraform(instances: list[_Instance]) -> OldState:
    is_tofu = any("registry.opentofu.org/" in each.provider for each in instances)
    program, tool = ("tofu", "OpenTofu") if is_tofu else ("terraform", "Terraform")
    entries = [
        _entry(
            address, type_.removeprefix("cpln_"), provider, attributes, sensitive, [program, "state", "rm"]
        )
        for address, type_, provider, attributes, sensitive, is_deposed in instances
        if not is_deposed
    ]
    return OldState(tool, entries, replaced=[each.address for each in instances if each.is_deposed])


def _is_managed(resource: Json) -> bool:
    return bool(resource["mode"] == "managed" and resource["type"].startswith("cpln_"))


def _stored_instances(resources: list[Json]) -> Iterator[_Instance]:
    for resource in filter(_is_managed, resources):
        block = ".".join(filter(None, [resource.get("module"), resource["type"], resource["name"]]))
        for instance in resource["instances"]:
            address, is_deposed = block + _index(instance.get("index_key")), "deposed" in instance
            attributes = instance["attributes"]
            sensitive = Sensitive.from_state(attributes, instance.get("sensitive_attributes"))
            yield _Instance(
                address, resource["type"], resource["provider"], attributes, sensitive, is_deposed
            )


def _shown_instances(module: Json) -> Iterator[_Instance]:
    """From the form that `terraform show -json` prints."""
    for resource in filter(_is_managed, module.get("resources", ())):
        address, is_deposed = resource["address"], "deposed_key" in resource
        values = resource["values"]
        sensitive = Sensitive.from_shown(values, resource.get("sensitive_values"))
        yield _Instance(address, resource["type"], resource["provider_name"], values, sensitive, is_deposed)
    for child in module.get("child_modules", ()):
        yield from _shown_instances(child)


def _index(key: str | int | None) -> str:
    """What `count` or `for_each` adds to an address. A key is a string of Terraform's language."""
    if not isinstance(key, str):
        return "" if key is None else f"[{int(key)}]"
    escaped = re.sub(r'[\\"]|[$%]\{', lambda found: _HCL_ESCAPES[found[0]], key)
    return '["' + "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped) + '"]'


def _pulumi(resources: list[Json]) -> OldState:
    """A stack lists each resource after those that it depends on, so they are taken out from the last."""
    entries, dependants, replaced = [], defaultdict(set), []
    for resource in reversed(resources):
        needs = [*(resource.get("dependencies") or ()), resource.get("parent"), resource.get("deletedWith")]
        for needed in filter(None, needs):
            dependants[needed].add(resource["urn"])
        bridged = _BRIDGED_TYPE.fullmatch(resource["type"])
        if not bridged or resource.get("external"):
            continue
        if resource.get("delete"):
            replaced.append(resource["urn"])
        else:
            command = ["pulumi", "state", "delete", "--yes"]
            if resource.get("protect"):
                command.append("--force")
            attributes = {"id": resource.get("id"), **(resource.get("outputs") or {})}
            provider, sensitive = resource.get("provider", ""), Sensitive.from_pulumi(resource)
            entries.append(_entry(resource["urn"], bridged[1], provider, attributes, sensitive, command))
    return OldState("Pulumi", entries, dict(dependants), replaced)


def _entry(
    address: str, type_: str, provider: str, attributes: Json, sensitive: Sensitive, command: list[str]
) -> StateEntry:
    if not (address.isprintable() and address[0].isalpha()):
        raise ValueError("not an address")
    known = {
        _plain(name): value for name, value in attributes.items() if isinstance(value, str | int | float)
    }
    entry = StateEntry(address, _plain(type_), shlex.join([*command, address]), provider, sensitive=sensitive)
    return replace(entry, **_identity(entry.type, known))


def _identity(type_: str, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of an entry that say what it is in Control Plane. There are none for what is not known."""
    if type_ in _RELEASES:
        name = str(attributes.get("name") or attributes.get("id") or "")
        return {"release": name} if re.fullmatch(r"[-a-z0-9]+", name) else {}
    if type_ in _ORG_SETTINGS:
        org = str(attributes.get("name") or attributes.get("id") or "")
        return {"org": org, "link": Link("org", org)} if is_object_name(org) else {}
    text = str(attributes.get("selflink", ""))
    if type_ in _PARTS:
        kind, attribute = _PARTS[type_]
        named = str(attributes.get(attribute, ""))
        text = named if named.startswith("/") else f"//{kind}/{named}"
    link_org, link = split_link(text) or (None, None)
    if link is None or link.kind not in KINDS or (KINDS[link.kind].in_gvc and not link.gvc):
        return {}
    if type_ == "domainroute":
        route = int(attributes.get("domainport", 443)), attributes.get("prefix") or None
        return {"org": link_org, "link": link, "route": route}
    return {"org": link_org, "link": link, "id": attributes.get("cplnid")}


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _with_orgs(entries: list[StateEntry]) -> list[StateEntry]:
    """Keys and releases name no org. They are in that of their provider's other resources."""
    orgs = defaultdict(set)
    for entry in entries:
        if entry.org:
            orgs[entry.provider].add(entry.org)
    only = {provider: found.pop() for provider, found in orgs.items() if len(found) == 1}
    return [replace(entry, org=entry.org or only.get(entry.provider)) for entry in entries]
