"""Each failure gets a clear error, and loses no edit."""

import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from seq2seq_online import ModelError, RefusedError, StateError, Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.state.folder import read_journal
from seq2seq_online.runtime.state.journal import Entry, Journal
from seq2seq_online.runtime.state.snapshots import MOST
from tests import toy
from tests.runtime.released import contents

pytestmark = pytest.mark.usefixtures("graph", "snapshots_every")

A, B, C = toy.HELD_OUT[:3]
NOBODY = 65534


def learn(model, state, *pairs):
    with Translator.load(model, state) as translator:
        known = len(translator.history())
        for pair in pairs:
            translator.learn(*pair, id=pair.source)
        return translator.history()[known:]


def texts(state):
    with read_journal(state) as journal:
        return [(entry.source, entry.target) for entry in journal.entries()]


@contextmanager
def no_room_past(size):
    """As on a full disk, the system refuses to let a file grow."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def without_privileges():
    """Permissions do not bind root."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_on_a_full_disk_nothing_changes_and_translating_goes_on(export, state, graph):
    before, after = graph.after(A, B), graph.after(A, B, C)
    with Translator.load(export, state) as translator:
        first, _ = translator.learn(*A), translator.learn(*B)
        translations = translator.candidates(C.source)
        with no_room_past(100):
            for change in [lambda: translator.learn(*C), lambda: translator.undo(first.id)]:
                with pytest.raises(StateError, match=r"cannot be written.*free space"):
                    change()
                assert translator.candidates(C.source) == translations and graph.holds(before)
        translator.learn(*C)
        assert graph.holds(after)
    assert texts(state) == [A, B, C]


def test_a_snapshot_that_does_not_fit_is_only_a_warning(export, state, graph, caplog):
    wanted = graph.after(A)
    with Translator.load(export, state) as translator:
        translator.learn(*A)
        with no_room_past(100_000):
            translator.close()
    assert "No snapshot was saved" in caplog.text and not any((state / "snapshots").iterdir())
    with Translator.load(export, state):
        assert graph.holds(wanted)


@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_folder_is_refused_but_its_history_can_be_read(export, file_mode):
    model = Export.find(export)
    with tempfile.TemporaryDirectory() as name:  # tmp_path is closed to other users
        state = Path(name)
        learn(export, state, A)
        for file in ("lock", "journal.sqlite"):
            (state / file).chmod(file_mode)
        state.chmod(0o555)
        with without_privileges():
            for folder in (state, state / "new"):
                with pytest.raises(StateError, match="cannot be written"):
                    Translator(model, None, folder)
            assert texts(state) == [A]


def test_a_second_process_is_refused_but_may_read_the_history(export, state):
    def other(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)

    opening = """import sys; sys.modules["tensorflow"] = None  # so it is refused before the import
import seq2seq_online; seq2seq_online.Translator.load(*sys.argv[1:])"""
    with Translator.load(export, state) as translator:
        translator.learn(*A)
        assert f"StateError: {state} is in use" in other("-c", opening, export, state).stderr
        with pytest.raises(StateError, match="in use"):
            Translator.load(export, state)
        listed = other("-m", "seq2seq_online", "history", f"--state_dir={state}")
        assert listed.stdout.endswith(f"\t{A.source}\t{A.target}\n")
        translator.learn(*B)
    assert texts(state) == [A, B]


def test_an_unrelated_export_is_refused_with_the_way_across(export, models, state):
    learn(export, state, A)
    metadata = models / "1/assets.extra/metadata.json"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"export_id": "another"}))
    with pytest.raises(StateError, match=r"another model.*`carry .*--output_dir"):
        Translator.load(models, state)
    assert learn(export, state, A) == []  # and the refusal left the folder unlocked


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[random.Random(0).randrange(len(content) // 2)] ^= 16
    path.write_bytes(content)


@pytest.mark.parametrize("file", ["variables.index", "variables.data-*"])
@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink, lambda path: os.truncate(path, 99)])
def test_a_damaged_snapshot_is_made_again(export, state, graph, updates, file, damage):
    wanted = graph.after(A, B)
    learn(export, state, A)
    learn(export, state, B)
    damage(*state.glob(f"snapshots/2-*/{file}"))
    updates.clear()
    for _ in range(2):
        with Translator.load(export, state):
            assert updates == [B.source] and graph.holds(wanted)


