"""Pulumi's plugins in a sandbox, where one build of the Kubernetes provider can serve every version.

Pulumi warns of a provider that it finds on PATH, and looks in its plugin folder for the exact version of a
program's SDK. So the build is installed as the version beside the sandbox, and Pulumi downloads a launcher
of it from the sandbox for any other version: that of a project's own environment, or of an older state.
"""

import io
import os
import shlex
import shutil
import tarfile
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path

from cpln_sandbox.processes import LOOPBACK
from cpln_sandbox.tools.cache import cache_folder
from cpln_sandbox.tools.kubernetes_provider import PROGRAM


def prepare_plugins(plugins: Path, provider_binary: Path | None) -> None:
    """Make a plugin folder. What was downloaded before is shared, but a given provider stays private."""
    shared = cache_folder() / "pulumi-plugins"
    with suppress(OSError):  # A read-only cache still serves its tools.
        shared.mkdir(parents=True, exist_ok=True)
        if provider_binary is None:
            plugins.symlink_to(shared)
        else:
            others = shutil.ignore_patterns("resource-kubernetes-v*", "*.lock", "*.lastused")
            shutil.copytree(shared, plugins, ignore=others, copy_function=os.symlink)
    if provider_binary:
        installed = plugins / f"resource-kubernetes-v{version('pulumi-kubernetes')}"
        installed.mkdir(parents=True)
        (installed / PROGRAM).symlink_to(provider_binary)


def serve_provider(provider_binary: Path) -> str:
    """Answer every download with a plugin that starts the binary. Returns the URL."""
    plugin = _packed_launcher(provider_binary)

    class Download(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Length", str(len(plugin)))
            self.end_headers()
            self.wfile.write(plugin)

    server = ThreadingHTTPServer((LOOPBACK, 0), Download)
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    return f"http://{LOOPBACK}:{server.server_port}"


def _packed_launcher(binary: Path) -> bytes:
    script = f'#!/bin/sh\nexec {shlex.quote(str(binary))} "$@"\n'.encode()
    member = tarfile.TarInfo(PROGRAM)
    member.size, member.mode = len(script), 0o755
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(script))
    return packed.getvalue()
