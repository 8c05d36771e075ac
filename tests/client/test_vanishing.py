"""Waiting for deleted objects to go, on a fake API whose objects go when the test says so."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from cpln_components.client import ApiError, vanishing
from cpln_components.client.vanishing import Vanishing, wait_until_gone

PATHS = [f"/org/acme/gvc/shop/workload/app-{number}" for number in range(20)]


class Api:
    def __init__(self, may_list=True):
        self.present, self.may_list = set(PATHS), may_list
        self.reads, self.was_asked = [], Event()

    def find(self, path):
        self.reads.append(path)
        self.was_asked.set()
        return {"name": path} if path in self.present else None

    def list(self, collection):
        if not self.may_list:
            raise ApiError(f"GET {collection}", 403, "no", "", None)
        return [{"name": path.rpartition("/")[2]} for path in sorted(self.present)]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(vanishing, "_FIRST_PAUSE_S", 0.001)
    monkeypatch.setattr(vanishing, "_LONGEST_PAUSE_S", 0.001)


@pytest.mark.parametrize("may_list", [True, False])
def test_one_thread_waits_for_all_even_if_they_go_out_of_order(may_list):
    api, deleted, straggler = Api(may_list), Vanishing(), PATHS[7]
    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(deleted.watch, api, PATHS[0])
        api.was_asked.wait()
        for path in PATHS[1:]:
            deleted.watch(api, path)  # it returns, although the object is still there
        api.present = {straggler}
        while straggler not in api.reads and not watcher.done():
            pass
        assert not watcher.done()
        api.present = set()
    watcher.result()
    assert (len(set(api.reads)) < 5) == may_list


def test_the_next_deletion_finds_a_new_watcher():
    api, deleted = Api(), Vanishing()
    api.present = set()
    for path in PATHS[:2]:
        deleted.watch(api, path)
    assert api.reads == PATHS[:2]


def test_an_object_that_stays_is_given_up_on(monkeypatch):
    monkeypatch.setattr(vanishing, "_LONGEST_WAIT_S", 0.02)
    api = Api()
    wait_until_gone(api, PATHS[:1])
    assert set(api.reads) == {PATHS[0]}
