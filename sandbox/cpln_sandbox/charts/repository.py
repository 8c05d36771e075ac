"""Packs the charts and serves them as a Helm repository."""

import hashlib
import io
import json
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from cpln_sandbox.charts.crds import operator_crds
from cpln_sandbox.errors import SandboxError
from cpln_sandbox.processes import LOOPBACK

# The version that a new install gets, and the one that older stacks still have.
_CERT_MANAGER_VERSIONS = ("v1.21.3", "v1.16.3")
_CATALOG_STAND_INS = ("postgres", "postgres-highly-available", "redis")


def serve_charts(folder: Path, given: Path | None) -> str:
    """Serve the charts in `given`, and those of our own that it lacks. Returns the URL.

    `folder` is also the sandbox's mirror of Control Plane's catalog, and gets the charts in `given/catalog`.
    """
    folder.mkdir()
    shared = {"templates/_shared.tpl": Path(__file__).with_name("databases.tpl").read_text()}
    for name in _CATALOG_STAND_INS:
        _pack(name, shared, folder)
    for archive in given.glob("catalog/*.tgz") if given else []:
        shutil.copyfile(archive, folder / archive.name)
    entries: dict[str, list[dict[str, Any]]] = {}
    for archive in sorted(given.glob("*.tgz")) if given else []:
        entry = _index_entry(archive)
        entries.setdefault(entry["name"], []).append(entry)
        shutil.copyfile(archive, folder / entry["urls"][0])
    crds = {f"templates/crd/{kind}.yaml": json.dumps(crd, indent=2) for kind, crd in operator_crds().items()}
    if "cpln-operator" not in entries:
        entries["cpln-operator"] = [_pack("cpln-operator", crds, folder)]
    cert_manager = entries.setdefault("cert-manager", [])
    for version in _CERT_MANAGER_VERSIONS:
        if version not in {entry["version"] for entry in cert_manager}:
            chart = {"apiVersion": "v2", "name": "cert-manager", "version": version, "appVersion": version}
            cert_manager.append(_pack("cert-manager", {"Chart.yaml": json.dumps(chart)}, folder))
    (folder / "index.yaml").write_text(json.dumps({"apiVersion": "v1", "entries": entries}))
    server = ThreadingHTTPServer((LOOPBACK, 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    return f"http://{LOOPBACK}:{server.server_port}"


def _pack(name: str, generated: dict[str, str], folder: Path) -> dict[str, Any]:
    """Pack one of our charts with the generated files. Returns its entry for the index."""
    source = Path(__file__).parent / name
    files = {str(path.relative_to(source)): path.read_text() for path in source.rglob("*") if path.is_file()}
    archive = folder / f"{name}.tgz"
    with tarfile.open(archive, "w:gz") as packed:
        for path, text in sorted((files | generated).items()):
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(text.encode())
            packed.addfile(member, io.BytesIO(text.encode()))
    entry = _index_entry(archive)
    archive.rename(folder / entry["urls"][0])
    return entry


def _index_entry(archive: Path) -> dict[str, Any]:
    try:
        with tarfile.open(archive) as packed:
            member = next(m for m in packed if Path(m.name).parts[1:] == ("Chart.yaml",))
            chart = YAML(typ="base").load(packed.extractfile(member))
        name, version = chart["name"], chart["version"]
    except (OSError, EOFError, tarfile.TarError, YAMLError, StopIteration, KeyError, TypeError):
        raise SandboxError(f"{archive} is not a packaged Helm chart; `helm package` makes one") from None
    return {
        "apiVersion": chart.get("apiVersion", "v1"),
        "name": name,
        "version": version,
        "urls": [Path(f"{name}-{version}.tgz").name],
        "digest": hashlib.sha256(archive.read_bytes()).hexdigest(),
    }
