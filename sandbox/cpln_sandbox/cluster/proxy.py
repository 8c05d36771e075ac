"""The cluster's network, as far as webhooks need one.

The API server takes this for its HTTPS proxy. So a call to `operator.controlplane.svc:443` reaches a local
process with no DNS and no root, and a call to anywhere else goes nowhere.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

from cpln_sandbox.kube import Key, KubeError
from cpln_sandbox.processes import LOOPBACK

_CONNECT = re.compile(r"CONNECT ([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.cluster\.local)?:(\d+) ")


class ServiceProxy:
    def __init__(self) -> None:
        self.route: Callable[[Key, int], Awaitable[int | None]] | None = None
        """Finds the local port behind a Service's port."""

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._handle, LOOPBACK, 0)
        return f"http://{LOOPBACK}:{self._server.sockets[0].getsockname()[1]}"

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, KubeError, asyncio.IncompleteReadError):
            asked = _CONNECT.match((await reader.readuntil(b"\r\n\r\n")).decode("latin-1"))
            if not asked or not self.route:
                writer.write(b"HTTP/1.1 502 the sandbox reaches only its own Services\r\n\r\n")
            elif not (port := await self.route((asked[2], asked[1]), int(asked[3]))):
                writer.write(f'HTTP/1.1 503 no endpoints available for service "{asked[1]}"\r\n\r\n'.encode())
            else:
                pod_reader, pod_writer = await asyncio.open_connection(LOOPBACK, port)
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await asyncio.gather(_copy(reader, pod_writer), _copy(pod_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
