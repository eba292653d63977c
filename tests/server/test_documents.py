"""What the page stores, and what it may write into a file."""

import pytest
from lxml import etree

from seq2seq_online.server import limits
from seq2seq_online.server.editing import documents
from tests.server.client import texts
from tests.server.editing import Document, history

XLIFF = b"""<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en" target-language="es"><body>
<trans-unit id="1"><source>Open the <g id="1">file</g>.</source></trans-unit>
<trans-unit id="2"><source>Close the menu.</source></trans-unit>
</body></file></xliff>"""


def opened(client, name, content):
    id = client.data("POST", "/editor/documents", files={"file": (name, content)})["id"]
    return f"/editor/documents/{id}"


def test_confirmed_segments_outlast_the_server_and_fill_the_file(start, translator):
    client = start()
    path = opened(client, "job.xlf", XLIFF)
    source = client.data("GET", path)["segments"][0]["source"]
    target = source.replace("Open the", "A & B:").replace("file", "archivo")
    untagged = {"target": "Abra el archivo.", "force": True}
    assert "cannot hold" in client.error("PUT", f"{path}/segments/0", json=untagged)[1]
    client.data("PUT", f"{path}/segments/0", json={"target": target})

    client = start()
    assert [each["target"] for each in client.data("GET", path)["segments"]] == [target, None]
    (written,) = etree.fromstring(client.get(f"{path}/file").content).iter("{*}target")
    assert (written.text, written[0].get("id"), written[0].text) == ("A & B: ", "1", "archivo")
    client.data("DELETE", path)
    assert client.error("GET", path)[0] == 404
    assert texts(translator.history()) == [(source, target)]


def test_a_segment_that_is_too_long_to_learn_is_still_kept(client, translator):
    long = "Open the file. " * 100
    path = opened(client, "a.txt", f"{long}\nClose the menu.\n".encode())
    found = client.data("POST", "/editor/suggestions", json={"sources": [long, "Close the menu."]})
    assert (found[0]["truncated"], found[1]["text"]) == (True, "Cierre el menú.")
    reply = client.data("PUT", f"{path}/segments/0", json={"target": "Abra todo."})
    assert "not learnt" in reply["remark"] and translator.history() == []
    assert client.get(f"{path}/file").content == b"Abra todo. \nClose the menu.\n"


def test_an_unusable_file_is_refused_by_its_own_name(client):
    for name, content, cause in [
        ("a.docx", b"PK", ".txt"),
        ("b.xlf", XLIFF.replace(b'"es"', b'"de"'), "en to de"),
        ("c.xlf", XLIFF[:-20], "line"),
        ("d.txt", b"\n \n", "no segment"),
    ]:
        status, message = client.error("POST", "/editor/documents", files={"file": (name, content)})
        assert (status, message.startswith(name), cause in message) == (400, True, True), message
    assert client.data("GET", "/editor/overview")["documents"] == []


