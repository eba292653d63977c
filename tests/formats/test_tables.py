import csv
import io
import json
import time

import pytest

from seq2seq_online.corpus import Reason, Report, read_pairs, read_segments, survey, write_pairs
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")
PAIRS = [("Good morning.", "Buenos días."), ("Yes, sir.", "Sí, señor.")]
TABS = "Good morning.\tBuenos días.\nYes, sir.\tSí, señor.\n"
COMMAS = 'Good morning.,Buenos días.\n"Yes, sir.","Sí, señor."\n'


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "header",
    [
        "",
        "\ufeff",
        "en\tes\n",
        "\ufeffEN-us \tes_MX\n",
        "eng\tspa\n",
        "ENG\tESP\n",
        "Ing.\tEsp.\n",
        "ENU\tESN\n",
        "English\tCastellano\n",
        "US English\tMexican Spanish\n",
        "British English\tColombian Spanish\n",
        "International English\tNeutral Spanish\n",
        "Inglés\tEspañol de México\n",
        "Englisch\tSpanisch\n",
        "English\tSpanish\n",
        "Inglés\tEspanol\n",
        "English (US)\tSpanish (Mexico)\n",
        "Source\tTarget\n",
        "Source text\tSpanish translation\n",
        "text_en\ttext_es\n",
        "Source [en-GB]\tTarget [es-ES]\n",
        "Source\tTarget\nen\tes\n",
        "Printer glossary\n\n",
        "Printer glossary\t\nExported\t2024-05-01\n\nen\tes\n",
    ],
)
def test_headers_and_titles_are_not_pairs(save, header):
    assert read_pairs(save("a.tsv", header + TABS), EN_ES) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        COMMAS,
        COMMAS.replace("\n", "\r\n"),
        COMMAS.replace("\n", "\r"),
        COMMAS.replace("\n", ",\n\n,,\n"),
        COMMAS.replace('","', '", "'),
        "en,es\n" + COMMAS.replace("\n", "\nen,es\n"),
        TABS,
        TABS.replace("\t", ";"),
        "sep=|\n" + TABS.replace("\t", "|"),
        "id;es;en;note\n1;Buenos días.;Good morning.\n2;Sí, señor.;Yes, sir.;formal\n",
        COMMAS.replace("\n", "\r", 1),
        COMMAS.replace("\n", "\r\r\n"),
        "en,es\r" + COMMAS.replace("\n", "\r") + "\n",
        "en\tes\n" + TABS.replace("\n", "\r"),
        "en|es\n" + TABS.replace("\t", "|"),
        TABS.replace("\t", "|"),
        TABS.replace("\t", " ||| "),
        "| en | es |\n|---|:---|\n|Good morning.|Buenos días.|\n|Yes, sir.|Sí, señor.|\n",
        '"sep=;"\n' + TABS.replace("\t", ";"),
        "".join(f",{line}\n" for line in COMMAS.splitlines()),
        "Glossary,,\n,,\n" + "".join(f",{line}\n" for line in COMMAS.splitlines()),
        TABS.replace("\t", ";;"),
        COMMAS.replace("í", "i\u0301"),
    ],
)
def test_csv_as_people_save_it(save, text):
    assert read_pairs(save("a.CSV", text), EN_ES) == PAIRS


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ('"Go," I said.\t"Ve", dije.\n', [('"Go," I said.', '"Ve", dije.')]),
        ('"Go"\t"Ve"\nNo\tNo\n', [('"Go"', '"Ve"'), ("No", "No")]),
        ('"Go.\t«Ve.\nNow."\tYa.»\n', [('"Go.', "«Ve."), ('Now."', "Ya.»")]),
        ('"Say ""go"""\t"Di\nve"\nNo\tNo\n', [('Say "go"', "Di\nve"), ("No", "No")]),
        ('"Go"\t"Ve"\n"No"\t"No"\n', [("Go", "Ve"), ("No", "No")]),
        ('"Go, go"\t"Ve, ve"\nNo\tNo\n', [("Go, go", "Ve, ve"), ("No", "No")]),
        ("a\rb\tc\u2028d\0e\nNo\tNo\n", [("a\rb", "c\u2028d\0e"), ("No", "No")]),
        ("English, Spanish, Thai\tTres\n", [("English, Spanish, Thai", "Tres")]),
        ('Go\t""\nTen\t"10"\n', [("Ten", "10")]),
        ("English\tInglés\n", [("English", "Inglés")]),
        ("en\tes\n'-v' talks\t'-v' habla\n", [("'-v' talks", "'-v' habla")]),
    ],
)
def test_tsv_text_is_told_from_quoting(save, text, pairs):
    assert read_pairs(save("a.tsv", text), EN_ES) == pairs


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "Yes, sir;Sí\n", "could be ',' or ';'"),
        ("a.csv", "en,es\nGo,Ve\nYes, sir,Sí\n", "line 3: expected 2 columns, found 3"),
        ("a.csv", 'en,es\n"Go,Ve\nNo,No\n', "line 2: a stray quotation mark"),
        ("a.tsv", "Go\tVe\nStop\nNo\tNo\n", "line 2: expected 2 columns, found 1"),
        ("a.tsv", "Go\tVe\n" + "No,No\n" * 6, "line 2: expected 2 columns, found 1"),
        ("a.csv", ",Go,Ve\nNote,No,No\n", "line 2: expected 2 columns, found 3"),
        ("a.csv", "File|Open,Abrir\n", "could be ',' or '[|]'"),
        ("a.csv", "it,es\nVai,Ve\n", "line 1: .* not for en and es"),
        ("a.csv", "En,It\nGo,Vai\n", "line 1: .* not for en and es"),
        ("a.jsonl", '[\n {"source": "a", "target": "b"}\n]', "line 1: JSON that runs over several"),
        ("a.tsv", "1\tGo\tVe\n", "line 1: expected 2 columns, found 3"),
        ("a.tsv", "en\tde\nGo\tGeh\n", "line 1: .* not for en and es"),
        ("a.tsv", "key\tSpanish\nk1\tVe\n", "line 1: .* not for en and es"),
        ("a.tsv", "en\tes-ES\tes-MX\nCar\tCoche\tCarro\n", "'es-ES' and 'es-MX' could both be es"),
        ("a.tsv", "en\tes\n", "no usable"),
        ("a.csv", "", "no usable"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n{"source"\n', "line 2: not JSON"),
        ("a.jsonl", '["a", "b"]\n', "line 1: not a JSON object"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n', "line 1: no en and es"),
        ("a.jsonl", '{"source": "a", "target": ["b"]}\n', "'target' is not valid text"),
        ("a.jsonl", '{"source": "\\ud83d", "target": "b"}\n', "'source' is not valid text"),
    ],
)
def test_faults_and_ambiguities_are_named(save, name, text, message):
    with pytest.raises(CorpusError, match=message):
        read_pairs(save(name, text), EN_ES)


def test_full_code_chooses_between_regions(save):
    path = save("a.tsv", "en\tSpanish (es-ES)\tSpanish (es-MX)\nCar\tCoche\tCarro\n")
    assert read_pairs(path, ("en", "es-MX")) == [("Car", "Carro")]


def test_blank_rows_are_counted_or_kept(save):
    path = save("a.tsv", "en\tes\nGo\t\n\nNo\tNo\n")
    assert survey(path, EN_ES).skipped == {Reason.HEADING: 1, Reason.BLANK: 2}
    assert read_segments(path, EN_ES) == [("Go", ""), ("", ""), ("No", "No")]


def test_json_lines_layouts(save):
    text = (
        '\ufeff{"source": "one", "target": "uno", "id": 1}\r\n\n'
        '{"es-MX": "dos", "EN": "two"}\n'
        '{"translation": {"en": "three", "es": "tres"}}\n'
        '{"source": "four", "target": null}\n'
        '{"source": "five", "target": NaN}\n'
        '{"Source": 5.10, "Target": "5,10"}'
    )
    assert read_pairs(save("a.jsonl", text), EN_ES) == [
        ("one", "uno"),
        ("two", "dos"),
        ("three", "tres"),
        ("5.10", "5,10"),
    ]


SWAPPED = "Buenos días.\tGood morning.\nSí, señor.\tYes, sir.\n"


@pytest.mark.parametrize(
    "header",
    [
        "Translated text\tSource text",
        "Translation\tText",
        "Spanish - MX\tEnglish - US",
        "Mexican Spanish\tUS English",
        "Spanish, Latin America\tEnglish, UK",
        "Castellano\tEnglish",
        "ESP\tENG",
        "Espagnol\tAnglais",
        "translatedText\tsourceText",
        "Texto traducido\tTexto original",
        "Übersetzung\tQuelle",
        "es\ten\nSource\tTarget",
    ],
)
def test_a_header_with_the_target_first_is_read_the_right_way_round(save, header):
    assert read_pairs(save("a.tsv", f"{header}\n{SWAPPED}"), EN_ES) == PAIRS


@pytest.mark.parametrize(
    "header",
    [
        "Final translation\tCopy",
        "Reviewed Spanish\tMaster English",
        "Output\tSource",
        "To\tFrom",
        "Our final Spanish wording\tThe English master copy",
        "Copy ES\tCopy EN",
        "Source\tGerman",
    ],
)
def test_an_unclear_header_is_refused(save, header):
    with pytest.raises(CorpusError, match=r"line 1: .* looks like a header"):
        read_pairs(save("a.tsv", f"{header}\n{SWAPPED}"), EN_ES)


@pytest.mark.parametrize(
    "pair",
    [("Target folder", "Carpeta de destino"), ("Source", "Fuente"), ("Translation", "Traducción")],
)
def test_a_first_pair_may_speak_of_sources_and_targets(save, pair):
    assert read_pairs(save("a.tsv", "\t".join(pair) + "\n" + TABS), EN_ES) == [pair, *PAIRS]


def test_a_pair_that_looks_like_a_header_drops_no_row_above_it(save):
    text = TABS * 3 + "Original\tTraducción\n" + TABS
    with pytest.raises(CorpusError, match=r"line 7: .* but line 1 above it looks like a pair"):
        read_pairs(save("a.tsv", text), EN_ES)
    wanted = [*PAIRS * 3, ("Original", "Traducción"), *PAIRS]
    assert read_pairs(save("a.tsv", "en\tes\n" + text), EN_ES) == wanted


@pytest.mark.parametrize("gap", ["", ",,\n", "\n"])
def test_a_title_that_names_the_languages_is_not_the_header(save, gap):
    title, rows = f"English,Spanish,\n{gap}", "1,Go,Ve\n2,No,No\n"
    path = save("a.csv", f"{title}ID,Source,Target\n{rows}")
    assert read_pairs(path, EN_ES) == [("Go", "Ve"), ("No", "No")]
    assert read_pairs(path, ("es", "en")) == [("Ve", "Go"), ("No", "No")]
    for header in ("ID,Before,After\n", ""):
        with pytest.raises(CorpusError, match="has 3 columns, but .* names only 2"):  # noqa: RUF043
            read_pairs(save("a.csv", title + header + rows), EN_ES)


@pytest.mark.parametrize(("first", "times"), [("en\tes\n", 1), ("en\tes\n", 40), ("", 40)])
@pytest.mark.parametrize("second", ["es\ten\n", "\nSpanish\tEnglish\n", "\ufeffTarget\tSource\n"])
def test_each_of_two_joined_tables_is_read_by_its_own_header(save, first, times, second):
    path = save("a.tsv", first + TABS * times + second + SWAPPED)
    assert read_pairs(path, EN_ES) == PAIRS * (times + 1)


@pytest.mark.parametrize(
    ("second", "message"),
    [("en\tde", "not for en and es"), ("Español\tEnglish", "header that swaps the columns")],
)
def test_a_joined_table_that_cannot_be_trusted_is_refused(save, second, message):
    with pytest.raises(CorpusError, match=f"line 4: .* {message}"):
        read_pairs(save("a.tsv", f"en\tes\n{TABS}{second}\n{SWAPPED}"), EN_ES)


def test_words_that_are_also_codes_are_pairs(save):
    pairs = [*PAIRS, ("In", "En"), ("Is", "Es"), ("English", "Español"), ("German", "Alemán")]
    text = "en\tes\n" + "".join(f"{source}\t{target}\n" for source, target in pairs)
    assert read_pairs(save("a.tsv", text), EN_ES) == pairs


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize(
    ("line", "pair"),
    [
        (f'"{"a" * 140_000}"\t"b"\n', ("a" * 140_000, "b")),
        ('A 5" disk\tUn disco de 5"\n', ('A 5" disk', 'Un disco de 5"')),
        ("Typed in\tTecleado\n", ("Typed in", "Tecleado")),
    ],
    ids=["huge", "stray mark", "bare"],
)
def test_one_odd_row_does_not_change_how_the_others_are_read(save, quoting, line, pair):
    pairs = [*PAIRS, ('Say "go"', 'Di "ve"')]
    csv.writer(text := io.StringIO(), delimiter="\t", quoting=quoting).writerows(pairs)
    assert read_pairs(save("a.tsv", text.getvalue() + line), EN_ES) == [*pairs, pair]


def test_a_broken_row_among_quoted_ones_is_named(save):
    with pytest.raises(CorpusError, match="line 3: a stray quotation mark"):
        read_pairs(save("a.tsv", '"Go"\t"Ve"\n"No"\t"No"\n"Go," I said\tVe\n'), EN_ES)


def test_rows_that_name_their_own_languages_are_read_by_them(save):
    rows = "en,es-MX,Go,Ve\nen,de,Go,Geh\nes,en,Sí,Yes\n"
    path = save("a.csv", f"source_lang,target_lang,source,target\n{rows}")
    assert read_pairs(path, EN_ES) == [("Go", "Ve"), ("Yes", "Sí")]
    path = save("b.csv", "locale,source,target\nde,Go,Geh\nes,Go,Ve\nen,No,No\n")
    assert read_pairs(path, EN_ES) == [("Go", "Ve"), ("No", "No")]


@pytest.mark.parametrize("name", ["a.txt", "a.tsv", "a.csv"])
@pytest.mark.parametrize("header", [[], [("English", "Spanish")]])
def test_excels_unicode_text_is_read(tmp_path, name, header):
    pairs = [*PAIRS, ('Say "go"\nnow', 'Di "ve"\nya')]
    with (tmp_path / name).open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, "excel-tab").writerows(header + pairs)
    assert read_pairs(tmp_path / name, EN_ES) == pairs


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_rows_may_end_in_cr_while_cells_hold_lf(save, delimiter):
    pairs = [("One\ntwo\nthree", "Uno\ndos\ntres"), *PAIRS]
    rows = (delimiter.join(f'"{cell}"' for cell in pair) for pair in [EN_ES, *pairs])
    assert read_pairs(save("a.csv", "\r".join(rows)), EN_ES) == pairs


