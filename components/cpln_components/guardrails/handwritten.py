"""Rules about Kubernetes objects that the operator would silently ignore."""

from collections.abc import Iterator

from cpln_components.guardrails.fields import Field, Finding
from cpln_components.guardrails.rules import rule
from cpln_components.guardrails.subjects import Subject
from cpln_components.models.cluster_names import (
    MANAGED_BY_LABEL,
    MANAGED_BY_OPERATOR,
    OPERATOR_NAMESPACE,
    ORG_ANNOTATION,
)
from cpln_components.models.kinds import CRD_KINDS, KINDS

SECRET_KEYS = {
    "opaque": ("payload",),
    "dictionary": (),
    "userpass": ("username", "password"),
    "tls": ("cert",),
    "keypair": ("secretKey",),
    "aws": ("accessKey", "secretKey"),
    "azure-connector": ("url", "code"),
    "nats-account": ("accountId", "privateKey"),
    "docker": ("value",),
    "gcp": ("value",),
    "azure-sdk": ("value",),
}
"""The types of secret that the operator can sync, and the keys that each needs."""


@rule(
    "top-level-org",
    kinds=[kind.name for kind in CRD_KINDS if kind.name != "secret"],
    why="The operator ignores a resource without its org and GVC, and writes no status to say so.",
    fix="Put org, and gvc for what lives in one, beside spec and not inside it.",
    level="mandatory",
)
def top_level_org(subject: Subject) -> Iterator[Finding]:
    if subject.resource is None:
        return
    resource = subject.root(subject.resource)
    for key in ("org", "gvc") if KINDS[subject.kind].in_gvc else ("org",):
        if resource[key].missing:
            yield resource[key].finding("is not set at the top level")


@rule(
    "operator-secret-shape",
    kinds=["secret", "Secret"],
    why="The operator skips a Secret of the wrong shape, or fails where few would look.",
    fix=f"Give it the label {MANAGED_BY_LABEL}: {MANAGED_BY_OPERATOR}, the annotation {ORG_ANNOTATION}, "
    f"a Control Plane type with its keys, and a namespace other than {OPERATOR_NAMESPACE}.",
    level="mandatory",
)
def operator_secret_shape(secret: Subject) -> Iterator[Finding]:
    if secret.resource is None:
        return
    resource = secret.root(secret.resource)
    metadata = resource["metadata"]
    label, org = metadata["labels"][MANAGED_BY_LABEL], metadata["annotations"][ORG_ANNOTATION]
    if label.text() != MANAGED_BY_OPERATOR:
        if org.given and label.known:
            yield label.finding(f"is not {MANAGED_BY_OPERATOR}")
    elif (namespace := metadata["namespace"].text("")) == OPERATOR_NAMESPACE:
        if org.given:  # A Secret without an org in that namespace is the operator's own key.
            yield metadata["namespace"].finding(f"is {OPERATOR_NAMESPACE}, from where no Secret is synced")
    elif namespace is not None:
        if org.missing:
            yield org.finding("is not set")
        yield from _contents(secret["type"], resource["data"], resource["stringData"])


def _contents(secret_type: Field, data: Field, string_data: Field) -> Iterator[Finding]:
    if (name := secret_type.text()) is None:
        return
    if name not in SECRET_KEYS:
        yield secret_type.finding(f"{name!r} is not one of {', '.join(SECRET_KEYS)}")
    for key in SECRET_KEYS.get(name, ()):
        if all(values.known and values[key].value is None for values in (data, string_data)):
            yield data.finding(f"lacks the key {key!r}, which the type {name} needs")
