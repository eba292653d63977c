import random

import numpy as np
import pytest

from seq2seq_online import RefusedError, Translator
from seq2seq_online.batching import batches_in_order
from seq2seq_online.runtime import importing
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.importing import plan
from seq2seq_online.runtime.state.journal import Entry
from tests import toy

A, B, C, D = toy.HELD_OUT[:4]


def planned(pairs, journal):
    return plan([(*pair, "")[:3] for pair in pairs], journal)[0]


def imported(pairs, journal):
    units = planned(pairs, journal)
    return journal + [Entry(*unit[1:4], "", "", "", context=unit.context) for unit in units]


def test_a_file_is_learnt_once_however_its_import_was_interrupted():
    generator = random.Random(0)

    def draw():
        return [(generator.choice("ab"), generator.choice("xyz")) for _ in range(8)]

    for _ in range(300):
        earlier, pairs = imported(draw()[: generator.randrange(8)], []), draw()
        whole = imported(pairs, earlier)
        assert imported(pairs, whole[: generator.randint(len(earlier), len(whole))]) == whole
        assert len({entry.id for entry in whole}) == len(whole)
        assert {(entry.source, entry.target) for entry in whole} >= set(pairs)
        assert {entry.source: entry.target for entry in whole}.items() >= dict(pairs).items()


def test_a_revised_file_teaches_only_what_changed():
    journal = imported([A, B], [])
    revised = [C, A, (B.source, "Otro.")]
    assert [unit.number for unit in planned(revised, journal)] == [1, 3]


@pytest.mark.parametrize(
    ("broken", "code"),
    [(("a", "el " * 200), "TOO_LONG"), (("a", "\xa0"), "EMPTY"), (("a", "\ud800"), "INVALID_UTF8")],
)
def test_every_pair_is_checked_before_any_is_learnt(export, graph, updates, broken, code):
    with Translator.load(export) as translator:
        with pytest.raises(RefusedError, match=f"^{code}: pair 3 "):
            translator.learn_all([A, B, broken, C])
        assert translator.history() == updates == []


def test_a_refusal_that_no_check_foresees_takes_back_the_others(export, state, graph, monkeypatch):
    wanted, call = graph.after(A), InProcessModel.call

    def overflow(model, signature, **inputs):
        if signature == "update_pairs" and C.source in inputs["source"]:
            raise RefusedError("NOT_FINITE", "this update would overflow the weights.")
        return call(model, signature, **inputs)

    monkeypatch.setattr(InProcessModel, "call", overflow)
    with Translator.load(export, state) as translator:
        first = translator.learn(*A)
        with pytest.raises(RefusedError, match="NOT_FINITE: pair 3 "):
            translator.learn_all([A, B, C])
        assert translator.history() == [first] and graph.holds(wanted)
        monkeypatch.setattr(InProcessModel, "call", call)
        assert len(translator.learn_all([A, B, C])) == 2  # B was taken back, not undone


def corrected(source, target, journal):
    return [*journal, Entry("a translator's", source, target, "", "", "")]


def test_of_files_with_wording_a_then_b_then_a_the_last_wins():
    journal = []
    for target in "AABBAA":
        journal = imported([("source", target)], journal)
    assert [entry.target for entry in journal] == ["A", "B", "A"]


@pytest.mark.parametrize("context", ["", "a key that an earlier release did not read"])
def test_an_old_file_never_replaces_a_correction_but_a_new_wording_does(context):
    journal = corrected("source", "T", imported([("source", "A")], []))
    assert planned([("source", "A", context)], journal) == []
    assert [unit.target for unit in planned([("source", "B", context)], journal)] == ["B"]


def test_wordings_in_different_contexts_do_not_compete():
    verb, state = ("Open", "Abrir", "menu"), ("Open", "Abierto", "status")
    journal = imported([verb, state, ("Open", "Abrir", "button")], [])
    assert len({entry.id for entry in journal}) == 3 and planned([state, verb], journal) == []


def test_an_undone_pair_stays_withdrawn_until_it_is_asked_for(export, state, graph):
    def reasons(**how):
        skipped = []
        translator.learn_all([A, (*B, ""), (*B, "a key")], skipped=skipped.append, **how)
        return [pair.reason for pair in skipped]

    with Translator.load(export, state) as translator:
        translator.undo(translator.learn_all([A, B])[1].id)
    with Translator.load(export, state) as translator:
        assert reasons() == ["known", "withdrawn", "withdrawn"]
        assert [edit[1:3] for edit in translator.history()] == [A]
        assert reasons(relearn_withdrawn=True) == ["known"]
        assert reasons() == ["known"] * 3
        translator.undo(translator.history()[0].id)
        translator.reset()
        assert reasons() == []


