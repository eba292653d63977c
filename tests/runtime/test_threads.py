import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from seq2seq_online import Translator
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.hosts.locks import ReadWriteLock

pytestmark = pytest.mark.usefixtures("graph")

SOURCE = "Open the file."
EDITS = [("Open the file now.", "Abra el informe ahora."), ("Open the menu.", "Abra el dibujo.")]
PATIENCE = 120  # seconds, spent only by a test that fails


def test_l10_two_updates_and_ten_translations_at_once(export, state, graph, snapshots_every):
    snapshots_every(0)
    orders = {}
    for order in (EDITS, EDITS[::-1]):
        seen = []
        for count in range(3):
            weights = graph.after(*order[:count])
            seen.append(graph.host.decode([SOURCE])["log_probs"][0, 0])
        orders[order[0]] = weights, seen
    start = threading.Barrier(12, timeout=PATIENCE)

    def at_once(call, *arguments):
        start.wait()
        return call(*arguments)

    def translate():
        return [translator.candidates(SOURCE)[0].log_prob for _ in range(3)]

    with Translator.load(export, state) as translator, ThreadPoolExecutor(12) as pool:
        reads = [pool.submit(at_once, translate) for _ in range(10)]
        writes = [pool.submit(at_once, translator.learn, *edit) for edit in EDITS]
        assert sorted(write.result().step for write in writes) == [1, 2]
        weights, seen = orders[translator.history()[0][1:3]]
        assert graph.holds(weights) and len(set(seen)) == 3
        assert {log_prob for read in reads for log_prob in read.result()} <= set(seen)


def test_translations_run_side_by_side(export, state, monkeypatch):
    all_inside, call = threading.Barrier(3, timeout=PATIENCE), InProcessModel.call

    def meet(model, signature, **inputs):
        all_inside.wait()
        return call(model, signature, **inputs)

    with Translator.load(export, state) as translator, ThreadPoolExecutor(3) as pool:
        monkeypatch.setattr(InProcessModel, "call", meet)
        assert list(pool.map(translator.translate, [[SOURCE]] * 3)) == [["Abra el archivo."]] * 3


@pytest.mark.parametrize("change", [lambda t: t.learn(*EDITS[0]), lambda t: t.undo("first")])
def test_a_translation_waits_for_a_change_under_way(export, state, monkeypatch, change):
    inside, finish, call = threading.Event(), threading.Event(), InProcessModel.call

    def slow(model, signature, **inputs):
        if signature == "update":
            inside.set()
            finish.wait(PATIENCE)
        return call(model, signature, **inputs)

    with Translator.load(export, state) as translator, ThreadPoolExecutor(2) as pool:
        translator.learn(*EDITS[0], id="first")
        translator.learn(*EDITS[1])
        monkeypatch.setattr(InProcessModel, "call", slow)
        changing = pool.submit(change, translator)
        assert inside.wait(PATIENCE)
        reading = pool.submit(translator.candidates, SOURCE)
        done, _ = wait([reading], timeout=0.2)
        finish.set()
        assert changing.result() and not done
        assert reading.result() == translator.candidates(SOURCE)


def test_later_readers_do_not_starve_a_writer():
    lock, order = ReadWriteLock(), []

    def take(turn):
        with turn():
            order.append(turn)

    with ThreadPoolExecutor(2) as pool, lock.reading():
        for queued, turn in enumerate([lock.writing, lock.reading], 2):
            future = pool.submit(take, turn)
            while len(lock._queue) < queued and not future.done():
                wait([future], timeout=0.01)
    assert order == [lock.writing, lock.reading]
