"""A page for each kind, with a table for each model that it can hold."""

from collections.abc import Iterator
from inspect import cleandoc

from cpln_components.models.base import Model
from cpln_components.models.kinds import KINDS, Kind
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import IMMUTABLE, SECRET, Count, Deprecated, Length, Range
from cpln_components.models.shapes import Field, Shape, fields_of
from tools.reference import source
from tools.reference.markdown import page, prose, table


def field_pages() -> dict[str, str]:
    return {f"fields/{kind.name}.md": page(_blocks(kind)) for kind in KINDS.values()}


def _blocks(kind: Kind) -> Iterator[str]:
    yield f"# Fields of {kind.name}"
    yield (
        f"The models behind [`{kind.title}`](../kinds.md#{kind.title.lower()}), in `cpln_components.models`. "
        "They take these names, or the API's camelCase. A value may be an `Output`."
    )
    models: list[type[Model]] = [kind.model]
    for model in models:  # The list grows during the loop, as fields name further models.
        fields = fields_of(model).by_api
        named = [inner for field in fields.values() for inner in _models_in(field.shape)]
        models += [inner for inner in dict.fromkeys(named) if inner not in models]
        yield f"## {model.__name__}"
        yield prose(cleandoc(model.__doc__ or ""))
        for rule, groups in (("Exactly", model.one_of), ("At most", model.at_most_one)):
            for group in groups:
                yield f"{rule} one of {', '.join(f'`{fields[api].name}`' for api in group)}."
        written = source.attributes(model)
        rows = [_row(field, written[field.name].about) for field in fields.values()]
        yield table(["Field", "Type", "Meaning"], rows)
    if kind.status_model:
        yield f"## {kind.status_model.__name__}"
        yield "What Control Plane reports. Any field may be absent."
        status = source.attributes(kind.status_model).items()
        yield table(
            ["Field", "Type", "Meaning"], [[f"`{n}`", f"`{a.type}`", prose(a.about)] for n, a in status]
        )


def _variants(shape: Shape) -> list[Shape]:
    marked = shape.variants
    return [shape.beside({marked.on: value}) for value in marked.types] if marked else []


def _models_in(shape: Shape) -> list[type[Model]]:
    if shape.form in ("list", "map"):
        return _models_in(shape.item)
    return [shape.model] if shape.form == "model" else [m for v in _variants(shape) for m in _models_in(v)]


def _row(field: Field, about: str) -> list[str]:
    shape = field.shape
    traits = {
        "required": field.required,
        "immutable": IMMUTABLE in shape.marks,
        "secret": SECRET in shape.marks,
    }
    notes = [name for name, holds in traits.items() if holds]
    deprecated = f" Deprecated: {mark.fix}." if (mark := shape.mark(Deprecated)) else ""
    return [f"`{field.name}`", "; ".join([_type(shape), *notes]), prose(about + deprecated)]


def _type(shape: Shape) -> str:
    if shape.variants:
        return f"by `{shape.variants.on}`: {', '.join(dict.fromkeys(map(_type, _variants(shape))))}"
    if shape.form == "model":
        return f"[{shape.model.__name__}](#{shape.model.__name__.lower()})"
    if shape.form in ("list", "map"):
        count = shape.mark(Count)
        return f"{shape.form}{f' ({count})' if count else ''} of {_type(shape.item)}"
    if shape.choices:
        return ", ".join(f"`{choice}`" for choice in shape.choices)
    if shape.mark(LinkTo):
        return "link"
    name = " or ".join(each.__name__ for each in shape.types) or "any"
    if length := shape.mark(Length):
        return f"{name} ({length} characters)"
    return f"{name} ({bounds})" if (bounds := shape.mark(Range)) else name
