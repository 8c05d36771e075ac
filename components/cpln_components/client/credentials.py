"""Finds the endpoint and token: explicit settings, then the environment, then the CLI's profile."""

import base64
import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cpln_components.errors import CplnError

DEFAULT_ENDPOINT = "https://api.cpln.io"


class NoCredentials(CplnError):
    """No token is set anywhere. A preview catches this and carries on without a token."""


@dataclass(frozen=True)
class Credentials:
    endpoint: str
    token: str = field(repr=False)
    login: str | None = field(default=None, compare=False)
    """The profile whose login gave the token. Such a token expires within the hour, and a key does not."""

    def renewed(self) -> "Credentials":
        """The credentials with the token that the login gives now, which may be the same one."""
        token = _login_token(_profile(self.login)) if self.login else None
        return replace(self, token=bare_token(token)) if token else self

    @property
    def service_account(self) -> tuple[str, str] | None:
        """The org and account that a service-account key names; None for a user's token."""
        try:
            named = base64.urlsafe_b64decode(self.token.split(".")[1] + "==").decode()
            org, account, _ = named.split(".", 2)
        except (IndexError, ValueError):
            return None
        return (org, account) if self.token.startswith("s") else None


def find_credentials(
    *, token: str | None = None, endpoint: str | None = None, profile: str | None = None
) -> Credentials:
    """Raises `NoCredentials` if there is no token. An empty setting counts as unset."""
    token, login = token or os.environ.get("CPLN_TOKEN"), None
    if not token:
        saved = _profile(profile)
        token = saved.get("request", {}).get("token")
        if not token:
            token, login = _login_token(saved), saved.get("name")
    if not token:
        raise NoCredentials(
            "No Control Plane credentials. Set CPLN_TOKEN to a service-account key, run "
            "`pulumi config set --secret cpln:token`, or log in with `cpln login`."
        )
    return Credentials(find_endpoint(endpoint=endpoint, profile=profile), bare_token(str(token)), login)


def find_endpoint(*, endpoint: str | None = None, profile: str | None = None) -> str:
    endpoint = (
        endpoint
        or os.environ.get("CPLN_ENDPOINT")
        or _profile(profile).get("request", {}).get("endpoint")
        or DEFAULT_ENDPOINT
    )
    endpoint = endpoint.strip().rstrip("/")
    if urlsplit(endpoint).scheme not in ("http", "https"):
        raise CplnError(
            f"The Control Plane endpoint {endpoint!r} is no URL. Write it like {DEFAULT_ENDPOINT}."
        )
    return endpoint


def bare_token(token: str) -> str:
    """A token as people paste it, without the `Bearer` prefix or the final newline."""
    token = token.strip().removeprefix("Bearer ").strip()
    if not (token.isascii() and token.isprintable()):
        raise CplnError("The Control Plane token holds a line break or a non-ASCII character. Copy it again.")
    return token


def _profile(name: str | None) -> dict[str, Any]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folder = Path(os.environ.get("CPLN_HOME") or config / "cpln") / "profiles"
    names = sorted(path.stem for path in folder.glob("*.json"))
    name = name or os.environ.get("CPLN_PROFILE")
    if not name and (folder / "default").is_file():
        name = (folder / "default").read_text(encoding="utf-8-sig").strip()
    if not name and len(names) == 1:
        name = names[0]
    if not name:
        return {}
    if name not in names:
        raise CplnError(
            f"The Control Plane profile {name!r} does not exist in {folder}. "
            f"Choose one of: {', '.join(names) or '(none; run `cpln login`)'}."
        )
    path = folder / f"{name}.json"
    try:
        return {**json.loads(path.read_bytes()), "name": name}
    except (ValueError, TypeError):
        raise CplnError(f"The profile {path} is not a JSON object. Run `cpln login {name}` again.") from None


def _login_token(profile: dict[str, Any]) -> str | None:
    """The token of a person's login, or None if the profile has none.

    A login expires within the hour and only the CLI can renew it, so the CLI is asked if it is installed.
    """
    login: str | None = profile.get("authInfo", {}).get("accessToken")
    if not login or not (cli := shutil.which("cpln")):
        return login
    done = subprocess.run([cli, "profile", "token", profile["name"]], capture_output=True, text=True)
    if done.returncode or done.stdout.strip() in ("", "<no token>"):
        raise CplnError(f"The login of profile {profile['name']!r} has expired. Run `cpln login`.")
    return done.stdout
