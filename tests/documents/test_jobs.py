import gzip
from pathlib import Path

import polib
import pytest

from seq2seq_online import Translator
from seq2seq_online.corpus import Job, is_job
from seq2seq_online.documents.plain_text import check_name, plain_lines
from seq2seq_online.errors import CorpusError, ModelError
from seq2seq_online.runtime.results import Candidate

EN_ES = ("en", "es")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.po").write_text('msgid "Go"\nmsgstr ""\n\nmsgid "Go "\nmsgstr ""\n')
    return tmp_path / "a.po"


def test_jobs_are_told_from_plain_text():
    assert is_job(Path("a.XLF")) and is_job(Path("a.pot.gz"))
    assert not is_job(Path("a.txt")) and not is_job(None)


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("a.po", "a.po", "is also the input"),
        ("a.po", "b.xlf", "keeps the format"),
        ("a.po", "a.po/b.po", "cannot be written"),
        ("a.po", "", "is a folder"),
        ("gone.po", "b.po", "cannot be read"),
        ("a.tmx", "b.tmx", "cannot be pre-translated"),
    ],
)
def test_mistakes_are_refused_on_opening(path, name, output, message):
    with pytest.raises(CorpusError, match=message):
        Job(path.parent / name, path.parent / output)


def test_input_is_replaced_on_request_and_repeats_are_translated_once(path):
    calls = []
    Job(path, path, overwrite=True).fill(lambda texts: calls.append(texts) or ["Ve"], EN_ES)
    assert calls == [["Go"]]
    assert path.read_text().endswith('msgid "Go "\nmsgstr "Ve "\n')


def test_nothing_is_written_when_translation_fails(path):
    with pytest.raises(ModelError, match="0 translations for 1 segments"):
        Job(path, path.with_name("b.po")).fill(lambda texts: [], EN_ES)
    assert list(path.parent.iterdir()) == [path]


def test_gzip_and_standard_output_hold_the_same(path, capsysbinary):
    for output in None, path.with_name("b.po.gz"):
        Job(path, output).fill(lambda texts: ["Ve"], EN_ES)
    content = capsysbinary.readouterr().out
    assert b'msgstr "Ve"' in content
    assert gzip.decompress(output.read_bytes()) == content


def offered(*texts, match=0.0, cut=False):
    return [Candidate(text, 0.0, 0.0, cut, match) for text in texts]


def filled(tmp_path, answers, translate=None):
    """The translations that were written for the sources of `answers`, and the report."""
    catalogue = polib.POFile()
    catalogue.extend(polib.POEntry(msgid=source) for source in answers)
    catalogue.save(tmp_path / "a.po")
    job = Job(tmp_path / "a.po", tmp_path / "b.po")
    report = job.fill(translate or (lambda texts: [answers[text] for text in texts]), EN_ES)
    return [entry.msgstr for entry in polib.pofile(str(tmp_path / "b.po"))], report


def test_what_breaks_is_left_out_and_a_lesser_fault_is_written_and_both_are_named(tmp_path):
    answers = {
        "100%-compatible": "compatible al 100 %",
        "Hi :name": "Hola",
        "Go <0>on</0>": "Sigue",
        "Wait 15 days": "Espere 51 días",
        "Long": offered("Lar", cut=True),
    }
    written, report = filled(tmp_path, answers)
    assert written == ["compatible al 100 %", "", "", "Espere 51 días", ""]
    assert [(each.problem.kind, each.written) for each in report.findings] == [
        ("placeholder", False),
        ("tag", False),
        ("number", True),
        ("cut", False),
    ]
    lines = str(report).splitlines()
    assert lines[:2] == ["filled: 2", "  to check, number: 1"]
    assert "a.po" in lines[2] and lines[2].endswith(": It lacks 15 and adds 51.")
    assert lines[5] == "    placeholder: 1" and lines[6].endswith(": It lacks :name.")


def test_another_candidate_replaces_only_one_that_breaks(tmp_path):
    answers = {"Hi :name": offered("Hola", "Hola :name"), "Name:": offered("Nombre", "Nom:")}
    assert filled(tmp_path, answers)[0] == ["Hola :name", "Nombre"]


