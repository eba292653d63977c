import csv
import gzip

import pytest
from lxml import etree

import seq2seq_online
from seq2seq_online import CorpusError, Term
from seq2seq_online.corpus import Reason, Report, glossaries, read_terms, write_terms

EN_FR = ("en", "fr")
LAYER, MASK = Term("layer", "calque"), Term("layer mask", "masque de calque")
NOT_COUCHE, GIMP = Term("layer", "couche", "forbid"), Term("GIMP", "GIMP")
V3 = '<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="http://www.tbxinfo.net/ns/min">'
NOTE = '<termNote type="administrativeStatus">{}</termNote>'
# The root, the tags of a concept and a language, and a term with its status.
STYLES = {
    "2008": ("<martif>", "termEntry", "langSet", f"<tig><term>{{}}</term>{NOTE}</tig>"),
    "2008, nested": (
        '<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd"><martif>',
        *("termEntry", "langSet"),
        f"<ntig><termGrp><term>{{}}</term><termNoteGrp>{NOTE}</termNoteGrp></termGrp></ntig>",
    ),
    "dca": (V3, "conceptEntry", "langSec", f"<termSec><term>{{}}</term>{NOTE}</termSec>"),
    "dct": (
        *(V3, "conceptEntry", "langSec"),
        "<termSec><term>{}</term><min:administrativeStatus>{}</min:administrativeStatus></termSec>",
    ),
}


def tbx(*concepts, style="2008", note=""):
    """A concept is a list of terms for each language. A term may have `:status`."""
    root, entry, section, term = STYLES[style]
    lines = [f"{root}<text><body>"]
    for concept in concepts:
        parts = (
            f'<{section} xml:lang="{code}">'
            + "".join(term.format(*text.partition(":")[::2]) for text in texts)
            + f"</{section}>"
            for code, texts in concept.items()
        )
        lines.append(f"<{entry}>{note}{''.join(parts)}</{entry}>")
    return "\n".join([*lines, f"</body></text></{'tbx' if root == V3 else 'martif'}>"])


