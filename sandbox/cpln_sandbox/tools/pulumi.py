"""The Pulumi CLI: the user's own, else one built with Go, else Pulumi's download."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from cpln_sandbox.errors import SandboxError, last_lines
from cpln_sandbox.tools.cache import cache_folder, cached, say
from cpln_sandbox.tools.conda import install_packages

OLDEST_USABLE = (3, 200)
ENGINE_VERSION = "3.277.0"
PROVIDER_VERSION = "4.25.0"

_SDK = "github.com/pulumi/pulumi/sdk/v3"
_ENGINE = "github.com/pulumi/pulumi/pkg/v3"
_PROVIDER = "github.com/pulumi/pulumi-kubernetes/provider/v4"
_PROVIDER_REVISION = "v4.0.0-20260115033456-f47bc2d6f199"
# The provider's own main embeds generated files that its Go module lacks. It runs without them.
_PROVIDER_MAIN = f"""package main

import "{_PROVIDER}/pkg/provider"

func main() {{ provider.Serve("kubernetes", "{PROVIDER_VERSION}", []byte("{{}}"), []byte("{{}}")) }}
"""
_LANGUAGE_HOST = ("pulumi-language-python", "pulumi-language-python-exec", "pulumi-analyzer-policy-python")
_PROGRESS_EVERY_S = 20


def pulumi(*, provider: bool) -> list[Path]:
    """Folders to put on PATH. Only a built engine needs the provider beside it; the others fetch theirs."""
    if _usable_on_path():
        return []
    built = f"pulumi-{ENGINE_VERSION}"
    if not shutil.which("go") and not (cache_folder() / built / ".installed").exists():
        return [cached(f"pulumi-release-{ENGINE_VERSION}", _download)]
    folders = [cached(built, _build_engine)]
    if provider:
        folders.append(cached(f"pulumi-kubernetes-{PROVIDER_VERSION}", _build_provider))
    return folders


def _usable_on_path() -> bool:
    found = shutil.which("pulumi")
    if found is None or Path(found).is_relative_to(cache_folder()):
        return False
    with tempfile.TemporaryDirectory() as home:  # the CLI writes to its home, even for this
        env = os.environ | {"PULUMI_HOME": home, "PULUMI_SKIP_UPDATE_CHECK": "true"}
        answer = subprocess.run([found, "version"], capture_output=True, text=True, env=env)
    version = re.match(r"v?(\d+)\.(\d+)", answer.stdout)
    return version is not None and (int(version[1]), int(version[2])) >= OLDEST_USABLE


def _download(folder: Path) -> None:
    from pulumi.automation import PulumiCommand
    from semver import VersionInfo

    try:
        PulumiCommand.install(version=VersionInfo.parse(ENGINE_VERSION), root=str(folder))
    except Exception as error:  # the installer is a download and a shell script
        raise SandboxError(
            f"cannot download Pulumi {ENGINE_VERSION}: {error}. Put Pulumi "
            f"{OLDEST_USABLE[0]}.{OLDEST_USABLE[1]} or later on PATH, or Go, with which the sandbox builds it"
        ) from None


def _build_engine(folder: Path) -> None:
    version = f"v{ENGINE_VERSION}"
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch)
        (module / "go.mod").write_text(
            f"module build\ngo 1.26.6\nrequire {_ENGINE} {version}\nrequire {_SDK} {version}\n"
        )
        say("  building Pulumi with Go: about 7 minutes on 2 cores")
        stamp = f"{_SDK}/go/common/version.Version={version}"
        _go_build(module, f"{_ENGINE}/cmd/pulumi", stamp, folder / "bin/pulumi")

        # The Python language host is not published as a Go module.
        install_packages(["pulumi-sdk-python=3.125"], module / "host", only="pulumi-sdk-python")
        sdk = subprocess.check_output(["go", "mod", "download", "-json", _SDK], cwd=module, env=_go_env())
        dynamic_host = Path(json.loads(sdk)["Dir"], "python/dist/pulumi-resource-pulumi-python")
        for source in (dynamic_host, *(module / "host/bin" / name for name in _LANGUAGE_HOST)):
            shutil.copyfile(source, folder / "bin" / source.name).chmod(0o755)


def _build_provider(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch)
        (module / "go.mod").write_text(f"module build\ngo 1.24.7\nrequire {_PROVIDER} {_PROVIDER_REVISION}\n")
        (module / "main.go").write_text(_PROVIDER_MAIN)
        say("  building Pulumi's Kubernetes provider with Go: about 13 minutes on 2 cores")
        stamp = f"{_PROVIDER}/pkg/version.Version=v{PROVIDER_VERSION}"
        _go_build(module, ".", stamp, folder / "bin/pulumi-resource-kubernetes")


def _go_env() -> dict[str, str]:
    return os.environ | {"CGO_ENABLED": "0", "GOWORK": "off"}


def _go_build(module: Path, package: str, stamp: str, target: Path) -> None:
    """Build from a module of our own, because `go install` refuses modules with `replace` lines."""
    if not shutil.which("go"):
        raise SandboxError(f"building {target.name} needs Go on PATH; or put Pulumi's own release on PATH")
    command = ["go", "build", "-v", "-mod=mod", "-trimpath", "-ldflags", f"-s -w -X {stamp}"]
    lines: list[str] = []
    started = reported = time.monotonic()
    with subprocess.Popen(
        [*command, "-o", target, package], cwd=module, env=_go_env(), stderr=subprocess.PIPE, text=True
    ) as build:
        try:
            for line in build.stderr or ():
                lines.append(line)
                if (now := time.monotonic()) - reported > _PROGRESS_EVERY_S:
                    reported = now
                    say(f"  {target.name}: {len(lines)} packages fetched or compiled, {now - started:.0f} s")
        except BaseException:
            build.terminate()
            raise
    if build.returncode:
        raise SandboxError(f"Go could not build {target.name}:\n{last_lines(''.join(lines))}")
