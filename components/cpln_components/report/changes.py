"""What a step means in Control Plane: which object, which fields, and whether access changes."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cpln_components.guardrails import workloads
from cpln_components.guardrails.fields import Hidden, matches
from cpln_components.guardrails.subjects import RBAC_KINDS, Subject, dig
from cpln_components.models.cluster_names import RESTORED_ANNOTATION
from cpln_components.models.kinds import KIND_OF_CRD, KINDS
from cpln_components.models.values import pending
from cpln_components.pulumi_values import DYNAMIC, KIND_OF_TITLE, subject_of
from cpln_components.report.preview import Step

_WHOLE = "object"
_BOOKKEEPING = re.compile(r"^(kind|name|gvc)$|^tags\.(cpln\.io/owner$|cpln-components/)")
_WRITE_NOTHING = ("Database", "GvcGuard", "HandedOver")
_PARTS = {
    "GroupMember": "group member",
    "PolicyBinding": "policy binding",
    "DomainRoute": "domain route",
    "ServiceAccountKey": "service account key",
    "OperatorAccount": "operator's service account",
    "OperatorMembership": "operator's group membership",
    "OperatorKey": "operator's key",
}

_ACCESS_KINDS = {
    *("policy", "group", "serviceaccount", "identity", "domain", "ipset", "agent", "cloudaccount"),
    *_PARTS.values(),
    *(f"Kubernetes {kind}" for kind in (*RBAC_KINDS, "ServiceAccount")),
    *("Kubernetes ValidatingAdmissionPolicy", "Kubernetes ValidatingAdmissionPolicyBinding"),
}
_ACCESS_FIELDS = re.compile(
    r"^(object|spec)$|^waive\.|^spec\.(firewall|loadBalancer|identityLink|pullSecretLinks|sidecar|authConfig|security)"
    r"|^spec\.containers\[[^]]*\]\.(ports?\b|envFrom)"
)
_LABELS = re.compile(r"^(description|keep|tags\..*)$")
# Free text where people put credentials, whether or not Pulumi knows them as secret.
_UNSHOWN = re.compile(
    r"\.(env|httpHeaders)\[.*value$|\.(args|command|allowedValues|blockedValues)\b"
    r"|^spec\.(sidecar|extras|vm\.cloudInit|addOns)\b|(?i:script|userData|headers|customTags)\b"
)


@dataclass(frozen=True)
class FieldChange:
    """`old` and `new` are ready to show, and None where the field is absent."""

    path: str
    old: str | None
    new: str | None
    access: bool = False


@dataclass(frozen=True)
class Change:
    action: str
    noun: str
    name: str
    fields: list[FieldChange]
    kept: bool
    restores: bool
    redeploys: bool
    in_file: bool
    waivers: Mapping[str, Any]

    @property
    def touches_access(self) -> bool:
        substantial = self.action != "update" or not all(_LABELS.match(field.path) for field in self.fields)
        return (self.noun in _ACCESS_KINDS and substantial) or any(field.access for field in self.fields)


def names_of(urn: str) -> tuple[str, str]:
    """What to call a resource's kind, and its name."""
    parts = urn.split("::", 3)
    if len(parts) < 4:
        return "stack", urn
    *parents, own = parts[2].split("$")
    title = own.rpartition(":")[2]
    if own == DYNAMIC + "File" and parents:
        title = parents[-1].rpartition(":")[2]
    if own.startswith((DYNAMIC, "cpln:index:")):
        return KIND_OF_TITLE.get(title) or _PARTS.get(title, title), parts[3]
    if own.startswith("kubernetes:cpln.io/v1:"):
        return KIND_OF_CRD.get(title, title), parts[3]
    if own == "kubernetes:core/v1:Secret" and parents[-1:] == ["cpln:index:Secret"]:
        return "secret", parts[3]
    if own.startswith("kubernetes:"):
        return "Helm release" if title == "Release" else f"Kubernetes {title}", parts[3]
    return "stack" if own == "pulumi:pulumi:Stack" else own, parts[3]


def changes_of(steps: Iterable[Step]) -> list[Change]:
    """Without the resources that write nothing. An object that moves to another resource is not deleted."""
    changes = [change_of(step) for step in steps if names_of(step.urn)[0] not in _WRITE_NOTHING]
    created = {(each.noun, each.name) for each in changes if each.action == "create" and each.noun in KINDS}
    return [
        replace(each, kept=True) if each.action == "delete" and (each.noun, each.name) in created else each
        for each in changes
    ]


