"""`carry` takes a whole folder to a new model. The old one here is an earlier release's server."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seq2seq_online import RefusedError, StateError, Translator, cli
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.state.folder import claimed, read_journal
from tests import toy
from tests.runtime.released import (
    EDITS,
    OF_MEMORY_2,
    UNDONE,
    contents,
    open_to_others,
    unpack_killed,
)

OLD, NEW = Path("killed"), Path("new")
CARRY = ["carry", "--model=model", "--state_dir=killed", "--output_dir=new"]


@pytest.fixture(autouse=True)
def workplace(graph, export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(export, "model/1")
    unpack_killed(tmp_path)


def edits(state):
    with read_journal(state) as journal:
        return [(entry.id, entry.time, *entry.texts) for entry in journal.entries()]


def records(state):
    with closing(sqlite3.connect(f"file:{state}/server.sqlite?mode=ro", uri=True)) as database:
        return list(database.iterdump())


def failing_at(source, error, monkeypatch):
    call = InProcessModel.call

    def stand_in(model, signature, **inputs):
        if inputs.get("source") == [source]:
            raise error
        return call(model, signature, **inputs)

    monkeypatch.setattr(InProcessModel, "call", stand_in)


def test_every_memory_id_time_withdrawal_and_document_arrives(graph, capsys):
    before = contents(OLD)
    assert cli.run(CARRY) == 0
    assert capsys.readouterr().out == (
        "new: 3 edits, 1 withdrawn, 0 refused\nnew/memories/2: 1 edits, 0 withdrawn, 0 refused\n"
    )
    assert contents(OLD) == before and open_to_others(NEW) == []
    assert records(NEW) == records(OLD) and "guide.txt" in str(records(NEW))
    for place, given in ("memories/2", OF_MEMORY_2), (".", EDITS):
        wanted = graph.after(*(edit[1:] for edit in given))
        assert edits(NEW / place) == edits(OLD / place)
        with Translator.load("model", NEW / place):
            assert graph.holds(wanted)
    with Translator.load("model", NEW) as translator:
        assert translator.learn_all([UNDONE]) == []
        translator.learn(*UNDONE)
    assert cli.run(CARRY) == 0 and "carried already" in capsys.readouterr().out
    assert len(edits(NEW)) == 4


def test_an_interrupted_carry_opens_for_nobody_and_is_finished_by_another(graph, monkeypatch):
    wanted = graph.after(*(edit[1:] for edit in EDITS))
    with monkeypatch.context() as patch:
        failing_at(EDITS[2][1], KeyboardInterrupt, patch)
        assert cli.run(CARRY) == 130
    with pytest.raises(StateError, match="not whole yet"):
        Translator.load("model", NEW)
    with monkeypatch.context() as patch:
        failing_at(EDITS[1][1], AssertionError("It was learnt before the interruption."), patch)
        assert cli.run(CARRY) == 0
    with Translator.load("model", NEW):
        assert graph.holds(wanted) and edits(NEW) == edits(OLD)


def test_contexts_arrive_and_so_do_changes_since_an_interruption(monkeypatch):
    shutil.rmtree(OLD)
    with Translator.load("model", OLD) as translator:
        translator.learn(*UNDONE, id="wrong")
        translator.learn("Open", "Abrir", context="menu")
    with monkeypatch.context() as patch:
        failing_at("Open", KeyboardInterrupt, patch)
        assert cli.run(CARRY) == 130
    with Translator.load("model", OLD) as translator:
        translator.undo("wrong")
    assert cli.run(CARRY) == 0
    assert edits(NEW) == edits(OLD) and edits(NEW)[0][2:] == ("Open", "Abrir", "menu")


def test_an_edit_that_the_new_model_refuses_is_named_and_its_text_kept(monkeypatch, capsys):
    failing_at(EDITS[1][1], RefusedError("TOO_LONG", "it is over a limit."), monkeypatch)
    assert cli.run(CARRY) == 0
    printed = capsys.readouterr()
    assert "2 edits, 1 withdrawn, 1 refused" in printed.out and "'doc:2'" in printed.err
    with read_journal(NEW) as journal:
        assert [entry[1:3] for entry in journal.withdrawn()] == [UNDONE, EDITS[1][1:]]


def test_imported_pairs_arrive_as_a_batch_around_one_that_is_refused(monkeypatch):
    def stand_in(model, signature, **inputs):
        if signature.startswith("update"):
            calls.append((signature, len(inputs["source"])))
            if pairs[0].source in inputs["source"]:
                raise RefusedError("TOO_LONG", "it is over a limit.")
        return call(model, signature, **inputs)

    pairs, calls, call = toy.HELD_OUT[:4], [], InProcessModel.call
    shutil.rmtree(OLD)
    with Translator.load("model", OLD) as translator:
        translator.learn_all(pairs)
    monkeypatch.setattr(InProcessModel, "call", stand_in)
    assert cli.run(CARRY) == 0 and edits(NEW) == edits(OLD)[1:]
    assert calls == [("update_pairs", rows) for rows in (4, 2, 1, 1, 2)]


def test_the_new_folder_knows_what_the_old_one_published_and_imported(monkeypatch):
    a, b, c, d = toy.HELD_OUT[:4]
    shutil.rmtree(OLD)
    with Translator.load("model", OLD) as translator:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            failing_at(d.source, KeyboardInterrupt, patch)
            translator.learn_all([d])
        translator.learn(*a, id="refused")
        translator.learn(*b, id="published")
        version = translator.publish("readers").resolve()
        translator.learn(*c, id="later")
        translator.learn(d.source, "Abra el recibo.")
    metadata = version / "assets.extra/metadata.json"  # as if the old model were another
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"export_id": "old"}))
    with monkeypatch.context() as patch:
        failing_at(a.source, RefusedError("TOO_LONG", "it is over a limit."), patch)
        assert cli.run(CARRY) == 0
    with Translator.load("model", NEW) as translator:
        assert translator.learn_all([d]) == []  # the correction came after its import began
        named = [translator.erase(id).versions for id in ("later", "published", "refused")]
    assert named == [[], [version], [version]]


def other_languages():
    metadata = Path("model/1/assets.extra/metadata.json")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"languages": ["en", "fr"]}))


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda: shutil.rmtree(OLD), "killed holds no journal"),
        (lambda: shutil.copytree(OLD, NEW), "new holds other files"),
        (lambda: NEW.symlink_to(OLD), "inside it"),
        (other_languages, "en to fr"),
        ((OLD / "memories/2/journal.sqlite-wal").unlink, "2/journal.sqlite-wal is damaged"),
        ((OLD / "server.sqlite-wal").unlink, "server.sqlite-wal is damaged"),
    ],
)
def test_a_mistake_or_damage_is_named_before_anything_is_written(capsys, mistake, named):
    mistake()
    before = contents(Path())
    assert cli.run(CARRY) == 2 and named in capsys.readouterr().err
    assert contents(Path()) == before


def test_a_folder_that_is_still_learning_is_refused(capsys):
    with claimed(OLD):
        assert cli.run(CARRY) == 2
    assert "in use" in capsys.readouterr().err and not NEW.exists()


@pytest.mark.parametrize("carried", ["model", "french"])
def test_one_pair_is_carried_and_the_others_are_copied(capsys, carried):
    shutil.copytree("model", "spanish")
    other_languages()
    Path("model").rename("french")
    Path("spanish").rename("model")
    part = Path("memories/2.en-fr")
    with Translator.load("french", OLD / part) as translator:
        translator.learn("Open the file.", "Ouvrez-le.", "a")
    assert cli.run(["undo", "--model=french", "--state_dir=killed/memories/2", "--id=a"]) == 2
    assert f"--state_dir={(OLD / part).absolute()}." in capsys.readouterr().err

    assert cli.run(["carry", f"--model={carried}", *CARRY[2:]]) == 0
    places = {"model": [Path(), Path("memories/2")], "french": [part]}
    for model, own in places.items():
        for place in own:
            journals = [(root / place / "journal.sqlite").read_bytes() for root in (OLD, NEW)]
            assert model == carried or journals[0] == journals[1]
            assert edits(NEW / place) == edits(OLD / place) != []
            if model in (carried, "french"):  # else it still belongs to the earlier release's
                Translator.load(model, NEW / place).close()
    assert records(NEW) == records(OLD) and open_to_others(NEW) == []
