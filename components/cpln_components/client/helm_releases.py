"""Reading what `cpln helm`, the console's catalog and Terraform record of a Helm release.

Each revision is an opaque secret. It holds the release's values and rendered objects, passwords included.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from cpln_components.client.rest import Client
from cpln_components.errors import CplnError
from cpln_components.models.managers import release_recorded_in
from cpln_components.models.values import Json


@dataclass(frozen=True)
class HelmRelease:
    """The newest revision of a release."""

    name: str
    status: str
    gvc: str | None
    chart: Json
    """The chart's `Chart.yaml`."""
    defaults: Json = field(repr=False)
    """The chart's `values.yaml`."""
    values_files: list[str] = field(repr=False)
    """The YAML that was given with `--values`, in order."""
    config: Json = field(repr=False)
    """The values files merged by their top-level keys alone, with what `--set` gave on top."""
    tags: Json
    """What `--tag` put on each object."""
    resources: list[Json] = field(repr=False)
    """The release's objects. Each has `id`, `kind` and `link`, and the written object under `template`."""
    secrets: list[str]
    """The names of all the release's revision secrets, oldest first.

    Deleting them makes the release let go of its objects.
    """


def revision_secrets(secrets: Iterable[Json]) -> dict[str, list[str]]:
    """For each release in a list of an org's secrets, the names of its revisions' secrets, oldest first."""
    found: dict[str, list[str]] = {}
    for secret in sorted(secrets, key=_revision):
        if release := release_recorded_in({"kind": "secret", **secret}):
            found.setdefault(release, []).append(secret["name"])
    return found


def read_release(client: Client, org: str, name: str, secrets: list[str]) -> HelmRelease:
    """Reads the newest revision of a release.

    `secrets` is the release's entry in `revision_secrets`, and the token must be able to reveal the last of
    them.
    """
    revealed = client.get(f"/org/{org}/secret/{secrets[-1]}/-reveal")
    try:
        record = json.loads(gzip.decompress(base64.b64decode(revealed["data"]["payload"])))
        return HelmRelease(
            name,
            status=str(record["info"]["status"]),
            gvc=record.get("gvc") or None,
            chart=dict(record["chart"]["metadata"]),
            defaults=dict(record["chart"].get("values") or {}),
            values_files=list(record.get("valuesFiles") or ()),
            config=dict(record.get("config") or {}),
            tags=dict(record.get("labels") or {}),
            resources=[{**each, "link": str(each["link"])} for each in record["info"]["resources"] or ()],
            secrets=secrets,
        )
    except (ValueError, LookupError, TypeError, OSError, EOFError, zlib.error):
        raise CplnError(
            f"Secret {secrets[-1]} is not a record of Helm release {name} that this version can read. If an "
            f"old CLI wrote it, run `cpln helm history {name}`, which brings it up to date."
        ) from None


def _revision(secret: Json) -> int:
    version = str((secret.get("tags") or {}).get("version"))
    return int(version) if version.isdecimal() else 0
