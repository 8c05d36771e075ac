"""Normalizes plain API data, so that forms which the server treats alike compare as equal."""

from collections.abc import Mapping
from typing import Any

from cpln_components.models.cluster_names import OPERATOR_ANNOTATIONS, OWNER_TAG
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import DROPPED, SORTED, KeepsOrder, Place
from cpln_components.models.other_defaults import other_default
from cpln_components.models.rewrites import rewritten, short_image
from cpln_components.models.scalars import coerce
from cpln_components.models.shapes import ANYTHING, Field, Shape, fields_of
from cpln_components.models.values import UNKNOWN, known, pending

_SERVER_TAGS = (
    *("cpln/deployTimestamp", "cpln/aws", "cpln/azure", "cpln/docker", "cpln/gcp", "cpln/tls"),
    *("cpln/city", "cpln/state", "cpln/country", "cpln/continent"),
)


def is_server_tag(key: str) -> bool:
    """Whether Control Plane sets this tag by itself."""
    return key.startswith(_SERVER_TAGS)


def entries(value: Mapping[str, Any], shape: Shape, at: Place) -> dict[str, Any]:
    """The entries of a model or map that count in a comparison, after the server's rewrites."""
    if shape.form == "model":
        model, fields = shape.model, fields_of(shape.model).by_api
        return {
            key: item
            for key, item in rewritten(model, dict(value)).items()
            if item is not None
            and key not in model.read_only
            and not (key in fields and DROPPED in fields[key].shape.marks)
        }
    if at.path == ("tags",):
        ours = (OWNER_TAG, *OPERATOR_ANNOTATIONS)
        return {k: v for k, v in value.items() if v is not None and not is_server_tag(k) and k not in ours}
    return dict(value)


def form_of(value: Any, shape: Shape) -> str:
    """Whether the value is a `model`, a `map`, a `list` or a `scalar`.

    The value decides, and the shape only tells a model from a map.
    """
    if isinstance(value, Mapping):
        return "model" if shape.form == "model" else "map"
    return "list" if isinstance(value, list | tuple) else "scalar"


def item_of(shape: Shape) -> Shape:
    return shape.item if shape.form in ("list", "map") else ANYTHING


def step(at: Place, key: str | int, parent: Mapping[str, Any] | None = None) -> Place:
    return Place(at.root, at.parent if parent is None else parent, (*at.path, key), at.org, at.gvc)


def default_of(shape: Shape, at: Place) -> Any:
    return shape.default.at(at) if shape.default else None


def unordered(shape: Shape, *lists: Any) -> bool:
    keeps = shape.mark(KeepsOrder)
    return SORTED in shape.marks and not (keeps and any(keeps.when(list(items)) for items in lists))


def optional_shell(field: Field, owner: Shape) -> bool:
    """Whether the field is a nested object whose absence means the same as holding only its defaults."""
    if field.shape.form != "model" or field.api in fields_of(owner.model).alternatives:
        return False
    model = field.shape.model
    fields = fields_of(model)
    return bool(fields.by_api) and not (fields.required or model.switch or model.one_of)


def scalar(value: Any, shape: Shape, at: Place, *, links_only: bool = False) -> Any:
    coerced = coerce(value, shape.types or (str, float, bool))
    value = value if coerced is None else coerced
    for mark in shape.marks:
        if isinstance(mark, LinkTo):
            value = mark.stored(value.strip() if isinstance(value, str) else value, at)
        elif not links_only:
            value = mark.stored(value, at)
    return short_image(value, shape, at)


def effective(value: Any, shape: Shape, at: Place) -> Any:
    """The value with every default filled in, in one spelling and one order."""
    if pending(value):
        return UNKNOWN
    form = form_of(value, shape)
    if form == "scalar":
        return scalar(value, shape, at)
    if form == "list":
        items = [effective(item, item_of(shape), step(at, index)) for index, item in enumerate(value)]
        if unordered(shape, value):
            return [item for _, item in sorted({repr(item): item for item in items}.items())]
        return items
    given = entries(value, shape, at)
    fields = fields_of(shape.model).by_api if form == "model" else {}
    inner = item_of(shape)
    result = {key: effective(item, inner, step(at, key)) for key, item in given.items() if key not in fields}
    for api, field in fields.items():
        held = given.get(api)
        if held is None and not field.shape.default and not optional_shell(field, shape):
            continue  # The field is unset and has no default, which is true of most fields.
        here = step(at, api, given)
        # Where the server may fill in one of two values, stating one of them is a change.
        default = (
            field.shape.default.at(here) if field.shape.default and other_default(here) is None else None
        )
        if held is None and not pending(default):
            held = {} if default is None and optional_shell(field, shape) else default
        if held is not None:
            held = effective(held, field.shape.beside(given), here)
            if not _says_nothing(held, field, shape, default):
                result[api] = held
    return dict(sorted(result.items(), key=lambda entry: str(entry[0])))


def stripped(value: Any, shape: Shape, at: Place) -> Any:
    """The value without what the server would fill in, and with short links.

    A default can depend on another field, and each is judged with all the others still present. So two fields
    may be dropped that were defaults only because of each other. Callers compare the result with the original
    and put those back.
    """
    form = form_of(value, shape)
    if form == "scalar":
        return value if pending(value) else scalar(value, shape, at, links_only=True)
    if form == "list":
        return [stripped(item, item_of(shape), step(at, index)) for index, item in enumerate(value)]
    given = entries(value, shape, at)
    fields = fields_of(shape.model).by_api if form == "model" else {}
    result = {}
    for key, held in given.items():
        here, field = step(at, key, given), fields.get(key)
        if field is None:
            result[key] = stripped(held, item_of(shape), here)
            continue
        own = field.shape.beside(given)
        default, short = default_of(own, here), stripped(held, own, here)
        # If the field were left out, the server might store its other default.
        if known(other_default(here)) is not None:
            default = None
        is_default = default is not None and effective(default, own, here) == effective(held, own, here)
        if field.required or not (is_default or _says_nothing(short, field, shape, default)):
            result[key] = short
    return result


def _says_nothing(value: Any, field: Field, owner: Shape, default: Any) -> bool:
    if field.shape.form == "model":
        return value == {} and optional_shell(field, owner)
    return value in ([], {}) and not default
