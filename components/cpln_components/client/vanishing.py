"""Waiting for deleted objects. Control Plane answers a DELETE at once, and removes some kinds later."""

import time
from contextlib import suppress
from threading import Lock

from cpln_components.client.errors import ApiError
from cpln_components.client.rest import Client

_LONGEST_WAIT_S = 15
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 1


class Vanishing:
    """Lets one thread wait for what many have deleted, so that the others can go on. Safe to share."""

    def __init__(self) -> None:
        self._deleted: list[str] = []
        self._is_watched = False
        self._lock = Lock()

    def watch(self, client: Client, path: str) -> None:
        """Adds a deleted object to those being watched, and waits for them all to vanish.

        If another thread is watching already, this returns at once, and that thread waits for this object
        too.
        """
        with self._lock:
            self._deleted.append(path)
            if self._is_watched:
                return
            self._is_watched = True
        try:
            while not self._saw_all_go(client):
                pass
        except BaseException:
            self._is_watched = False
            raise

    def _saw_all_go(self, client: Client) -> bool:
        """Waits for one round, and returns whether no deleted object is left to watch.

        While deletions keep coming, only the newest is polled. Once they stop, all are.
        """
        paths = self._deleted.copy()
        wait_until_gone(client, paths[-1:])
        if self._deleted != paths:
            return False
        wait_until_gone(client, _still_listed(client, paths[:-1]))
        with self._lock:
            del self._deleted[: len(paths)]
            self._is_watched = bool(self._deleted)
            return not self._is_watched


def wait_until_gone(client: Client, paths: list[str]) -> None:
    """Waits for deleted objects to vanish.

    After a while it gives up without an error, since the deletions themselves were accepted.
    """
    give_up_at, pause_s = time.monotonic() + _LONGEST_WAIT_S, _FIRST_PAUSE_S
    while paths and time.monotonic() < give_up_at:
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)
        if not client.find(paths[-1]):  # The last to be deleted is likely to be the last to go.
            paths = _still_listed(client, paths[:-1])


def _still_listed(client: Client, paths: list[str]) -> list[str]:
    """The paths that their collections still list.

    The caller has just read each object, so the token may view them and a list would not hide them.
    """
    remaining = set(paths)
    for collection in {path.rpartition("/")[0] for path in paths}:
        with suppress(ApiError):  # If the list fails, its objects are polled one by one.
            listed = {f"{collection}/{item['name']}" for item in client.list(collection)}
            remaining -= {path for path in paths if path.rpartition("/")[0] == collection} - listed
    return [path for path in paths if path in remaining]