@pytest.mark.parametrize("header", ["", "en,es\n"])
@pytest.mark.parametrize(
    ("footer", "rows"),
    [("End\n", 1), ("\n2 rows\nBy Ana\n\n,\n", 2), ("Total,2\n", 1), (",\nDate,2024-05-01\n", 1)],
)
def test_footers_are_counted_and_are_not_pairs(save, header, footer, rows):
    report = Report()
    assert read_pairs(save("a.csv", header + COMMAS + footer), EN_ES, report=report) == PAIRS
    assert report.skipped[Reason.FOOTER] == rows


def test_a_row_like_a_footer_is_a_pair_if_others_follow(save):
    path = save("a.tsv", "Go\tVe\n\nTen\t10\n\nTotal\tTotal\n")
    assert read_segments(path, EN_ES)[::2] == [("Go", "Ve"), ("Ten", "10"), ("Total", "Total")]


def test_bars_in_quoted_cells_are_text(save):
    assert read_pairs(save("a.csv", '"a|b","c|d"\n'), EN_ES) == [("a|b", "c|d")]


def test_a_joined_table_may_have_a_title(save):
    path = save("a.tsv", f"en\tes\n{TABS * 20}\nSecond part\nes\ten\n{SWAPPED}")
    assert read_pairs(path, EN_ES) == PAIRS * 21


