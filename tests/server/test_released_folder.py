"""A folder that an earlier `serve` stored opens whole. tests/releases/server/make.py made it."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from seq2seq_online import Translator
from seq2seq_online.runtime.state.folder import JOURNAL, RECORDS
from seq2seq_online.runtime.state.journal import Journal
from tests.releases.server.make import PO
from tests.reloading import Reloading
from tests.server.client import Client
from tests.server.editing import Document, restore, targets, undo

RELEASES = Path(__file__).parents[1] / "releases"


def holds(found, stored):
    """Whether all that was stored is there. Later releases may say more."""
    if isinstance(stored, dict):
        return all(holds(found[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


def test_format_1_opens_whole_and_work_goes_on_in_it(tmp_path, start, released_hosts, monkeypatch):
    with tarfile.open(RELEASES / "server/1.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    graph = Reloading(released_hosts("0.2.0"), monkeypatch)
    stored = json.loads((RELEASES / "server/1.json").read_bytes())
    folder, export = tmp_path / "released/server", graph.host.folder.parent
    text, po = (document["id"] for document in stored["documents"])

    with Translator.load(export, folder) as default:
        for _ in "migrated", "opened again":
            client = start(default=default, folder=folder)
            assert holds(client.data("GET", "/memories"), stored["memories"])
            for document in stored["documents"]:
                opened = Document(client, document["id"])
                assert holds(client.data("GET", opened.path), document)
                assert opened.file() == stored["files"][opened.id]
            for memory, history in stored["histories"].items():
                found = client.data("GET", f"/editor/history?memory={memory}")
                found["edits"] = [edit for edit in found["edits"] if edit["time"]]  # those learnt
                for edit in history["edits"]:
                    edit["time"] = edit["time"].replace("000+", "+")
                assert holds(found, history)
        assert (folder / RECORDS).stat().st_mode & 0o077 == 0
        assert client.data("GET", "/editor/overview?memory=2")["documents"][0]["id"] == po

        # Both texts of the first segment were learnt under one id.
        document = Document(client, text)
        undo(client, "Abra el documento.")
        assert document.segments()[0] == client.translate("Open the file.") == "Abra el fichero."
        restore(client, "Abra el documento.")
        assert document.file() == stored["files"][text]
        document.confirm(1, "Cierre ya.", base=0)
        assert targets(client)[0] == document.segments()[1] == "Cierre ya."


def test_format_2_opens_whole_and_its_memories_can_have_keys(tmp_path, start):
    with tarfile.open(RELEASES / "server/2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = json.loads((RELEASES / "server/2.json").read_bytes())
    client = start(api_key="sesame", folder=tmp_path / "server")
    client.headers["MMT-ApiKey"] = "sesame"
    assert client.data("GET", "/memories") == stored["memories"]
    key = client.data("POST", "/memories/2/keys")["key"]

    client = Client(start(api_key="sesame", folder=tmp_path / "server").url, key)
    theirs, ours = (Document(client, document["id"]) for document in stored["documents"])
    assert client.data("GET", "/memories") == stored["memories"][1:]
    assert holds(client.data("GET", ours.path)["segments"], stored["documents"][1]["segments"])
    assert holds(client.data("GET", "/editor/history"), stored["histories"]["2"])
    assert ours.file() == stored["files"][ours.id]
    assert client.error("GET", theirs.path)[0] == 404


@pytest.mark.parametrize("format", [6, 7])
def test_a_later_format_opens_whole_and_knows_its_files_again(tmp_path, start, format):
    with tarfile.open(RELEASES / f"server/{format}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = json.loads((RELEASES / f"server/{format}.json").read_bytes())
    client = start(folder=tmp_path / "server")
    assert client.data("GET", "/memories") == stored["memories"]
    document = Document(client, stored["documents"][1]["id"])
    assert holds(client.data("GET", document.path)["segments"], stored["documents"][1]["segments"])
    assert document.file() == stored["files"][document.id]
    sent = {"files": {"file": ("app.po", PO)}, "data": {"memory": 2}}
    assert client.data("POST", "/editor/documents", **sent)["id"] == document.id


def test_what_was_undone_before_the_first_start_is_not_confirmed(tmp_path, start):
    with tarfile.open(RELEASES / "server/1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    po = json.loads((RELEASES / "server/1.json").read_bytes())["documents"][1]["id"]
    with closing(Journal(tmp_path / "server/memories/2" / JOURNAL)) as journal:
        journal.withdraw(journal.entries()[:1])  # as `undo` leaves it
    document = Document(start(folder=tmp_path / "server"), po)
    assert document.segments() == [None, "Abierto", None]
    assert document.segments("undone")[0] == "Abrir"
