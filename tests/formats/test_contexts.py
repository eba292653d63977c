"""Context and dates: what tells two translations of one source apart."""

import csv
import json

import polib
import pytest
from lxml import etree

from seq2seq_online.corpus import Job, read_pairs, read_translations, survey
from seq2seq_online.documents.review import Review

EN_ES = ("en", "es")
WANTED = [("Open", "Abrir", "verb"), ("Open", "Abierto", "state")]
XLIFF = '<xliff><file source-language="en" target-language="es"><body>{}</body></file></xliff>'
XLIFF_2 = '<xliff srcLang="en" trgLang="es"><file>{}</file></xliff>'
SIDES = "<source>Open</source><target>{target}</target>"
TUVS = '<tuv xml:lang="en"><seg>Open</seg></tuv><tuv xml:lang="es"><seg>{target}</seg></tuv>'
MSGCTXT = '<context-group><context context-type="x-po-msgctxt">{context}</context></context-group>'
FILES = [
    ("a.po", "{}", 'msgctxt "{context}"\nmsgid "Open"\nmsgstr "{target}"\n\n'),
    ("a.xlf", XLIFF, f'<trans-unit id="1" resname="{{context}}">{SIDES}</trans-unit>'),
    ("a.xlf", XLIFF, f'<trans-unit id="{{context}}">{SIDES}</trans-unit>'),
    ("a.xlf", XLIFF, f'<trans-unit id="1">{SIDES}{MSGCTXT}</trans-unit>'),
    ("a.xlf", XLIFF_2, f'<unit id="u1" name="{{context}}"><segment>{SIDES}</segment></unit>'),
    ("a.tmx", "<tmx>{}</tmx>", f'<tu><prop type="x-context">{{context}}</prop>{TUVS}</tu>'),
    ("a.csv", "Context,es,en\n{}", "{context},{target},Open\n"),
    ("a.tsv", "String ID\ten\tes\n{}", "{context}\tOpen\t{target}\n"),
    ("a.jsonl", "{}", '{{"source": "Open", "target": "{target}", "context": "{context}"}}\n'),
]


def saved(folder, name, frame, unit, translated=True):
    units = (unit.format(target=target * translated, context=key) for _, target, key in WANTED)
    (folder / name).write_text(frame.format("".join(units)))
    return folder / name


@pytest.mark.parametrize("file", FILES)
def test_each_format_gives_its_context(tmp_path, file):
    path = saved(tmp_path, *file)
    assert read_translations(path, EN_ES) == WANTED
    assert read_pairs(path, EN_ES) == [("Open", "Abrir"), ("Open", "Abierto")]


def test_a_compiled_catalogue_has_its_contexts_too(tmp_path):
    polib.pofile(str(saved(tmp_path, *FILES[0]))).save_as_mofile(str(tmp_path / "a.mo"))
    assert sorted(read_translations(tmp_path / "a.mo", EN_ES)) == sorted(WANTED)


@pytest.mark.parametrize("file", FILES[:5])
def test_a_job_and_a_review_tell_one_source_apart_by_its_context(tmp_path, file):
    path = saved(tmp_path, *file, translated=False)
    known = {(source, context): target for source, target, context in WANTED}

    def translate(sources, contexts):
        return [known[segment] for segment in zip(sources, contexts, strict=True)]

    assert Job(path, output := path.with_stem("out")).fill(translate, EN_ES).used == 2
    assert [
        (each.source, each.draft, each.context) for each in Review(output, EN_ES).passages
    ] == WANTED


@pytest.mark.parametrize(
    "id", ["7", "tu12", "seg-3", "Open", "NFDBB2FA9-tu1", "0b9d2c1e-aaaa-4bcd-8e1f-5d6c7b8a9f00"]
)
def test_an_id_that_only_numbers_a_unit_is_no_context(tmp_path, id):
    path = saved(tmp_path, "a.xlf", XLIFF, f'<trans-unit id="{id}">{SIDES}</trans-unit>')
    assert {each.context for each in read_translations(path, EN_ES)} == {""}


def test_converting_keeps_the_context_where_other_programs_look_for_it(tmp_path):
    path = saved(tmp_path, *FILES[0])
    for name in ("b.tmx", "b.csv", "b.tsv", "b.jsonl"):
        survey(path, EN_ES, tmp_path / name)
        assert read_translations(tmp_path / name, EN_ES) == WANTED
    assert etree.parse(tmp_path / "b.tmx").xpath("//tu/*[1][@type='x-context']/text()") == [
        "verb",
        "state",
    ]
    rows = csv.DictReader((tmp_path / "b.csv").read_text("utf-8-sig").splitlines())
    assert [row["context"] for row in rows] == ["verb", "state"]
    assert json.loads((tmp_path / "b.jsonl").read_text().splitlines()[1])["context"] == "state"


def tmx(path, *units):
    body = "".join(
        f'<tu {on_unit}><tuv xml:lang="en"><seg>{source}</seg></tuv>'
        f'<tuv xml:lang="es" {on_target}><seg>{target}</seg></tuv></tu>'
        for source, target, on_unit, on_target in units
    )
    path.write_text(f"<tmx><body>{body}</body></tmx>")
    return path


NEW, OLD = 'changedate="20250301T090000Z"', 'changedate="20190301T090000Z"'


@pytest.mark.parametrize(
    "newer", [(NEW, ""), ("", NEW), (OLD, NEW), ('creationdate="2025-03-01T09:00:00"', "")]
)
def test_the_unit_changed_last_comes_last_and_other_sources_keep_their_place(tmp_path, newer):
    units = [("Save", "Guardar", *newer), ("Go", "Ve", NEW, ""), ("Save", "Salvar", OLD, "")]
    path = tmx(tmp_path / "a.tmx", *units, ("No", "No", 'changedate="soon"', ""))
    wanted = ["Salvar", "Ve", "Guardar", "No"]
    assert [each.target for each in read_translations(path, EN_ES)] == wanted
    assert [each.target for each in read_pairs(path, EN_ES)] == ["Guardar", "Ve", "Salvar", "No"]
    survey(path, EN_ES, tmp_path / "b.tsv")
    assert [each.target for each in read_pairs(tmp_path / "b.tsv", EN_ES)] == wanted


def test_dates_order_the_files_of_a_folder_and_equal_dates_change_nothing(tmp_path):
    tmx(tmp_path / "a.tmx", ("Save", "Grabar", NEW, ""), ("Save", "Guardar", NEW, ""))
    tmx(tmp_path / "b.tmx", ("Save", "Salvar", OLD, ""))
    targets = [each.target for each in read_translations(tmp_path, EN_ES)]
    assert targets == ["Salvar", "Grabar", "Guardar"]
