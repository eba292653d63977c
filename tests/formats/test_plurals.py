import gettext

import polib
import pytest
from babel import Locale

from seq2seq_online.corpus import Job, Reason, read_translations, survey
from seq2seq_online.documents.review import Review
from seq2seq_online.runtime.results import Candidate
from tests.formats.msgfmt import complaints, entry, needs_msgfmt
from tests.formats.test_po import TEMPLATE_HEADER

RULES = {
    "de": "nplurals=2; plural=n != 1;",
    "fr": "nplurals=2; plural=n > 1;",
    "ja": "nplurals=1; plural=0;",
    "es": "nplurals=3; plural=n == 1 ? 0 : n != 0 && n % 1000000 == 0 ? 1 : 2;",
    "ru": "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : "
    "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;",
    "ar": "nplurals=6; plural=n<3 ? n : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;",
}
RUSSIAN = ["%d файл", "%d файла", "%d файлов"]
ARABIC = ["لا ملفات", "ملف واحد", "ملفان", "%d ملفات", "%d ملفًا", "%d ملف"]


def catalogue(language, *entries):
    fields = f"Language: {language}\\nContent-Type: text/plain; charset=UTF-8\\n"
    header = f'msgid ""\nmsgstr "{fields}Plural-Forms: {RULES[language]}\\n"\n\n'
    return header + "".join(entries)


def files(texts, singular="One file", plural="%d files"):
    return entry("c", singular, plural, texts)


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.po"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def forms_in(path):
    return [(list(each.msgstr_plural.values()), each.fuzzy) for each in polib.pofile(str(path))]


@pytest.mark.parametrize(
    ("language", "texts", "sources"),
    [
        ("de", ["Eine Datei", "%d Dateien"], ["One file", "%d files"]),
        ("de", ["%d Datei", "%d Dateien"], ["%d files"] * 2),
        ("fr", ["Un fichier", "%d fichiers"], ["One file", "%d files"]),
        ("ja", ["%d 個のファイル"], ["%d files"]),
        ("ru", RUSSIAN, ["%d files"] * 3),
        ("ar", ARABIC, ["%d files", "One file", *["%d files"] * 4]),
    ],
)
def test_each_form_is_a_pair_with_the_source_that_has_its_placeholders(
    save, language, texts, sources
):
    text = catalogue(language, files(texts), 'msgctxt "bin"\n' + files(texts).partition("\n")[2])
    read = read_translations(save(text), ("en", language))
    assert [each[:2] for each in read] == list(zip(sources, texts, strict=True)) * 2
    assert len({(each.source, each.context) for each in read}) == len(read)


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("de", ["Eine Datei", "%d Dateien"]),
        ("de", ["%d Datei", "%d Dateien"]),
        ("fr", ["Un fichier", "%d fichiers"]),
        ("fr", ["%d fichier", "%d fichiers"]),
        ("ru", RUSSIAN),
        ("ar", ARABIC),
    ],
)
def test_a_filled_plural_gets_each_forms_own_correction_back(save, tmp_path, language, texts):
    stored = read_translations(save(catalogue(language, files(texts))), ("en", language))

    def recalled(source, context):
        """As the memory does: in its context, or else the latest in any."""
        known = {each.context: each.target for each in stored if each.source == source}
        text = known.get(context) or [source, *known.values()][-1]
        return [Candidate(text, 0, 0, False, float(bool(known)))]

    job = Job(save(catalogue(language, files([""] * len(texts)))), tmp_path / "b.po")
    job.fill(lambda sources, contexts: [*map(recalled, sources, contexts)], ("en", language))
    assert forms_in(tmp_path / "b.po") == [(texts, True)]


def test_an_empty_form_is_counted_and_offered_and_filled_alone(save, tmp_path):
    path, languages = save(catalogue("ru", files([RUSSIAN[0], "", RUSSIAN[2]]))), ("en", "ru")
    report = survey(path, languages)
    assert (report.used, report.skipped) == (2, {Reason.UNTRANSLATED: 1})
    assert [each.draft for each in Review(path, languages).passages] == [RUSSIAN[0], "", RUSSIAN[2]]
    Job(path, tmp_path / "b.po").fill(lambda texts: [RUSSIAN[1]] * len(texts), languages)
    assert forms_in(tmp_path / "b.po") == [(RUSSIAN, True)]


