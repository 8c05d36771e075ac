"""The workload-status websocket: a frame tells the client to read a workload's deployments again."""

import asyncio
from contextlib import ExitStack, suppress
from functools import partial
from uuid import uuid4

from starlette.websockets import WebSocket, WebSocketDisconnect

from cpln_sandbox.api.access import Caller, live_key
from cpln_sandbox.api.links import Address
from cpln_sandbox.api.replies import Refusal, timestamp
from cpln_sandbox.api.state import World
from cpln_sandbox.api.trees import each

# The real service sends no frame when a client registers. A real rollout lasts long enough to send several
# afterwards, but the sandbox's may be over before the client has connected. So one late frame is sent in
# their place.
LATE_FRAME_S = 1.0


async def watch(world: World, socket: WebSocket, token: str) -> None:
    if not live_key(world, token):
        await socket.close(1008)
        return
    await socket.accept()
    changed: asyncio.Queue[Address] = asyncio.Queue()
    with ExitStack() as cleanup, suppress(WebSocketDisconnect):
        cleanup.callback(asyncio.create_task(_send_frames(socket, changed)).cancel)
        try:
            async for registration in socket.iter_json():
                for interest in each(registration, "interests.[]", dict):
                    at = Address(
                        str(interest["org"]), "workload", str(interest["workload"]), str(interest["gvc"])
                    )
                    caller = Caller.of(world, token, at.org)
                    caller.require("view", at)
                    watcher = partial(changed.put_nowait, at)
                    caller.org.watchers[at].add(watcher)
                    cleanup.callback(caller.org.watchers[at].discard, watcher)
                    cleanup.callback(asyncio.get_running_loop().call_later(LATE_FRAME_S, watcher).cancel)
        except (Refusal, KeyError, ValueError):
            await socket.close(1008)


async def _send_frames(socket: WebSocket, changed: asyncio.Queue[Address]) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # The socket closed between a change and its frame.
        while at := await changed.get():
            data = {"org": at.org, "gvc": at.gvc, "workload": at.name}
            await socket.send_json(
                {"data": data, "eventType": "deployment", "id": str(uuid4()), "timestamp": timestamp()}
            )
