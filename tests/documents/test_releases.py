"""A bilingual file is translated over the output of an earlier release."""

import re
import shutil
import subprocess

import pytest

from seq2seq_online.corpus import Job, read_pairs
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.units import Reason

EN_FR = ("en", "fr")
HEADER = 'msgid ""\nmsgstr "Language: fr\\nContent-Type: text/plain; charset=UTF-8\\n"\n'


# Each takes units of an id, a source and perhaps a translation, which `?` makes a person's draft.
def po(units, language=""):
    entries = (
        "#, fuzzy\n" * text.endswith("?") + f'msgctxt "{key}"\nmsgid "{source}"\nmsgstr "{text}"\n'
        for key, source, text in units
    )
    return "\n".join([HEADER.replace("fr", language)] * bool(language) + list(entries))


def xliff_1(units, language=""):
    def target(text):
        state = "needs-review-translation" if text.endswith("?") else "final"
        return text and f'<target state="{state}">{text}</target>'

    body = "".join(
        f'<trans-unit id="{key}"><source>{source}</source>{target(text)}</trans-unit>'
        for key, source, text in units
    )
    declared = language and f'target-language="{language}"'
    return f"""<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
        <file original="app" datatype="plaintext" source-language="en" {declared}>
        <body>{body}</body></file></xliff>"""


def xliff_2(units, language=""):
    def state(text):
        return "translated" if text and not text.endswith("?") else "initial"

    body = "".join(
        f'<unit id="{key}"><segment state="{state(text)}">'
        f"<source>{source}</source>{text and f'<target>{text}</target>'}</segment></unit>"
        for key, source, text in units
    )
    declared = language and f'trgLang="{language}"'
    return f"""<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"
        {declared}><file id="app">{body}</file></xliff>"""


def qt(units, language=""):
    body = "".join(
        f'<message id="{key}"><source>{source}</source><translation'
        + ' type="unfinished"' * (not text or text.endswith("?"))
        + f">{text}</translation></message>"
        for key, source, text in units
    )
    return f'<TS language="{language or "en"}"><context><name>A</name>{body}</context></TS>'


SUFFIXES = {po: ".po", xliff_1: ".xlf", xliff_2: ".xlf", qt: ".ts"}
each_format = pytest.mark.parametrize("spell", SUFFIXES)
OPEN, SAVE = ("open", "Open", ""), ("save", "Save", "")
OUVRIR = ("open", "Open", "Ouvrir")


@pytest.fixture
def run(tmp_path):
    def run(spell, new, old=None, prefix="X", **options):
        """The output's text, its finished pairs, and the report."""
        path, output = (tmp_path / f"{name}{SUFFIXES[spell]}" for name in ("app", "out"))
        path.write_text(new)
        if old is not None:
            output.write_text(old)
        report = Job(path, output, **options).fill(lambda s: [f"{prefix} {t}" for t in s], EN_FR)
        if spell is po and shutil.which("msgfmt"):
            subprocess.run(["msgfmt", "-c", "-o", tmp_path / "out.mo", output], check=True)
        try:
            pairs = dict(read_pairs(output, EN_FR))
        except CorpusError:
            pairs = {}
        return output.read_text(), pairs, report

    return run


@each_format
def test_the_output_keeps_all_that_it_has_and_gains_the_rest(run, spell):
    old = [OUVRIR, ("lost", "Lost", "Perdu"), ("cut", "Cut", "Couper?"), SAVE, ("quit", "Quit", "")]
    new = [
        ("first", "First", ""),
        ("open", "Open", "Ouvre"),
        ("next", "Next", ""),
        ("cut", "Cut", "Coupe"),
        SAVE,
        ("quit", "Quit", "Quitter"),
        ("help", "Help", "Aide"),
    ]
    text, pairs, report = run(spell, spell(new, "fr"), spell(old, "fr"))
    assert re.findall(r"X \w+|Ouvr\w+|Perdu|Coupe[r?]*|Quitter|Aide", text) == [
        *("X First", "Ouvrir", "X Next", "Perdu", "Couper?", "X Save", "Quitter", "Aide")
    ]
    assert pairs == {"Open": "Ouvrir", "Lost": "Perdu", "Quit": "Quitter", "Help": "Aide"}
    assert report.used == 3
    assert run(spell, spell(new, "fr"), prefix="Y")[0] == text


@pytest.mark.parametrize("spell", [xliff_1, xliff_2, qt])
def test_a_changed_source_keeps_its_translation_for_review(run, spell):
    new = spell([("open", "Open all", ""), ("save", "Save all", "")])
    text, pairs, report = run(spell, new, spell([OUVRIR, SAVE], "fr"))
    assert "<source>Open all<" in text and ">Ouvrir<" in text and "X Save all" in text
    assert not pairs and report.skipped == {Reason.CHANGED: 1}
    assert ">Ouvrir<" in run(spell, new)[0]