@pytest.mark.parametrize("pair", ["In,En", "in,en", "On,En", "Is,Es", "It,Es", "No,No", "Of,De"])
def test_a_first_pair_may_be_words_that_are_also_codes(save, pair):
    path = save("a.csv", f"{pair}\n{COMMAS}")
    assert read_pairs(path, EN_ES) == [tuple(pair.split(",")), *PAIRS]


def test_a_regions_name_chooses_between_columns(save):
    path = save("a.csv", "English,Spanish (Spain),Spanish (Mexico)\nCar,Coche,Carro\n")
    assert read_pairs(path, ("en", "es-MX")) == [("Car", "Carro")]


@pytest.mark.parametrize("header", ["", "en,es\n"])
def test_commas_out_to_excels_last_column_take_little_time(save, header):
    path = save("a.csv", (header + COMMAS * 15).replace("\n", "," * 16_382 + "\n"))
    start = time.process_time()
    assert read_pairs(path, EN_ES) == PAIRS * 15
    assert time.process_time() - start < 5


def test_columns_past_the_limit_are_refused_unless_empty(save):
    assert read_pairs(save("a.csv", "Go,Ve" + "," * 20_000), EN_ES) == [("Go", "Ve")]
    assert len(read_pairs(save("a.tsv", "Go\tVe" + ",a" * 20_000), EN_ES)) == 1
    with pytest.raises(CorpusError, match="line 2: over 16,384 columns"):
        read_pairs(save("a.csv", "en,es\nGo,Ve" + "," * 16_383 + "a"), EN_ES)


