"""Objects as a whole Pulumi program."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

from cpln_components.commands.codegen.context import ORG, Addition, Context
from cpln_components.commands.codegen.declarations import by_class, by_model
from cpln_components.commands.codegen.objects import Declared, Setting, Written, in_order
from cpln_components.commands.codegen.parameters import with_parameters
from cpln_components.commands.codegen.remainder import without_noise
from cpln_components.commands.codegen.syntax import Brackets, call, import_from, spaced, statement
from cpln_components.errors import CplnError
from cpln_components.models.base import to_api
from cpln_components.models.errors import InvalidObject
from cpln_components.models.kinds import parse
from cpln_components.models.links import Link
from cpln_components.models.values import UNKNOWN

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


@dataclass(frozen=True)
class Opening:
    """How a program that serves several stacks begins."""

    about: str
    """The start of its docstring."""
    source: str
    """Statements that read `config`."""
    parameters: Mapping[str, str]
    """For each text that stands in the objects for a value, the variable that `source` gives that value."""
    variables: Sequence[str] = ()
    """Its other variables."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Arguments for every object."""
    with_org: str = ""
    """Statements that need `org`."""
    imports: Sequence[str] = ()
    """The library's names that those use."""
    outputs: Sequence[str] = ()
    """The variables of `parameters` that hold an Output."""


@dataclass(frozen=True)
class _Call:
    heading: str
    value: Brackets
    item: Declared | None = None

    @property
    def condition(self) -> str:
        return self.item.condition if self.item else ""


def as_program(
    objects: Iterable[Declared],
    *,
    org: str | None,
    reveal: bool,
    adopt: bool = False,
    additions: Sequence[Addition] = (),
    opening: Opening | None = None,
) -> Written:
    """Without `org`, and for objects in no known GVC, the program reads the name from its config."""
    ordered = in_order(_checked(objects))
    own = opening or Opening(f"Org {org} in Control Plane." if org else "Objects in Control Plane.", "", {})
    context = Context(ordered, org=org, reveal=reveal, parameters=own.parameters, taken=own.variables)
    calls = list(_calls(ordered, context, {"adopt": True} if adopt else own.options))
    calls += [_Call(each.heading, each.write(context)) for each in additions]

    scopes = [*_scopes(context), *filter(None, [own.with_org])]
    context.imports.update(own.imports)
    sections = [
        f"# {heading}\n\n{spaced(list(_statements(group, context)))}"
        for heading, group in groupby(calls, key=attrgetter("heading"))
    ]
    constants = [statement(tags, assigned_to=name) for name, tags in context.tags.constants.items()]
    names = [key for key, needed in (("org", org is None), ("gvc", None in context.foreign_gvcs)) if needed]
    imports = [
        import_from("cpln_components", sorted(context.imports, key=lambda n: (n.islower(), n.lower())))
    ]
    if names or context.settings or opening:
        imports = ["import pulumi", *imports]
        scopes = ["config = pulumi.Config()", *filter(None, [own.source]), *scopes]
    has_grants = any(("grant=", False) in each.value.items for each in calls)
    topics = {_ABOUT_ADOPT: adopt, _ABOUT_GRANT: has_grants, _ABOUT_SETTINGS: bool(context.settings)}
    docstring = "\n\n".join([own.about, *(text for text, applies in topics.items() if applies)])
    if "\n" in docstring:
        docstring += "\n"
    parts = [f'"""{docstring}"""', "\n".join(imports), "\n".join(scopes), *constants, *sections]
    text = with_parameters("\n\n".join(parts) + "\n", own.parameters, own.outputs)
    notes = [f"The files name no {key}. Run: pulumi config set {key} NAME" for key in names]
    notes += [
        f"{item.title} has values that were marked as sensitive, in fields that Control Plane and a stack's "
        "state show. Once it is adopted, move them to a Secret."
        for item in ordered
        if item.sensitive
    ]
    return Written(text, notes, context.settings)


def what_to_set(settings: Sequence[Setting], *, live_in: str | None = None) -> list[str]:
    """How to give a program its secret values by hand; from the org itself if they are `live_in` one."""
    lines = []
    for setting in settings:
        command = f"pulumi config set --secret {setting.key}"
        if live_in and setting.of and setting.of.kind.name == "secret":
            lines.append(
                f"  cpln secret reveal {setting.of.name} --org {live_in} -o json | jq -c .data | {command}"
            )
        else:
            lines.append(f"  {command}  # {setting.about}, as JSON")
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
        raise CplnError("\n".join([*faults, "Fix these, or leave them out with --exclude KIND/NAME."]))
    return checked


def _parsed(item: Declared) -> Declared:
    unrevealed = {"data": UNKNOWN} if item.kind.name == "secret" else {}
    model = parse(unrevealed | item.data, allow_unknown=True)
    return replace(item, data=to_api(model), model=model)


def _calls(ordered: Sequence[Declared], context: Context, for_all: Mapping[str, Any]) -> Iterator[_Call]:
    kept_gvcs = {item.gvc for item in ordered if item.keep}  # deleting a GVC would delete what it holds
    for item in ordered:
        keep = item.keep or (item.kind.name == "gvc" and item.name in kept_gvcs)
        options = dict(for_all) or ({"keep": True} if keep else {})
        declaration = by_class(item, context, options)
        if declaration and item.in_every_stack:
            context.declared.add(item.link)
        elif item.kind.name == "gvc":
            context.foreign_gvcs.append(item.name)  # from_model's result is no Gvc to a type checker
        heading = _HEADINGS.get(item.kind.name, item.kind.plural.capitalize())
        declaration = declaration or by_model(item, context, options)
        yield _Call(heading, context.without_sensitive(declaration, item), item)


def _scopes(context: Context) -> Iterator[str]:
    yield statement(call("Org.api", context.org or call("config.require", "org")), assigned_to=ORG.text)
    for name in context.foreign_gvcs:
        if name is None or Link("gvc", name) in context.used:
            existing = call(context.named("Gvc.existing"), name or call("config.require", "gvc"), org=ORG)
            yield statement(existing, assigned_to=context.gvc(name).text)


def _statements(calls: Iterable[_Call], context: Context) -> Iterator[str]:
    """Neighbours with the same condition share one `if`."""
    for condition, group in groupby(calls, key=attrgetter("condition")):
        written = [
            statement(each.value, assigned_to=_variable(each.item, context), indented=bool(condition))
            for each in group
        ]
        if condition:
            yield f"if {condition}:\n{spaced(written)}"
        else:
            yield from written


def _variable(item: Declared | None, context: Context) -> str | None:
    """Only what a later statement refers to gets one."""
    link = item.link if item else None
    return context.variables[link] if link and link in context.used and link in context.declared else None
