"""Terms are kept as edits are, and never taken for them."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from seq2seq_online import ConfigError, ModelError, StateError, Term, Translator, UnknownEditError
from seq2seq_online.grammar.terms import MOST_TERMS
from seq2seq_online.runtime import glossaries
from seq2seq_online.runtime.arguments import as_terms
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.replicas.local_replica import LocalReplica
from seq2seq_online.runtime.state import journal as journal_module
from seq2seq_online.runtime.state.folder import JOURNAL, read_journal
from seq2seq_online.runtime.state.journal import Journal
from seq2seq_online.storage.database import Database
from tests.runtime.released import contents

FILE, MENU = Term("file", "informe"), Term("menu", "dibujo")
NO_PANEL = Term("panel", "cuadro", "forbid")
SOURCE, PLAIN, WITH_TERM = "Open the file.", "Abra el archivo.", "Abra el informe."


@pytest.fixture
def translator(graph, export, state):
    with Translator.load(export, state) as opened:
        yield opened


@pytest.fixture
def calls(monkeypatch):
    """The signature and the inputs of each call, but for `status`."""
    sent, call = [], InProcessModel.call

    def spy(model, signature, **inputs):
        if signature != "status":
            sent.append((signature, inputs))
        return call(model, signature, **inputs)

    monkeypatch.setattr(InProcessModel, "call", spy)
    return sent


def state_after(host, *terms):
    """Of a plain host that is sent one term a call."""
    host.restore()
    for source, target, kind in terms:
        host("update_terms", source=[source], target=[target], kind=[kind], expected_state=[""])
    return host("status", ping=[0])["state"][0].decode()


def many(count):
    letters = str.maketrans("0123456789", "bcdghjkqwz")
    return [Term(f"{n:05}".translate(letters) + "on", f"t{n}") for n in range(count)]


def test_the_journal_alone_brings_terms_back_in_one_call(graph, export, state, tmp_path, calls):
    with Translator.load(export, state) as first:
        first.add_terms([("file", "informe"), NO_PANEL])
        first.add_terms([MENU])
        first.remove_terms(["MENU"])
        (tmp_path / "copy").mkdir()
        shutil.copy(state / JOURNAL, tmp_path / "copy")  # all that a kill is sure to leave
    calls.clear()
    with Translator.load(export, tmp_path / "copy") as second:
        assert [(name, len(inputs["source"])) for name, inputs in calls] == [("update_terms", 4)]
        assert second.terms() == [FILE, NO_PANEL]
        assert second.translate([SOURCE]) == [WITH_TERM]
        status = second.status()
    assert status == (4, state_after(graph.host, FILE, NO_PANEL, MENU, (*MENU[:2], "remove")))


def test_only_what_changes_is_stored(translator):
    def stored(changes):
        return [change[1:4] for change in changes]

    assert stored(translator.add_terms([FILE, MENU, [" file ", "informe"]])) == [FILE, MENU]
    assert translator.add_terms({"file": "informe"}) == translator.remove_terms(["other"]) == []
    assert translator.add_terms([FILE, MENU], instead_of=translator.terms()) == []
    assert translator.status().step == 2

    forbidden = FILE._replace(kind="forbid")
    assert stored(translator.add_terms([forbidden, MENU])) == [forbidden]
    assert stored(translator.add_terms([FILE, ("file", "recibo")])) == [
        FILE,
        Term("file", "recibo"),
    ]
    assert stored(translator.remove_terms([("File", "recibo")])) == [("file", "recibo", "remove")]
    translator.add_terms([("Menu", "dibujo")])
    # The graph removes a source in any case of letters, so the one that stays is sent again.
    translator.add_terms([MENU, NO_PANEL], instead_of=["file", "menu"])
    assert translator.terms() == [MENU, NO_PANEL]
    assert stored(translator.add_terms([FILE])) == [FILE]


def test_undo_takes_a_term_a_whole_call_or_a_removal(graph, export, state):
    with Translator.load(export, state) as translator:
        file, menu, panel = translator.add_terms([FILE, MENU, NO_PANEL])
        (other,) = translator.add_terms([("receipt", "informe")])
        (removal,) = translator.remove_terms(["receipt"])
        assert translator.undo(menu.id) == [menu] and translator.terms() == [FILE, NO_PANEL]
        assert translator.undo(file.id, file.call) == [file, panel] and translator.terms() == []
        assert translator.undo(removal.call) == [removal] and translator.term_history() == [other]
        with pytest.raises(UnknownEditError):
            translator.undo(file.call)
        status = translator.status()
        assert translator.reset() == [other] and translator.terms() == []
        assert len(translator.add_terms([FILE, MENU])) == 2
    assert status == (1, state_after(graph.host, ("receipt", "informe", "use")))


def test_terms_hold_while_an_undo_waits_for_its_replay(translator, monkeypatch):
    monkeypatch.setattr(LocalReplica, "_plan", lambda *_: None)
    (first,) = translator.add_terms([NO_PANEL])
    translator.add_terms([FILE, MENU])
    translator.undo(first.id, wait=False)
    translator.remove_terms(["menu"])
    translator.add_terms([("receipt", "cuadro")])
    sources = [SOURCE, "Open the menu.", "Open the receipt."]

    def seen():
        return translator.terms(), translator.translate(sources)

    wanted = [FILE, Term("receipt", "cuadro")], [WITH_TERM, "Abra el menú.", "Abra el cuadro."]
    assert seen() == wanted and translator.status() == (4, "")
    translator.catch_up()
    assert seen() == wanted and translator.status().state


def test_a_term_is_not_an_edit(translator, state):
    pair = "file", "informe"
    (term,) = translator.add_terms([pair])
    assert translator.history() == translator.history(term.id) == [] and not translator.edit_count
    (edit,) = translator.learn_all([pair])  # so it was not known
    translator.undo(edit.id)
    translator.add_terms([pair, MENU], instead_of=["file"])
    translator.undo(*(change.id for change in translator.term_history()))
    translator.add_terms([pair])
    with read_journal(state) as journal:
        assert journal.unwanted() == {(*pair, "")}
        assert [entry.id for entry in journal.withdrawn()] == [edit.id]


def test_a_term_that_comes_during_an_import_outranks_no_pair(translator, monkeypatch):
    monkeypatch.setitem(translator._export.metadata, "update_pairs", 1)
    pairs = [(SOURCE, PLAIN), ("file", "archivo")]
    learnt = translator.learn_all(pairs, lambda *_: translator.add_terms([FILE]))
    assert [edit[1:3] for edit in learnt] == pairs and translator.edit_count == 2


def test_a_published_version_holds_them_for_its_own_client_alone(graph, models, state, tmp_path):
    with Translator.load(models, state) as translator:
        (secret,) = translator.add_terms([("Zanzibar", "Quetzal")])
        translator.add_terms([FILE])
        version = translator.publish(models)
        reader = translator.publish(tmp_path / "readers", read_only=True)
        erased = translator.erase(secret.call)
    assert erased == ([], [version, reader]) and erased.terms == [secret]
    assert not any(b"Zanzibar" in data or b"Quetzal" in data for data in contents(state).values())
    with Translator.load(models, tmp_path / "another") as another:
        assert another.terms() == []
    with Translator.load(reader) as read_only:
        assert read_only.translate([SOURCE]) == [WITH_TERM]
        with pytest.raises(ModelError, match="without --read_only"):
            read_only.add_terms([MENU])


def test_terms_that_the_journal_cannot_take_are_not_in_the_model(translator, monkeypatch):
    def full(*_):
        raise StateError("The disk is full.")

    monkeypatch.setattr(Journal, "append", full)
    with pytest.raises(StateError):
        translator.add_terms([FILE, MENU])
    assert translator.terms() == []


def test_a_calls_terms_are_indexed_once_and_only_likely_ones_are_sent(
    translator, calls, monkeypatch
):
    checked = []
    monkeypatch.setattr(glossaries, "as_terms", lambda t: checked.append(1) or as_terms(t))
    terms = [*many(2000), ["file", "informe"]]
    for _ in range(2):
        found = translator.search([SOURCE, "Open the menu."], terms=terms)
    assert [each[0].text for each in found] == [WITH_TERM, "Abra el menú."]
    assert [each[0].terms for each in found] == [[(*FILE, True)], []]
    assert len(checked) == 1 and sorted(calls[-1][1]["terms"]) == ["", "file\tinforme\tuse"]
    terms[-1][1] = "dibujo"
    assert translator.candidates(SOURCE, terms=terms)[0].text == "Abra el dibujo."
    assert translator.translate([SOURCE]) == [PLAIN] and translator.terms() == []


def test_a_term_that_a_correction_outranks_is_a_problem(translator):
    translator.add_terms([FILE])
    translator.learn(SOURCE, "Abra el recibo.")
    best = translator.candidates(SOURCE)[0]
    assert (best.text, best.terms) == ("Abra el recibo.", [(*FILE, False)])
    assert best.problems == [("term", 'It lacks "informe", the term for "file".', False)]


@pytest.mark.parametrize(
    ("term", "named"),
    [
        (("a", " "), r"\('a', ' '\), needs a source and a target"),
        (("a\tb", "c"), "holds a tab"),
        (("a", "\ud800"), "not text"),
        (("a", "é" * 101), "over 200 bytes"),
        (Term("a", "b", "remove"), "of the kind 'use' or 'forbid'"),
        ("ab", "'ab', must be"),
        (("a", None), "of strings"),
    ],
)
def test_a_bad_term_is_named(term, named):
    with pytest.raises(ConfigError, match=f"^Term 2, .*{named}"):
        as_terms([FILE, term])


def test_a_call_with_a_mistake_stores_nothing(translator):
    for terms in [FILE, ("a", "")], FILE, "glossary.tbx", None, [FILE] * (MOST_TERMS + 1):
        with pytest.raises(ConfigError):
            translator.add_terms(terms)
    with pytest.raises(ConfigError, match="as a list"):
        translator.remove_terms("file")
    assert translator.status().step == 0


def test_a_released_journal_keeps_its_edits_and_is_then_refused_by_that_release(
    release_of, tmp_path
):
    path = shutil.copy(release_of("0.4.0") / "state" / JOURNAL, tmp_path)
    with closing(sqlite3.connect(path)) as database:
        before = database.execute("SELECT * FROM edits ORDER BY step").fetchall()
    with closing(Journal(tmp_path / JOURNAL)) as journal:
        assert journal.stored_format == 3 and len(before) == 2
        assert journal.entries() == [(*row, "") for row in before]
        assert [entry.id for entry in journal.withdrawn()] == ["withdrawn"] and not journal.terms()
    released = [journal_module._FORMAT_1, journal_module._FORMAT_2, journal_module._FORMAT_3]
    with pytest.raises(StateError, match="newer seq2seq-online"):
        Database(tmp_path / JOURNAL, released, journal_module._APPLICATION_ID)


@pytest.mark.exhaustive
def test_ten_thousand_terms_outlive_a_kill(graph, export, state):
    program = (
        "import os, sys; from seq2seq_online import Translator\n"
        "translator = Translator.load(*sys.argv[1:])\n"
        "translator.add_terms([line.split() for line in sys.stdin])\n"
        "os.kill(os.getpid(), 9)"
    )
    terms = many(10_000)
    lines = os.linesep.join(map(" ".join, terms))
    ended = subprocess.run([sys.executable, "-c", program, export, state], input=lines, text=True)
    assert ended.returncode == -signal.SIGKILL
    with Translator.load(export, state) as translator:
        assert translator.terms() == sorted(terms)
