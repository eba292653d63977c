import pytest

from seq2seq_online.corpus import Job, Reason, read_pairs, read_segments, survey
from seq2seq_online.documents.review import Review

EN_ES = ("en", "es")
TU = '<tu><tuv lang="en"><seg>{}</seg></tuv><tuv lang="es"><seg>{}</seg></tuv></tu>'
FORMATS = {
    ".xlf": (
        '<xliff><file source-language="en" target-language="es">{}</file></xliff>',
        "<trans-unit><source>{}</source><target>{}</target></trans-unit>",
    ),
    ".po": ('msgid ""\nmsgstr "Language: es\\n"\n\n{}', 'msgid "{}"\nmsgstr "{}"\n\n'),
    ".tmx": ("<tmx>{}</tmx>", TU),
    ".tsv": ("en\tes\n{}", "{}\t{}\n"),
    ".jsonl": ("{}", '{{"en": "{}", "es": "{}"}}\n'),
}


def saved(folder, suffix, *pairs):
    frame, unit = FORMATS[suffix]
    (folder / f"a{suffix}").write_text(frame.format("".join(unit.format(*p) for p in pairs)))
    return folder / f"a{suffix}"


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_tools_mark_is_counted_and_never_learnt(tmp_path, suffix):
    marks = ["[NAB: NOT TRANSLATED]", "[NAB: REVIEW]", "__STRING_NOT_TRANSLATED__", "__Go", "#N/A"]
    real = [("ALL", "TODO"), ("#N/D", "#N/A"), ("Sin traducir", "Not translated")]
    path = saved(tmp_path, suffix, *(("Go", mark) for mark in marks), *real)
    assert read_pairs(path, EN_ES, keep_unreviewed=True) == real
    assert read_pairs(path, ("es", "en")) == [pair[::-1] for pair in real]
    assert survey(path, EN_ES).skipped[Reason.MARK] == len(marks)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_marked_draft_is_unreviewed_and_loses_its_mark_when_kept(tmp_path, suffix):
    path = saved(tmp_path, suffix, ("Go", "[NAB: SUGGESTION]Ve"), ("Yes", "Si"))
    assert read_pairs(path, EN_ES) == [("Yes", "Si")]
    assert read_pairs(path, EN_ES, keep_unreviewed=True) == [("Go", "Ve"), ("Yes", "Si")]


@pytest.mark.parametrize("suffix", [".xlf", ".po"])
def test_marked_units_are_filled_and_offered_and_come_last_in_a_stored_document(tmp_path, suffix):
    pairs = ("Go", "[NAB: NOT TRANSLATED]"), ("Stop", "[NAB: REVIEW]Para"), ("Run", "")
    path = saved(tmp_path, suffix, *pairs)
    offered = {passage.source: passage.draft for passage in Review(path, EN_ES).passages}
    assert offered == {"Go": "", "Stop": "Para", "Run": ""}
    stored = Review(path, EN_ES, as_before=True).passages
    assert [passage.source for passage in stored] == ["Run", "Go", "Stop"]
    Job(path, path, overwrite=True).fill(lambda texts: [text.upper() for text in texts], EN_ES)
    drafts = {passage.source: passage.draft for passage in Review(path, EN_ES).passages}
    assert drafts == {"Go": "GO", "Stop": "Para", "Run": "RUN"}


def test_scoring_keeps_a_line_for_a_marked_row(tmp_path):
    pairs = [("Go", "#N/A"), ("No", "No")]
    assert read_segments(saved(tmp_path, ".tsv", *pairs), EN_ES) == pairs


def test_weblates_table_loses_its_fuzzy_rows_and_its_guards_against_formulas(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "location,source,target,id,fuzzy,context,translator_comments,developer_comments\n"
        "a.c:1,Go,Ve,,True,,,\n"
        "a.c:2,'%d a\\|b','%d c\\|d',,False,,,\n"
    )
    assert read_pairs(path, EN_ES) == [("%d a|b", "%d c|d")]
    assert survey(path, EN_ES).skipped[Reason.UNREVIEWED] == 1
    assert read_pairs(path, EN_ES, keep_unreviewed=True)[0] == ("Go", "Ve")


@pytest.mark.parametrize(
    ("label", "draft", "done"),
    [
        ("Fuzzy", "VERDADERO", "FALSO"),
        ("fuzzy", "1", "85%"),
        ("Status", "Needs editing", "Translated"),
        ("state", "needs-review-translation", ""),
        ("approved", "no", "yes"),
    ],
)
def test_a_column_of_states_marks_drafts(tmp_path, label, draft, done):
    (path := tmp_path / "a.csv").write_text(f"en,es,{label}\nGo,Ve,{draft}\nNo,No,{done}\n")
    assert read_pairs(path, EN_ES) == [("No", "No")]


def test_json_lines_have_a_fuzzy_flag_too(tmp_path):
    lines = (f'{{"en": "Go", "es": "{flag}", "fuzzy": {flag}}}\n' for flag in ("true", "false"))
    (path := tmp_path / "a.jsonl").write_text("".join(lines))
    assert read_pairs(path, EN_ES) == [("Go", "false")]
