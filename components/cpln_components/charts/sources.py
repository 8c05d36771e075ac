"""Where a chart comes from: the catalog or its mirror, a registry, or the user's own files."""

import hashlib
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from cpln_components.charts.chart import Chart
from cpln_components.charts.helm import HelmFailed, run_helm
from cpln_components.errors import CplnError
from cpln_components.models.reading import nearest

CATALOG = "oci://ghcr.io/controlplane-com/templates"
MIRROR_VARIABLE = "CPLN_CATALOG"

_VERSION = r"v?\d+\.\d+\.\d+(?:[-+][-+.\w]+)?"
_PINNED = re.compile(rf"(?::{_VERSION}|@sha256:[0-9a-f]{{64}})$")
_LOOPBACK = re.compile(r"oci://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/")


def catalog_chart(name: str, version: str | None) -> Chart:
    """One of Control Plane's templates."""
    if not re.fullmatch(r"[a-z0-9][-a-z0-9]*", name):
        raise CplnError(
            f"template={name!r} is no name in the catalog. A folder, an archive or an address goes in chart=."
        )
    exact = _exact(version)
    mirror = os.environ.get(MIRROR_VARIABLE) or CATALOG
    if mirror.startswith("oci://"):
        return Chart(_pulled(f"{mirror.rstrip('/')}/{name}", exact))
    return Chart(_in_folder(Path(mirror), name, exact))


def own_chart(chart: str, version: str | None) -> Chart:
    """A chart that is given by its path or its `oci://` address."""
    if chart.startswith("oci://"):
        return Chart(_pulled(chart, None if version is None and _PINNED.search(chart) else _exact(version)))
    if "://" in chart:
        raise CplnError(
            "chart= takes a folder, an archive or an oci:// address. `helm pull` gets the archive."
        )
    path = Path(chart).absolute()
    if not path.exists():
        raise CplnError(f"there is no chart at {path}. One of the catalog's goes in template=.")
    found = Chart(path)
    if version and found.version not in (None, version):
        raise CplnError(
            f"{path} has version {found.version}, and version= says {version}. Change one of them."
        )
    return found


def _exact(version: str | None) -> str:
    if version is None or not re.fullmatch(_VERSION, version):
        raise CplnError('give the exact version, as in version="1.0.0", so that only an edit upgrades it.')
    return version


def _in_folder(folder: Path, name: str, version: str) -> Path:
    archive = folder.absolute() / f"{name}-{version}.tgz"
    if archive.is_file():
        return archive
    if not folder.is_dir():
        raise CplnError(f"{MIRROR_VARIABLE} is {str(folder)!r}, which is no folder and no oci:// address.")
    files = (re.fullmatch(rf"(.+?)-({_VERSION})\.tgz", each.name) for each in sorted(folder.iterdir()))
    charts = [(each[1], each[2]) for each in files if each]
    if versions := [each for chart, each in charts if chart == name]:
        fix = f"It has version {', '.join(versions)}."
    elif close := nearest(name, (chart for chart, _ in charts)):
        fix = f"Did you mean {close!r}?"
    else:
        fix = f"`helm pull {CATALOG}/{name} --version {version}` gets it."
    raise CplnError(f"the mirror {folder}, which {MIRROR_VARIABLE} names, has no {archive.name}. {fix}")


def _pulled(address: str, version: str | None) -> Path:
    """An archive is stored under its digest, and a small file leads from the address to that."""
    cache = _cache_folder()
    pointer = cache / f"{_sha256(f'{address} {version}'.encode())}.digest"
    with suppress(OSError, ValueError):
        archive = cache / f"{pointer.read_text()}.tgz"
        if _sha256(archive.read_bytes()) == archive.stem:
            return archive
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:  # No other run must see half a file.
            _pull(address, version, scratch)
            pulled, new_pointer = next(Path(scratch).iterdir()), Path(scratch, "digest")
            archive = pulled.replace(cache / f"{_sha256(pulled.read_bytes())}.tgz")
            new_pointer.write_text(archive.stem)
            new_pointer.replace(pointer)
    except OSError as error:
        raise CplnError(
            f"its chart cannot be stored in {cache}: {error.strerror}. Give HELM_CACHE_HOME another folder."
        ) from None
    return archive


def _pull(address: str, version: str | None, folder: str) -> None:
    arguments = ["pull", address, "--destination", folder, *(["--version", version] if version else [])]
    try:
        try:
            run_helm(*arguments)
        except HelmFailed as error:
            if not (_LOOPBACK.match(address) and "HTTP response to HTTPS client" in str(error)):
                raise
            run_helm(*arguments, "--plain-http")  # Docker does the same on this machine.
    except HelmFailed as error:
        raise CplnError(
            f"{address} cannot be pulled. Check the name and the version, and for a private registry run "
            f"`helm registry login`. {error}"
        ) from None


def _cache_folder() -> Path:
    base = os.environ.get("HELM_CACHE_HOME") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).absolute() / "cpln-components/charts"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
