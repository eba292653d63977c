import random
import shutil
import subprocess

import polib
import pytest

from seq2seq_online.corpus import Job, Reason, read_pairs, survey
from seq2seq_online.errors import CorpusError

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
    ]
    assert survey(path, EN_ES).skipped == {
        Reason.FUZZY: 1,
        Reason.OBSOLETE: 1,
        Reason.UNTRANSLATED: 1,
    }
    polib.pofile(str(path)).save_as_mofile(str(tmp_path / "a.mo"))
    assert set(read_pairs(tmp_path / "a.mo", EN_ES)) == set(read_pairs(path, EN_ES))
    assert survey(tmp_path, EN_ES).used == 2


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
        (GO + "<<<<<<< HEAD\n", "utf-8", r"Syntax error .*line 3"),
        (GO + 'msgid "Stop"\n', "utf-8", "line 3: .* no msgstr"),
        (HEADER + ENTRIES, "cp1252", "not in UTF-8"),
        (HEADER + ENTRIES, "utf-16", "UTF-16"),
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


def entry(flag, singular, plural=""):
    forms = {0: "", 1: ""} if plural else {}
    flags = [f"{flag}-format"] if flag else []
    return (
        f"{polib.POEntry(msgid=singular, msgid_plural=plural, msgstr_plural=forms, flags=flags)}\n"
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
    path = save(TEMPLATE_HEADER + entry(flag, singular, "%d days"), "a.pot")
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
        ("java", "The {0}", "L'{0}", False),
        ("", "<b>Go</b><br>", "<br><b>Ve</b>", True),
        ("", "<b>Go</b>", "</b>Ve<b>", False),
        ("", "Go&nbsp;[X1X]", "Ve [X1X]", False),
        (
            "",
            "{n, plural, one {# day} other {# days}}",
            "{n, plural, uno {# day} otro {# days}}",
            False,
        ),
    ],
)
def test_placeholders_must_survive(save, flag, source, translation, fits):
    text, report = filled(save(HEADER + entry(flag, source)), lambda text: translation)
    assert polib.pofile(text)[0].msgstr == (translation if fits else "")
    assert report.skipped == ({} if fits else {Reason.DAMAGED: 1})


DIRECTIVES = {
    "c": ["%s", "%d", "%5.2f", "%%", "% d", "%lu", "%*d", "%'d", "%<PRIu64>"],
    "python": ["%(a)s", "%(b)d", "%%", "%(c) d"],
    "python-brace": ["{a}", "{b:>3}", "{{", "}}", "{c.d}"],
    "javascript": ["%s", "%d", "%j"],
    "java": ["{0}", "{1,number}", "''"],
    "csharp": ["{0}", "{1:N}", "{{"],
    "sh": ["$a", "${b}"],
    "qt": ["%1", "%2", "%L3", "%12"],
    "php": ["%s", "%d", "%'x5d"],
    "lisp": ["~A", "~D", "~%"],
}


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs GNU gettext")
@pytest.mark.parametrize("language", ["es", "fr", "ru", "ja"])
def test_output_passes_msgfmt_whatever_the_model_says(save, tmp_path, language):
    generator = random.Random(language)

    def sentence(flag, number):
        words = [f"w{number}", *generator.choices(DIRECTIVES[flag], k=generator.randrange(3))]
        return " ".join(generator.sample(words, len(words)))

    def garble(text):
        words = text.split(" ")
        if generator.random() < 0.3:
            generator.shuffle(words)
        text = " ".join(words)
        cut = generator.randrange(len(text) + 1)
        noise = generator.choice(["", "", *"%{}$~'\"\\\n\0\x04é1s "])
        return text[:cut] + noise + text[cut + (generator.random() < 0.2) :]

    entries = []
    for number, flag in enumerate(list(DIRECTIVES) * 40):
        end = generator.choice(["", "\n"])
        plural = sentence(flag, number) + end if generator.random() < 0.3 else ""
        entries.append(entry(flag, sentence(flag, number) + end, plural))
    _, report = filled(save(TEMPLATE_HEADER + "".join(entries)), garble, ("en", language))
    assert report.used > 100 and report.skipped[Reason.DAMAGED] > 50
    command = ["msgfmt", "-c", "--use-fuzzy", "-o", "out.mo", "out.po"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
