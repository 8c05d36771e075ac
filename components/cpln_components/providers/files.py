"""Custom resources as files in a folder, listed in its `kustomization.yaml`."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from pulumi.dynamic import CreateResult, DiffResult, UpdateResult

from cpln_components.engine.wire import plain
from cpln_components.errors import CplnError
from cpln_components.lifecycle.values import has_pending
from cpln_components.manifests.dumping import dump_yaml
from cpln_components.models.values import Json
from cpln_components.providers import kustomization
from cpln_components.providers.base import Provider, changed
from cpln_components.providers.diffs import describe_file_edit

_HEADER = "# Written by cpln-components for stack {}. Edits here are overwritten.\n"
_INDEX = "kustomization.yaml"
_NAMESPACE = "namespace.yaml"
_NAMESPACE_HEADER = "# Written by cpln-components.\n"


class FileProvider(Provider):
    """Writes a resource's file, `<namespace>/<kind>-<name>.yaml` below `folder`.

    Its `diff` compares with what is on disk, so an edited or missing file is written again.
    """

    def note_declared(self, news: Json) -> None:
        self.operation.paths.add(_on_disk(news))

    def precheck(self, olds: Json, news: Json) -> None:
        folder = Path(news["folder"])
        owners = {_HEADER.format(props["owner"]) for props in (olds, news) if props}
        for path, starts in (
            (folder / news["path"], tuple(owners)),
            ((folder / news["path"]).with_name(_NAMESPACE), (_NAMESPACE_HEADER,)),
            (folder / _INDEX, (kustomization.HEAD,)),
        ):
            if (text := _read(path)) is not None and not text.startswith(starts):
                raise CplnError(
                    f"{path} exists and was not written by this stack. Move it, or give Org.files another "
                    "folder."
                )

    def diff(self, _id: str, _olds: Json, _news: Json) -> DiffResult:
        if moved := changed(_olds, _news, "folder", "path"):
            return DiffResult(changes=True, replaces=moved)
        news = plain(_news)
        describe_file_edit(plain(_olds["resource"]), news["resource"])
        unknown = has_pending(news["resource"])
        folder = Path(news["folder"])
        current = not unknown and all(_read(folder / path) == text for path, text in _files(news).items())
        # Even if the file is right, the state must catch up.
        current = current and not changed(_olds, _news, "owner", "resource")
        return DiffResult(changes=not current or not _files(news).keys() <= _listed(folder))

    def create(self, props: Json) -> CreateResult:
        return CreateResult(f"{props['folder']}/{props['path']}", self.update("", {}, props).outs)

    def update(self, _id: str, _olds: Json, _news: Json) -> UpdateResult:
        folder, files = Path(_news["folder"]), _files(plain(_news))
        with self.session.lock("files"):
            for path, text in files.items():
                _write(folder / path, text)
            _list(folder, _listed(folder) | files.keys())
        return UpdateResult(_news)

    def delete(self, _id: str, _props: Json) -> None:
        folder, path = Path(_props["folder"]), PurePosixPath(_props["path"])
        with self.session.lock("files"):
            text = _read(folder / path)
            if _on_disk(_props) in self.operation.paths:
                return
            if text is not None and not text.startswith(_HEADER.format(_props["owner"])):
                return
            (folder / path).unlink(missing_ok=True)
            listed = _listed(folder) - {str(path)}
            namespace = str(path.with_name(_NAMESPACE))
            if not any(other.startswith(f"{path.parent}/") for other in listed - {namespace}):
                listed.discard(namespace)
                (folder / namespace).unlink(missing_ok=True)
                with suppress(OSError):  # The folder stays if it holds someone else's files.
                    (folder / path.parent).rmdir()
            if (_read(folder / _INDEX) or "").startswith(kustomization.HEAD):
                _list(folder, listed)


def _files(props: Json) -> dict[str, str]:
    """The texts of the resource's file and its namespace's, by path.

    The namespace is marked never to be pruned, since that would delete all that is in it.
    """
    annotations = {
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "argocd.argoproj.io/sync-wave": "-1",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    }
    metadata = {"name": props["resource"]["metadata"]["namespace"], "annotations": annotations}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    return {
        props["path"]: _HEADER.format(props["owner"]) + dump_yaml([_ordered(props["resource"])]),
        str(PurePosixPath(props["path"]).with_name(_NAMESPACE)): _NAMESPACE_HEADER + dump_yaml([namespace]),
    }


def _ordered(value: Any) -> Any:
    """The value with its maps in a fixed order, because Pulumi hands them over in none."""
    if isinstance(value, list):
        return [_ordered(item) for item in value]
    if not isinstance(value, dict):
        return value
    first = [
        key for key in ("apiVersion", "kind", "metadata", "name", "namespace", "org", "gvc") if key in value
    ]
    return {key: _ordered(value[key]) for key in (*first, *sorted(value.keys() - set(first)))}


def _listed(folder: Path) -> set[str]:
    return kustomization.entries_of(_read(folder / _INDEX) or "")


def _list(folder: Path, entries: Collection[str]) -> None:
    text = kustomization.with_entries(_read(folder / _INDEX) or "", entries)
    if text is None:
        (folder / _INDEX).unlink(missing_ok=True)
    else:
        _write(folder / _INDEX, text)


def _on_disk(props: Json) -> str:
    return str(Path(props["folder"], props["path"]).resolve())


def _read(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None


def _write(path: Path, text: str) -> None:
    if _read(path) != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(text, encoding="utf-8", newline="\n")
        partial.replace(path)
