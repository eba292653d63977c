"""The bound on loaded models, with stand-ins that only note when they are open."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from seq2seq_online.errors import StateError
from seq2seq_online.server.replies import RequestError, failure
from seq2seq_online.server.store import pool
from seq2seq_online.startup import return_freed_memory


class Shelf:
    def __init__(self):
        self.open, self.most = [], 0

    def load(self, id):
        if id < 0:
            raise StateError("damaged")
        assert id not in self.open
        self.open.append(id)
        self.most = max(self.most, len(self.open))
        time.sleep(0.001)
        return StandIn(self, id)


class StandIn:
    def __init__(self, shelf, id):
        self.shelf, self.id = shelf, id

    def close(self):
        time.sleep(0.001)
        self.shelf.open.remove(self.id)


@pytest.fixture
def shelf():
    return Shelf()


def test_the_model_used_longest_ago_makes_room(shelf):
    models = pool.Pool(shelf.load, 2)
    for id in 1, 2, 1, 3:
        with models.use(id):
            pass
    assert shelf.open == [1, 3]


def test_a_model_that_is_used_in_passing_takes_no_others_place(shelf):
    models = pool.Pool(shelf.load, 2)
    for id, left in [(1, [1]), (10, [1, 10]), (11, [1, 10]), (2, [1, 2]), (12, [1, 2])]:
        with models.use(id, in_passing=id >= 10):
            pass
        assert shelf.open == left


def test_idle_models_are_closed_while_the_process_holds_too_much(shelf, monkeypatch):
    costs = dict.fromkeys(range(1, 6), 10)
    monkeypatch.setattr(pool, "resident_bytes", lambda: sum(costs[id] for id in shelf.open))
    models = pool.Pool(shelf.load, 100, ram=100)
    with models.use(1):
        for id in 2, 3, 4, 5:
            with models.use(id):
                pass
        assert shelf.open == [1, 2, 3, 4, 5]
        costs[5] = 80  # it has learnt
        with models.use(2):
            assert shelf.open == [1, 2, 5]
        costs[1] = 500  # and one that is in use stays, whatever it costs
        with models.use(2):
            assert shelf.open == [1, 2]


def test_freed_memory_is_returned_now_and_then(shelf, monkeypatch):
    now, returned = 0, []
    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(pool, "return_freed_memory", lambda: returned.append(now))
    models = pool.Pool(shelf.load, 1, ram=1e15)
    for now in 1, 9, 11, 12, 25:  # noqa: B007
        with models.use(1):
            pass
    assert returned == [11, 25]


def test_the_ram_that_is_measured_rises_with_what_is_held():
    return_freed_memory()
    before = pool.resident_bytes()
    held = b"x" * 50_000_000
    assert pool.resident_bytes() - before == pytest.approx(len(held), rel=0.2)
    del held
    return_freed_memory()
    assert pool.resident_bytes() - before < 10_000_000


def test_a_containers_limit_counts_as_the_machines_ram(shelf, monkeypatch, tmp_path):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "some").write_text("300\n")
    monkeypatch.setattr(pool, "_CONTAINER_LIMITS", [tmp_path / n for n in ("none", "some", "gone")])
    monkeypatch.setattr(pool, "resident_bytes", lambda: 70 * len(shelf.open))
    models = pool.Pool(shelf.load, 100)
    for id in 1, 2, 3, 4:
        with models.use(id):
            pass
    assert shelf.open == [2, 3, 4]


@pytest.mark.parametrize("ram", [None, 1])
def test_threads_never_exceed_the_bound_or_see_a_closed_model(shelf, monkeypatch, ram):
    monkeypatch.setattr(pool, "return_freed_memory", lambda: None)  # slow beside TensorFlow
    models = pool.Pool(shelf.load, 2, ram)

    def use(id):
        if id % 5 == 0:
            return models.unload(id // 5)
        with models.use(id) as model:
            time.sleep(0.001)
            assert model.id == id and id in shelf.open

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(use, random.Random(0).choices([1, 2, 3, 4, 5, 10], k=200)))
    models.close()
    assert (shelf.most, shelf.open) == (2, [])


def test_a_failed_load_frees_its_place_and_a_full_pool_says_so(shelf, monkeypatch):
    monkeypatch.setattr(pool, "WAIT_SECONDS", 0.01)
    models = pool.Pool(shelf.load, 1)
    with pytest.raises(StateError), models.use(-1):
        pass
    with models.use(1), pytest.raises(RequestError, match="max_memories"), models.use(2):
        pass


@pytest.mark.parametrize("asked", [1, 2])
def test_a_slow_load_is_called_loading_and_not_a_full_pool(shelf, monkeypatch, asked):
    monkeypatch.setattr(pool, "WAIT_SECONDS", 0.01)
    begun, may_end = threading.Event(), threading.Event()

    def slowly(id):
        begun.set()
        may_end.wait()
        return shelf.load(id)

    def use(id):
        with models.use(id) as model:
            return model.id

    models = pool.Pool(slowly, 1)
    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(use, 1)
        begun.wait()
        try:
            with pytest.raises(RequestError) as raised:
                use(asked)
        finally:
            may_end.set()
    reply = failure(raised.value)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
    assert json.loads(reply.body)["error"]["type"] == "LoadingException"
    assert (first.result(), use(asked)) == (1, asked)
