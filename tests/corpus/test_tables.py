import pytest

from seq2seq_online.corpus import Reason, read_pairs, read_segments, survey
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
        ("a.tsv", "Go\tVe\nStop\n", "line 2: expected 2 columns, found 1"),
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
        '{"Source": 5.10, "Target": "5,10"}'
    )
    assert read_pairs(save("a.jsonl", text), EN_ES) == [
        ("one", "uno"),
        ("two", "dos"),
        ("three", "tres"),
        ("5.10", "5,10"),
    ]
