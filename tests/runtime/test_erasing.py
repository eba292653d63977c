"""After an erasure, no byte of the text is left anywhere in the state folder."""

import shutil

import pytest

from seq2seq_online import ConfigError, Translator, UnknownEditError, cli
from seq2seq_online.runtime.replicas.local_replica import LocalReplica
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.runtime.state.snapshots import Snapshots
from seq2seq_online.storage.database import Database
from tests import toy

pytestmark = pytest.mark.usefixtures("graph", "snapshots_every")

MARKER = "Zanzibar"
SECRET = f"Open the {MARKER} file.", f"Abra el archivo {MARKER}.", f"{MARKER} menu"
A, B = toy.HELD_OUT[:2]


def holders(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {
        path.relative_to(folder).parts[0] for path in files if MARKER.encode() in path.read_bytes()
    }


@pytest.fixture
def filled(models, state, graph):
    with Translator.load(models, state) as translator:
        translator.learn(*A, id="a")
        translator.learn(*SECRET[:2], id="secret", context=SECRET[2])
        translator.learn(*B, id="b")
    assert holders(state) == {"journal.sqlite", "snapshots"}


@pytest.mark.usefixtures("filled")
@pytest.mark.parametrize("undone_first", [False, True])
def test_an_erased_edit_is_nowhere_and_may_be_imported_anew(models, state, graph, undone_first):
    wanted = graph.after(A, B)
    with Translator.load(models, state) as translator:
        translator.undo(translator.learn(*SECRET[:2], id="copy").id)
        if undone_first:
            translator.undo("secret")
        with pytest.raises(UnknownEditError, match="'other'"):
            translator.erase("secret", "other")
        assert "journal.sqlite" in holders(state)
        edits, versions = translator.erase("secret")
        assert [edit[:3] for edit in edits] == [(id, *SECRET[:2]) for id in ("copy", "secret")]
        assert holders(state) == set() and versions == [] and graph.holds(wanted)
        with pytest.raises(UnknownEditError, match="erased"):
            translator.erase("secret")
    assert holders(state) == set()
    with Translator.load(models, state) as translator:
        assert len(translator.learn_all([SECRET])) == 1


@pytest.mark.usefixtures("filled")
def test_erasing_all_takes_the_withdrawn_too(models, state, graph):
    base = graph.after()
    with Translator.load(models, state) as translator:
        translator.undo("secret")
        assert {edit.id for edit in translator.erase_all().edits} == {"a", "secret", "b"}
        assert graph.holds(base) and translator.erase_all() == ([], [])
    assert holders(state) == set()
    assert A.target.encode() not in (state / "journal.sqlite").read_bytes()


@pytest.mark.usefixtures("filled")
def test_the_command_names_an_undone_edit_that_keeps_the_source(models, state, capsys):
    with Translator.load(models, state) as translator:
        translator.undo(translator.learn(SECRET[0], "Abra el recibo.", id="typo").id)
    command = ["erase", f"--model={models}", f"--state_dir={state}"]
    assert cli.run([*command, "--id=secret"]) == 0 and holders(state) == {"journal.sqlite"}
    assert "erase that with --id=typo" in capsys.readouterr().out
    assert cli.run([*command, "--id=typo"]) == 0 and holders(state) == set()


def test_just_the_versions_that_hold_the_text_are_named(models, state, tmp_path):
    readers = tmp_path / "readers"
    with Translator.load(models, state) as translator:
        translator.learn(*A, id="a")
        translator.publish(models)
        translator.learn(*SECRET[:2], id="secret")
        translator.publish(readers)
        translator.undo("a")
        translator.publish(models)
        translator.undo("secret")
        translator.learn(*B, id="b")
        translator.publish(readers)
        translator.undo("b")
    with Translator.load(models, state) as translator:
        assert translator.erase("secret").versions == [models / "3", readers / "1"]
    assert (holders(models), holders(readers)) == ({"3"}, {"1"})


@pytest.mark.usefixtures("filled")
def test_a_folder_that_cannot_be_searched_and_a_draft_are_named(models, state, tmp_path, caplog):
    readers = tmp_path / "readers"
    with Translator.load(models, state) as translator:
        with pytest.raises(ConfigError):
            translator.publish(tmp_path / "never [used]")
        translator.publish(readers)
        readers.rename(tmp_path / "moved")
        draft = translator.publish(models).rename(models / ".draft-killed")
        assert translator.erase("secret").versions == []
    assert {message.split()[0] for message in caplog.messages} == {str(readers), str(draft)}


@pytest.mark.usefixtures("filled")
def test_a_version_of_which_there_is_no_record_is_named_too(models, state, monkeypatch):
    monkeypatch.setattr(Journal, "note_publishing", lambda *_: None)  # as earlier releases
    with Translator.load(models, state) as translator:
        version = translator.publish(models)
        assert translator.erase("secret").versions == [version]


@pytest.mark.usefixtures("filled")
@pytest.mark.parametrize(
    "step",
    [
        (Snapshots, "prune"),
        (Database, "scrub"),
        (LocalReplica, "catch_up"),
        (Journal, "drop_blanks"),
    ],
)
def test_a_kill_half_way_is_finished_by_repeating_the_call(
    models, state, tmp_path, graph, monkeypatch, step
):
    def killed(*_):
        shutil.copytree(state, tmp_path / "killed")
        raise KeyboardInterrupt

    wanted = graph.after(A, B)
    with Translator.load(models, state) as translator:
        version = translator.publish(models)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(*step, killed)
            translator.erase("secret")
    with Translator.load(models, tmp_path / "killed") as translator:
        assert translator.erase("secret").versions == [version] and graph.holds(wanted)
    assert holders(tmp_path / "killed") == set()
