"""What a state folder promises, checked against a plain host that calls `update` itself."""

import random
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from seq2seq_online import RefusedError, Translator, UnknownEditError
from seq2seq_online.runtime.replicas import replica
from seq2seq_online.runtime.state.snapshots import MOST
from tests import toy

pytestmark = pytest.mark.usefixtures("graph", "snapshots_every")

A = "Open the file.", "Abra el informe."
B = "Close the menu.", "Cierre el mneú."
C = "Print the panel.", "Imprima el recibo."


def learn(model, state, **edits):
    with Translator.load(model, state) as translator:
        return [translator.learn(*pair, id=id) for id, pair in edits.items()]


def test_the_later_text_of_an_id_wins_and_the_same_text_does_nothing(export, state):
    source = "Save the file."
    with Translator.load(export, state) as translator:
        first = translator.learn(source, "Salve el archivo.", id=17)
        assert translator.translate([source]) == ["Salve el archivo."]
        second = translator.learn(source, "Guarde el dibujo.", id="17")
    with Translator.load(export, state) as translator:
        assert translator.learn(source, "Guarde el dibujo.", id="17") == second
        assert translator.translate([source]) == ["Guarde el dibujo."]
        assert translator.history("17") == [first, second]
        assert translator.status() == (2, second.state)
        translator.learn(source, "Salve el archivo.", id="another")
        assert translator.translate([source]) == ["Salve el archivo."]
        translator.undo("another")
        assert translator.translate([source]) == ["Guarde el dibujo."]


@pytest.mark.parametrize("durable", [True, False])
def test_undo_gives_the_model_that_never_learnt_the_edit(export, state, graph, durable):
    wanted = graph.after(A, C)
    with Translator.load(export, state if durable else None) as translator:
        for id, pair in [("a", A), ("b", B), ("c", C), ("b", (B[0], "Cierre el mnú."))]:
            translator.learn(*pair, id=id)
        assert [edit.target for edit in translator.undo("b")] == [B[1], "Cierre el mnú."]
        assert graph.holds(wanted)
        assert [(edit.id, edit.step) for edit in translator.history()] == [("a", 1), ("c", 2)]
        with pytest.raises(UnknownEditError, match="'b'"):
            translator.undo("a", "b")
        assert graph.holds(wanted)


def test_undo_replays_each_edit_with_its_recorded_settings(export, state, graph):
    settings = {"learning_rate": 0.03, "clip_norm": 0.5, "iterations": 2}
    graph.host.update(*B, learner="adagrad", **settings)
    graph.host.update(*C)
    wanted = graph.host.everything()
    learn(export, state, a=A)
    with Translator.load(export, state, learner="adagrad", settings=settings) as translator:
        translator.learn(*B)
    with Translator.load(export, state) as translator:
        translator.learn(*C)
        translator.undo("a")
    assert graph.holds(wanted)


def test_undoing_a_recent_edit_replays_only_what_follows_a_snapshot(export, state, updates):
    learn(export, state, a=A, b=B)
    with Translator.load(export, state) as translator:
        for id, pair in enumerate(toy.HELD_OUT[:3]):
            translator.learn(*pair, id=id)
        updates.clear()
        translator.undo(1)
    assert updates == [toy.HELD_OUT[0].source, toy.HELD_OUT[2].source]


def test_a_long_replay_shows_its_progress(export, state, capsys, monkeypatch):
    with Translator.load(export, state) as translator:
        first, *_ = translator.learn_all([A, B, C])
        monkeypatch.setattr(replica, "_QUIET_SECONDS", 0)
        translator.undo(first.id)
    printed = capsys.readouterr()
    assert (printed.out, "replaying: 100%" in printed.err, "2/2" in printed.err) == ("", True, True)


def test_reset_gives_the_base_and_no_optimiser_state_lingers(export, state, graph):
    base, once = graph.after(), graph.after(A)
    with Translator.load(export, state) as translator:
        before = translator.candidates("The valve leaks.")
        first = translator.learn(*A, id="a")
        assert translator.candidates("The valve leaks.") != before
        assert translator.reset() == [first]
        assert translator.candidates("The valve leaks.") == before and graph.holds(base)
        assert translator.learn(*A, id="a")[:6] == first[:6] and graph.holds(once)
        translator.reset()
    with Translator.load(export, state) as translator:
        assert translator.history() == [] and graph.holds(base)


