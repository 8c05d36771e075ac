"""What each volume, bind, secret and config becomes: a volume set, a mounted secret, or a note."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from cpln_components.commands.codegen.compose.app import App, Content, Files, Names, Service, Storage
from cpln_components.commands.codegen.compose.docker import image_volumes
from cpln_components.commands.codegen.compose.known_images import data_folder
from cpln_components.errors import CplnError
from cpln_components.models.values import Json

_MOST_MOUNTS, _MOST_FILES, _MOST_BYTES = 15, 50, 2**19
_RESERVED = ("/", "/dev", "/dev/log", "/dev/shm", "/tmp", "/var", "/var/log")
_OF_THE_HOST = re.compile(
    r"/(etc|proc|sys|dev|run|var/run|var/log|var/lib/docker|lib|usr(?!/local/(?!s?bin|lib|share)))(/|$)|/$|.*\.sock$"
)
_OF_THE_SYSTEM = re.compile(r"/(etc|run|tmp|sys|var/run|var/log|var/cache)(/|$)")
_DATA = re.compile(r"(?i)(?<![a-z])(\w*data|volumes?|storage|uploads?|media|logs?|backups?|cache)(?![a-z])")
_CONFIG = re.compile(
    r"^/etc/|(?<![a-z])(\w*config|conf|initdb\.d|init|scripts?|templates?|provisioning)(?![a-z])"
)
_FILE_NAME = re.compile(r".*(\.(?!d$)[a-z]{1,10}|[a-z]file)$")
_DATABASE_FILES = (".db", ".sqlite", ".sqlite3")
_PACKAGES = ("node_modules", ".venv", "venv", "vendor", "bundle")
_POSTGRES_DATA = "/var/lib/postgresql/data"
_Wanted = dict[str, "_Data | Files | Content"]


@dataclass(frozen=True)
class _Data:
    """Something to keep. Mounts with the same `source` share it."""

    source: str
    name: str
    is_anonymous: bool = False
    """Each replica then has its own."""


def plan_mounts(app: App) -> None:
    _lend_volumes(app)
    binds = [each for service in app.services for each in service.rest["volumes"] if each["type"] == "bind"]
    written = {each["source"] for each in binds if not each.get("read_only")}
    for bind in binds:  # What one service writes is data to those that only read it.
        bind["read_only"] = bind["source"] not in written
    wanted = {service: _fitting(app, service, dict(_wanted(app, service))) for service in app.services}
    uses: Counter[str] = Counter()
    for service, mounts in wanted.items():
        for source, is_own in {(e.source, e.is_anonymous) for e in mounts.values() if isinstance(e, _Data)}:
            uses[source] += 2 if service.is_job or (service.replicas > 1 and not is_own) else 1
    names, sets = Names("-", 40), dict[str, Storage]()
    for service, mounts in wanted.items():
        for target, each in mounts.items():
            if isinstance(each, _Data):
                if each.source not in sets:
                    sets[each.source] = Storage(names.new(each.name, "data"), is_shared=uses[each.source] > 1)
                service.mounts[target] = sets[each.source]
            else:
                service.mounts[target] = each
    app.data_folders = [Path(source) for source in sets if Path(source).is_absolute()]
    if sets:
        app.note(
            None,
            "Volume sets start empty, and hide what an image has at their path. Copy in what must be there.",
        )
    if shared := ", ".join(each.name for each in sets.values() if each.is_shared):
        app.note(
            None,
            f"A job or several containers use {shared}, which is therefore shared, and has no snapshots.",
        )


def make_room_for_postgres(service: Service) -> None:
    """A new volume holds `lost+found`, and Postgres makes a database only in an empty folder."""
    folder = service.env.get("PGDATA", _POSTGRES_DATA)
    if service.known.ports == (5432,) and isinstance(service.mounts.get(folder), Storage):
        service.env["PGDATA"] = f"{folder}/pgdata"


def content_of(app: App, key: str, name: str) -> str:
    """The text of one of the top-level `secrets` or `configs`. A secret's is a mark."""
    defined = app.rest[key][name]
    if "content" in defined:
        return str(defined["content"])
    path = Path(defined.get("file", ""))
    return app.secret(name, path.read_text(encoding="utf-8") if path.is_file() else None)


def mounted_texts(service: Service) -> Iterator[str]:
    """What the repository's files hold that the service mounts."""
    for each in service.mounts.values():
        if isinstance(each, Files) and not each.is_binary:
            files = [each.path] if each.path.is_file() else _files_in(each.path)
            yield from (file.read_text(encoding="utf-8") for file in files)


