"""Whether a well-known server can read the files that another version of it left on a volume."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, TypeAlias

from cpln_components.models.values import Json, pending

Version: TypeAlias = tuple[int, ...]

# A hash or a date is no version: a major has at most two digits, and no letter follows it.
_VERSION = re.compile(r"v?(\d{1,2}(?:\.\d+)*)(?:(?:alpha|beta|rc)\d*)?(?:[-_+]|$)")
_BUILT_ON_POSTGRES = re.compile(r"(?:^|[-_])pg(\d{2})(?!\d)")
_VOLUME_SET = re.compile(r"cpln://volumeset/([-\w]+)")
_DATA_FOLDERS = {"mysql": "/var/lib/mysql", "mariadb": "/var/lib/mysql", "mongo": "/data/db"}
"""Where Docker's official images keep their files."""
_STARTS_SERVER = re.compile(r"$|-|(postgres|mysqld|mariadbd|mongod)\b")
_MAY_MOVE_DATA = re.compile(r"(?<!\S)-[Dfh]|data_?dir|dbpath|config|defaults")


@dataclass(frozen=True)
class Server:
    """A kind of server, and the changes of version that its files survive. No files survive a downgrade."""

    title: str
    names: str
    """A pattern for the last part of its images' names."""
    parts: int = 2
    """How many parts of a version say which format its files have."""
    upgrades: bool = True
    """Whether it reads the files of an earlier format."""
    skips_majors: bool = False
    aliases: Mapping[Version, Version] = field(default_factory=dict)
    """What the tags of majors that have ended stand for."""
    stops: tuple[Version, ...] = ()
    """The versions that no upgrade may pass over. Without any, that is each major."""


_POSTGRES = Server("Postgres", "postgres(ql)?|postgis|pgedge-postgres", parts=1, upgrades=False)
_REDIS = Server("Redis", "redis(-stack(-server)?)?", skips_majors=True, aliases={(6,): (6, 2), (7,): (7, 4)})
_VALKEY = Server("Valkey", "valkey", parts=1, skips_majors=True)
_SERVERS = (
    *(_POSTGRES, _REDIS, _VALKEY),
    Server(
        "MySQL",
        "mysql(-server)?|percona-server",
        aliases={(5,): (5, 7), (8,): (8, 4)},
        stops=((5, 7), (8, 0), (8, 4)),
    ),
    Server("MariaDB", "mariadb", skips_majors=True, aliases={(10,): (10, 11), (11,): (11, 8)}),
    Server(
        "MongoDB",
        "mongo(db)?(-community-server)?",
        aliases={(4,): (4, 4), (5,): (5, 0), (6,): (6, 0), (7,): (7, 0)},
        stops=((4, 0), (4, 2), (4, 4), (5, 0), (6, 0), (7, 0), (8, 0)),
    ),
    Server("Elasticsearch", "elasticsearch"),
    Server("OpenSearch", "opensearch"),
    Server("Cassandra", "cassandra"),
    Server("RabbitMQ", "rabbitmq", aliases={(3,): (3, 13)}, stops=((3, 12), (3, 13))),
    Server("InfluxDB", "influxdb", parts=1, upgrades=False),
    Server("Meilisearch", "meilisearch", upgrades=False),
)


@dataclass(frozen=True)
class Mount:
    """A container that mounts a volume set."""

    image: str
    path: str
    pgdata: str | None = None

    @property
    def _name_and_tag(self) -> tuple[str, str]:
        name, _, tag = self.image.partition("@")[0].rpartition("/")[2].partition(":")
        return name, tag

    @property
    def server(self) -> Server | None:
        name, tag = self._name_and_tag
        if _BUILT_ON_POSTGRES.search(tag):
            return _POSTGRES
        return next((each for each in _SERVERS if re.fullmatch(each.names, name)), None)

    @property
    def version(self) -> Version:
        """As much of the version as decides the format. It is empty if the tag has none."""
        server, tag = self.server, self._name_and_tag[1]
        found = _BUILT_ON_POSTGRES.search(tag) or _VERSION.match(tag)
        if server is None or found is None:
            return ()
        version = tuple(map(int, found[1].split(".")))
        if server is _POSTGRES and version[0] < 10:  # It is 9.x, or else the version of somebody's image.
            return version[:2] if version[0] == 9 else ()
        return server.aliases.get(version, version)[: server.parts]

    @property
    def data_folders(self) -> list[str]:
        """Where the server may keep its files unless it is told otherwise. Empty if that is not known."""
        name = self._name_and_tag[0]
        if self.server is not _POSTGRES:
            is_official = "/" not in self.image.removeprefix("docker.io/").removeprefix("library/")
            return [_DATA_FOLDERS[name]] if is_official and name in _DATA_FOLDERS else []
        if self.pgdata is not None:
            return [self.pgdata] if self.pgdata.startswith("/") else []
        majors = (self.version[:1] or (17, 18)) if name in ("postgres", "postgis", "pgvector") else ()
        return [f"/var/lib/postgresql/{f'{each}/docker' if each >= 18 else 'data'}" for each in majors]

    @property
    def folder(self) -> str | None:
        """Where on the volume Postgres keeps its files, `..` if not on it, or None if that is not known."""
        if self.server is not _POSTGRES or len(self.data_folders) != 1 or not self.path.startswith("/"):
            return None
        inside = posixpath.relpath(self.data_folders[0], self.path)
        return ".." if inside.startswith("..") else inside

    def __str__(self) -> str:
        server, version = self.server, ".".join(map(str, self.version))
        return f"{server.title} {version}" if server and version else repr(self.image)