def test_the_texts_of_withdrawn_edits_can_be_recovered(export, state):
    with Translator.load(export, state) as translator:
        translator.learn_all([A, B])
        translator.reset()
    with closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        assert journal.execute("SELECT source, target FROM withdrawn").fetchall() == [A, B]


def test_a_backup_taken_while_learning_opens_elsewhere(export, state, tmp_path, graph):
    wanted = graph.after(*toy.HELD_OUT)
    (tmp_path / "backup").mkdir()
    with (
        Translator.load(export, state) as translator,
        closing(sqlite3.connect(state / "journal.sqlite")) as journal,
        closing(sqlite3.connect(tmp_path / "backup/journal.sqlite")) as backup,
    ):
        edits = [translator.learn(*pair) for pair in toy.HELD_OUT]
        journal.backup(backup)  # which is what the sqlite3 shell's .backup calls
    moved = shutil.copytree(export, tmp_path / "elsewhere")
    with Translator.load(moved, tmp_path / "backup") as translator:
        assert translator.history() == edits and len(edits) == 20 and graph.holds(wanted)


def test_reopening_restores_a_snapshot_and_replays_nothing(export, state, graph, updates):
    wanted, began = graph.after(A, B), datetime.now(UTC).replace(microsecond=0)
    edits = learn(export, state, a=A, b=B)
    updates.clear()
    with Translator.load(export, state) as translator:
        assert (translator.history(), updates) == (edits, []) and graph.holds(wanted)
        (last,) = translator.history(last=1)
    assert last.id == "b" and began <= last.time <= datetime.now(UTC)


def test_a_folder_for_each_client_keeps_their_edits_apart(models, tmp_path, graph):
    theirs = "Open the file.", "Abra el dibujo."
    wanted = graph.after(theirs)
    learn(models, tmp_path / "b", term=theirs)
    with Translator.load(models, tmp_path / "a") as translator:
        translator.learn(*A, id="term")
        translator.publish(models)  # even if the newest version now holds the other's edits
    with Translator.load(models, tmp_path / "b"):
        assert graph.holds(wanted)


def test_texts_and_ids_come_back_as_they_were_given(export, state):
    texts = ["'); DROP TABLE edits; --", "a\x00b", " e\u0301\u2028😀\r\n", "007", "1e3"]
    with Translator.load(export, state) as translator:
        for text in texts:
            translator.learn(text, text, id=text)
    with Translator.load(export, state) as translator:
        assert [edit[:3] for edit in translator.history()] == [(t, t, t) for t in texts]
        assert [len(translator.history(id)) for id in ["a\x00b", "a", "7"]] == [1, 0, 0]


def test_a_refused_edit_leaves_no_trace(export, state, graph, updates):
    wanted = graph.after(A)
    with Translator.load(export, state) as translator:
        with pytest.raises(RefusedError, match="TOO_LONG"):
            translator.learn("file " * 400, "archivo", id="a")
        assert translator.learn(*A, id="a").step == 1 and graph.holds(wanted)
    assert len(updates) == 2


def test_any_sequence_of_calls_gives_the_model_of_its_history(
    models, state, graph, snapshots_every
):
    snapshots_every(0)
    generator, held = random.Random(1), []
    for _ in range(3):
        with Translator.load(models, state) as translator:
            for _ in range(8):
                id, pair = generator.choice("abcde"), generator.choice([A, B, C])
                texts = [text for other, text in held if other == id]
                if (chance := generator.random()) < 0.1:
                    translator.publish(models)
                elif chance < 0.4 and texts:
                    translator.undo(id)
                    held = [edit for edit in held if edit[0] != id]
                else:
                    translator.learn(*pair, id=id)
                    held += [] if texts[-1:] == [pair] else [(id, pair)]
            assert [(edit.id, edit[1:3]) for edit in translator.history()] == held
        found = graph.host.everything()
        graph.after(*(pair for _, pair in held))
        assert graph.holds(found)
        assert 1 <= len(list((state / "snapshots").iterdir())) <= MOST + 1