def change_of(step: Step) -> Change:
    noun, name = names_of(step.urn)
    own_type = step.urn.split("::")[2].rpartition("$")[2]
    old, new = (None if side is None else subject_of(own_type, side) for side in (step.old, step.new))
    if (latest := new or old) and latest.kind in KINDS:
        noun = latest.kind
    fields = [] if step.action == "delete" else list(_differences(_flat(old), _flat(new)))
    if step.action in ("create", "import"):  # the whole object would drown what matters
        fields = [field for field in fields if field.access or noun in _ACCESS_KINDS or _is_headline(field)]
    else:
        unseen = [path for path in step.changed if latest is None or re.match(r"(data|stringData)\b", path)]
        # Both sides of a secret are hidden, so an update that nothing else explains is one of its data.
        if (latest and unseen) or (own_type == DYNAMIC + "Secret" and not fields and _same(step, "adopt")):
            unseen = ["data"]
        fields += [FieldChange(path, None, None) for path in unseen if not path.startswith("__")]
    return Change(
        step.action,
        noun,
        name,
        fields,
        kept=step.retained or bool(old and old.keep is True),
        restores=step.action == "update" and _restored(step.new) not in (None, _restored(step.old)),
        redeploys=step.action == "update" and not _same(step, "secretRevisions"),
        in_file=own_type == DYNAMIC + "File",
        waivers=new.waivers if new and isinstance(new.waivers, Mapping) else {},
    )


def _same(step: Step, key: str) -> bool:
    return bool(dig(step.old, key) == dig(step.new, key))


def _restored(inputs: Any) -> Any:
    marker = dig(inputs, "metadata", "annotations", RESTORED_ANNOTATION)
    return None if pending(marker) else marker


def _is_headline(field: FieldChange) -> bool:
    return field.path.endswith((".image", "locationLinks")) or field.path == "type"


def _flat(subject: Subject | None) -> dict[str, Any]:
    if subject is None:
        return {}
    options = {"keep": subject.keep or None, "waive": subject.waivers}
    found = dict(_leaves(subject.data, "")) | dict(_leaves(options, ""))
    return {path: value for path, value in found.items() if not _BOOKKEEPING.match(path)}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """A list of scalars is one leaf. Named items go by name, so that one insertion is one change."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and any(isinstance(item, Mapping | list) for item in value):
        names = [dig(item, "name") for item in value]
        named = all(type(name) is str for name in names) and len(set(names)) == len(names)
        for index, item in enumerate(value):
            rest = {k: v for k, v in item.items() if k != "name" or len(item) == 1} if named else item
            yield from _leaves(rest, f"{path}[{names[index] if named else index}]")
    elif value is not None and value != []:
        yield path or _WHOLE, value


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[FieldChange]:
    unknown = tuple(path + mark for path, value in new.items() if pending(value) for mark in ".[")
    for path in old | new:
        before, after = old.get(path), new.get(path)
        if before == after or path.startswith(unknown) or (_WHOLE in new and path != _WHOLE):
            continue  # what lies below an unknown value is not removed, only not known yet
        shown = [_shown(path, value) for value in (before, after)]
        grants = any(str(text).startswith("cpln://secret/") for text in shown)
        closed = after == "none" and before is None  # a firewall that is declared shut, as it is by default
        access = (bool(_ACCESS_FIELDS.match(path)) and not closed) or grants
        if not old and ".port" in path:  # a port alone opens nothing
            access = False
        if isinstance(before, list) and isinstance(after, list) and not _UNSHOWN.search(path):
            gone, added = [x for x in before if x not in after], [x for x in after if x not in before]
            if gone or added:  # in a long list, the difference might be past what is shown
                yield from (FieldChange(path, _shown(path, [x]), None, access) for x in gone)
                yield from (FieldChange(path, None, _shown(path, [x]), access) for x in added)
                continue
        yield FieldChange(path, shown[0], shown[1], access)


def _shown(path: str, value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, list):
        return "(hidden)" if _UNSHOWN.search(path) else ", ".join(str(_shown(path, item)) for item in value)
    if pending(value):
        return "(known after the update)"
    if isinstance(value, str) and re.fullmatch(r"cpln://[-\w./]+", value):
        return value
    credential = matches(workloads.CREDENTIAL_NAME, path) and not path.startswith("waive.")
    if isinstance(value, Hidden) or credential or _UNSHOWN.search(path) or looks_secret(str(value)):
        return "(hidden)"
    return value if isinstance(value, str) and value else json.dumps(value)


def looks_secret(text: str) -> bool:
    return matches(workloads.CREDENTIAL_VALUE, text)
