import re
from pathlib import Path

import pytest

from seq2seq_online.corpus import Job, read_pairs, read_translations
from seq2seq_online.documents.review import Review
from seq2seq_online.errors import CorpusError, OtherFormatError

EN_FR = ("en", "fr")
FILE = """<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version='2.1' language="fr_FR">
<context>
    <name>Window</name>
    <!-- menus -->
    <message>
        <source>Open</source>
        <comment>verb</comment>
        <extracomment>On a button</extracomment>
        <translation type="unfinished"/>
    </message>
    <message>
        <source>Bold<byte value="x1b"/> text</source>
        <translation>Texte<byte value="27"/> gras</translation>
    </message>
    <message>
        <source>Settings</source>
        <translation variants="yes"><lengthvariant>Réglages</lengthvariant>\
<lengthvariant>Régl.</lengthvariant></translation>
    </message>
    <message>
        <source>Close</source>
        <translatorcomment>Not sure</translatorcomment>
        <translation type="unfinished">Clore</translation>
    </message>
    <message>
        <source>Gone</source>
        <translation type="vanished"></translation>
    </message>
    <message numerus="yes">
        <source>%n file(s)</source>
        <translation type="unfinished">
            <numerusform>%n fichier</numerusform>
            <numerusform></numerusform>
        </translation>
    </message>
</context>
</TS>
"""
PLURAL = """<TS language="en_US"><context><name>A</name><message numerus="yes"><source>%n day(s)\
</source><translation><numerusform>%n day</numerusform><numerusform>%n days</numerusform>\
</translation></message></context></TS>"""


def marked(sources):
    return [f"X {source}" for source in sources]


def saved(folder: Path, text: str, encoding: str = "utf-8") -> Path:
    (folder / "app.ts").write_bytes(text.encode(encoding))
    return folder / "app.ts"


def test_only_finished_messages_are_learnt(tmp_path):
    assert list(read_translations(saved(tmp_path, FILE), EN_FR)) == [
        ("Bold\x1b text", "Texte\x1b gras", "Window"),
        ("Settings", "Réglages", "Window"),
    ]
    assert ("Réglages", "Settings") in read_pairs(tmp_path / "app.ts", ("fr", "en"))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_only_empty_translations_change(tmp_path, encoding, newline):
    path = saved(tmp_path, FILE.replace("\n", newline), encoding)
    assert Job(path, tmp_path / "out.ts").fill(marked, EN_FR).used == 2
    expected = FILE.replace('"unfinished"/>', '"unfinished">X Open</translation>')
    expected = expected.replace("<numerusform><", "<numerusform>X %n file(s)<")
    assert (tmp_path / "out.ts").read_bytes() == expected.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize(
    ("code", "forms"), [("tr", 1), ("es", 2), ("pt-BR", 2), ("ru", 3), ("ar", 6)]
)
def test_a_template_gets_the_language_and_qts_number_of_forms(tmp_path, code, forms):
    Job(saved(tmp_path, PLURAL), tmp_path / "out.ts").fill(marked, ("en", code))
    text = (tmp_path / "out.ts").read_text()
    assert re.findall("<numerusform>(.*?)<", text) == ["X %n day(s)"] * forms
    assert f'language="{code.replace("-", "_")}"' in text and 'type="unfinished"' in text


def test_a_form_for_one_count_alone_may_leave_it_out(tmp_path):
    for code, filled in ("ja", 0), ("de", 1):
        job = Job(saved(tmp_path, PLURAL.replace("(s)", "")), tmp_path / f"{code}.ts")
        answers = ["Ein Tag", "%n Tage"]
        assert job.fill(lambda s, a=answers: a[: len(s)], ("en", code)).used == filled


def test_what_a_person_confirms_is_finished(tmp_path):
    review = Review(saved(tmp_path, FILE), EN_FR, most_finished=9)
    first, _, _, close, one, _ = review.passages
    assert (first.context, first.note) == ("verb", "Window · verb · On a button")
    assert (close.draft, close.comment, one.draft) == ("Clore", "Not sure", "%n fichier")
    texts = {0: "L'ouvrir\x07 <", 2: "Options", 3: "Clore", 4: "%n fichier", 5: "%n fichiers"}
    text = review.finish(texts).decode()
    assert "unfinished" not in text and 'type="vanished"' in text
    assert '<translation>L&apos;ouvrir<byte value="x7"/> &lt;</translation>' in text
    assert '"yes"><lengthvariant>Options</lengthvariant><lengthvariant>Régl.<' in text
    assert ("%n file(s)", "%n fichiers") in read_pairs(saved(tmp_path, text), EN_FR)


def test_typescript_is_refused_and_a_folder_skips_it(tmp_path):
    saved(tmp_path, FILE)
    (tmp_path / "main.ts").write_text("export const a = <T>(b: T) => b;\n")
    with pytest.raises(OtherFormatError, match="TypeScript"):
        Job(tmp_path / "main.ts", None)
    with pytest.raises(CorpusError, match=r"TypeScript.*--overwrite"):
        Job(tmp_path / "app.ts", tmp_path / "main.ts")
    assert len(read_pairs(tmp_path, EN_FR)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE.replace("</name>", ""), "not well-formed"),
        (FILE.replace('"x1b"', '"xd800"'), "line 14: <byte>"),
        ("<TS>" + "<a>" * 200, "nested over"),
        ('<!DOCTYPE TS [<!ENTITY a SYSTEM "other.txt">]><TS>&a;</TS>', "not well-formed"),
        ("<TS>" + "<" * 200_000, "not well-formed"),  # in minutes, if time is quadratic
    ],
    ids=["broken", "byte", "deep", "entity", "unclosed"],
)
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "other.txt").write_text("secret")
    with pytest.raises(CorpusError, match=message):
        Job(saved(tmp_path, text), None)
