import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest

from seq2seq_online import Translator
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.hosts.stopping import Stop, Stopped
from seq2seq_online.runtime.replicas.replica import ReadWriteLock

pytestmark = pytest.mark.usefixtures("graph")

SOURCE, WRONG = "Open the file.", "Abra el mneú."
EDITS = [("Open the file now.", "Abra el informe ahora."), ("Open the menu.", "Abra el dibujo.")]
PATIENCE = 120  # seconds, spent only by a test that fails


def test_two_updates_and_ten_translations_at_once(export, state, graph, snapshots_every):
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


class Held:
    """Holds the first call that `is_wanted`, from another thread, until the block ends."""

    def __init__(self, monkeypatch, method, is_wanted, work):
        self._inside, self._finish = threading.Event(), threading.Event()
        real = getattr(InProcessModel, method)

        def held(model, *arguments, **inputs):
            if not self._inside.is_set() and is_wanted(*arguments, **inputs):
                self._inside.set()
                assert self._finish.wait(PATIENCE)
            return real(model, *arguments, **inputs)

        monkeypatch.setattr(InProcessModel, method, held)
        self._pool, self._work = ThreadPoolExecutor(1), work

    def __enter__(self):
        future = self._pool.submit(self._work)
        assert self._inside.wait(PATIENCE)
        return future

    def __exit__(self, *_):
        self._finish.set()
        self._pool.shutdown()


def calls(name):
    return lambda signature, **_: signature == name


def test_a_translation_waits_for_an_update_under_way(export, monkeypatch):
    with Translator.load(export) as translator, ThreadPoolExecutor(1) as pool:
        with Held(monkeypatch, "call", calls("update"), lambda: translator.learn(*EDITS[0])):
            reading = pool.submit(translator.candidates, SOURCE)
            assert not wait([reading], timeout=0.2).done
        assert reading.result() == translator.candidates(SOURCE)


def test_a_long_read_holds_up_no_edit_and_stays_on_one_state(export, monkeypatch):
    with Translator.load(export) as translator:
        (before,) = translator.translate([SOURCE])
        long = partial(translator.translate, [SOURCE] * 40)
        with Held(monkeypatch, "call", calls("beam_decode"), long) as reading:
            translator.learn(SOURCE, WRONG)
            assert translator.translate([SOURCE]) == [WRONG]
        assert reading.result() == [before] * 40


def test_a_long_read_that_is_stopped_makes_no_further_call(export, monkeypatch):
    stop, seen, call = Stop(), [], InProcessModel.call

    def stopping(model, signature, **inputs):
        seen.append(signature)
        reply = call(model, signature, **inputs)
        stop.request()
        return reply

    with Translator.load(export) as translator, stop, pytest.raises(Stopped):
        monkeypatch.setattr(InProcessModel, "call", stopping)
        translator.score([SOURCE] * 40, [WRONG] * 40)
    assert seen == ["score"]


def test_an_edit_passes_while_a_version_is_written_and_is_not_in_it(models, state, monkeypatch):
    with Translator.load(models, state) as translator:
        first = translator.learn(*EDITS[0])
        with Held(monkeypatch, "save", lambda _: True, lambda: translator.publish(models)) as made:
            translator.learn(*EDITS[1])
    with Translator.load(made.result()) as reader:
        assert reader.status() == (1, first.state)


def test_an_edit_passes_while_a_snapshot_is_written(export, state, monkeypatch, snapshots_every):
    snapshots_every(0)
    with Translator.load(export, state) as translator:
        learn = partial(translator.learn, *EDITS[0])
        with Held(monkeypatch, "save_state", lambda _: True, learn):
            assert translator.learn(*EDITS[1]).step == 2


@pytest.mark.parametrize("durable", [True, False])
def test_calls_go_on_during_an_undo_and_never_offer_its_text(
    export, state, graph, monkeypatch, durable
):
    late, near = ("Print the menu.", "Imprima el recibo."), "Open the file, then save it."
    wanted = graph.after(*EDITS, late)
    with Translator.load(export, state if durable else None) as translator:
        translator.learn(SOURCE, WRONG, id="wrong")
        for edit in EDITS:
            translator.learn(*edit)
        assert translator.candidates(near)[0].match > 0
        with Held(monkeypatch, "call", calls("update"), lambda: translator.undo("wrong")) as undo:
            translator.learn(*late)
            translator.learn(SOURCE, "Abra el mneú ya.", id="worse")
            assert translator.translate([SOURCE]) == ["Abra el mneú ya."]
            translator.undo("worse", wait=False)
            offered = [each.text for found in translator.search([SOURCE, near]) for each in found]
            assert not any("mneú" in text for text in offered)
            assert 0 < translator.candidates(SOURCE)[0].match < 1  # the others still vote
            sources, targets = zip(*EDITS, late, strict=True)
            assert translator.translate(sources) == list(targets)
            assert [edit.step for edit in translator.history()] == [1, 2, 3]
            assert translator.status() == (3, "") and not undo.done()
        assert len(undo.result()) == 1 and graph.holds(wanted)
        assert all(edit.state for edit in translator.history())


def test_a_kill_during_an_undo_loses_nothing_and_revives_nothing(
    export, state, tmp_path, graph, monkeypatch
):
    wanted = graph.after(*EDITS)
    with Translator.load(export, state) as translator:
        translator.learn(SOURCE, WRONG, id="wrong")
        translator.learn(*EDITS[0])
    with (
        Translator.load(export, state) as translator,
        Held(monkeypatch, "call", calls("update"), lambda: translator.undo("wrong")),
    ):
        translator.learn(*EDITS[1])
        shutil.copytree(state, tmp_path / "killed")
    with Translator.load(export, tmp_path / "killed") as translator:
        assert graph.holds(wanted) and [edit[1:3] for edit in translator.history()] == EDITS


def test_an_undo_ends_though_edits_never_stop_coming(export, graph):
    def keep_learning():
        while not done.is_set():
            translator.learn(*EDITS[1])

    done = threading.Event()
    with Translator.load(export) as translator, ThreadPoolExecutor(3) as pool:
        translator.learn(SOURCE, WRONG, id="wrong")
        translator.learn(*EDITS[0])
        writers = [pool.submit(keep_learning) for _ in range(2)]
        try:
            pool.submit(translator.undo, "wrong").result(PATIENCE)
        finally:
            done.set()
        assert [writer.result() for writer in writers] == [None, None]
        assert graph.holds(graph.after(*(edit[1:3] for edit in translator.history())))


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
