"""The Helm post-renderer that mends the operator's chart. Helm runs it as a program."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ruamel.yaml import YAML

from cpln_components.manifests.dumping import dump_yaml
from cpln_components.models.cluster_names import MANAGED_BY_LABEL, MANAGED_BY_OPERATOR
from cpln_components.models.values import Json
from cpln_components.routes.operator.schema import opened

_ALL_SECRETS = "--all-secrets"
_OURS_ONLY = (
    "request.resource.group != '' || (has(object.metadata.labels) && "
    f"object.metadata.labels.exists(key, key == '{MANAGED_BY_LABEL}' && "
    f"object.metadata.labels[key] == '{MANAGED_BY_OPERATOR}'))"
)


def mended(documents: Iterable[Json | None], *, match_conditions: bool) -> Iterator[Json]:
    for document in filter(None, documents):
        if document["kind"] == "Namespace":
            continue  # with it the documented install fails, and letting Helm adopt ours fails at uninstall
        if document["kind"] == "CustomResourceDefinition":
            document = opened(document)
            # Else uninstalling deletes every stack's resources, and the operator their objects.
            document["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
        if document["kind"] == "MutatingWebhookConfiguration" and match_conditions:
            for webhook in document["webhooks"]:  # else no Secret can be written while the operator is down
                webhook.setdefault("matchConditions", []).append(
                    {"name": "synced-only", "expression": _OURS_ONLY}
                )
        yield document


def write_launcher(*, match_conditions: bool) -> str:
    """Returns a path relative to the project, so that state is the same on every machine."""
    folder = Path(".cpln")
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    launcher = folder / ("post-render" if match_conditions else "post-render-all-secrets")
    command = [sys.executable, "-m", __name__, *[_ALL_SECRETS] * (not match_conditions)]
    script = f"#!/bin/sh\nexec {shlex.join(command)}\n"
    if not launcher.is_file() or launcher.read_text() != script:  # another update may be running it
        launcher.write_text(script)
    launcher.chmod(0o755)
    return f"./{launcher.as_posix()}"


if __name__ == "__main__":
    chart = YAML(typ="safe").load_all(sys.stdin.buffer)
    sys.stdout.buffer.write(dump_yaml(mended(chart, match_conditions=_ALL_SECRETS not in sys.argv)).encode())
