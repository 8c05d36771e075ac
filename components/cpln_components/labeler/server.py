"""The probes and the metrics, on one port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from .logs import log
from .settings import SettingsError


@asynccontextmanager
async def serve(host: str | None, port: int, ready: asyncio.Event) -> AsyncIterator[None]:
    """Serves the probes and the metrics.

    It answers from the event loop that does the work, so a stuck controller fails its liveness probe.
    """

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok") if ready.is_set() else web.Response(status=503, text="starting")

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    app.router.add_get("/metrics", make_aiohttp_handler())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SettingsError(f"cannot listen: {error}; set LABELER_HOST or LABELER_PORT") from None
        log.info("Serving probes and metrics", extra={"host": host or "*", "port": runner.addresses[0][1]})
        yield
    finally:
        await runner.cleanup()