def test_a_fuzzy_plural_that_is_confirmed_unchanged_keeps_every_form(save):
    text = catalogue("ru", files(RUSSIAN, "%d file").replace("#,", "#, fuzzy,"))
    review = Review(save(text), ("en", "ru"))
    assert [(each.source, each.note, each.draft) for each in review.passages] == [
        ("%d file", "for 1, 21, 31…", RUSSIAN[0]),
        ("%d files", "for 2, 3, 4…", RUSSIAN[1]),
        ("%d files", "for 0, 5, 6…", RUSSIAN[2]),
    ]
    assert review.finish(dict(enumerate(RUSSIAN))).decode() + "\n" == text.replace("fuzzy, ", "")


@needs_msgfmt
@pytest.mark.parametrize(
    "language", ["pt", "pt-PT", "pt_AO", "es", "sr-Latn", "zh-Hant", "ar", "lv"]
)
def test_a_confirmed_template_counts_as_cldr_does_for_the_whole_locale(save, language):
    review = Review(save(TEMPLATE_HEADER + files(["", ""], "%d file"), "a.pot"), ("en", language))
    path = save(review.finish({n: f"%d form{n}" for n in range(len(review.passages))}))
    assert not complaints(path)
    with path.with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    category = Locale.parse(language.replace("-", "_")).plural_form
    found = {(category(n), compiled.ngettext("%d file", "", n)) for n in [*range(130), 10**6]}
    assert len(found) == len(dict(found)) == len({text for _, text in found})
    assert all("form" in text for _, text in found)


@needs_msgfmt
@pytest.mark.parametrize(
    ("language", "flag", "singular", "plural", "index", "text", "is_right"),
    [
        ("de", "c", "One file in %s", "%d files in %s", 0, "Eine Datei in %s", False),
        ("de", "c", "One file in %s", "%d files in %s", 0, "%d Datei in %s", True),
        ("de", "c", "%s has a file", "%s has %d files", 0, "%s hat eine Datei", True),
        ("de", "c", "One file", "%d files", 0, "%d Datei", True),
        ("de", "c", "%d file", "%d files", 0, "Eine Datei", True),
        ("de", "c", "%d file", "%d files", 1, "Dateien", False),
        ("de", "python", "%(n)d file", "%(n)d files", 0, "Eine Datei", True),
        ("de", "kde", "One file in %2", "%1 files in %2", 0, "Eine Datei in %2", True),
        ("de", "qt", "One file", "%1 files", 0, "Eine Datei", False),
        ("ru", "c", "One file", "%d files", 0, "Один файл", False),
        ("ru", "range: 1..4, c", "One file", "%d files", 0, "Один файл", True),
        ("ja", "c", "One file", "%d files", 0, "ファイル", False),
        ("ar", "c", "One file", "%d files", 2, "ملفان", True),
        ("de", "c", "\n%d file\n", "\n%d files\n", 0, "%d Datei", True),
    ],
)
def test_a_form_has_a_problem_just_where_gettext_objects(
    save, language, flag, singular, plural, index, text, is_right
):
    texts = [plural] * int(RULES[language][9])
    empty = save(catalogue(language, entry(flag, singular, plural, [""] * len(texts))))
    review = Review(empty, ("en", language))
    problems = review.passages[index].problems(text)
    assert any(each.breaks for each in problems) if not is_right else not problems
    texts[index] = plural.replace(plural.strip(), text)
    assert not complaints(save(review.finish(dict(enumerate(texts)))))
    assert len(review.written) == len(texts) * is_right
    by_hand = save(catalogue(language, entry(flag, singular, plural, texts)))
    assert bool(complaints(by_hand)) != is_right


@pytest.mark.parametrize(
    ("language", "singular", "plural", "index", "text"),
    [
        ("es", "%(n)d file", "%(n)d files", 1, "Archivos"),
        ("de", "%(n)d file in %(dir)s", "%(n)d files in %(dir)s", 0, "%(n)d Datei"),
    ],
)
def test_a_lost_argument_is_a_problem_even_where_gettext_allows_it(
    save, language, singular, plural, index, text
):
    path = save(catalogue(language, entry("python", singular, plural, ["", ""])))
    problems = Review(path, ("en", language)).passages[index].problems(text)
    assert [each.kind for each in problems if each.breaks] == ["placeholder"]
