import gettext
import gzip
import struct

import polib
import pytest

from seq2seq_online.corpus import Job, Reason, read_pairs, survey
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats import po_syntax
from tests.formats.msgfmt import complaints, entry, needs_msgfmt

EN_ES = ("en", "es")
HEADER = r"""msgid ""
msgstr ""
"Language: es_MX\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

"""
TEMPLATE_HEADER = r"""# A template.
#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

"""
ENTRIES = r"""# Seen by Ana.
msgctxt "verb"
msgid "Open"
msgstr ""
"Ab"
"rir"

#, fuzzy
msgid "Close"
msgstr "Cerca"

#~| msgid "Older"
#~ msgid "Old"
#~ msgstr "Viejo"

#: app.c:7
#, c-format
msgid "Hello, %s\n"
msgstr ""

msgid "%d day"
msgid_plural "%d days"
msgstr[0] "%d día"
msgstr[1] "%d días"
"""
GO = 'msgid "Go"\nmsgstr "Ve"\n'


@pytest.fixture
def save(tmp_path):
    def save(text, name="a.po", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save


def filled(path, translate, languages=EN_ES):
    output = path.with_name("out.po")
    report = Job(path, output).fill(lambda texts: [translate(text) for text in texts], languages)
    return output.read_bytes().decode(), report


@pytest.mark.parametrize("charset", ["UTF-8", "ISO-8859-1"])
def test_only_finished_entries_are_used(save, tmp_path, charset):
    path = save(HEADER.replace("UTF-8", charset) + ENTRIES, encoding=charset)
    assert read_pairs(path, EN_ES, keep_unreviewed=True) == [
        ("Open", "Abrir"),
        ("%d day", "%d día"),
        ("%d days", "%d días"),
    ]
    assert survey(path, EN_ES).skipped == {
        Reason.FUZZY: 1,
        Reason.OBSOLETE: 1,
        Reason.UNTRANSLATED: 1,
    }
    polib.pofile(str(path)).save_as_mofile(str(tmp_path / "a.mo"))
    assert set(read_pairs(tmp_path / "a.mo", EN_ES)) == set(read_pairs(path, EN_ES))
    assert survey(tmp_path, EN_ES).used == 3


def test_singular_is_the_form_for_one(save):
    header = HEADER.replace("(n != 1)", "(n == 1)")
    assert read_pairs(save(header + ENTRIES), EN_ES)[1] == ("%d day", "%d días")


def test_catalogues_of_other_languages_are_left_out(save, tmp_path):
    save(HEADER + GO)
    save(HEADER.replace("es_MX", "en") + GO.replace("Ve", "Go"), "en.po")
    save(GO.replace("Ve", "Geh"), "de/LC_MESSAGES/app.po")
    assert read_pairs(tmp_path, EN_ES) == [("Go", "Ve")]
    assert read_pairs(tmp_path / "a.po", ("es", "en")) == [("Ve", "Go")]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (GO[:-2], "utf-8", "line 2: no closing quotation mark"),
        (GO + "<<<<<<< HEAD\n", "utf-8", "line 3: syntax error"),
        (GO + 'msgid "Stop"\n', "utf-8", "line 3: .* no msgstr"),
        (HEADER + ENTRIES, "cp1252", "not in UTF-8"),
        (HEADER + ENTRIES, "utf-16-le", "UTF-16 without a byte-order mark"),
        (GO + 'msgstr "Vaya"\n', "utf-8", "line 3: a second msgstr"),
    ],
)
def test_faults_are_named(save, text, encoding, message):
    path = save(text, encoding=encoding)
    with pytest.raises(CorpusError, match=message):
        read_pairs(path, EN_ES)
    with pytest.raises(CorpusError, match=message):
        Job(path, None)


def test_cut_mo_file_is_refused(tmp_path):
    (tmp_path / "a.mo").write_bytes(polib.pofile(GO).to_binary()[:-2])
    with pytest.raises(CorpusError, match="cut short"):
        read_pairs(tmp_path / "a.mo", EN_ES)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_filled_lines_change(save, newline):
    before = HEADER + ENTRIES
    after = before.replace("#, c-format", "#, fuzzy, c-format").replace(
        '%s\\n"\nmsgstr ""', '%s\\n"\nmsgstr "\\"Hola\\", %s\\n"'
    )
    text, report = filled(save(before.replace("\n", newline)), {"Hello, %s": '"Hola", %s'}.get)
    assert (text, report.used) == (after.replace("\n", newline), 1)


def test_output_is_utf8_and_gains_a_header(save):
    text, _ = filled(save('#. Button\nmsgid "Go"\nmsgstr ""'), lambda text: "Ve →")
    assert text == (
        'msgid ""\nmsgstr ""\n"Language: es\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
        '#. Button\n#, fuzzy\nmsgid "Go"\nmsgstr "Ve →"\n'
    )


