"""What a preview shows of an edit: the fields by name, and with --diff only the lines that change."""

from cpln_components.engine.host import describe_diff
from cpln_components.engine.wire import plain, with_secrets
from cpln_components.lifecycle.edits import edited_fields, edited_paths
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.values import Json
from cpln_components.providers.properties import secret_properties


def describe_edit(olds: Json, news: Json, properties: list[str]) -> None:
    """Tells the engine which fields an edit changes. Call it from `diff`, with the properties that differ.

    A secret is compared whole, so that not even its keys are shown.
    """
    hidden = secret_properties(news["object"]["kind"])
    inputs = [name for name in properties if name != "retag"]
    old, new = (
        with_secrets({name: plain(side[name]) for name in inputs if name in side}, hidden, repr)
        for side in (olds, news)
    )
    names = edited_fields(old.get("object", {}), new.get("object", {}))
    names += [name for name in inputs if name != "object"]
    if "retag" in properties:  # A refresh puts this among the outputs.
        names.append(f"tags.{OWNER_TAG}")
    describe_diff(edited_paths(old, new), names)


def describe_file_edit(old: Json, new: Json) -> None:
    """Like `describe_edit`, for the custom resource in a file, which never holds a secret."""
    describe_diff(edited_paths(old, new, ("resource",)), edited_fields(old, new))
