"""Objects as a whole Pulumi program."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from cpln_components.codegen.context import ORG, Context, link_of
from cpln_components.codegen.declarations import by_class, by_model
from cpln_components.codegen.objects import Declared, Setting, Written, in_order
from cpln_components.codegen.remainder import without_noise
from cpln_components.codegen.syntax import call, import_from, statement
from cpln_components.errors import CplnError
from cpln_components.models.base import to_api
from cpln_components.models.errors import InvalidObject
from cpln_components.models.kinds import parse
from cpln_components.models.links import Link
from cpln_components.models.values import UNKNOWN, dotted

_HEADINGS = {
    "auditctx": "Audit contexts",
    "cloudaccount": "Cloud accounts",
    "gvc": "GVCs",
    "ipset": "IP sets",
    "mk8s": "Managed clusters",
    "org": "The org's settings",
    "serviceaccount": "Service accounts",
    "volumeset": "Volume sets",
}
_ABOUT_ADOPT = """\
adopt=True takes over an object that exists and matches its declaration. It also turns
keep on: removing an object from this program leaves it in Control Plane."""
_ABOUT_GRANT = """\
grant=False leaves a workload's access to secrets to the policies declared here or
elsewhere. Without it, the workload gets an identity and a policy of its own."""
_ABOUT_SETTINGS = """\
Secret values come from the stack's config, each as JSON:
    pulumi config set --secret KEY < value.json"""


def as_program(objects: Iterable[Declared], *, org: str | None, reveal: bool, adopt: bool = False) -> Written:
    """Without `org`, and for objects in no known GVC, the program reads the name from its config."""
    ordered = in_order(_checked(objects))
    context = Context(ordered, org=org, reveal=reveal)
    kept_gvcs = {item.gvc for item in ordered if item.keep}  # deleting a GVC would delete what it holds
    calls: list[tuple[Declared, Any]] = []
    for item in ordered:
        keep = item.keep or (item.kind.name == "gvc" and item.name in kept_gvcs)
        options = {"adopt": True} if adopt else {"keep": True} if keep else {}
        if declaration := by_class(item, context, options):
            context.declared.add(link_of(item))
        elif item.kind.name == "gvc":
            context.foreign_gvcs.append(item.name)  # from_model's result is no Gvc to a type checker
        calls.append((item, declaration or by_model(item, context, options)))

    scopes = list(_scopes(context))
    sections = [
        f"# {_HEADINGS.get(kind.name, kind.plural.capitalize())}\n\n"
        + _spaced([_statement(item, declaration, context) for item, declaration in group])
        for kind, group in groupby(calls, key=lambda pair: pair[0].kind)
    ]
    names = [key for key, needed in (("org", org is None), ("gvc", None in context.foreign_gvcs)) if needed]
    uses_config = bool(names or context.settings)
    imports = [
        import_from("cpln_components", sorted(context.imports, key=lambda n: (n.islower(), n.lower())))
    ]
    has_grants = any(("grant=", False) in declaration.items for _, declaration in calls)
    topics = {_ABOUT_ADOPT: adopt, _ABOUT_GRANT: has_grants, _ABOUT_SETTINGS: bool(context.settings)}
    about = [text for text, applies in topics.items() if applies]
    title = f"Control Plane objects of org {org}." if org else "Control Plane objects."
    docstring = "\n\n".join([title, *about]) + "\n" if about else title
    if uses_config:
        imports, scopes = ["import pulumi", *imports], ["config = pulumi.Config()", *scopes]
    parts = [
        f'"""{docstring}"""',
        "\n".join(imports),
        "\n".join(scopes),
        *(statement(tags, assigned_to=name) for name, tags in context.tags.constants.items()),
        *sections,
    ]
    notes = [f"The files name no {key}. Run: pulumi config set {key} NAME" for key in names]
    return Written("\n\n".join(parts) + "\n", notes, context.settings)


def what_to_set(settings: Sequence[Setting], *, live_in: str | None = None) -> list[str]:
    """How to give a program its secret values by hand; from the org itself if they are `live_in` one."""
    lines = []
    for setting in settings:
        command = f"pulumi config set --secret {setting.key}"
        if live_in and setting.of.kind.name == "secret":
            lines.append(
                f"  cpln secret reveal {setting.of.name} --org {live_in} -o json | jq -c .data | {command}"
            )
        else:
            lines.append(f"  {command}  # {dotted(setting.path)} of {setting.of.title}, as JSON")
    lead = "The program reads secret values from its config. Run this again with --set-config STACK, or set:"
    return [lead, *lines] if lines else []


def _checked(objects: Iterable[Declared]) -> list[Declared]:
    """A program that would fail at its first preview is better not written."""
    checked, faults = [], []
    for item in objects:
        try:
            valid = item if item.model else _parsed(item)
        except InvalidObject as error:
            faults.append(str(error))
        else:
            checked.append(replace(valid, data=without_noise(valid)))
    if faults:
        raise CplnError("\n".join([*faults, "Mend these, or leave them out with --exclude KIND/NAME."]))
    return checked


def _parsed(item: Declared) -> Declared:
    unrevealed = {"data": UNKNOWN} if item.kind.name == "secret" else {}
    model = parse(unrevealed | item.data, allow_unknown=True)
    return replace(item, data=to_api(model), model=model)


def _scopes(context: Context) -> Iterator[str]:
    yield statement(call("Org.api", context.org or call("config.require", "org")), assigned_to=ORG.text)
    for name in context.foreign_gvcs:
        if name is None or Link("gvc", name) in context.used:
            existing = call(context.named("Gvc.existing"), name or call("config.require", "gvc"), org=ORG)
            yield statement(existing, assigned_to=context.gvc(name).text)


def _statement(item: Declared, declaration: Any, context: Context) -> str:
    link = link_of(item)
    is_referred_to = link in context.used and link in context.declared
    return statement(declaration, assigned_to=context.variables[link] if is_referred_to else None)


def _spaced(statements: Sequence[str]) -> str:
    """One-liners stand together, and longer statements apart."""
    text = statements[0]
    for before, after in pairwise(statements):
        text += ("\n\n" if "\n" in before or "\n" in after else "\n") + after
    return text