@pytest.fixture
def read(tmp_path):
    def terms(name, text, languages=EN_FR, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        terms.report = Report()
        return read_terms(tmp_path / name, languages, report=terms.report)

    return terms


@pytest.mark.parametrize("style", STYLES)
def test_a_preferred_target_is_used_and_a_deprecated_one_forbidden(read, style):
    targets = [
        *("plan:admittedTerm-admn-sts", "calque:preferredTerm-admn-sts"),
        *("couche:deprecatedTerm-admn-sts", "strate:supersededTerm-admn-sts"),
    ]
    text = tbx(
        {"en-US": ["layer"], "de": ["Ebene"], "fr-FR": targets},
        {"en": ["<hi>layer</hi>\n   mask "], "fr": ["masque de calque"]},
        {"en": ["brush"], "de": ["Pinsel"]},
        style=style,
    )
    assert read("a.tbx", text) == [LAYER, NOT_COUCHE, Term("layer", "strate", "forbid"), MASK]
    assert read.report.skipped == {Reason.NOT_PREFERRED: 1, Reason.OTHER_LANGUAGES: 1}


def test_a_concept_has_no_direction_and_each_of_its_sources_counts(read):
    text = tbx({"en": ["layer"], "fr": ["calque", "couche:deprecated"]})
    assert read("a.tbx", text, ("fr", "en")) == [Term("calque", "layer"), Term("couche", "layer")]


def test_synonyms_and_other_meanings_are_all_permitted_but_not_other_varieties(read):
    text = tbx(
        {"en": ["key"], "fr-FR": ["clé", "clef"], "fr-CA": ["code"]},
        {"en": ["key"], "fr": ["touche:preferred"]},
    )
    assert [term.target for term in read("a.tbx", text)] == ["clé", "clef", "touche"]
    assert [term.target for term in read("a.tbx", text, ("en", "fr-CA"))] == ["code", "touche"]


def test_weblates_untranslatable_and_forbidden_entries(read):
    note = '<descrip type="Translation needed">{}</descrip>'
    names = {"en": ["GIMP"], "fr": [""]}, {"en": ["Wilber"]}
    assert read("a.tbx", tbx(*names, note=note.format("No"))) == [GIMP, Term("Wilber", "Wilber")]
    text = tbx({"en": ["layer:forbidden"], "fr": ["couche"]}, note=note.format("Yes"))
    assert read("a.tbx", text) == [NOT_COUCHE]


TABLES = {
    "plain.tsv": "layer\tcalque\nlayer mask\tmasque de calque\nlayer\tcalque\n",
    "remarks.csv": "layer,calque,noun; see also\r\nlayer mask, masque de calque ,,x\r\n",
    "semicolons.csv": "layer;calque;a noun, often\nlayer mask;masque de calque;\n",
    "numbered.csv": "1,layer,calque\n2,layer mask,masque de calque\n",
    "turned.csv": "Our terms\n\nid,French,de,English\n1,calque,E,layer\n"
    "2,masque de calque,,layer mask",
    "named.csv": "Term,Translation,Type\nlayer,calque,noun\nlayer mask,masque de calque,noun\n",
    "omegat.txt": '# Glossary -*- coding: utf-8 -*-\nlayer\tcalque\t"a\nlone\n'
    "layer mask\tmasque de calque",
    "comments.txt": "# a\tb\nlayer\tcalque\n# c\nlone\nlayer mask\tmasque de calque\tx\n",
    "omegat.tab": "todo\t\task\nlayer\tcalque\n\nlayer mask\tmasque de calque\n",
    "weblate.csv": '"location","source","target","id","fuzzy","context"\n'
    '"","layer","calque","","False",""\n"","brush","brosse","","True",""\n'
    '"","layer mask","masque de calque","","False",""\n',
    "headless.csv": "a.c,layer,calque,,False,,,\nb.c,layer mask,masque de calque,,False,,,\n",
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_is_read_however_it_was_saved(read, name, encoding):
    assert read(name, TABLES[name], encoding=encoding) == [LAYER, MASK]


@pytest.mark.parametrize(
    "text",
    [
        "layer,calque\nlayer,couche,forbid\nGIMP,GIMP,not forbidden",
        "en,fr,Kind\nlayer,calque,\nlayer,couche,Forbid\nGIMP,GIMP,use",
        "en,fr,Status\nlayer,calque,Preferred\nlayer,plan,Admitted\nlayer,couche,Rejected\n"
        "GIMP,,Do not translate\nbrush,brosse,draft\npen,stylo,à voir",
        "en,fr,Forbidden,Do not translate\nlayer,calque,no,\nlayer,couche,yes,\nGIMP,,,x",
        'source,target,flags\nlayer,calque,\nlayer,couche,"exact, forbidden"\nGIMP,,read-only',
    ],
)
def test_a_column_gives_the_kind(read, text):
    assert read("a.csv", text) == [LAYER, NOT_COUCHE, GIMP]


def test_what_omegat_wrote_is_neither_quoted_nor_a_header(read):
    text = 'target\tobjectif\n"Save"\t"Enregistrer"\n'
    assert read("a.utf8", text) == [Term("target", "objectif"), Term('"Save"', '"Enregistrer"')]
    assert read("new.txt", "# -*- coding: utf-8 -*-\n") == []


def test_what_no_model_can_take_is_reported_with_its_place(tmp_path, capsys):
    rows = ["layer\tcouche", f"long\t{'é' * 101}", "bell\t\a", "layer\tcouche\tforbid", "pen\t#N/A"]
    (path := tmp_path / "a.tsv").write_text("\n".join(rows), encoding="utf-8")
    assert seq2seq_online.read_terms(str(path), "en,fr") == [NOT_COUCHE]
    report = capsys.readouterr().err
    assert [f"a.tsv, line {n}\n" in report for n in range(1, 6)] == [True, True, True, False, True]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tbx", tbx({"en": ["a"], "fr": ["R&D"]}), "not well-formed.*line 2"),
        ("a.tbx", tbx({"en": ["a"], "fr": ["b"]})[:-9], "not well-formed.*line 3"),
        ("a.tbx", tbx({"en": ["a"], "": ["b"]}), r"unit 1 \(line 2\): a language has no"),
        ("a.tbx", tbx({"en": ["a"], "de": ["b"]}), "no usable en-fr term.*has en, de"),
        ("a.tbx", "<tmx/>", "not <martif> or <tbx>"),
        ("a.tsv", "layer\tcalque\nbrush brosse\npen\tstylo", "line 2: has no target"),
        ("a.tsv", "layer calque\n", "line 1: has no target"),
        ("a.csv", 'layer,calque\n"brush,brosse\npen,stylo', "line 2: a stray quotation mark"),
        ("a.csv", "en,fr\nsave, as,enregistrer sous", "line 2: has 3 columns"),
        ("a.csv", "en,fr,kind\nlayer,couche,frobid", "line 2: 'frobid' is no kind"),
        ("a.csv", "en,de\nlayer,Ebene", "line 1.*not for en and fr"),
        ("a.csv", "", "is empty"),
        ("a.xlsx", "PK", "unknown format"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(read, name, text, message):
    with pytest.raises(CorpusError, match=f"{name}.*{message}"):
        read(name, text)


def test_reading_stops_at_the_limit_though_synonyms_multiply(read, monkeypatch):
    monkeypatch.setattr(glossaries, "MOST_TERMS", 100)
    many = [f"word{number}" for number in range(2000)]
    with pytest.raises(CorpusError, match=r"unit 1 .* over 100 terms"):
        read("a.tbx", tbx({"en": many, "fr": many}))


AWKWARD = [
    *(Term("source", "cible"), LAYER, NOT_COUCHE, Term("layer", "plan"), GIMP, Term("en", "fr")),
    *(Term("=sum", "@somme"), Term("'-x", "'y"), Term("# of pages", 'n°\xa0"<a>", b; c & d')),
    Term("key", "clef", "forbid"),
]


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.tbx", "a.tbx.gz"])
@pytest.mark.parametrize("terms", [AWKWARD, []])
def test_what_is_written_reads_back_the_same(tmp_path, name, terms):
    write_terms(terms, tmp_path / name, EN_FR, {LAYER: {"example": 'Two\n"lines"\t\x1b'}})
    assert read_terms(tmp_path / name, EN_FR) == terms


def test_other_programs_can_read_it_and_a_spreadsheet_is_given_no_formula(tmp_path):
    write_terms(AWKWARD, tmp_path / "a.csv", EN_FR, {LAYER: {"example": "=1+1"}})
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[2] == ["layer", "calque", "use", "'=1+1"] and rows[7][:2] == ["'=sum", "'@somme"]
    write_terms(AWKWARD, tmp_path / "a.tbx.gz", EN_FR)
    root = etree.fromstring(gzip.decompress((tmp_path / "a.tbx.gz").read_bytes()))
    barred = "text/body/termEntry/langSet/tig[termNote='deprecatedTerm-admn-sts']/term/text()"
    assert root.xpath(barred) == ["couche", "clef"]


@pytest.mark.parametrize("name", ["a.tsv", "a.tbx"])
def test_a_forbidden_target_forbids_nothing_in_the_opposite_direction(tmp_path, name):
    write_terms([LAYER, NOT_COUCHE], tmp_path / name, EN_FR)
    terms = read_terms(tmp_path / name, ("fr", "en"))
    assert Term("calque", "layer") in terms and {term.kind for term in terms} == {"use"}
