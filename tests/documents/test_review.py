import subprocess

import polib
import pytest
from lxml import etree

from seq2seq_online.corpus import read_pairs
from seq2seq_online.documents.review import Review
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")
PO = r"""msgid ""
msgstr ""
"Language: es\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

msgid "Done"
msgstr "Hecho"

#. A button
#, fuzzy, c-format
#| msgid "Close %s"
msgctxt "menu"
msgid "Open %s\n"
msgstr "Cierre %s\n"

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#, fuzzy
msgid "Later"
msgstr "Tarde"
"""
VERSION_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="urn:sdl">
<file source-language="en" target-language="es"><body>{}</body></file></xliff>"""


def reviewed(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    return Review(tmp_path / name, EN_ES)


def finished(tmp_path, name, review, translations):
    (tmp_path / name).write_bytes(review.finish(translations))
    return tmp_path / name


def test_confirmed_po_entries_are_final_and_the_others_stay_as_they_were(tmp_path):
    review = reviewed(tmp_path, "a.po", PO)
    assert [(p.source, p.draft, p.note) for p in review.passages] == [
        ("Open %s\n", "Cierre %s\n", "menu · A button"),
        ("One file", "", "for 1"),
        ("%d files", "", "for 0, 2, 3…"),
        ("Later", "Tarde", ""),
    ]
    path = finished(tmp_path, "b.po", review, {0: 'Abra "%s"', 1: "Un archivo", 2: "%d archivos"})
    subprocess.run(["msgfmt", "--check-format", "-o", tmp_path / "b.mo", path], check=True)
    _, opened, plural, later = polib.pofile(str(path))
    assert (opened.msgstr, opened.flags) == ('Abra "%s"\n', ["c-format"])
    assert (opened.previous_msgid, opened.comment) == (None, "A button")
    assert (plural.msgstr_plural, plural.fuzzy) == ({0: "Un archivo", 1: "%d archivos"}, False)
    assert (later.msgstr, later.fuzzy) == ("Tarde", True)


def test_half_a_plural_is_not_written(tmp_path):
    assert reviewed(tmp_path, "a.po", PO).finish({1: "Un archivo"}).decode() == PO


def test_xliff_drafts_are_offered_and_come_back_reviewed_with_their_codes(tmp_path):
    units = """
    <trans-unit id="1"><source>Done</source><target state="final">Hecho</target></trans-unit>
    <trans-unit id="2" translate="no"><source>Acme</source></trans-unit>
    <trans-unit id="3"><source>Go <g id="b">on</g></source><note>A link</note>
      <target state="needs-review-translation" state-qualifier="mt-suggestion"
      >Ir <g id="b">en</g></target></trans-unit>
    <trans-unit id="4"><source>Stop</source></trans-unit>"""
    review = reviewed(tmp_path, "a.xlf", VERSION_1.format(units))
    link, stop = review.passages
    assert (link.source, link.draft, link.note) == ("Go <g1>on</g1>", "Ir <g1>en</g1>", "A link")
    assert stop.source == "Stop"
    assert not link.problems("<g1>Siga</g1>") and link.problems("Siga")[0].breaks
    path = finished(tmp_path, "b.xlf", review, {0: "<g1>Siga</g1> & <b>"})
    assert b'<target state="translated"><g id="b">Siga</g> &amp; &lt;b&gt;<' in path.read_bytes()
    assert [pair.source for pair in read_pairs(path, EN_ES)] == ["Done", "Go <g1>on</g1>"]


def test_a_trados_sentence_that_was_confirmed_is_left_alone(tmp_path):
    unit = """<trans-unit id="1"><source>Go. Stop.</source>
    <seg-source><mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Stop.</mrk></seg-source>
    <target><mrk mtype="seg" mid="1">Vaya.</mrk> <mrk mtype="seg" mid="2">Tope.</mrk></target>
    <sdl:seg-defs><sdl:seg id="1" conf="ApprovedSignOff"/><sdl:seg id="2" conf="Draft"/>
    </sdl:seg-defs></trans-unit>"""
    review = reviewed(tmp_path, "a.sdlxliff", VERSION_1.format(unit))
    assert [(passage.source, passage.draft) for passage in review.passages] == [("Stop.", "Tope.")]
    path = finished(tmp_path, "b.sdlxliff", review, {0: "Pare."})
    assert read_pairs(path, EN_ES) == [("Go. Stop.", "Vaya. Pare.")]
    assert etree.parse(path).xpath("//@conf") == ["ApprovedSignOff", "Translated"]


def test_xliff_2_segments_become_translated(tmp_path):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"><file id="f">
    <unit id="1"><segment state="initial" subState="seq2seq:needs-review">
    <source>Go</source><target>Ir</target></segment></unit></file></xliff>"""
    path = finished(tmp_path, "b.xlf", reviewed(tmp_path, "a.xlf", content), {0: "Vaya"})
    assert read_pairs(path, EN_ES) == [("Go", "Vaya")]
    assert b"subState" not in path.read_bytes()


