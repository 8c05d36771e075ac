"""The controller's settings, all from the environment."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"
LOG_LEVEL_FILE = "/etc/config-logging/level"
LOG_LEVELS = ("debug", "info", "warn", "error")
PORT = 8080
RESYNC_S = 600


class SettingsError(Exception):
    """The environment is not one that the controller can run in."""


@dataclass(frozen=True)
class Settings:
    server: str
    service_account_dir: Path
    namespaces: tuple[str, ...]  # Empty means the whole cluster.
    host: str | None  # None means every address.
    port: int
    log_level_file: Path
    resync_s: int

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> Self:
        api_host = env.get("KUBERNETES_SERVICE_HOST")
        if not api_host:
            raise SettingsError("KUBERNETES_SERVICE_HOST is not set: run the controller in a pod")
        account = Path(env.get("LABELER_SERVICE_ACCOUNT_DIR", SERVICE_ACCOUNT_DIR))
        if not (account / "token").is_file():
            raise SettingsError(f"{account} has no token: mount the pod's service account there")
        api_host = f"[{api_host}]" if ":" in api_host else api_host
        host = env.get("LABELER_HOST") or "127.0.0.1"
        return cls(
            server=f"https://{api_host}:{_number(env, 'KUBERNETES_SERVICE_PORT', 443, 1, 65535)}",
            service_account_dir=account,
            namespaces=tuple(env.get("LABELER_NAMESPACES", "").replace(",", " ").split()),
            host=None if host == "*" else host,
            port=_number(env, "LABELER_PORT", PORT, 0, 65535),
            log_level_file=Path(env.get("LABELER_LOG_LEVEL_FILE", LOG_LEVEL_FILE)),
            resync_s=_number(env, "LABELER_RESYNC_S", RESYNC_S, 1, 86400),
        )

    @property
    def ca_file(self) -> Path:
        return self.service_account_dir / "ca.crt"

    def token(self) -> str:
        """The service account's token. It is read each time, because the kubelet renews the file."""
        return (self.service_account_dir / "token").read_text().strip()


def _number(env: Mapping[str, str], name: str, default: int, low: int, high: int) -> int:
    text = env.get(name, str(default)).strip()
    if not (text.isdecimal() and low <= int(text) <= high):
        raise SettingsError(f"{name} is {text!r}: give a whole number from {low} to {high}")
    return int(text)
