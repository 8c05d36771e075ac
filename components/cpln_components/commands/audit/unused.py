"""Finds the objects that nothing uses.

An object is called unused only if the token saw every object that could use it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from cpln_components.checks.links import secrets_named_by
from cpln_components.checks.views import ObjectView
from cpln_components.commands.audit.access import Grant
from cpln_components.commands.audit.findings import UNUSED_IDS, AuditFinding
from cpln_components.commands.audit.live_org import LiveOrg, is_built_in
from cpln_components.models.base import SERVER_FIELDS
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link, split_link
from cpln_components.models.managers import is_release_secret

_USERS = {
    "secret": ("certificategenerator", "cloudaccount", "domain", "gvc", "mk8s", "org", "policy", "workload"),
    "identity": ("gvc", "workload"),
    "volumeset": ("workload",),
    "image": ("workload",),
}
"""For each kind, the kinds whose objects can use an object of that kind."""
_ADVICE = {
    "secret": "A person or a program with a grant on all secrets may still read it. Ask before you delete.",
    "identity": "Its grants pass to the next workload that is given it. Delete it.",
    "volumeset": "Its volumes are still billed. Delete it once its data is not needed.",
    "image": "Another org or a cluster may still pull it, and a rollback may need it.",
    "policy": "It grants nothing that is used. Correct its links, or delete it.",
}
_MESSAGES = {
    "secret": "nothing links to it, and no policy names it for anyone who could read it",
    "identity": "no workload has it",
    "volumeset": "no workload mounts it",
    "image": "no workload runs it",
}
_LINK_IN_TEXT = re.compile(r"(?:cpln:/|/org/[-\w]+|/)/(?:secret|volumeset)/[-\w]+")
_IMAGE = re.compile(r"(?P<repository>[^:@\s]+)(?::(?P<tag>[^@\s]+))?(?:@(?P<digest>sha256:\w+))?")


def unjudged_kinds(org: LiveOrg) -> dict[str, list[str]]:
    """The kinds not checked for unused objects, each with the partly hidden kinds that could use them."""
    hiding = {kind: [user for user in users if not org.sees_all(user)] for kind, users in _USERS.items()}
    return {kind: users for kind, users in hiding.items() if users}


def unused_objects(org: LiveOrg, grants: Mapping[Link, list[Grant]]) -> Iterator[AuditFinding]:
    used = _used_links(org)
    used |= {secret for secret, given in grants.items() if any(_is_specific_use(g, used) for g in given)}
    unjudged = unjudged_kinds(org)
    for view in org.of_kind(*(kind for kind in _USERS if kind not in unjudged)):
        if view.link not in used and not is_built_in(view) and not _is_helms_record(view):
            yield _finding(view.link, _MESSAGES[view.link.kind])
    idle = set() if "identity" in unjudged else org.objects["identity"].keys() - used
    yield from org.read_each("policy", lambda policy: _idle_policy(org, policy, idle))


def _finding(link: Link, message: str) -> AuditFinding:
    return AuditFinding("unused", UNUSED_IDS[link.kind], link, message, advice=_ADVICE[link.kind])


def _is_helms_record(view: ObjectView) -> bool:
    return isinstance(view.data.get("tags"), Mapping) and is_release_secret(view.data)


def _is_specific_use(grant: Grant, used: set[Link]) -> bool:
    """Whether a grant counts as a use of the secret.

    Whoever is granted a secret by its name or by a query is assumed to read it through the API, except an
    identity that is itself unused.
    """
    return grant.coverage != "all" and (grant.principal.kind != "identity" or grant.principal in used)


def _used_links(org: LiveOrg) -> set[Link]:
    """The links of all objects that another object uses.

    Every string is searched, so that a link counts even in a field that the library does not know.
    """
    images_by_digest = defaultdict(list)
    for image in org.of_kind("image"):
        images_by_digest[str(image.data.get("digest"))].append(image.link)
    used: set[Link] = set()
    for user in org.of_kind(*KINDS):
        if user.link.kind == "policy" and user.link not in org.unreadable:
            continue  # a grant is no use in itself
        gvc = user.name if user.link.kind == "gvc" else user.link.gvc
        for text in _texts({key: value for key, value in user.data.items() if key not in SERVER_FIELDS}):
            for found in filter(
                None, (split_link(each, gvc) for each in (text, *_LINK_IN_TEXT.findall(text)))
            ):
                if found[0] in (None, org.name):
                    used.add(found[1])
            if image_name := _own_image(org.name, text):
                used.add(Link("image", f"{image_name['repository']}:{image_name['tag'] or 'latest'}"))
                used.update(images_by_digest.get(image_name["digest"], ()))
    by_name = org.read_each("workload", lambda workload: (use.secret for use in secrets_named_by(workload)))
    running = org.read_each("workload", _running_digests)
    return used | set(by_name) | {image for digest in running for image in images_by_digest.get(digest, ())}


def _running_digests(workload: ObjectView) -> Iterator[str]:
    """The digests that a workload's tags had when it was deployed. A tag may have moved on since."""
    for image in workload["status"]["resolvedImages"]["images"]:
        if digest := image["digest"].text():
            yield digest


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _own_image(org: str, text: str) -> re.Match[str] | None:
    for prefix in ("//image/", f"/org/{org}/image/", f"{org}.registry.cpln.io/"):
        if text.startswith(prefix):
            return _IMAGE.fullmatch(text.removeprefix(prefix))
    return None


def _idle_policy(org: LiveOrg, policy: ObjectView, idle_identities: set[Link]) -> Iterator[AuditFinding]:
    if is_built_in(policy):
        return
    principals = [
        policy.link_in(each) for binding in policy["bindings"] for each in binding["principalLinks"]
    ]
    targets = [policy.link_in(each) for each in policy["targetLinks"]]
    has_only_links = policy["target"].missing and policy["targetQuery"].value is None
    if not principals:
        yield _finding(policy.link, "it has no binding, so it grants nothing")
    elif _are_all_gone(org, principals):
        yield _finding(policy.link, "none of its principals exists")
    elif _are_all_gone(org, [link for link in principals if link not in idle_identities]):
        yield _finding(policy.link, "it grants only to identities that no workload has")
    elif has_only_links and not targets and policy["targetKind"].text() != "org":
        yield _finding(policy.link, "it has no target, so it grants nothing")
    elif targets and has_only_links and _are_all_gone(org, targets):
        yield _finding(policy.link, "none of its targets exists")


def _are_all_gone(org: LiveOrg, links: list[Link | None]) -> bool:
    """Whether each of the links names an object that certainly does not exist.

    An image never counts as gone, because its link may name a whole repository, which is not an object.
    """
    return all(link and link.kind != "image" and org.lacks(link) for link in links)