def _files_in(folder: Path) -> Iterator[Path]:
    """The files in and below a folder, without hidden ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, paths)


def _lend_volumes(app: App) -> None:
    for service in app.services:
        for volume in service.rest.get("volumes", ()):
            volume["owner"] = service.name
    for service in app.services:
        lenders = [each.partition(":")[0] for each in service.take("volumes_from") or ()]
        lent = [
            volume for each in app.services if each.name in lenders for volume in each.rest.get("volumes", ())
        ]
        service.rest["volumes"] = [*lent, *service.rest.get("volumes", ())]


def _wanted(app: App, service: Service) -> Iterator[tuple[str, _Data | Files | Content]]:
    volumes = service.take("volumes")
    for own in () if service.is_job else _declared_volumes(app, service):
        folders = [each["target"] for each in volumes if not Path(each.get("source", "")).is_file()]
        if not any(_overlap(own, each) for each in folders):
            volumes.append({"type": "volume", "target": own, "owner": service.name})
    code = [each["target"] for each in volumes if each["type"] == "bind" and _is_code(app, service, each)]
    for volume in volumes:
        target = str(PurePosixPath(volume["target"]))
        if volume["target"] in code or (
            service.build is not None and PurePosixPath(target).name in _PACKAGES
        ):
            app.note(
                service, f"{target} is not mounted, since that is for development. The image must hold it."
            )
        elif volume["type"] == "bind":
            yield from _bind(app, service, volume, target)
        elif volume["type"] == "volume":
            if name := volume.get("source"):
                yield target, _Data(name, name)
            else:
                name = f"{volume['owner']}-{PurePosixPath(target).name}"
                yield target, _Data(f"{volume['owner']}:{target}", name, is_anonymous=True)
            if volume.get("volume", {}).get("subpath"):
                app.note(
                    service, f"{target} gets its whole volume, not a subpath. Adjust the service's paths."
                )
        else:
            app.note(
                service,
                f"The {volume['type']} mount {target} is left out. The container's own disk is there.",
            )
    for key, folder in (("secrets", "/run/secrets"), ("configs", "/")):
        for use in service.take(key) or ():
            name, target = use["source"], str(PurePosixPath(folder, use.get("target") or use["source"]))
            path = Path(app.rest[key][name].get("file", ""))
            if path.is_file() and (key == "configs" or _is_binary(path)):
                yield target, Files(path, _is_binary(path))
            else:
                yield target, Content(name, content_of(app, key, name))
            if use.keys() & {"uid", "gid", "mode"}:
                app.note(
                    service,
                    f"{target} gets no owner or mode of its own. Copy it at the start if it needs one.",
                )


def _declared_volumes(app: App, service: Service) -> Iterator[str]:
    """The data folders that its image declares. Docker keeps those unasked, and the platform does not."""
    own = data_folder(service.image or "")
    if own:
        yield service.env.get("PGDATA", own) if own == _POSTGRES_DATA else own
    elif own is None and service.known.ports != (6379,):
        yield from _volumes_of_pulled_image(app, service)
    for folder in service.declared_volumes:
        if _holds_data({"source": folder, "target": folder}):
            yield folder
        else:  # A volume set would hide the files that the image has there.
            app.note(service, f"Its Dockerfile's VOLUME {folder} is kept only if the Compose file mounts it.")


def _volumes_of_pulled_image(app: App, service: Service) -> Iterator[str]:
    folders = image_volumes(service.image) if service.image else None
    if folders is None:
        app.note(
            service,
            "Its image is not on this machine, and data in a VOLUME of the image's own is lost at a restart. "
            "Pull it and convert again, or give each such folder a volume.",
        )
    for folder in folders or ():
        if _OF_THE_SYSTEM.match(folder):  # A volume set would hide the files that the image has there.
            app.note(service, f"Its image's VOLUME {folder} is kept only if the Compose file mounts it.")
        else:
            yield folder


def _is_code(app: App, service: Service, bind: Json) -> bool:
    """Whether it puts the source that the image is built from, or a part of that, over the image's copy."""
    source = Path(bind["source"])
    if service.build is None:
        if source == app.folder and str(service.rest.get("working_dir", "")).startswith(bind["target"]):
            raise CplnError(
                f"service {service.name}: runs the code in a mounted folder, which cannot be deployed. "
                "Give it a Dockerfile that copies the code, and a build."
            )
        return False
    context = Path(service.build["context"])
    if source == context or (context.is_relative_to(source) and source.is_relative_to(app.folder)):
        return True
    is_part = source.is_relative_to(context) and source.is_dir() and any(_files_in(source))
    return is_part and not _holds_data(bind) and not _CONFIG.search(bind["target"])