@pytest.mark.parametrize(
    ("language", "flag", "singular", "forms"),
    [
        ("de", "c", "One day", ["One day!", "%d days!"]),
        ("de", "python", "One day", ["%d days!"] * 2),
        ("ru", "c", "One day", ["%d days!"] * 3),
        ("ru", "c", "%d day", ["%d day!", "%d days!", "%d days!"]),
        ("ja", "c", "%d day", ["%d days!"]),
    ],
)
def test_template_gets_the_plural_forms_of_the_language(save, language, flag, singular, forms):
    path = save(TEMPLATE_HEADER + entry(flag, singular, "%d days", ["", ""]), "a.pot")
    catalogue = polib.pofile(filled(path, "{}!".format, ("en", language))[0])
    assert list(catalogue[0].msgstr_plural.values()) == forms
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


@pytest.mark.parametrize(
    ("flag", "source", "translation", "fits"),
    [
        ("c", "%s has %d", "%s tiene %d", True),
        ("c", "%s has %d", "%d de %s", False),
        ("c", "%1$s has %2$d", "%2$d de %1$s", True),
        ("c", "%s is full", "%s al 100 % de uso", False),
        ("", "50% of it", "el 50 % de ello", True),
        ("python", "%(count)d left", "quedan %(cuenta)d", False),
        ("python-brace", "{a} in {b}", "{b}: {a}", True),
        ("python-brace", "{a} left", "{a} }", False),
        ("java", "The {0}", "El {0", False),
        ("", "<b>Go</b><br>", "<br><b>Ve</b>", True),
        ("", "<b>Go</b>", "</b>Ve<b>", False),
        ("", "Go&nbsp;[X1X]", "Ve&nbsp;", False),
        (
            "",
            "{n, plural, one {# day} other {# days}}",
            "{n, plural, uno {# day} otro {# days}}",
            False,
        ),
        ("c", "%s has %d", "%2$d de %1$s", True),
        ("c", "%d days", "%Id días", True),
        ("c", "%d days in {place}", "%d días", False),
        ("python-brace", "{} in {}", "{1}: {0}", True),
        ("python-brace", "The {name}", "L'{name}", True),
        ("csharp", "{0} in {1}", "en {1}", False),
        ("no-c", "100% sure", "seguro al 100 %", True),
    ],
)
def test_placeholders_must_survive(save, flag, source, translation, fits):
    text, report = filled(save(HEADER + entry(flag, source)), lambda text: translation)
    assert polib.pofile(text)[0].msgstr == (translation if fits else "")
    assert (report.used, report.skipped.total()) == (fits, not fits)


@pytest.mark.parametrize(
    ("source", "translation", "written"),
    [
        ("The {0}", "L'{0} d'un", "L''{0} d''un"),
        ("It''s {0}", "C''est l'{0}", "C''est l''{0}"),
        ("Open ''{0}''", "Ouvrir '{0}'", "Ouvrir ''{0}''"),
        ("No '{' in {0}", "Pas d'espace ni '{' dans {0}", "Pas d''espace ni '{' dans {0}"),
        ("Use '{name}' in {0}", "L'{0} prend '{name}'", "L''{0} prend '{name}'"),
    ],
)
def test_java_format_has_its_apostrophes_doubled(save, source, translation, written):
    text, _ = filled(save(HEADER + entry("java", source)), lambda text: translation)
    assert polib.pofile(text)[0].msgstr == written


@pytest.mark.parametrize(
    ("comments", "is_fuzzy", "after_filling"),
    [
        ("#,fuzzy\n", True, "#,fuzzy\n"),
        ("#, c-format fuzzy\n", True, "#, c-format fuzzy\n"),
        ("#= fuzzy\n", True, "#= fuzzy\n"),
        ("#,c-format\n", False, "#, fuzzy, c-format\n"),
        ("#= c-format\n", False, "#= c-format\n#, fuzzy\n"),
        ("#, c-format\n#, no-wrap\n", False, "#, c-format\n#, fuzzy, no-wrap\n"),
        ('#fuzzy\n#:a.c\n#|msgid "G"\n', False, '#fuzzy\n#:a.c\n#, fuzzy\n#|msgid "G"\n'),
        ('#, fuzzy\n#~ msgid "a"\n#~ msgstr "b"\n', False, None),
    ],
)
def test_every_spelling_of_a_flags_line_is_read(save, comments, is_fuzzy, after_filling):
    assert survey(save(f'{HEADER}{comments}{GO}msgid "a"msgstr "b"'), EN_ES).used == 2 - is_fuzzy
    text, _ = filled(save(HEADER + comments + GO.replace("Ve", "")), lambda text: "Ve")
    assert text == HEADER + (after_filling or f"{comments}#, fuzzy\n") + GO