def mounts_of(spec: Any) -> dict[str, Mount] | None:
    """A workload's mounts by their volume sets, or None if a preview does not know them all.

    Of several containers on one volume set, the first well-known server counts.
    """
    mounts: dict[str, Mount] = {}
    try:
        for container in _known(_known(spec).get("containers") or []):
            for volume in _known(_known(container).get("volumes") or []):
                found = _VOLUME_SET.match(_known(_known(volume).get("uri", "")))
                if found and (found[1] not in mounts or mounts[found[1]].server is None):
                    mounts[found[1]] = _mount(container, volume)
    except _NotKnown:
        return None
    return mounts


class _NotKnown(Exception):
    pass


def _known(value: Any) -> Any:
    if pending(value):
        raise _NotKnown
    return value


def _mount(container: Json, volume: Json) -> Mount:
    variables = (_known(each) for each in _known(container.get("env") or []))
    pgdata = next((_known(each.get("value")) for each in variables if each.get("name") == "PGDATA"), None)
    return Mount(_known(container.get("image", "")), _known(volume.get("path", "")), pgdata)


def server_off_volume(spec: Json) -> Mount | None:
    """A server that mounts volume sets, and keeps its files on none of them.

    A container is passed over if its command, its arguments or a file in /etc may choose another folder.
    """
    for container in spec.get("containers") or ():
        with suppress(_NotKnown):
            volumes = container.get("volumes") or ()
            mounts = [_mount(container, each) for each in volumes if _VOLUME_SET.match(each.get("uri", ""))]
            if not (mounts and (folders := mounts[0].data_folders)) or container.get("command"):
                continue
            words = " ".join(map(_known, _known(container.get("args") or ())))
            is_configured = (
                _MAY_MOVE_DATA.search(words)
                or any(_known(each.get("path", "")).startswith("/etc/") for each in volumes)
                or (container.get("inheritEnv") and mounts[0].server is _POSTGRES and not mounts[0].pgdata)
            )
            is_on = any(PurePosixPath(data).is_relative_to(each.path) for data in folders for each in mounts)
            if _STARTS_SERVER.match(words) and not (is_configured or is_on):
                return mounts[0]
    return None


def why_unreadable(before: Mount, after: Mount) -> str | None:
    """Why `after` would not open the files of `before`. It completes "... holds the files of X, and"."""
    if before.server is None or before.folder == "..":
        return None
    if before.version and not _reads(before, after):
        if after.version:
            return f"{after} cannot read them"
        return f"nothing says that {after} can read them, since its tag names no version"
    if (
        before.server is _POSTGRES
        and before.version
        and ("alpine" in before.image) != ("alpine" in after.image)
    ):
        return "Alpine and Debian sort text differently, which corrupts their indexes"
    if before.folder and after.folder:
        has_moved = before.folder != after.folder
    else:
        has_moved = before.image == after.image and posixpath.normpath(before.path) != posixpath.normpath(
            after.path
        )
    return "it would look for them in another folder, and start empty" if has_moved else None


def why_no_way_back(present: Json, earlier: Json) -> str | None:
    """Why a workload must not go back from its `present` spec to an `earlier` one.

    A server that never became ready counts too, since it may have upgraded the files before it failed.
    """
    mounts = mounts_of(earlier) or {}
    for name, mount in (mounts_of(present) or {}).items():
        if name in mounts and (reason := why_unreadable(mount, mounts[name])):
            return f"volume set {name!r} may hold the files of {mount}, and {reason}"
    return None


def _reads(before: Mount, after: Mount) -> bool:
    server, old, new = before.server, before.version, after.version
    assert server is not None
    if after.server not in (None, server):
        return (server, after.server) == (_REDIS, _VALKEY) and old <= (7, 2)
    if not new:  # Somebody's own image, or `latest`.
        return server.upgrades and (server.skips_majors or after.server is None)
    common = min(len(old), len(new))
    if old[:common] == new[:common]:
        return True
    if new < old or not server.upgrades:
        return False
    if server.stops:
        return not any(old < stop < new for stop in server.stops)
    return server.skips_majors or new[0] <= old[0] + 1