def test_a_translators_own_text_is_written_through_translate_too(tmp_path):
    answers = {
        "Terms &amp; conditions": offered("Términos y condiciones", match=1.0),
        "%B %d, %Y": offered("%d de %B de %Y", match=1.0),
        "<b>Go</b>": offered("Ve", "<b>Ir</b>", match=1.0),
        "<b>Stop</b>": offered("Pare", match=0.9),
    }

    class Remembering(Translator):
        def __init__(self):
            pass

        def search(self, sources, prefixes=None, beam_size=5, contexts=None):
            return [answers[source] for source in sources]

    written, report = filled(tmp_path, answers, Remembering().translate)
    assert written == ["Términos y condiciones", "%d de %B de %Y", "Ve", ""]
    assert [each.written for each in report.findings] == [True, False]


@pytest.mark.parametrize(
    ("texts", "written", "kinds"),
    [
        (["Guardar como", "Guardar"], "Guardar", []),
        (["Guardar como", "Archivar como"], "Guardar como", ["length"]),
        (["Guardar como", "Ver %s"], "Guardar como", ["length"]),
    ],
)
def test_a_result_that_fits_is_preferred_or_else_it_is_flagged(tmp_path, texts, written, kinds):
    (tmp_path / "a.xlf").write_text(
        '<xliff version="1.2"><file source-language="en"><body><trans-unit id="1" maxwidth="8" '
        'size-unit="char"><source>Save as</source></trans-unit></body></file></xliff>'
    )
    report = Job(tmp_path / "a.xlf", tmp_path / "b.xlf").fill(lambda _: [offered(*texts)], EN_ES)
    assert f">{written}</target>" in (tmp_path / "b.xlf").read_text()
    assert [each.problem.kind for each in report.findings] == kinds


@pytest.mark.parametrize("name", ["a.resx", "a.VTT", "a.json5.gz", "a.ftl", "a.docx"])
def test_a_structured_file_is_known_by_its_name(name):
    with pytest.raises(CorpusError, match=f"{name}: looks like"):
        check_name(Path(name))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('\n<?xml version="1.0"?>', "XML"),
        ('<strings xmlns="urn:a">', "XML"),
        ("<strings>\n  <s>Go</s>", "XML"),
        ("WEBVTT\n", "WebVTT"),
        ("1\n00:00:01,000 --> 00:00:02,000\nGo", "subtitles"),
        ('# note\nmsgid "Go"\nmsgstr ""', "gettext"),
        ('{\n  "go": "Go"', "JSON"),
        ('{"go": "Go"}', "JSON"),
        ("<!DOCTYPE html>", "HTML"),
    ],
)
def test_a_structured_file_is_known_by_its_first_lines(text, kind):
    with pytest.raises(CorpusError, match=f"a.txt: looks like {kind}"):
        list(plain_lines(text.splitlines(), "a.txt"))


@pytest.mark.parametrize("first", ["<b>Go</b> on", "{name} left", "[1] Go", "<p>", "<none>", "{"])
def test_a_line_with_tags_or_braces_is_plain_text(first):
    lines = [first, "Start with <?xml here", "{"]
    assert list(plain_lines(lines, "a.txt")) == lines


def test_a_plural_form_gets_the_correction_that_was_stored_under_its_other_source(tmp_path):
    (tmp_path / "a.po").write_text(
        'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=n != 1;\\n"\n\n#, c-format\n'
        'msgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    )

    def search(sources, contexts):
        own = {("%d files", "n=1"): offered("%d fichero", match=1.0)}
        model = {"One file": offered("Un archivo"), "%d files": offered("%d archivos")}
        return [own.get(each, model[each[0]]) for each in zip(sources, contexts, strict=True)]

    Job(tmp_path / "a.po", tmp_path / "b.po").fill(search, EN_ES)
    (entry,) = polib.pofile(str(tmp_path / "b.po"))
    assert entry.msgstr_plural == {0: "%d fichero", 1: "%d archivos"}


def test_suggestions_are_made_afresh_until_an_editor_has_saved_them(path):
    output = path.with_name("b.po")
    for text in "Ve", "Vaya":
        Job(path, output).fill(lambda texts, text=text: [text], EN_ES)
        assert polib.pofile(output)[0].msgstr == text
    catalogue = polib.pofile(output)
    catalogue.metadata["PO-Revision-Date"] = "2026-01-02 10:00+0000"
    catalogue.save()
    Job(path, output).fill(lambda texts: ["Anda"], EN_ES)
    assert polib.pofile(output)[0].msgstr == "Vaya"
