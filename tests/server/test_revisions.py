"""Revisions of a segment, undoing one and taking that back, clashes, retries and kills."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from seq2seq_online import Translator
from seq2seq_online.errors import UnavailableError
from seq2seq_online.runtime.state.folder import JOURNAL, read_journal
from seq2seq_online.runtime.state.journal import Journal
from tests.server.client import Client, unit
from tests.server.editing import Document, history, restore, targets, undo

SOURCE = "Open the file."
A, B, C = "Abra el informe.", "Abra el dibujo.", "Abra la tabla."


def learnt(translator):
    return [edit.target for edit in translator.history()]


def test_undoing_a_revision_brings_the_earlier_one_back(client, translator):
    document = Document.of(client, SOURCE)
    document.confirm(0, A)
    document.confirm(0, B)
    assert undo(client, B) == 1
    assert (document.file(), client.translate(SOURCE), learnt(translator)) == (f"{A}\n", A, [A])
    assert targets(client, "undone") == [B]
    restore(client, B)
    assert (document.file(), client.translate(SOURCE)) == (f"{B}\n", B)
    assert targets(client, "undone") == []


def test_an_older_row_is_undone_and_restored_beneath_a_colleagues_improvement(client, translator):
    document = Document.of(client, SOURCE)
    document.confirm(0, A)
    document.confirm(0, B)
    undo(client, A)
    assert (document.segments(), learnt(translator)) == ([B], [B])
    restore(client, A)
    assert (document.segments(), learnt(translator)) == ([B], [A, B])
    assert (client.translate(SOURCE), targets(client)) == (B, [B, A])


def test_any_undos_and_restores_leave_the_other_edits_in_their_first_order(client, translator):
    document, generator = Document.of(client, SOURCE, SOURCE), random.Random(0)
    places = {f"Abra el informe {n}.": place for n, place in enumerate(["x", 0, "y", 1, "x", 0])}
    for target, place in places.items():  # a segment, or an id of the API
        if isinstance(place, int):
            document.confirm(place, target)
        else:
            client.data("PUT", "/memories/1/content", json=unit(SOURCE, target, place))
    undone = set()
    for target in generator.choices(list(places), k=20):
        (restore if target in undone else undo)(client, target)
        undone ^= {target}
        standing = [each for each in places if each not in undone]
        assert learnt(translator) == targets(client)[::-1] == standing
        assert set(targets(client, "undone")) == undone
        latest = {places[each]: each for each in standing}
        assert document.segments() == [latest.get(0), latest.get(1)]


def test_one_text_of_an_id_from_the_api_is_undone_alone(client, translator):
    for target, id in (A, "x"), (B, "y"), (C, "x"):
        client.data("PUT", "/memories/1/content", json=unit(SOURCE, target, id))
    undo(client, C)
    assert (learnt(translator), client.translate(SOURCE)) == ([A, B], B)
    restore(client, C)
    assert [(edit.id, edit.target) for edit in translator.history()] == [
        *zip("xyx", [A, B, C], strict=True)
    ]


def test_the_text_outlives_an_undo_and_a_second_undo_is_harmless(client):
    document = Document.of(client, SOURCE)
    document.confirm(0, A)
    (row,) = history(client)
    assert [client.data("POST", "/editor/undo", json=row)["withdrawn"] for _ in "12"] == [1, 0]
    assert (document.segments(), document.segments("undone")) == ([None], [A])
    assert document.file() == f"{SOURCE}\n"
    for _ in "12":
        client.data("POST", "/editor/restore", json=row)
    assert (document.segments(), targets(client)) == ([A], [A])


def test_a_revision_that_could_not_be_learnt_is_undone_like_any_other(client):
    document, long = Document.of(client, SOURCE), "Abra. " * 300 + "Fin."
    document.confirm(0, A)
    assert "not learnt" in document.confirm(0, long)["remark"]
    undo(client, long)
    assert document.segments() == [A]
    restore(client, long)
    assert (document.segments(), targets(client, "undone")) == ([long], [])


def test_confirming_a_text_again_makes_it_the_latest_and_no_more(client, translator):
    document = Document.of(client, SOURCE, SOURCE, SOURCE)
    for index, target in (0, A), (1, B), (0, A), (0, A):
        document.confirm(index, target)
    assert (client.translate(SOURCE), learnt(translator)) == (A, [A, B, A])


def test_a_clash_is_put_to_the_second_who_may_then_replace_the_text(client, translator):
    document = Document.of(client, SOURCE)
    first = document.confirm(0, A, base=0)
    status, message = document.refusal(0, B, base=0)
    assert (status, A in message, learnt(translator)) == (409, True, [A])
    assert document.confirm(0, A, base=0)["revision"] == first["revision"]  # they agree
    document.confirm(0, B, base=first["revision"])
    assert document.refusal(0, C, base=first["revision"])[0] == 409
    assert document.segments() == [B]


def test_of_confirmations_at_the_same_moment_one_wins(client, translator):
    id = Document.of(client, SOURCE).id

    def status(target):
        with Client(client.url) as own:
            sent = {"target": target, "base": 0}
            return own.put(f"/editor/documents/{id}/segments/0", json=sent).status_code

    with ThreadPoolExecutor(3) as team:
        assert sorted(team.map(status, [A, B, C])) == [200, 409, 409]
    assert learnt(translator) == Document(client, id).segments()


def test_a_late_retry_changes_nothing(client, translator):
    document = Document.of(client, SOURCE)
    first = document.confirm(0, A, base=0, token="t")
    document.confirm(0, B, base=first["revision"])
    assert document.confirm(0, A, base=0, token="t")["segment"]["target"] == B
    undo(client, A)
    document.confirm(0, A, base=0, token="t")
    assert learnt(translator) == [B]


@pytest.mark.parametrize("arrived", [False, True])
def test_a_retry_after_an_uncertain_update_learns_once(client, translator, monkeypatch, arrived):
    document, learn = Document.of(client, SOURCE), translator.learn

    def unanswered(*edit):
        if arrived:
            learn(*edit)
        raise UnavailableError("No answer.")

    with monkeypatch.context() as patch:
        patch.setattr(Translator, "learn", staticmethod(unanswered))
        assert document.refusal(0, A, base=0, token="t")[0] == 502
    assert document.segments() == [A if arrived else None]
    document.confirm(0, A, base=0, token="t")
    assert (document.segments(), learnt(translator)) == ([A], [A])


def test_an_old_suggestion_taken_as_it_is_does_not_replace_a_correction(client, translator):
    ours, theirs = Document.of(client, SOURCE), Document.of(client, SOURCE)
    old = client.translate(SOURCE)
    theirs.confirm(0, A, suggestion=old)
    assert ours.refusal(0, old, suggestion=old)[0] == 409
    ours.confirm(0, old, suggestion=A)  # chosen with the correction in view
    assert learnt(translator) == [A, old]


def test_changes_hold_only_what_is_new(client):
    document = Document.of(client, SOURCE, "Close the menu.")
    document.confirm(0, A)
    before = client.data("GET", document.path)
    quiet = {"segments": [], "cursor": before["cursor"], "history": before["history"]}
    assert document.changes(before["cursor"]) == quiet
    for action, news in [
        (lambda: document.confirm(1, B), [(1, B)]),
        (lambda: undo(client, A), [(0, None)]),
        (lambda: client.data("POST", "/memories/1/content", json=unit(SOURCE, C)), []),
    ]:
        action()
        after = document.changes(before["cursor"])
        assert [(each["index"], each["target"]) for each in after["segments"]] == news
        assert after["history"] != before["history"]
        before = after


def test_an_undo_by_another_program_reaches_the_document(two_memories, start, export, state_dir):
    document = Document.of(two_memories, SOURCE, "Close the menu.", memory=2)
    for index, target in (0, A), (0, B), (1, C):
        document.confirm(index, target)
    document.client = client = start()
    assert document.segments() == [B, C]
    with Translator.load(export, state_dir / "memories/2") as other:  # as `undo` does
        other.undo(f"{document.id}:1.2", f"{document.id}:2")
    assert client.data("GET", "/editor/overview?memory=2")["documents"][0]["confirmed"] == 1
    assert (document.segments(), document.segments("undone")) == ([A, None], [None, C])
    restore(client, B, memory=2)
    assert document.segments() == [B, None]


def test_a_segment_stays_confirmed_if_a_new_model_refuses_its_edit(two_memories, start, state_dir):
    document = Document.of(two_memories, SOURCE, memory=2)
    document.confirm(0, A)
    document.client = start()
    folder = state_dir / "memories/2"
    with read_journal(folder) as old:
        shutil.rmtree(folder)
        folder.mkdir()
        with closing(Journal(folder / JOURNAL)) as new:  # as `carry` leaves it
            new.begin("another model", old.base)
            new.inherit(old.past(), refused=old.entries())
    assert (document.file(), document.segments("remark")) == (f"{A}\n", ["Kept, but not learnt."])


@pytest.mark.parametrize(
    "action, outcomes",
    [
        (lambda document: document.confirm(0, C), [[B], [B, C]]),
        (lambda document: undo(document.client, B, memory=2), [[B], []]),
        (lambda document: restore(document.client, A, memory=2), [[A, B]] * 6),
    ],
    ids=["confirm", "undo", "restore"],
)
def test_records_and_journal_agree_after_a_kill_at_any_write(
    two_memories, start, state_dir, tmp_path, monkeypatch, action, outcomes
):
    """A copy of the folder, taken just before or after a write, stands in for a kill there."""
    document, copies = Document.of(two_memories, SOURCE, memory=2), []
    document.confirm(0, A)
    document.confirm(0, B)
    undo(two_memories, A, memory=2)

    def copy():
        target, caches = tmp_path / f"{len(copies)}", shutil.ignore_patterns("snapshots")
        copies.append(shutil.copytree(state_dir, target, ignore=caches))

    def between_copies(write):
        # Without `wait=False`, so that no replay writes while the folder is being copied.
        return lambda *given, **_: (copy(), write(*given), copy())[1]

    with monkeypatch.context() as patch:
        for name in "learn", "undo":
            patch.setattr(Translator, name, between_copies(getattr(Translator, name)))
        action(document)
    for folder, wanted in zip(copies, outcomes, strict=True):
        document.client = start(folder=folder)
        assert document.segments() == (wanted[-1:] or [None])
        with read_journal(folder / "memories/2") as journal:
            assert [entry.target for entry in journal.entries()] == wanted