def run_sql(statement):
    def run(path):
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)

    return run


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (run_sql("PRAGMA user_version = 5"), "newer seq2seq-online"),
        (run_sql("PRAGMA application_id = 0"), "another program's"),
        (lambda path: path.write_bytes(b"junk" * 500), "damaged.*backup"),
        (lambda path: os.truncate(path, 5000), "damaged.*backup"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b" el ", b" al ")), "table edits"),
        (lambda path: os.truncate(path, 0), "missing or empty"),
    ],
)
def test_a_journal_that_cannot_be_read_is_left_as_it_is(export, state, damage, message):
    learn(export, state, A)
    damage(state / "journal.sqlite")
    content = (state / "journal.sqlite").read_bytes()
    with pytest.raises(StateError, match=message):
        Translator.load(export, state)
    assert (state / "journal.sqlite").read_bytes() == content
    assert any((state / "snapshots").iterdir())


@pytest.mark.parametrize("since", ["learnt", "reset"])
def test_a_journal_that_is_behind_its_snapshots_is_refused(export, state, since):
    learn(export, state, A, B)
    older = (state / "journal.sqlite").read_bytes()
    with Translator.load(export, state) as translator:
        if since == "reset":
            translator.reset()
        translator.learn(*C)
    (state / "journal.sqlite").write_bytes(older)
    before = contents(state)
    with pytest.raises(StateError, match="has lost edits"):
        Translator.load(export, state)
    assert contents(state) == before
    shutil.rmtree(state / "snapshots")  # as the message offers
    assert learn(export, state, A, B) == []


def test_a_copy_of_the_journal_alone_has_every_acknowledged_edit(export, state, tmp_path):
    with Translator.load(export, state) as translator:
        translator.learn_all([A, B])
        shutil.copy(state / "journal.sqlite", tmp_path)
    assert texts(tmp_path) == [A, B]


def failing_at(source, error, monkeypatch):
    call = InProcessModel.call

    def failing(model, signature, **inputs):
        if signature == "update" and inputs["source"] == [source]:
            raise error
        return call(model, signature, **inputs)

    monkeypatch.setattr(InProcessModel, "call", failing)


def test_the_snapshots_of_an_undo_that_was_cut_short_are_used(
    export, state, graph, monkeypatch, snapshots_every, updates
):
    wanted, (first, *_) = graph.after(B, C), learn(export, state, A, B, C)
    snapshots_every(0)
    with monkeypatch.context() as patch, Translator.load(export, state) as translator:
        failing_at(C.source, KeyboardInterrupt, patch)
        with pytest.raises(KeyboardInterrupt):
            translator.undo(first.id)
    updates.clear()
    with Translator.load(export, state):
        assert graph.holds(wanted) and updates == [C.source]


def test_an_interrupted_undo_stands_and_the_next_call_goes_on_with_it(
    export, state, graph, monkeypatch
):
    wanted, (first, *_) = graph.after(B, C), learn(export, state, A, B, C)
    with Translator.load(export, state) as translator:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            failing_at(C.source, KeyboardInterrupt, patch)
            translator.undo(first.id)
        deadline = time.monotonic() + 120
        while not translator.status().state and time.monotonic() < deadline:
            time.sleep(0.01)
        assert graph.holds(wanted) and texts(state) == [B, C]
    with pytest.raises(ModelError, match="closed"):
        translator.learn(*A)


def test_an_edit_that_cannot_be_learnt_again_is_named_and_can_be_undone(
    export, state, graph, monkeypatch, caplog
):
    wanted, (first, second, _) = graph.after(C), learn(export, state, A, B, C)
    failing_at(B.source, RefusedError("NOT_FINITE", "it would overflow."), monkeypatch)
    with Translator.load(export, state) as translator, pytest.raises(StateError, match=second.id):
        translator.undo(first.id)
    with Translator.load(export, state) as translator:
        assert "Undo it too" in caplog.text and translator.translate([C.source]) == [C.target]
        translator.undo(second.id)
        assert graph.holds(wanted)


def test_killing_and_reopening_never_leaves_more_snapshots_than_the_most(
    export, state, tmp_path, snapshots_every
):
    snapshots_every(0)
    for life, pair in enumerate(toy.HELD_OUT[:7]):
        with Translator.load(export, state) as translator:
            translator.learn(*pair)
            translator._replica._background.submit(int).result()  # its snapshot
            state = shutil.copytree(state, tmp_path / f"killed-{life}")
        assert len(list((state / "snapshots").iterdir())) == min(life + 1, MOST)
    assert texts(state) == toy.HELD_OUT[:7]


def test_an_edit_that_was_on_its_way_to_a_server_is_learnt_once(models, state, graph):
    wanted = graph.after(A)
    with Translator.load(models, state) as translator:
        reader = translator.publish(state.with_name("readers"), read_only=True)
    with closing(Journal(state / "journal.sqlite")) as journal:
        journal.set_pending(Entry("a", *A, "2025-01-01T00:00:00+00:00", "update", "{}"))
    with Translator.load(reader, state) as translator:
        assert translator.history() == []
    for _ in range(2):
        with Translator.load(models, state) as translator:
            assert len(translator.history("a")) == 1 and graph.holds(wanted)
