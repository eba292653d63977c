"""After an erasure or a deletion, no file of the folder holds a marker word."""

import shutil
import threading

import pytest

from seq2seq_online import Translator
from seq2seq_online.cli import run
from seq2seq_online.runtime.state.folder import claimed
from seq2seq_online.server.store.memories import Memories
from seq2seq_online.server.store.records import Records
from tests.server.client import files_with, journalled, unit, wait_until
from tests.server.editing import Document, history, targets, undo
from tests.server.test_modernmt import tmx
from tests.server.test_weblate import SECRET, deliver

WORD = "Zanzibar"
SOURCE, SECRET_TEXT = "Open the file.", f"Abra el {WORD}."
OTHER = ("Close the menu.", "Cierre el dibujo.")


@pytest.fixture
def client(graph, start):
    """Memory 2 has been unloaded once, so it has a snapshot with the word."""
    client = start()
    client.data("POST", "/memories", json={"name": "B"})
    client.data("POST", "/memories/2/content", json=unit(SOURCE, SECRET_TEXT, "first"))
    client.data("POST", "/memories/2/content", json=unit(*OTHER, "other"))
    return start(webhook=SECRET)


def erase(client, **fields):
    return client.data("POST", "/memories/2/erase", json=fields)


def test_an_edit_leaves_the_journal_the_snapshots_and_the_records(client, state_dir):
    document = Document.of(client, SOURCE, SOURCE, "Open the menu.", "a " * 2000, memory=2)
    document.confirm(0, SECRET_TEXT)
    undo(client, SECRET_TEXT, memory=2)  # a copy of "first" that is undone
    document.confirm(0, "Abra el informe.", suggestion=SECRET_TEXT)
    document.confirm(2, f"Abra {WORD} ya.")
    document.confirm(3, f"{WORD} " * 500)  # kept, but not learnt
    string = deliver(client, path="/webhooks/weblate?memory=2", target=[f"Un {WORD}."])
    places = {path.split("/")[-1].split(".")[0] for path in files_with(WORD, state_dir)}
    assert places >= {"server", "journal", "variables"}
    cursor, own = client.data("GET", document.path)["cursor"], f"{document.id}:"

    ids = ["first", own + "3", own + "4", *string.json()["data"]["learnt"]]
    assert client.error("POST", "/memories/2/erase", json={"id": [*ids, "typo"]})[0] == 404
    assert len(targets(client, memory=2)) == 6
    reply = erase(client, id=ids)
    assert files_with(WORD, state_dir) == files_with("checksum=", state_dir) == []
    assert reply["erased"] == sorted([*ids, own + "1"])
    assert reply["still_in"] == {"versions": [], "documents": [document.id], "edits": [own + "1.2"]}
    assert journalled(state_dir / "memories/2") == [OTHER, (SOURCE, "Abra el informe.")]
    assert document.segments() == ["Abra el informe.", None, None, None]
    assert document.segments("suggestion")[0] == "Abra el …."
    assert {each["index"] for each in document.changes(cursor)["segments"]} == {0, 2, 3}
    assert history(client, "undone", memory=2) == []
    assert client.error("POST", "/memories/2/erase", json={"id": own + "3"})[0] == 404
    document.confirm(2, "Abra el menú.", base=0)
    assert document.segments()[2] == client.translate("Open the menu.", hints=2) == "Abra el menú."


def test_a_document_is_deleted_whole_or_erased_with_its_edits(client, state_dir):
    erase(client, id="first")
    unconfirmed = Document.of(client, *[f"The {WORD} {n}." for n in range(900)], memory=2)
    client.data("DELETE", unconfirmed.path)
    assert files_with(WORD, state_dir) == []

    deleted, stored = (
        Document.of(client, f"{WORD} {n}.", name=f"{WORD}.txt", memory=2) for n in "ab"
    )
    deleted.confirm(0, "Uno.")
    stored.confirm(0, "Dos.")
    client.data("DELETE", deleted.path)
    assert client.error("POST", "/memories/1/erase", json={"document": stored.id})[0] == 404
    assert len(erase(client, document=[deleted.id, stored.id])["erased"]) == 2
    assert (files_with(WORD, state_dir), journalled(state_dir / "memories/2")) == ([], [OTHER])


