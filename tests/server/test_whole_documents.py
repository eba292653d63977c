"""A document as a team sees it: all its segments, its progress, and the file that comes back."""

from contextlib import closing

import polib
import pytest
from lxml import etree

from seq2seq_online.runtime.state.folder import RECORDS
from seq2seq_online.server import limits
from seq2seq_online.server.store import records
from seq2seq_online.storage.database import Database
from tests.server.editing import Document, history, undo

PO = """msgid ""
msgstr "Language: es\\nContent-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"

# Ask Ana.
#. A menu
#: main.c:1
msgid "Close the menu."
msgstr "Cierre el menú."

msgid "Open the file."
msgstr ""

#, c-format
msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d archivo"
msgstr[1] "%d archivos"

#, read-only
msgid "Acme"
msgstr "ACME"

#, fuzzy
msgid "Later"
msgstr "Tarde"
"""
XLIFF = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file source-language="en" target-language="es"><body>
<trans-unit id="1" approved="yes"><source>😀 Hi <x id="a" equiv-text="{{user}}"/>, %s</source>
<target state="final">😀 Hola <x id="a" equiv-text="{{user}}"/></target></trans-unit>
<trans-unit id="2"><source>Open the file.</source></trans-unit>
</body></file></xliff>"""


def downloaded(document, **fields):
    reply = document.client.get(f"{document.path}/file", params=fields)
    names = "total", "written", "existing", "suggested", "left", "held"
    counts = {name: int(reply.headers[f"X-Segments-{name}"]) for name in names}
    return reply.content.decode(), {name: count for name, count in counts.items() if count}


def summary(client):
    return client.data("GET", "/editor/overview")["documents"][0]


def in_javascript(text, span):
    return text.encode("utf-16-le")[2 * span["start"] : 2 * span["end"]].decode("utf-16-le")


def test_the_files_own_translations_are_shown_in_order_and_can_be_revised(client):
    document = Document.of(client, PO, name="a.po")
    existing = ["Cierre el menú.", None, "%d archivo", "%d archivos", "ACME", None]
    assert document.segments("existing") == existing
    assert document.segments("draft") == [""] * 5 + ["Tarde"]
    assert (document.segments("comment")[0], document.segments("note")[0]) == ("Ask Ana.", "A menu")
    assert downloaded(document) == (PO, {"total": 6, "existing": 4, "left": 2})
    assert "locks" in document.refusal(4, "Acme SA")[1]

    document.confirm(3, "%d ficheros", base=0)
    revised = PO.replace("%d archivos", "%d ficheros")
    assert downloaded(document) == (revised, {"total": 6, "written": 1, "existing": 3, "left": 2})
    undo(client, "%d ficheros")
    assert document.file() == PO


def test_progress_counts_a_segment_once_and_names_the_last_change(client):
    document = Document.of(client, PO, name="a.po")
    before = summary(client)
    assert (before["size"], before["done"], before["languages"]) == (6, 4, ["en", "es"])
    document.confirm(0, "Cierre ese menú.", by="Ana")
    last = document.confirm(1, "Abra el informe.", by=" Luis ")["segment"]
    after = summary(client)
    assert (after["done"], after["confirmed"], after["changed_by"]) == (5, 2, "Luis")
    assert after["changed"] == last["time"] > before["changed"]


def test_colleagues_are_named_in_changes_clashes_and_history(client):
    document = Document.of(client, "Open the file.", "Close the menu.")
    document.confirm(0, "Abra el informe.", by="Ana")
    cursor = document.changes(0)["cursor"]
    document.confirm(1, "Cierre ya.", by="<b>Luis")
    assert [(s["index"], s["by"]) for s in document.changes(cursor)["segments"]] == [(1, "<b>Luis")]
    assert document.refusal(0, "Abra otro.", base=0)[1].startswith("Ana has confirmed")
    assert [row["by"] for row in history(client)] == ["<b>Luis", "Ana"]


def test_the_same_file_is_offered_and_added_only_on_request(two_memories):
    def opened(content, **fields):
        sent = {"files": {"file": ('my "best".txt', content)}, "data": fields}
        return two_memories.data("POST", "/editor/documents", **sent)

    first, same = opened("Open."), opened("Open.")
    assert (first["existing"], same["existing"], same["id"]) == (False, True, first["id"])
    assert same["document"]["name"] == 'my "best".txt'
    others = opened("Open!"), opened("Open.", memory=2), opened("Open.", again=True)
    assert len({each["id"] for each in (first, *others)}) == 4


def test_spans_have_javascripts_offsets_and_say_what_a_code_stands_for(client):
    document = Document.of(client, XLIFF, name="a.xlf")
    segment = client.data("GET", document.path)["segments"][0]
    found = [(in_javascript(segment["source"], s), s["kind"], s["label"]) for s in segment["spans"]]
    assert found == [("😀", "literal", ""), ("<x1/>", "tag", "{{user}}"), ("%s", "placeholder", "")]
    assert ["%s" in problem["message"] for problem in segment["problems"]] == [True]

    typed = " 😀😀 e\u0301 %s"
    checked = client.data("POST", f"{document.path}/segments/0/check", json={"target": typed})
    assert [in_javascript(typed, span) for span in checked["spans"]][-1] == "%s"
    assert any(p["breaks"] and "<x1/>" in p["message"] for p in checked["problems"])
    assert document.segments() == [None, None]


def test_a_revision_does_not_inherit_a_reviewers_approval(client):
    document = Document.of(client, XLIFF, name="a.xlf")
    document.confirm(0, "😀 Buenas <x1/>, %s")
    (target,) = etree.fromstring(document.file().encode()).iter("{*}target")
    assert (target.text, target[0].get("equiv-text")) == ("😀 Buenas ", "{{user}}")
    assert (target.get("state"), target.getparent().get("approved")) == ("translated", None)


def test_a_typed_text_is_checked_for_terms(client):
    document = Document.of(client, "Open the file.")
    client.data("POST", "/editor/terms", json={"source": "file", "target": "menú"})
    for typed, kinds in ("Abra el menú.", []), ("Abra el archivo.", ["term"]), ("Abra", ["term"]):
        checked = client.data("POST", f"{document.path}/segments/0/check", json={"target": typed})
        assert [each["kind"] for each in checked["problems"] if each["kind"] == "term"] == kinds
        assert [term["honoured"] for term in checked["terms"]] == [not kinds]


def test_repeats_share_a_source_and_a_context(client):
    units = [("a", "Open"), ("b", "Open"), ("a", "Close"), ("a", "Open ")]
    entries = [f'msgctxt "{context}"\nmsgid "{source}"\nmsgstr ""\n' for context, source in units]
    assert Document.of(client, *entries, name="a.po").segments("repeat") == [0, None, None, 0]


def test_alternatives_are_the_models_other_candidates(client, translator):
    asked = {"sources": ["Open the file."], "prefix": "Abra"}
    (offer,) = client.data("POST", "/editor/suggestions", json=asked)
    texts = dict.fromkeys(each.text for each in translator.candidates("Open the file.", "Abra"))
    assert ["Abra" + text for text in (offer["text"], *offer["alternatives"])] == list(texts)
    assert offer["alternatives"]


@pytest.mark.parametrize(
    ("suggestion", "effort"),
    [
        ("Abra el archivo.", {"edits": 2, "words": 4}),
        ("Uno dos tres cuatro cinco seis", {"edits": 6, "words": 6}),
        ("Abra\u00a0ya.", {"edits": 0, "words": 3}),
        ("", None),
    ],
)
def test_the_editing_needed_is_never_more_than_all(client, suggestion, effort):
    document = Document.of(client, "Open the file.")
    assert document.confirm(0, "Abra ya.", suggestion=suggestion)["segment"]["effort"] == effort


def test_suggestions_are_downloaded_only_on_request_and_marked_for_review(client):
    unfinished = PO.replace('"%d archivo"', '""').replace('"%d archivos"', '""')
    document = Document.of(client, unfinished.replace('"Cierre el menú."', '""'), name="a.po")
    document.confirm(1, "Abra el informe.")
    document.confirm(2, "%d fichero")
    text, counts = downloaded(document)
    assert counts == {"total": 6, "written": 1, "existing": 1, "left": 4, "held": 1}
    assert polib.pofile(text)[0].msgstr == ""

    client.data("PUT", f"{document.path}/segments/3", json={"target": "%d ficheros"})
    text, counts = downloaded(document, suggestions=True)
    assert counts == {"total": 6, "written": 3, "existing": 1, "suggested": 1, "left": 1}
    assert [(entry.msgstr, entry.fuzzy) for entry in polib.pofile(text) if entry.msgstr] == [
        ("Cierre el menú.", True),
        ("Abra el informe.", False),
        ("ACME", False),
        ("Tarde", True),
    ]
    assert document.segments()[0] is None


def test_a_text_file_cannot_hold_suggestions(client):
    path = f"{Document.of(client, 'Open the file.').path}/file?suggestions=true"
    status, message = client.error("GET", path)
    assert (status, message.startswith("a.txt: a text file cannot mark")) == (400, True)


def test_too_many_finished_translations_are_left_in_the_file_unseen(client, monkeypatch):
    monkeypatch.setattr(limits, "FINISHED_SEGMENTS_SHOWN", 3)
    document = Document.of(client, PO, name="a.po")
    assert document.segments("source") == ["Open the file.", "Later"]
    assert (client.data("GET", document.path)["whole"], document.file()) == (False, PO)


def test_a_document_of_format_3_keeps_its_numbers_and_gains_the_rest(start, state_dir):
    with closing(Database(state_dir / RECORDS, records._MIGRATIONS[:3])) as stored:
        stored.rows("INSERT INTO documents VALUES ('d', 1, 'a.po', 2, ?)", PO.encode())
        stored.rows(
            """INSERT INTO revisions (id, document, position, source, target, state, serial,
            changed) VALUES ('d:2', 'd', 1, 'Later', 'Luego', 'kept', 1, 1)"""
        )
    document = Document(start(), "d")
    assert [summary(document.client)[name] for name in ("size", "done", "changed")] == [6, 5, None]
    assert document.segments("source")[:3] == ["Open the file.", "Later", "Close the menu."]
    document.confirm(2, "Cierre ya.")
    found = {entry.msgid: entry.msgstr for entry in polib.pofile(document.file())}
    assert (found["Later"], found["Close the menu."]) == ("Luego", "Cierre ya.")