@pytest.mark.parametrize(
    "name, piece",
    [
        ("lines.txt", b"Open the file.\n"),
        ("blank.txt", b"\n"),
        ("entries.po", b'msgid "Open the file."\nmsgstr ""\n\n'),
    ],
)
def test_a_huge_document_is_refused_before_it_is_read(client, monkeypatch, name, piece):
    monkeypatch.delattr(documents, "Review")
    content = piece * ((limits.UPLOAD_BYTES - 1000) // len(piece))
    status, message = client.error("POST", "/editor/documents", files={"file": (name, content)})
    assert (status, message.startswith(name), "Split it" in message) == (413, True, True)


def test_the_largest_document_is_taken_but_not_an_endless_segment(client):
    most = limits.SEGMENTS_A_DOCUMENT
    assert len(Document.of(client, *["a\n"] * most).segments()) == most
    sent = {"file": ("a.txt", b"a\n" + b"word " * 100_000)}
    status, message = client.error("POST", "/editor/documents", files=sent)
    assert (status, "segment 2" in message) == (413, True)


def test_documents_and_history_are_listed_by_memory(two_memories):
    client = two_memories
    ours = Document.of(client, "Open the file.", name="ours.txt")
    theirs = Document.of(client, "Open the file.", name="theirs.txt", memory=2)
    ours.confirm(0, "Abra lo nuestro.")
    theirs.confirm(0, "Abra lo suyo.")
    for memory, names in (1, ["ours.txt"]), (2, ["theirs.txt"]), (3, []):
        listed = client.data("GET", f"/editor/overview?memory={memory}")["documents"]
        assert [each["name"] for each in listed] == names
    assert [row["document"] for row in history(client, memory=2)] == [
        {"id": theirs.id, "name": "theirs.txt", "segment": 1}
    ]
    assert client.data("GET", theirs.path)["memory_name"] == "B"
    assert client.error("POST", "/editor/undo", json={"id": f"{ours.id}:1", "memory": 2})[0] == 404
    assert ours.segments() == ["Abra lo nuestro."]


def test_an_open_page_loads_no_model_to_see_changes_and_history(two_memories, start):
    document = Document.of(two_memories, "Open the file.", memory=2)
    document.confirm(0, "Abra el informe.")
    document.client = client = start(load=lambda folder: pytest.fail("It was loaded."))
    assert [each["target"] for each in document.changes(0)["segments"]] == ["Abra el informe."]
    assert [row["target"] for row in history(client, memory=2)] == ["Abra el informe."]
    assert document.file() == "Abra el informe.\n"


def test_deleting_takes_no_more_work_than_was_agreed_to(client):
    document = Document.of(client, "Open the file.", "Close the menu.")
    for index, target in (0, "Abra uno."), (0, "Abra dos."), (1, "Cierre."):
        document.confirm(index, target)
    assert client.error("DELETE", f"{document.path}?confirmed=1")[0] == 409
    assert client.data("DELETE", f"{document.path}?confirmed=2")["confirmed"] == 2


@pytest.mark.parametrize("meanwhile", [False, True])
def test_a_confirmation_in_a_deleted_document_is_refused_plainly_and_not_learnt(
    client, translator, monkeypatch, meanwhile
):
    document = Document.of(client, "Open the file.")
    document.segments()
    if meanwhile:  # after the confirmation has found its segment
        monkeypatch.setattr(
            documents.Documents, "_check_target", lambda *_: client.data("DELETE", document.path)
        )
    else:
        client.data("DELETE", document.path)
    status, message = document.refusal(0, "Abra el informe.")
    assert (status, "deleted" in message, translator.history()) == (404, True, [])


def test_each_context_is_learnt_and_gets_its_own_suggestion(client, translator):
    entries = [f'msgctxt "{context}"\nmsgid "Open"\nmsgstr ""\n' for context in ("verb", "state")]
    document = Document.of(client, *entries, name="a.po")
    document.confirm(0, "Abrir")
    document.confirm(1, "Abierto")
    assert [edit.context for edit in translator.history()] == ["verb", "state"]
    asked = {"sources": ["Open"] * 3, "contexts": [*document.segments("context"), ""]}
    found = client.data("POST", "/editor/suggestions", json=asked)
    assert [each["text"] for each in found] == ["Abrir", "Abierto", "Abierto"]


def test_a_doubtful_edit_is_confirmed_with_a_remark(client):
    document = Document.of(client, "Open the file.", "Close the menu.")
    assert "target language" in document.confirm(0, "Xqzw kjhg wxkq zzkw jqxh.")["remark"]
    assert document.confirm(1, "Cierre el menú.")["remark"] == ""
    assert list(map(bool, document.segments("remark"))) == [True, False]
    assert [bool(row["remark"]) for row in history(client)] == [False, True]


def test_confirmed_work_follows_its_source_if_a_release_cuts_the_file_otherwise(start, monkeypatch):
    document = Document.of(start(), "Open the file.", "Close the menu.", "Open the file.")
    document.confirm(1, "Cierre.")
    document.confirm(2, "Abra.")
    parsed = documents.Documents._parsed

    def with_a_first_line(self, upload, *others):
        return parsed(self, upload._replace(content=b"A\n" + upload.content), *others)

    monkeypatch.setattr(documents.Documents, "_parsed", with_a_first_line)
    document.client = start()
    document.confirm(1, "Primero.")
    assert document.file() == "A\nPrimero.\nCierre.\nAbra.\n"


def test_a_damaged_journal_is_named_and_unconfirms_nothing(two_memories, start, state_dir):
    document = Document.of(two_memories, "Open the file.", memory=2)
    document.confirm(0, "Abra el informe.")
    client = start()
    (state_dir / "memories/2/journal.sqlite").write_bytes(b"not a database" * 100)
    assert "damaged" in client.error("GET", document.path)[1]
    assert client.data("GET", "/editor/overview?memory=2")["documents"][0]["confirmed"] == 1