def test_an_open_quotation_is_followed_only_up_to_the_limit(save):
    rest = f"{'a' * 100_000},b\n" * 50
    with pytest.raises(CorpusError, match=r"line 2: a stray quotation mark, or a row over the lim"):
        read_pairs(save("a.csv", f'en,es\n"Go,Ve\n{rest}",b\n'), EN_ES)


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_json_may_nest_up_to_the_limit(save, opening, closing):
    def line(depth):
        start = json.dumps({"source": '\\"' + "[{" * 200, "target": "\\"})[:-1]
        return save("a.jsonl", f'{start}, "more": {opening * depth}0{closing * depth}}}')

    assert read_pairs(line(99), EN_ES) == [('\\"' + "[{" * 200, "\\")]
    for depth in 100, 100_000:
        with pytest.raises(CorpusError, match="line 1: nested over 100 levels"):
            read_pairs(line(depth), EN_ES)


@pytest.mark.parametrize(("name", "dialect"), [("a.csv", "excel"), ("a.tsv", "excel-tab")])
@pytest.mark.parametrize("cell", [" =1+1", "\t=1+1", "\r\n@A1", "\xa0-1", "\uff1d1", "' =1"])
def test_a_formula_is_guarded_behind_white_space_too(tmp_path, name, dialect, cell):
    write_pairs([(cell, cell)], tmp_path / name, EN_ES, tmp_path / "none", Report())
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, dialect))[1] == [f"'{cell}"] * 2
    assert read_pairs(tmp_path / name, EN_ES) == [(cell.strip(), cell.strip())]
