import json
import random
from itertools import combinations

import pytest
from lxml import etree

from seq2seq_online.corpus import Reason, iter_pairs, read_pairs, survey
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")


def unit(*variants, attributes=""):
    sides = (f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in variants)
    return f"<tu {attributes}>{''.join(sides)}</tu>"


def pair(english, spanish, **more):
    return unit(("en", english), ("es", spanish), **more)


@pytest.fixture
def tmx(tmp_path):
    def save(*units, prologue="", encoding="utf-8"):
        lines = [f'{prologue}<tmx version="1.4"><header/><body>', *units, "</body></tmx>"]
        (tmp_path / "a.tmx").write_text("\n".join(lines), encoding)
        return tmp_path / "a.tmx"

    return save


def test_regional_and_odd_cased_codes_match_in_either_order(tmx):
    path = tmx(
        unit(("en-US", "one"), ("es-MX", "uno")),
        unit(("es_ES", "dos"), ("fr", "deux"), ("EN-gb", "two")),
        pair("three", "tres").replace("xml:lang", "lang"),
    )
    assert read_pairs(path, EN_ES) == [("one", "uno"), ("two", "dos"), ("three", "tres")]
    assert str(survey(path, EN_ES)) == "used: 3\nskipped: 0"


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        (("en-GB", "en-US"), ("colour", "color")),
        (("en", "zh-HK"), ("color", "顏色")),
        (("en-gb", "zh-Hans"), ("colour", "颜色")),
    ],
)
def test_exact_code_wins_and_scripts_do_not_mix(tmx, languages, expected):
    path = tmx(unit(("en-US", "color"), ("en-GB", "colour"), ("zh-CN", "颜色"), ("zh-TW", "顏色")))
    assert read_pairs(path, languages) == [expected]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_declared_encodings(tmx, encoding):
    prologue = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    path = tmx(pair("Good morning.", "Buenos días."), prologue=prologue, encoding=encoding)
    assert read_pairs(path, EN_ES) == [("Good morning.", "Buenos días.")]


def test_line_break_in_a_segment_shifts_nothing(tmx, tmp_path):
    path = tmx(pair("Step one\n\tStep two", "Paso uno\n\tPaso dos"), pair("End", "Fin"))
    assert read_pairs(path, EN_ES)[0].target == "Paso uno\n\tPaso dos"
    survey(path, EN_ES, tmp_path / "out")
    assert (tmp_path / "out.es").read_text() == "Paso uno \tPaso dos\nFin\n"


def test_bad_unit_is_placed_and_odd_metadata_is_harmless(tmx):
    odd = pair("late", "tarde", attributes='changedate="last spring"')
    path = tmx(*[pair("yes", "sí")] * 6, unit(("en", "alone")), odd, pair("no", "<ph>x</ph>"))
    report = survey(path, EN_ES)
    assert report.used == 7
    assert report.places == {
        Reason.OTHER_LANGUAGES: [f"{path}, unit 7 (line 8): has en"],
        Reason.UNTRANSLATED: [f"{path}, unit 9 (line 10)"],
    }


def test_no_unit_in_the_language_is_an_error(tmx):
    with pytest.raises(CorpusError, match=r"no usable en-es pair .*has en, de"):
        read_pairs(tmx(unit(("en", "yes"), ("de", "ja"))), EN_ES)


@pytest.mark.parametrize(
    ("english", "spanish", "expected"),
    [
        (
            '<bpt i="1" x="1">[b]</bpt>red<ept i="1">[/b]</ept> <hi x="2">car</hi>',
            '<hi x="2">coche</hi> <bpt i="7" x="1">[b]</bpt>rojo<ept i="7">[/b]</ept>',
            ("<g1>red</g1> <g2>car</g2>", "<g2>coche</g2> <g1>rojo</g1>"),
        ),
        (
            "<ph>A</ph> of <ph>B<sub>note</sub></ph>",
            "<ph>B</ph>: <!-- why -->de <ph>A</ph>",
            ("<x1/> of <x2/>", "<x2/>: de <x1/>"),
        ),
        (
            '<bpt i="1"/>a<bpt i="2"/>b<ept i="1"/>c<ept i="2"/>',
            "abc",
            ("<x1/>a<x2/>b<x3/>c<x4/>", "abc"),
        ),
        (
            "&lt;x1/> a <ut>b</ut>",
            "<![CDATA[<x1/>]]> y <ut>b</ut>",
            ("<x1/> a <x2/>", "<x1/> y <x2/>"),
        ),
    ],
)
def test_inline_codes_become_tags_numbered_alike(tmx, english, spanish, expected):
    assert read_pairs(tmx(pair(english, spanish)), EN_ES) == [expected]


