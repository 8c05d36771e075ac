"""JSON log lines, at the level that the ConfigMap `config-logging` names."""

import asyncio
import logging
from pathlib import Path

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

from .settings import LOG_LEVELS

log = logging.getLogger("labeler")

_LEVELS = dict(zip(LOG_LEVELS, (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR), strict=True))
_POLL_S = 1


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(
            "%(levelname)s %(name)s %(message)s",
            rename_fields={"levelname": "severity", "name": "logger"},
            reserved_attrs=[*RESERVED_ATTRS, "settings", "k8s_skip"],  # kopf adds these two to its records.
            timestamp=True,
        )
    )
    # kopf logs a line for every event that it handles, so libraries log only warnings and errors.
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)


def read_level(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip().lower() or "info"
    except OSError:
        return "info"


def set_level(name: str) -> None:
    level = _LEVELS.get(name, logging.INFO)
    log.setLevel(level)
    logging.getLogger().setLevel(max(level, logging.WARNING))
    if name not in _LEVELS:
        log.warning(f"config-logging: level {name!r} is not one of {', '.join(LOG_LEVELS)}; using info")


async def follow_level(file: Path, current: str) -> None:
    """Polls the file for a new log level.

    The kubelet rewrites it when the ConfigMap changes, so a new level needs no restart.
    """
    while True:
        await asyncio.sleep(_POLL_S)
        if (name := read_level(file)) != current:
            set_level(current := name)