def _holds_data(bind: Json) -> bool:
    """Whether it is writable, and named as data is."""
    target, name = bind["target"], Path(bind["source"]).name
    is_named_so = _DATA.search(f"{name} {target}") or (
        target.startswith("/var/lib/") and not _CONFIG.search(target)
    )
    return not bind.get("read_only") and bool(
        is_named_so or _DATA.fullmatch(Path(bind["source"]).parent.name)
    )


def _bind(app: App, service: Service, bind: Json, target: str) -> Iterator[tuple[str, _Data | Files]]:
    source = Path(bind["source"])
    shown, is_writable = app.shown(source), not bind.get("read_only")
    data = _Data(
        str(source), source.name if service.label in source.name else f"{service.label}-{source.name}"
    )
    is_file = source.is_file() or (
        not source.exists() and _FILE_NAME.match(source.name) and _FILE_NAME.match(target)
    )
    if not source.is_relative_to(_repository(app.folder)):
        if is_file or not is_writable or _OF_THE_HOST.match(str(source)):
            app.note(
                service,
                f"{shown} is the host's, and is not mounted. Give data a named volume, and a file a Secret.",
            )
        else:
            yield target, data
    elif is_file and (
        source.suffix in _DATABASE_FILES or (source.exists() and source.stat().st_size > _MOST_BYTES)
    ):
        raise CplnError(
            f"service {service.name}: {shown} is a database or a large file, and a mounted file is a small, "
            "read-only secret. Mount its folder instead, or copy it into the image."
        )
    elif is_file:
        if not source.exists():
            app.note(service, f"There is no {shown} to mount. The preview fails until there is.")
        yield target, Files(source, source.exists() and _is_binary(source))
    else:
        files = list(islice(_files_in(source), _MOST_FILES + 1))
        is_small = len(files) <= _MOST_FILES and sum(file.stat().st_size for file in files) <= _MOST_BYTES
        if _holds_data(bind) or (is_writable and not files and not re.search(r"^/etc/|initdb", target)):
            yield target, data
        elif not files:
            app.note(service, f"{shown} has no files, and is not mounted. Fill it, and convert again.")
        elif is_small and all(file.parent == source and _is_key(file) for file in files):
            yield target, Files(source)
        elif is_small and len(files) <= _MOST_MOUNTS // 2:
            for file in files:
                yield f"{target}/{file.relative_to(source).as_posix()}", Files(file, _is_binary(file))
        elif is_writable and not _CONFIG.search(target):
            app.note(
                service,
                f"{shown} is taken for data. If the service needs its files, copy them into an image.",
            )
            yield target, data
        else:
            app.note(
                service, f"{shown} holds too much for a secret, and is not mounted. Copy it into an image."
            )


def _fitting(app: App, service: Service, wanted: _Wanted) -> _Wanted:
    """Those that Control Plane can mount together. Data goes before files, and a folder before its parts."""
    kept: _Wanted = {}
    for target in sorted(wanted, key=lambda each: (not isinstance(wanted[each], _Data), len(each))):
        clash = next((each for each in kept if _overlap(each, target)), None)
        if target in _RESERVED:
            app.note(
                service, f"Nothing can be mounted at {target}. Keep what must last in a folder below it."
            )
        elif clash and isinstance(wanted[target], _Data):
            app.note(service, f"Mounts cannot nest, so {target} is a folder on the volume at {clash}.")
        elif clash:
            app.note(service, f"Mounts cannot nest, so {target} is left out for {clash}. Mount it elsewhere.")
        elif len(kept) == _MOST_MOUNTS:
            raise CplnError(
                f"service {service.name}: has more than {_MOST_MOUNTS} mounts. Put some in its image."
            )
        else:
            kept[target] = wanted[target]
    return {target: each for target, each in wanted.items() if target in kept}


def _overlap(one: str, other: str) -> bool:
    return PurePosixPath(one).is_relative_to(other) or PurePosixPath(other).is_relative_to(one)


def _repository(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def _is_key(file: Path) -> bool:
    return bool(re.fullmatch(r"[-.\w]+", file.name, re.ASCII)) and not _is_binary(file)


def _is_binary(file: Path) -> bool:
    try:
        return "\0" in file.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        return True
