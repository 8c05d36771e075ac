"""Rules about who may do what, in Control Plane and in the cluster."""

import re
from collections.abc import Iterator, Sequence

from cpln_components.guardrails.fields import Finding
from cpln_components.guardrails.rules import rule
from cpln_components.guardrails.subjects import RBAC_KINDS, Subject

SUPERUSERS = "superusers"
MEMBER_SELECTORS = ("memberQuery", "identityMatcher")
RBAC_LISTS = ("apiGroups", "resources", "verbs")
OPERATOR_ROLE = "controlplane-operator-crds"  # Control Plane's chart gives this role every verb on `cpln.io`.
TOKEN_TYPE = "kubernetes.io/service-account-token"


@rule(
    "no-wildcard-policy",
    kinds=["policy", "policybinding"],
    why="A grant on everything, or of everything, also covers what is added later.",
    fix="List the targets, and name the permissions instead of manage.",
)
def no_wildcard_policy(policy: Subject, allow_permissions: Sequence[str] = ()) -> Iterator[Finding]:
    granted = [permission for binding in policy["bindings"] for permission in binding["permissions"]]
    for permission in granted:
        if permission.text() == "manage" and "manage" not in allow_permissions:
            yield permission.finding("is manage, which implies every permission")
    # For an org, `all` is the usual way to name the only target.
    if policy["targetKind"].text("") in (None, "org"):
        return
    if allow_permissions and granted and all(each.text() in (None, *allow_permissions) for each in granted):
        return
    if policy["target"].text() == "all":
        yield policy["target"].finding("is all")
    query = policy["targetQuery"]
    if query.value is not None and query["spec"]["terms"].missing:
        yield query.finding("has no terms, so it matches everything")


def short_link(link: str) -> str:
    return re.sub(r"^/org/[^/]+/", "//", link)


@rule(
    "superuser-membership",
    kinds=["group", "groupmember"],
    why="A superuser can reveal every secret and delete anything in the org.",
    fix="Use a group of its own, with policies for what it needs.",
)
def superuser_membership(group: Subject, allow_members: Sequence[str] = ()) -> Iterator[Finding]:
    if group["name"].text() != SUPERUSERS:
        return
    allowed = {short_link(link) for link in allow_members}
    for member in group["memberLinks"]:
        if (link := member.text()) and short_link(link) not in allowed:
            yield member.finding(f"makes {link!r} a superuser")
    for selector in MEMBER_SELECTORS:
        if group[selector].value is not None and group[selector].known:
            yield group[selector].finding("makes a superuser of whoever matches")


@rule(
    "rbac-wildcard",
    kinds=RBAC_KINDS,
    why="A wildcard in a Kubernetes role also grants Secrets, and whatever is installed later.",
    fix="List the groups, resources and verbs, and bind that role instead of cluster-admin.",
)
def rbac_wildcard(role: Subject, allow_names: Sequence[str] = (OPERATOR_ROLE,)) -> Iterator[Finding]:
    if allow_names and role["name"].text("") in (None, *allow_names):
        return
    for entry in (entry for grant in role["rules"] for key in RBAC_LISTS for entry in grant[key]):
        if entry.text() == "*":
            yield entry.finding("is '*'")
    if role["roleRef"]["name"].text() == "cluster-admin":
        yield role["roleRef"].finding("is cluster-admin")


@rule(
    "long-lived-token",
    kinds=["Secret", "secret", "serviceaccountkey"],
    why="A token that never expires works for whoever finds it, for good.",
    fix="Use short-lived tokens (kubectl create token), or give a service account key a rotation.",
)
def long_lived_token(subject: Subject) -> Iterator[Finding]:
    if subject.kind == "serviceaccountkey":
        if subject["rotation"].missing:
            yield subject["rotation"].finding("is not set, so the key is never replaced")
    elif subject["type"].text() == TOKEN_TYPE:
        yield subject["type"].finding(f"is {TOKEN_TYPE}")