@pytest.mark.parametrize(
    "call", [("POST", "/memories/2/erase?all=true"), ("DELETE", "/memories/2")]
)
def test_a_whole_memory_goes_with_its_documents_and_its_imports(
    client, state_dir, monkeypatch, call
):
    spared, document = Document.of(client, SOURCE), Document.of(client, WORD, SOURCE, memory=2)
    spared.confirm(0, "Abra el informe.")
    document.confirm(1, f"Un {WORD}.")
    undo(client, f"Un {WORD}.", memory=2)
    begun, learn_all = threading.Event(), Translator.learn_all

    def endless(translator, pairs, progress, **options):
        learn_all(translator, pairs, progress, **options)
        begun.set()
        wait_until(lambda: progress(0, 1))

    monkeypatch.setattr(Translator, "learn_all", endless)
    files = {"tmx": tmx([(WORD, WORD), (f"{WORD} " * 300, "No.")])}
    jobs = [client.data("POST", "/memories/2/content", files=files)["id"] for _ in "12"]
    assert begun.wait(120)
    assert client.error("POST", "/memories/2/erase")[0] == 400  # it must be said
    client.data(*call)
    assert files_with(WORD, state_dir) == []
    ends = [client.error("GET", f"/import-jobs/{job}") for job in jobs]
    assert WORD not in str(ends)
    assert client.error("GET", document.path)[0] == 404
    assert (spared.segments(), targets(client)) == (["Abra el informe."], ["Abra el informe."])
    if call[0] == "POST":
        assert [status for status, _ in ends] == [409, 409]
        assert client.translate(SOURCE, hints=2) == "Abra el archivo."


def test_a_deletion_that_a_kill_cut_short_is_finished_at_the_next_start(
    client, start, state_dir, tmp_path, monkeypatch
):
    Document.of(client, WORD, memory=2)
    with monkeypatch.context() as patch:
        patch.setattr(Memories, "remove_folder", lambda *_: None)
        patch.setattr(Records, "scrub", lambda *_: None)
        client.services.records("PRAGMA secure_delete = OFF")  # as for a copy that SQLite has left
        client.data("DELETE", "/memories/2")
    assert {"server.sqlite", "memories/2/journal.sqlite"} <= set(files_with(WORD, state_dir))
    start()
    assert files_with(WORD, state_dir) == []


def test_the_command_erases_in_a_servers_folder_and_names_what_was_published(
    client, start, export, state_dir, tmp_path, capsys
):
    def command(*flags, folder=state_dir):
        status = run(["erase", f"--model={export}", f"--state_dir={folder}", *flags])
        return status, "".join(capsys.readouterr())

    document = Document.of(client, "Save it.", memory=2)
    document.confirm(0, f"Guarde {WORD}.")
    (tmp_path / "elsewhere").mkdir()
    start(folder=tmp_path / "elsewhere")
    Translator.load(export, state_dir).close()
    with Translator.load(export, state_dir / "memories/2") as translator:
        version = translator.publish(tmp_path / "published")
    plain = shutil.copytree(state_dir / "memories/2", tmp_path / "plain")

    for flags, folder, named in [
        (["--memory=2"], state_dir, "--all"),
        (["--all"], state_dir, "--memory"),
        (["--all"], state_dir / "memories/2", f"--state_dir={state_dir} --memory=2"),
        (["--all", "--memory=9"], state_dir, "'9'"),
        (["--all", "--memory=2"], plain, "not a server's"),
        (["--id=first", "--id=typo"], plain, "'typo'"),
    ]:
        status, said = command(*flags, folder=folder)
        assert (status, named in said) == (2, True), said
    with claimed(state_dir):
        assert "POST /memories/2/erase" in command("--all", "--memory=2")[1]

    ids = ["--id=first", f"--id={document.id}:1"]
    for folder, flags in (state_dir, ["--memory=2"]), (plain, []):
        status, said = command(*ids, *flags, folder=folder)
        assert (status, "erased: 2" in said, str(version) in said) == (0, True, True)
        assert files_with(WORD, folder) == [] != files_with(OTHER[1], folder)
        assert command("--all", *flags, folder=folder)[0] == 0
        assert files_with(OTHER[1], folder) == files_with("Save it.", folder) == []
