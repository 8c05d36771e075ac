"""HTTPS servers for the stand-ins that the API server calls."""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from cpln_sandbox.kube import Object
from cpln_sandbox.processes import LOOPBACK

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


@asynccontextmanager
async def https_server(
    handler: Handler, cert: Path, key: Path | None = None, port: int = 0
) -> AsyncIterator[int]:
    """Serve on loopback for the length of the block, which gets the port."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(cert, key)
    runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, port, ssl_context=context).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def admission_webhook(decide: Callable[[Object], Object]) -> Handler:
    """A webhook that allows everything. `decide` may add to the response, given the request."""

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        review = await request.clone(client_max_size=2**24).json()
        asked = review.pop("request")
        return web.json_response(
            review | {"response": {"uid": asked["uid"], "allowed": True, **decide(asked)}}
        )

    return handle
