"""Policies and identities that grant more, or less, than they seem to."""

from collections.abc import Iterator

from cpln_components.checks.definition import check
from cpln_components.checks.inventory import Neighbours
from cpln_components.checks.views import ObjectView
from cpln_components.models.errors import Fault

REGISTRY_PERMISSIONS = ("pull", "create")  # A push needs `create`.
TAGGED_IMAGE = r"/image/.*:"
CONNECTOR_POLICY = "cpln-connector"


@check("termless-query", "policy")
def termless_query(policy: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A `targetQuery` without terms beside `targetLinks`."""
    query = policy["targetQuery"]
    if query.value is not None and query["spec"]["terms"].missing and policy["targetLinks"].given:
        kind = policy["targetKind"].text() or "object"
        cause = f"has no terms, so the policy grants on every {kind} of the org, whatever targetLinks lists"
        yield Fault(query.path, cause, "remove targetQuery")


@check("tagged-image-grant", "policy")
def tagged_image_grant(policy: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """A grant of `pull` or `create` on a link to a tagged image."""
    if policy["targetKind"].text() != "image":
        return
    granted = [each.text() for binding in policy["bindings"] for each in binding["permissions"]]
    tagged = [link for link in policy["targetLinks"] if link.matches(TAGGED_IMAGE)]
    if tagged and any(permission in REGISTRY_PERMISSIONS for permission in granted):
        cause = "names one tag, but the registry asks about whole repositories, so it allows no pull or push"
        fix = "use a targetQuery with the term {property: repository, value: NAME}"
        yield Fault(tagged[0].path, cause, fix)


@check("connector-policy", "identity")
def connector_policy(identity: ObjectView, _: Neighbours) -> Iterator[Fault]:
    """An identity with the AWS policy `cpln-connector`, as many catalog charts give their backups."""
    for policy in identity["aws"]["policyRefs"]:
        if policy.text() == CONNECTOR_POLICY:
            cause = (
                f"{CONNECTOR_POLICY} is meant for Control Plane itself, and lets each workload with this "
                "identity create IAM roles and attach policies to them"
            )
            fix = "remove it. A Template does that by itself once it has keep=True in place of adopt=True"
            yield Fault(policy.path, cause, fix)