def test_a_comment_inside_an_entry_does_no_harm(save):
    assert read_pairs(save(GO.replace("msgstr", '# Not "Ir".\nmsgstr')), EN_ES) == [("Go", "Ve")]


def test_a_header_keeps_its_repeated_and_unknown_lines(save):
    lines = '"X-Path: a\\n"\n"X-Path: b\\n"\n"no colon\\n"\n'
    header = TEMPLATE_HEADER.replace('"Language', f'{lines}"Language')
    text, _ = filled(save(header + entry("", "Go")), lambda text: "Ve")
    assert text.startswith(f'# A template.\n#, fuzzy\nmsgid ""\nmsgstr ""\n{lines}"Language: es')


@needs_msgfmt
@pytest.mark.parametrize(("charset", "acute"), [("UTF-8", r'\303" "\251'), ("ISO-8859-1", r"\xe9")])
def test_escapes_mean_what_they_do_to_gettext_both_ways(save, charset, acute):
    escapes = r"\033[1m\a\b\f\v\t\r\n\\n\"\1\x7f-"
    known = f'msgid "Bar{escapes}"\nmsgstr "Caf{acute}{escapes}"\n\n'
    path = save(HEADER.replace("UTF-8", charset) + known + f'msgid "{acute}{escapes}"\nmsgstr ""\n')
    text = '\033[1m\a\b\f\v\t\r\n\\n"\1\x7f-'
    assert read_pairs(path, EN_ES) == [(f"Bar{text}", f"Café{text}")]
    filled(path, lambda source: f"¡{source}")
    assert not complaints(path.with_name("out.po"), "--use-fuzzy")
    with path.with_name("out.mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    assert compiled.gettext(f"Bar{text}") == f"Café{text}"
    assert compiled.gettext(f"é{text}") == f"¡é{text}"


def test_escaped_bytes_that_are_not_text_are_skipped(save):
    report = survey(save(f'{HEADER}{GO}msgid "a"\nmsgstr "\\377"\n'), EN_ES)
    assert (report.used, report.skipped) == (1, {Reason.NO_TEXT: 1})


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [
        ("ISO-8859-1", "utf-8-sig"),
        ("UTF-8", "utf-16"),
        ("ASCII", "utf-8"),
        ("UTF-16", "utf-8"),
        ("CHARSET", "utf-8"),
        ('" "Shift_JIS', "shift_jis"),  # the second byte of 表 is a backslash
    ],
)
def test_a_byte_order_mark_or_else_the_header_gives_the_charset(save, declared, encoding):
    text = HEADER.replace("UTF-8", declared) + GO.replace("Ve", "表") + entry("", "Stop")
    path = save(text, encoding=encoding)
    assert read_pairs(path, EN_ES) == [("Go", "表")]
    output, _ = filled(path, lambda text: "Pare")
    assert output.startswith("msgid") and "charset=UTF-8" in output and '"表"' in output


@needs_msgfmt
@pytest.mark.parametrize("order", ["big", "little"])
def test_an_mo_file_gives_the_pairs_of_its_po_file(save, order):
    macros = entry("c", "%<PRIu64> of %<PRIx32>", texts=["%I<PRIu64> de %<PRIx32>"])
    path = save(f"{HEADER}{ENTRIES}\n{macros}")
    assert not complaints(path, f"--endianness={order}")
    assert sorted(read_pairs(path.with_suffix(".mo"), EN_ES)) == sorted(read_pairs(path, EN_ES))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.po.gz", lambda: gzip.compress(b"#" * 2**21), "over 1 MiB"),
        ("a.po", lambda: GO.encode() * 1001, "over 1,000 entries"),
        ("a.mo", lambda: struct.pack("<5I", 0x950412DE, 0, 2**31, 0, 0), "over 1,000 entries"),
        (
            "a.mo",  # each string is the whole file
            lambda: struct.pack("<1005I", 0x950412DE, 0, 500, 20, 20, *[4000, 0] * 500),
            "damaged",
        ),
        ("a.po", entry("", "a", "b", [""] * 11).encode, "line 13: a plural of over 10 forms"),
        ("a.po", entry("", "a" * 4001).encode, "line 1: a string of over 4,000 characters"),
        ("a.mo", GO.encode, "not an MO file"),
    ],
)
def test_a_catalogue_past_a_limit_is_refused(tmp_path, monkeypatch, name, make, message):
    monkeypatch.setattr(po_syntax, "MOST_BYTES", 2**20)
    monkeypatch.setattr(po_syntax, "MOST_ENTRIES", 1000)
    monkeypatch.setattr(po_syntax, "LINE_CHARACTERS", 4000)
    (tmp_path / name).write_bytes(make())
    with pytest.raises(CorpusError, match=message):
        read_pairs(tmp_path / name, EN_ES)
