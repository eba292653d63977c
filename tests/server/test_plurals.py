"""Plurals and problems through the page's routes."""

import sqlite3
from contextlib import closing

import polib

from seq2seq_online.server.store import records
from tests.formats.msgfmt import entry
from tests.formats.test_plurals import catalogue, files
from tests.server.editing import Document

FORMS = ["%d dibujo", "%d de dibujos", "%d dibujos"]


def offered(document, *indexes):
    sources = [document.segments("source")[index] for index in indexes]
    asked = {"sources": sources, "document": document.id, "segments": indexes}
    return document.client.data("POST", "/editor/suggestions", json=asked)


def written(document):
    entries = polib.pofile(document.file())
    return [(list(each.msgstr_plural.values()) or each.msgstr, each.fuzzy) for each in entries]


def test_each_form_is_confirmed_and_learnt_and_offered_again_on_its_own(client, translator):
    text = catalogue("es", files([""] * 3))
    document = Document.of(client, text, name="a.po")
    assert document.segments("source") == ["One file", "%d files", "%d files"]
    for index in 2, 0, 1:
        assert document.confirm(index, FORMS[index])["segment"]["problems"] == []
    assert document.segments() == FORMS
    assert written(document) == [(FORMS, False)]
    assert {edit.source for edit in translator.history()} == {"%d files"}
    another = Document.of(client, text, name="b.po")
    assert [each["text"] for each in offered(another, 0, 1, 2)] == FORMS


def test_what_msgfmt_would_reject_cannot_be_forced(client):
    text = catalogue("es", files([""] * 3, "One file in %s", "%d files in %s"))
    document = Document.of(client, text, name="a.po")
    assert document.segments("source")[0] == "%d files in %s"
    status, message = document.refusal(0, "Un archivo en %s", force=True)
    assert status == 400 and "%s takes the place of %d" in message
    assert document.confirm(0, "%d archivo en %s")["segment"]["problems"] == []


def test_a_confirmed_text_and_a_suggestion_say_what_is_wrong_with_them(client):
    text = catalogue("es", '#, max-length:8\nmsgid "Open %s"\nmsgstr ""\n')
    document = Document.of(client, text, name="a.po")
    assert "%s" in document.refusal(0, "Abra el dibujo")[1]
    document.confirm(0, "Abra el dibujo", force=True)
    (problems,) = document.segments("problems")
    assert {(p["kind"], p["breaks"]) for p in problems} == {
        ("placeholder", True),
        ("length", False),
    }
    assert offered(document, 0)[0]["problems"] == problems
    asked = {"sources": ["a"], "document": document.id, "segments": [1]}
    assert client.error("POST", "/editor/suggestions", json=asked)[0] == 404


def stored_by_format_3(folder, content, confirmed):
    """`confirmed` has the source and the text of each segment that a release offered."""
    with closing(sqlite3.connect(folder / records.RECORDS)) as database, database:
        database.executescript("".join(records._MIGRATIONS[:3]) + "PRAGMA user_version = 3;")
        row = len(confirmed), content.encode()
        database.execute("INSERT INTO documents VALUES ('old', 1, 'a.po', ?, ?)", row)
        for position, (source, target) in enumerate(confirmed):
            database.execute(
                """INSERT INTO revisions (id, document, position, source, target, state, changed,
                serial) VALUES (?, 'old', ?, ?, ?, 'kept', 1, ?)""",
                (f"old:{position + 1}", position, source, target, position + 1),
            )


def test_a_stored_document_keeps_its_numbers_and_gains_its_other_forms_at_the_end(start, state_dir):
    content = catalogue(
        "es",
        entry("", "Marked", texts=["[NAB: REVIEW]Marcado"]),
        entry("c", "%d day", "%d days", ["%d día", "", "%d días"]),
        files([""] * 3, "One file in %s", "%d files in %s"),
        'msgid "Caf\\303\\251"\nmsgstr ""\n',
    )
    confirmed = [
        ("One file in %s", "%d archivo en %s"),
        ("%d files in %s", "%d archivos en %s"),
        ("Caf\\303\\251", "Cafetería"),
        ("Marked", "Marcada"),
    ]
    stored_by_format_3(state_dir, content, confirmed)
    document = Document(start(), "old")
    assert document.segments() == [*(text for _, text in confirmed), *[None] * 4]
    assert document.segments("id") == [f"old:{n}" for n in range(1, 9)]
    assert document.segments("source")[4:] == ["%d day", "%d days", "%d days", "%d files in %s"]
    document.confirm(7, "%d de archivos en %s")
    assert written(document) == [
        ("Marcada", False),
        (["%d día", "", "%d días"], False),
        (["%d archivo en %s", "%d de archivos en %s", "%d archivos en %s"], False),
        ("Cafetería", False),
    ]


def test_a_stored_plural_of_one_form_keeps_both_its_texts(start, state_dir):
    content = catalogue("ja", files([""]), entry("", "Go")).replace("Language: ja", "Language: es")
    confirmed = [("One file", "Un archivo"), ("%d files", "%d archivos"), ("Go", "Vaya")]
    stored_by_format_3(state_dir, content, confirmed)
    document = Document(start(), "old")
    assert document.segments() == [text for _, text in confirmed]
    assert written(document) == [(["%d archivos"], False), ("Vaya", False)]
