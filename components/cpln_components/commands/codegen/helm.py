"""A Helm release as a `Template`, and the commands that make `cpln helm` let go of its objects."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

from cpln_components.charts.trees import leaves, replaced, value_at, without
from cpln_components.checks.credentials import CREDENTIAL_VALUE
from cpln_components.client import Client
from cpln_components.client.helm_releases import HelmRelease, read_release, revision_secrets
from cpln_components.commands.codegen.context import ORG, Addition, Context
from cpln_components.commands.codegen.helm_values import given_values
from cpln_components.commands.codegen.live import Export, as_declared, check_access, find_all, is_declarable
from cpln_components.commands.codegen.syntax import Brackets, call
from cpln_components.errors import CplnError
from cpln_components.guardrails.fields import matches
from cpln_components.lifecycle.adoption import release_warning
from cpln_components.lifecycle.redaction import encodings_of, texts_in
from cpln_components.models.kinds import KINDS
from cpln_components.models.links import Link, parse_link
from cpln_components.models.values import Path, dotted

_MAY_NAME_A_CREDENTIAL = re.compile(r"(?i)pass|pwd?$|secret|token|key|credential|auth|salt|dsn|cert")
_HOLDS_CREDENTIALS = re.compile(r"(?i)(secret|password|token|credential|api_?key)s$")
_WRAPPERS = ("value", "data", "content")
"""Keys that say nothing of what they hold, as in `password.value`."""


def read_releases(
    client: Client,
    org: str,
    names: list[str],
    *,
    as_python: bool,
    reveal: bool,
    progress: Callable[[str], None],
) -> Export:
    """For a program, a `Template` for each release. For YAML, the releases' objects as they are now."""
    check_access(client, org)
    revisions = revisions_in(client, org)
    releases = [deployed_release(client, org, name, revisions) for name in sorted(set(names))]

    def notes(left_out: Collection[Link]) -> list[str]:
        charts = [_chart_note(each) for each in releases if as_python and not _is_from_catalog(each)]
        return [*charts, *(note for each in releases for note in _release_notes(org, each, left_out))]

    if as_python:
        templates = [
            Addition("Helm releases", partial(_template, each), len(links_in(each))) for each in releases
        ]
        return Export([], notes, templates)
    found = find_all(client, org, [link for each in releases for link in links_in(each)], progress)
    objects = list(filter(is_declarable, found.values()))
    return Export(as_declared(client, org, objects, reveal=reveal, progress=progress), notes)


def revisions_in(client: Client, org: str) -> dict[str, list[str]]:
    return revision_secrets(client.list(KINDS["secret"].collection(org)))


def deployed_release(client: Client, org: str, name: str, revisions: Mapping[str, list[str]]) -> HelmRelease:
    """A revision that failed or is under way lists only some of the release's objects, so it is refused."""
    if name not in revisions:
        others = f"It has: {', '.join(sorted(revisions))}." if revisions else "The token may view none."
        raise CplnError(f"There is no Helm release {name!r} in org {org}. {others}")
    release = read_release(client, org, name, revisions[name])
    if release.status != "deployed":
        raise CplnError(
            f"The last revision of Helm release {name} is {release.status!r}, so its record is not whole. "
            "Finish the upgrade or roll it back first."
        )
    return release


def links_in(release: HelmRelease) -> list[Link]:
    links = [parse_link(each["link"], release.gvc) for each in release.resources]
    return [link for link in links if link.kind in KINDS]


def _release_notes(org: str, release: HelmRelease, left_out: Collection[Link]) -> Iterator[str]:
    if any(link in left_out for link in links_in(release)):
        yield f"Helm release {release.name} stays with Helm: some of its objects are left out of the output."
        return
    yield release_warning(org, release.name, release.secrets)


def _chart_note(release: HelmRelease) -> str:
    return (
        f"Helm release {release.name} does not say where its chart came from. Put version "
        f"{release.chart.get('version')!r} of it in {_folder(release)!r}, or change chart= in the program."
    )


def _template(release: HelmRelease, context: Context) -> Brackets:
    chart = release.chart
    made = [link.name for link in links_in(release) if link.kind == "gvc"]
    arguments = {
        **({"template": chart.get("name")} if _is_from_catalog(release) else {"chart": _folder(release)}),
        "version": chart.get("version") and str(chart["version"]),
        "org": ORG,
        "gvc": release.gvc if not made or release.gvc in made else None,
        "values": _values(release, context),
        "tags": release.tags,
    }
    given = {name: value for name, value in arguments.items() if value}
    return call(context.named("Template"), release.name, **given, adopt=True)


def _is_from_catalog(release: HelmRelease) -> bool:
    """The catalog's charts put their name in a tag. A chart that only depends on one has another name."""
    names = {value_at(each, ("template", "tags", "cpln/marketplace-template")) for each in release.resources}
    return release.chart.get("name") in names - {None}


def _folder(release: HelmRelease) -> str:
    return f"charts/{release.chart.get('name') or release.name}"


def _values(release: HelmRelease, context: Context) -> Any:
    """The values that were given, merged as Helm did. Those that may be secret come from the config."""
    values = given_values(release)
    if context.reveal:
        return values
    objects = [each.get("template") or {} for each in release.resources]
    hidden = "\n".join(
        text for each in objects if each.get("kind") == "secret" for text in texts_in(each.get("data"))
    )
    shown = "\n".join(str(leaf) for each in objects for _, leaf in leaves({**each, "data": None}))
    secrets = {path: value for path, value in leaves(values) if _may_be_secret(path, value, hidden, shown)}
    # A values file is often a copy of the chart's own. What it only repeats needs no place in the config.
    repeated = [
        path
        for path, value in secrets.items()
        if value == value_at(release.defaults, path) and all(isinstance(step, str) for step in path)
    ]
    settings = {
        path: context.setting(
            ("helm", release.name, *path), value, f"{dotted(path)} of Helm release {release.name}"
        )
        for path, value in secrets.items()
        if path not in repeated
    }
    return replaced(without(values, repeated), settings)


def _is_in(text: str, secrets: str) -> bool:
    """Whether the text of a release's secrets holds a value, which the chart may have encoded or quoted."""
    return any(form in secrets for form in encodings_of(text))


def _may_be_secret(path: Path, value: object, hidden: str, shown: str) -> bool:
    """`hidden` is the text of the release's secrets, and `shown` all that a viewer can read of its objects.

    A chart does not mark its secret values, so this errs towards hiding one. A value that the chart shows
    cannot be a Pulumi secret, since `Template` would refuse to put it there.
    """
    if value in (None, "") or isinstance(value, bool):
        return False
    text = str(value).strip()
    key = next((step for step in reversed(path) if isinstance(step, str) and step not in _WRAPPERS), "")
    is_named_so = _MAY_NAME_A_CREDENTIAL.search(key) and not key.lower().endswith("name")
    is_among_them = any(_HOLDS_CREDENTIALS.search(str(step)) for step in path[:-1])
    if is_among_them and isinstance(value, str) and text not in shown:
        return True
    if is_named_so or matches(CREDENTIAL_VALUE, text):
        return text not in shown or _is_in(text, hidden)
    return (
        isinstance(value, str)
        and text not in shown
        and all(_is_in(line.strip(), hidden) for line in text.splitlines())
    )