def test_a_changed_plural_is_fuzzy_and_an_obsolete_entry_comes_back(run):
    old = f"""{HEADER}
# Ask Anne
msgid "File"
msgstr "Fichier"

#~ msgid "Back"
#~ msgstr "Retour"

#~ msgid "Gone"
#~ msgstr "Parti"
"""
    new = 'msgid "Back"\nmsgstr ""\n\nmsgid "File"\nmsgid_plural "Files"\nmsgstr[0] ""\n'
    text, pairs, report = run(po, new, old)
    assert pairs == {"Back": "Retour"} and report.skipped[Reason.CHANGED] == 1
    assert '"Retour"\n\n# Ask Anne\n#, fuzzy\nmsgid "File"\nmsgid_plural "Files"\n' in text
    assert '[0] "Fichier"\nmsgstr[1] "X Files"' in text and '#~ msgstr "Parti"' in text


def test_a_vanished_message_comes_back_and_a_new_context_is_added(run):
    old = qt([OUVRIR], "fr").replace("<translation>", '<translation type="vanished">')
    other = "<context><name>B</name><message><source>Save</source></message></context></TS>"
    text, pairs, _ = run(qt, qt([OPEN]).replace("</TS>", other), old)
    assert pairs == {"Open": "Ouvrir"}
    assert text.endswith(
        other.replace("</me", '<translation type="unfinished">X Save</translation></me')
    )


def test_a_templates_own_texts_are_not_taken_for_the_outputs(run):
    template = qt([("open", "Open", "Open")])
    assert run(qt, template, template)[2].used == 1
    assert run(qt, template, template.replace('"en"', '"fr"'))[1] == {"Open": "Open"}


def test_a_unit_is_added_to_its_group_and_one_that_moved_is_not_repeated(run):
    def grouped(text, name):
        return text.replace("<body>", f'<body><group id="{name}">').replace(
            "</body>", "</group></body>"
        )

    text = run(xliff_1, grouped(xliff_1([OPEN, SAVE]), "b"), grouped(xliff_1([OUVRIR], "fr"), "a"))[
        0
    ]
    assert re.findall(r'id="(\w+)"', text) == ["a", "open", "save"]


def test_translations_without_a_state_stay_finished_beside_added_states(run):
    old = xliff_2([OUVRIR], "fr").replace(' state="translated"', "")
    _, pairs, _ = run(xliff_2, xliff_2([OPEN, ("save", "Save", "Garder")], "fr"), old)
    assert pairs == {"Open": "Ouvrir", "Save": "Garder"}


@each_format
def test_an_output_with_nothing_to_lose_is_replaced(run, spell):
    new = spell([OPEN])
    fresh = run(spell, new)[0]
    olds = ["\n", new, spell([OPEN, SAVE], "fr"), spell([("cut", "Cut", "Couper?")], "fr")]
    for old in olds + ["Some text"] * (spell is not qt):
        assert run(spell, new, old)[0] == fresh
    assert run(spell, new, spell([OUVRIR], "fr"), overwrite=True)[0] == fresh


@pytest.mark.parametrize("spell", [xliff_1, xliff_2])
def test_suggestions_alone_are_made_again(run, spell):
    run(spell, spell([OPEN, SAVE]))
    text = run(spell, spell([OPEN]), prefix="Y")[0]
    assert "Y Open" in text and "Save" not in text


FRENCH = xliff_1([OUVRIR], "fr")


@pytest.mark.parametrize(
    ("spell", "new", "old", "why"),
    [
        *((s, s([SAVE]), s([OUVRIR], "fr"), "share no unit") for s in SUFFIXES),
        *((s, s([OPEN]), s([OUVRIR], "fr") + "\n>>>>>>> main", "Mend") for s in SUFFIXES),
        *((s, s([OPEN], "de"), s([OUVRIR], "fr"), "to fr") for s in SUFFIXES),
        (xliff_2, xliff_2([OPEN]), FRENCH, "versions"),
        (
            xliff_1,
            xliff_1([OPEN]),
            FRENCH.replace("<body>", "<header><skl/></header><body>"),
            "tool",
        ),
        (
            xliff_1,
            xliff_1([("1", "Save", ""), ("2", "Open", "")]),
            xliff_1([("1", "Open", "Ouvrir")], "fr"),
            "numbered anew",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_completed_is_refused(run, tmp_path, spell, new, old, why):
    with pytest.raises(CorpusError, match=f"{why}.*--overwrite"):
        run(spell, new, old)
    assert next(tmp_path.glob("out.*")).read_text() == old
