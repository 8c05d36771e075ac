"""Connects kopf's watches to one reconciler per namespace.

Only kopf's event handlers are used: its other kinds put annotations or finalizers on what they watch.
"""

import asyncio
import itertools
from typing import Any, cast

import kopf

from . import logs
from .api import GROUP, PAGE_SIZE, PLURAL, VERSION, Api, ApiError, is_live
from .logs import log
from .plan import Deployment, Json, next_write
from .reconciler import Reconciler
from .server import serve
from .settings import Settings

_NAME = "label-controller"
_RECONNECT_S = 2
_LAST_PASS_S = 50  # The time for a last pass at shutdown, within the pod's grace period.


class Controller:
    def __init__(self, settings: Settings, api: Api) -> None:
        self._settings = settings
        self._api = api
        self._reconcilers: dict[str, Reconciler] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._annotations: dict[str, Json] = {}

    def registry(self) -> kopf.OperatorRegistry:
        registry = kopf.OperatorRegistry()
        kopf.on.login(registry=registry)(self._login)
        kopf.on.startup(registry=registry)(self._wait_for_access)
        kopf.on.cleanup(registry=registry)(self._finish)
        kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)(self._on_labeler)
        kopf.on.event("apps", "v1", "deployments", registry=registry)(self._on_deployment)
        return registry

    async def _login(self, **_: Any) -> kopf.ConnectionInfo:
        settings = self._settings
        return kopf.ConnectionInfo(server=settings.server, ca_path=settings.ca_file, token=settings.token())

    async def _wait_for_access(self, **_: Any) -> None:
        """Waits until Labelers can be listed.

        kopf looks for the CRD only once, and would idle for ever if it came a moment later. One namespace
        that answers is enough, because a deleted one must not hold up the others.
        """
        while True:
            for namespace in self._settings.namespaces or (None,):
                try:
                    await self._api.check_access(namespace)
                except ApiError as error:
                    log.warning(f"Cannot list Labelers yet: {error}", extra={"namespace": namespace})
                else:
                    log.info("Started", extra={"namespaces": self._settings.namespaces or "all"})
                    return
            await asyncio.sleep(_RECONNECT_S)

    async def _on_labeler(self, event: kopf.RawEvent, **_: Any) -> None:
        metadata: Json = event["object"]["metadata"]
        reconciler = self._reconciler(metadata["namespace"])
        annotations = metadata.get("annotations", {})
        before = self._annotations.pop(metadata["uid"], None)
        if event["type"] != "DELETED":
            self._annotations[metadata["uid"]] = annotations
        # A new annotation is how people ask for a full pass. The reconciler sees a new spec by itself.
        if event["type"] is None or before not in (None, annotations):
            reconciler.look_at_everything()
        else:
            reconciler.look_at_labelers()

    async def _on_deployment(self, event: kopf.RawEvent, **_: Any) -> None:
        metadata: Json = event["object"]["metadata"]
        deployment = Deployment.from_metadata(metadata)
        live = event["type"] != "DELETED" and is_live(metadata)
        reconciler = self._reconcilers.get(metadata["namespace"])
        if reconciler is None:
            if live and next_write(deployment, ()):  # It has labels from a pruning Labeler that is gone.
                self._reconciler(metadata["namespace"])
        elif event["type"] is None:  # kopf lists again after a gap in the watch, which may hide deletions.
            reconciler.look_at_everything()
        else:
            reconciler.notice(deployment, live=live)

    def _reconciler(self, namespace: str) -> Reconciler:
        if namespace not in self._reconcilers:
            self._reconcilers[namespace] = Reconciler(namespace, self._api, _post, self._settings.resync_s)
            task = asyncio.create_task(self._reconcile(namespace))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return self._reconcilers[namespace]

    async def _reconcile(self, namespace: str) -> None:
        try:
            await self._reconcilers[namespace].run()
        finally:
            del self._reconcilers[namespace]

    async def _finish(self, **_: Any) -> None:
        for reconciler in self._reconcilers.values():
            reconciler.stop()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_LAST_PASS_S)


def _post(labeler: Json, /, *, type: str, reason: str, message: str) -> None:
    kopf.event(kopf.Body(cast(kopf.RawBody, labeler)), type=type, reason=reason, message=message)


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # Watching namespaces and CRDs would take cluster-wide rights.
    settings.networking.error_backoffs = itertools.repeat(_RECONNECT_S)  # Retry through any outage.
    settings.networking.connect_timeout = 10
    settings.watching.chunk_size = PAGE_SIZE
    settings.queueing.idle_timeout = 0.1  # An idle worker keeps its object's last event in memory.
    settings.posting.reporting_component = settings.posting.reporting_instance = _NAME
    settings.posting.event_name_prefix = "labeler-"
    return settings


async def run(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    level = logs.read_level(settings.log_level_file)
    logs.set_level(level)
    ready = asyncio.Event()
    async with serve(settings.host, settings.port, ready):
        api = Api(settings)
        following = asyncio.create_task(logs.follow_level(settings.log_level_file, level))
        try:
            await kopf.operator(
                registry=Controller(settings, api).registry(),
                settings=_kopf_settings(),
                standalone=True,
                # Without this kopf asks for the user's name, and the pod's user has none.
                identity=cast(Any, _NAME),
                clusterwide=not settings.namespaces,
                namespaces=settings.namespaces,
                ready_flag=ready,
            )
        finally:
            following.cancel()
            await api.close()