def test_pairs_come_before_the_rest_of_the_file_is_parsed(tmx):
    pairs = iter_pairs(tmx(*[pair("yes", "sí")] * 2000, "<tu><tuv></tu>"), EN_ES)
    assert next(pairs) == ("yes", "sí")
    with pytest.raises(CorpusError, match=r"a\.tmx: not well-formed XML .*line 2002"):
        list(pairs)


def test_entities_of_the_file_itself_are_expanded(tmx):
    path = tmx(pair("&it; runs", "&it; va"), prologue='<!DOCTYPE tmx [<!ENTITY it "Acme">]>')
    assert read_pairs(path, EN_ES) == [("Acme runs", "Acme va")]


@pytest.mark.parametrize("doctype", ['[<!ENTITY it SYSTEM "{0}/it.txt">]', 'SYSTEM "{0}/it.dtd"'])
def test_nothing_is_read_from_outside_the_file(tmx, tmp_path, doctype):
    (tmp_path / "it.txt").write_text("outside")
    (tmp_path / "it.dtd").write_text('<!ENTITY it "outside">')
    path = tmx(pair("&it; runs", "va"), prologue=f"<!DOCTYPE tmx {doctype.format(tmp_path)}>")
    with pytest.raises(CorpusError, match="'it' not defined"):
        read_pairs(path, EN_ES)


def test_another_format_under_this_extension_is_named(tmp_path):
    (tmp_path / "a.tmx").write_text("<xliff/>")
    with pytest.raises(CorpusError, match="starts with <xliff>, not <tmx>"):
        read_pairs(tmp_path / "a.tmx", EN_ES)


def converted(tmp_path, *pairs):
    lines = (json.dumps({"source": source, "target": target}) for source, target in pairs)
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    survey(tmp_path / "in.jsonl", EN_ES, tmp_path / "out.tmx")
    return tmp_path / "out.tmx"


def test_tags_are_written_as_inline_codes_that_any_reader_can_match(tmp_path):
    written = ("The <g1>red</g1> <b>car</b><x2/>", "<x2/>El <b>coche</b> <g1>rojo</g1>")
    path = converted(tmp_path, written)
    assert [
        [(code.tag, dict(code.attrib)) for code in segment]
        for segment in etree.parse(path).iter("seg")
    ] == [
        [("bpt", {"i": "2", "x": "1"}), ("ept", {"i": "2"}), ("ph", {"x": "2"})],
        [("ph", {"x": "2"}), ("bpt", {"i": "3", "x": "1"}), ("ept", {"i": "3"})],
    ]
    path.write_text(path.read_text().replace("seq2seq-online", "another tool"))
    assert read_pairs(path, EN_ES) == [written]


def test_any_tags_read_back_as_they_were_written(tmp_path):
    pieces = ["<g1>", "</g1>", "<g0>", "</g0>", "<x7/>", "<x1/>", "<x3>", "<g2/>", "a", "&"]
    generator = random.Random(0)
    texts = ["".join(generator.choices(pieces, k=generator.randint(1, 8))) for _ in range(400)]
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    assert read_pairs(converted(tmp_path, *pairs), EN_ES) == pairs


def test_only_pairs_that_overlap_become_single_tags(tmx):
    generator = random.Random(0)
    orders = [generator.sample([*range(5)] * 2, 10) for _ in range(200)]
    shapes = '<bpt i="{}"/>', '<ept i="{}"/>'
    texts = ["".join(shapes[i in o[:at]].format(i) for at, i in enumerate(o)) for o in orders]
    found = read_pairs(tmx(*(pair(f"a{text}", "b") for text in texts)), EN_ES)
    for order, (source, _) in zip(orders, found, strict=True):
        spans = sorted([at for at, each in enumerate(order) if each == i] for i in range(5))
        crossed = {s for (a, b), (c, d) in combinations(spans, 2) if c < b < d for s in (a, c)}
        assert source.count("<x") == 2 * len(crossed)
