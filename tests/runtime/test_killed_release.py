"""A folder that an earlier release was killed in opens whole, or is refused and left as it is."""

import os
import shutil

import pytest

from seq2seq_online import StateError, Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.runtime.state.folder import read_journal
from tests.reloading import Reloading
from tests.runtime.released import EDITS, UNDONE, contents, open_to_others, unpack_killed


@pytest.fixture(scope="module")
def model(release_of):
    return release_of("0.2.0") / "export"


@pytest.fixture
def killed(tmp_path):
    return unpack_killed(tmp_path)


def test_it_opens_whole_becomes_private_and_keeps_its_withdrawals(
    model, killed, released_hosts, monkeypatch
):
    Reloading(released_hosts("0.2.0"), monkeypatch)
    assert open_to_others(killed)
    with Translator.load(model, killed) as translator:
        assert [edit[:3] for edit in translator.history()] == EDITS
        assert translator.learn_all([UNDONE]) == []
        edit = translator.learn("Open", "Abrir", context="menu")  # which this export cannot take
        assert (edit.step, edit.context, edit.doubtful) == (4, "menu", False)
        assert translator.translate(["Open"], contexts=["menu"]) == ["Abrir"]
    assert open_to_others(killed) == []
    assert [path.name for path in killed.glob("journal*")] == ["journal.sqlite"]


def test_what_it_had_undone_can_be_erased(model, killed, released_hosts, monkeypatch):
    def is_there():
        files = [*killed.glob("journal*"), *killed.glob("snapshots/*/*")]
        return any(UNDONE[1].encode() in file.read_bytes() for file in files)

    Reloading(released_hosts("0.2.0"), monkeypatch)
    with read_journal(killed) as journal:
        (undone,) = journal.withdrawn()
    assert is_there()
    with Translator.load(model, killed) as translator:
        translator.erase(undone.id)
        assert not is_there() and [edit[:3] for edit in translator.history()] == EDITS


def test_reading_its_history_changes_nothing(killed):
    before = contents(killed)
    with read_journal(killed) as journal:
        assert [entry[:3] for entry in journal.entries()] == EDITS
    assert contents(killed) == before


@pytest.mark.parametrize(
    ("removed", "size", "message"),
    [
        ([], 20_000, r"journal.sqlite-wal is damaged"),
        (["-wal"], None, r"journal.sqlite-wal is damaged"),
        (["-wal", "-shm"], None, r"journal.sqlite has lost edits"),
        (["-shm"], 32, r"journal.sqlite has lost edits"),
    ],
)
def test_it_is_never_shortened(model, killed, removed, size, message):
    for end in removed:
        (killed / f"journal.sqlite{end}").unlink()
    if size:
        os.truncate(killed / "journal.sqlite-wal", size)
    before = contents(killed)
    with pytest.raises(StateError, match=message):
        Translator(Export.find(model), None, killed)
    with pytest.raises(StateError, match=message), read_journal(killed):
        pass
    assert contents(killed) == before


def test_a_journal_that_was_all_in_its_log_does_not_open_as_new(model, killed, tmp_path):
    (tmp_path / "copy").mkdir()
    shutil.copy(killed / "memories/2/journal.sqlite", tmp_path / "copy")
    with pytest.raises(StateError, match=r"copied without journal\.sqlite-wal"):
        Translator.load(model, tmp_path / "copy")