def test_the_rest_is_learnt_and_each_refused_pair_is_named(export, graph):
    skipped = []
    with Translator.load(export) as translator:
        pairs = [A, ("a", "el " * 200), B, ("b", " ")]
        learnt = translator.learn_all(pairs, skipped=skipped.append, skip_refused=True)
    assert [edit[1:3] for edit in learnt] == [A, B]
    assert [(pair.number, pair.error.code) for pair in skipped] == [(2, "TOO_LONG"), (4, "EMPTY")]


@pytest.fixture
def two_a_batch(monkeypatch):
    monkeypatch.setattr(importing, "batches_in_order", lambda pairs, _: batches_in_order(pairs, 2))


def stop_at_once(done, total):
    raise KeyboardInterrupt


@pytest.mark.usefixtures("two_a_batch")
def test_a_correction_made_during_an_import_outlasts_it(export, graph):
    def correct(done, total):
        translator.learn(C.source, "Abra el recibo.", id="meanwhile")

    with Translator.load(export) as translator:
        assert len(translator.learn_all([A, B, C], correct)) == 2
        assert translator.translate([C.source]) == ["Abra el recibo."]


@pytest.mark.usefixtures("two_a_batch")
def test_a_correction_outlasts_an_import_that_is_resumed_but_not_a_new_file(export, state, graph):
    pairs = [A, B, (*C, "a key"), D]
    with Translator.load(export, state) as translator:
        with pytest.raises(KeyboardInterrupt):
            translator.learn_all(pairs, stop_at_once)
        translator.learn(C.source, "Abra el recibo.")
    with Translator.load(export, state) as translator:
        assert [edit[1:3] for edit in translator.learn_all(pairs)] == [D]
        assert translator.learn_all(pairs) == []
        assert translator.translate([C.source], contexts=["a key"]) == ["Abra el recibo."]
        assert len(translator.learn_all([C])) == 1


@pytest.mark.usefixtures("two_a_batch")
def test_a_correction_is_seen_though_an_undo_has_moved_the_steps(export, graph):
    def correct(done, total):
        if done == 2:
            translator.undo("early", wait=False)
            translator.learn(C.source, "Abra el recibo.")

    with Translator.load(export) as translator:
        translator.learn(*D, id="early")
        assert [edit[1:3] for edit in translator.learn_all([A, B, C], correct)] == [A, B]


@pytest.mark.usefixtures("two_a_batch")
def test_an_import_does_not_bring_back_what_was_undone_while_it_ran(export, graph):
    def undo(done, total):
        if done == 2:
            translator.undo(translator.learn(*C, id="mistake").id)

    skipped = []
    with Translator.load(export) as translator:
        learnt = translator.learn_all([A, B, (*C, "a key"), D], undo, skipped=skipped.append)
    assert [edit[1:3] for edit in learnt] == [A, B, D]
    assert [(pair.number, pair.reason) for pair in skipped] == [(3, "withdrawn")]


def test_batches_move_no_weight_and_are_replayed_as_batches(export, state, graph, monkeypatch):
    def spy(model, signature, **inputs):
        if any(inputs.get("target", [])):
            calls.append((signature, len(inputs["source"])))
        return call(model, signature, **inputs)

    pairs, calls, call, shown = toy.HELD_OUT[:5], [], InProcessModel.call, []
    graph.after()
    weights = graph.host.weights()
    for source, target in pairs[1:]:
        graph.host(
            "update_pairs", source=[source], target=[target], context=[""], expected_state=[""]
        )
    wanted = graph.host("status", ping=[0])["state"][0].decode()
    monkeypatch.setattr(InProcessModel, "call", spy)
    with Translator.load(export, state) as translator:
        first, *_ = translator.learn_all(pairs, lambda *counts: shown.append(counts))
        translator.undo(first.id)
        assert translator.status() == (4, wanted) and shown == [(5, 5)]
    assert calls == [("update_pairs", 5), ("update_pairs", 4)]
    np.testing.assert_equal(graph.host.weights(), weights)


@pytest.mark.parametrize("how", [{"learner": "sgd"}, {"settings": {"learning_rate": 0.123}}])
def test_another_learner_or_setting_takes_a_pair_at_a_time(export, graph, how):
    shown = []
    with Translator.load(export, **how) as translator:
        before = translator.encode([D.source])
        translator.learn_all([A, B], lambda *counts: shown.append(counts))
        assert shown == [(1, 2), (2, 2)] and translator.encode([D.source]) != before


def test_a_pair_that_is_refused_unforeseen_takes_no_other_with_it(export, graph, monkeypatch):
    monkeypatch.setattr(importing, "refusals", lambda *_: [])
    skipped = []
    with Translator.load(export) as translator:
        pairs = [A, B, ("a", "el " * 200), C, D]
        learnt = translator.learn_all(pairs, skipped=skipped.append, skip_refused=True)
    assert [edit[1:3] for edit in learnt] == [A, B, C, D]
    assert [(pair.number, pair.error.code) for pair in skipped] == [(3, "TOO_LONG")]
