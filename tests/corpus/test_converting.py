import csv
import json
import random

import pytest

from seq2seq_online.corpus import Reason, read_pairs, survey
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.kinds import FORMATS

EN_ES = ("en", "es")
WRITABLE = [name for name, kind in FORMATS.items() if kind.writable]
PIECES = [*"\"',;\t =+-@<>&\\\x85\u2028ñ日🙂", "en", "es", "<g1>", "&amp;", "]]>", '""', "sep=;"]


def jsonl(folder, pairs):
    lines = (json.dumps({"source": source, "target": target}) for source, target in pairs)
    (folder / "in.jsonl").write_text("\n".join(lines))
    return folder / "in.jsonl"


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("suffix", [*WRITABLE, ""])
@pytest.mark.parametrize("seed", range(3))
def test_round_trip(tmp_path, seed, suffix, packing):
    generator = random.Random(seed)
    pieces = PIECES + (["\n", "\r", "\r\n"] if suffix else [])

    def text():
        return "".join(generator.choices(pieces, k=generator.randrange(1, 8))).strip() or "a"

    pairs = [(text(), text()) for _ in range(200)]
    assert survey(jsonl(tmp_path, pairs), EN_ES, tmp_path / f"out{suffix}{packing}").used == 200
    name = f"out{suffix}{packing}" if suffix else "out"
    assert read_pairs(tmp_path / name, EN_ES) == pairs


def test_spreadsheets_get_text_and_not_formulas(tmp_path):
    survey(jsonl(tmp_path, [("=SUM(A1)", "@casa"), ("-5", "a=b")]), EN_ES, tmp_path / "out.tsv")
    with (tmp_path / "out.tsv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    assert rows == [["source (en)", "target (es)"], ["'=SUM(A1)", "'@casa"], ["'-5", "a=b"]]


def test_pair_that_xml_cannot_hold_is_counted(tmp_path):
    report = survey(jsonl(tmp_path, [("a\0b", "c"), ("d", "e")]), EN_ES, tmp_path / "out.tmx")
    assert (report.used, report.skipped) == (1, {Reason.UNWRITABLE: 1})
    assert read_pairs(tmp_path / "out.tmx", EN_ES) == [("d", "e")]


@pytest.mark.parametrize("name", [*(f"out{suffix}" for suffix in WRITABLE), "out"])
def test_fault_in_the_input_leaves_no_output(tmp_path, name):
    path = jsonl(tmp_path, [("a", "b"), ("c", [])])
    with pytest.raises(CorpusError, match="line 2"):
        survey(path, EN_ES, tmp_path / name)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [("in.jsonl", "also the input"), ("a.xlsx", "cannot convert"), ("a.po", "cannot convert")],
)
def test_bad_outputs_are_refused(tmp_path, name, message):
    with pytest.raises(CorpusError, match=message):
        survey(jsonl(tmp_path, [("a", "b")]), EN_ES, tmp_path / name)