def test_text_keeps_its_lines_and_their_indentation(tmp_path):
    review = reviewed(tmp_path, "a.txt", "\ufeffOne\r\n\r\n  Two\r\nThree")
    assert [passage.source for passage in review.passages] == ["One", "  Two", "Three"]
    assert review.finish({0: "U\nno", 1: "Dos"}) == b"U no\r\n\r\n  Dos\r\nThree\r\n"


@pytest.mark.parametrize(
    ("name", "cause"), [("a.tmx", "cannot be post-edited"), ("a.po", "the model is en to es")]
)
def test_another_format_or_language_is_refused(tmp_path, name, cause):
    with pytest.raises(CorpusError, match=cause):
        reviewed(tmp_path, name, PO.replace("Language: es", "Language: fr"))


def test_finished_sentences_keep_their_places_and_are_revised_alone(tmp_path):
    def marks(*texts):
        return " ".join(f'<mrk mtype="seg" mid="{n}">{text}</mrk>' for n, text in enumerate(texts))

    unit = f"""<trans-unit id="1"><source>A. B. C. D.</source>
    <seg-source>{marks("A.", "B.", "C.", "D.")}</seg-source>
    <target>{marks("Uno.", "Dos.", "Tres.", "Cuatro.")}</target>
    <sdl:seg-defs><sdl:seg id="0" conf="Draft"/><sdl:seg id="1" conf="ApprovedSignOff"/>
    <sdl:seg id="2" conf="Draft"/><sdl:seg id="3" conf="Translated" locked="true"/>
    </sdl:seg-defs></trans-unit>"""
    (path := tmp_path / "a.sdlxliff").write_text(VERSION_1.format(unit))
    review = Review(path, EN_ES, most_finished=2)
    assert [(each.draft, each.existing, each.locked) for each in review.passages] == [
        ("Uno.", None, False),
        ("", "Dos.", False),
        ("Tres.", None, False),
        ("", "Cuatro.", True),
    ]
    tree = etree.fromstring(review.finish({1: "Otro."}))
    assert "".join(tree.find(".//{*}target").itertext()) == "Uno. Otro. Tres. Cuatro."
    assert tree.xpath("//@conf") == ["Draft", "Translated", "Draft", "Translated"]
    before = Review(path, EN_ES, as_before=True, most_finished=2)
    assert [each.source for each in before.passages] == ["A.", "C.", "B.", "D."]


def test_a_code_of_xliff_2_stands_for_its_display_text_or_its_data(tmp_path):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"><file id="f">
    <unit id="1"><originalData><data id="d">&lt;/b></data></originalData><segment><source
    ><pc id="1" dispStart="bold" dataRefEnd="d">Go</pc> <ph id="2" equiv="NAME"/><ph id="3"
    /></source></segment></unit></file></xliff>"""
    (passage,) = reviewed(tmp_path, "a.xlf", content).passages
    assert passage.codes == {"<g1>": "bold", "</g1>": "</b>", "<x2/>": "NAME"}


def test_sentences_that_an_earlier_release_passed_over_come_last(tmp_path):
    marks = '<mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Stop.</mrk>'
    units = f"""<trans-unit id="1"><source>Go. Stop.</source><seg-source>{marks}</seg-source>
    <target>{marks}</target></trans-unit><trans-unit id="2"><source>Run</source></trans-unit>"""
    (path := tmp_path / "a.xlf").write_text(VERSION_1.format(units))
    review = Review(path, EN_ES, as_before=True, most_finished=2)
    found = [(each.source, each.existing) for each in review.passages]
    assert found == [("Run", None), ("Go.", None), ("Stop.", None)]
    path.write_bytes(review.finish({1: "Vaya.", 2: "Pare."}))
    assert read_pairs(path, EN_ES) == [("Go. Stop.", "Vaya. Pare.")]
