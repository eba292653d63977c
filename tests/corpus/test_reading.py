import gzip
import subprocess
import sys
from pathlib import Path

import polib
import pytest

from seq2seq_online.corpus import check_data, read_pairs, read_segments
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")


def aligned(folder, english, spanish):
    (folder / "train.en").write_bytes(english.encode())
    (folder / "train.es.gz").write_bytes(gzip.compress(spanish.encode()))
    return folder / "train"


@pytest.mark.parametrize("odd", ["\u2028", "\x85", "\f", "\0", "\r"])
def test_odd_characters_do_not_shift_lines(tmp_path, odd):
    data = aligned(tmp_path, "one\ntwo\nthree\n", f"uno\nd{odd}os\ntres\n")
    assert read_pairs(data, EN_ES) == [("one", "uno"), ("two", f"d{odd}os"), ("three", "tres")]


def test_unequal_line_counts_name_both_files_and_counts(tmp_path):
    data = aligned(tmp_path, "yes\n" * 100, "sí\n" * 101)
    with pytest.raises(CorpusError, match=r"train\.en has 100 lines but .*train\.es\.gz has 101"):
        read_pairs(data, EN_ES)


def test_blank_sides_are_skipped_in_pairs_and_kept_in_segments(tmp_path):
    data = aligned(tmp_path, "yes\n\xa0\nyes\n", "sí\nno\nsí\n")
    assert read_pairs(data, EN_ES) == [("yes", "sí")] * 2
    assert read_segments(data, EN_ES) == [("yes", "sí"), ("", "no"), ("yes", "sí")]


def test_no_usable_pair_is_an_error(tmp_path):
    with pytest.raises(CorpusError, match="no usable en-es pair"):
        read_pairs(aligned(tmp_path, "yes\n", "\n"), EN_ES)


def test_folder_is_read_in_order_of_names(tmp_path):
    aligned(tmp_path, "four\n", "cuatro\n")
    (tmp_path / "a.tsv").write_text("one\tuno\n")
    (tmp_path / "._a.tsv").write_bytes(b"\xff")
    (tmp_path / "b.po.gz").write_bytes(gzip.compress(b'msgid "two"\nmsgstr "dos"\n'))
    polib.pofile('msgid "three"\nmsgstr "tres"\n').save_as_mofile(str(tmp_path / "c.mo"))
    assert [pair.target for pair in read_pairs(tmp_path, EN_ES)] == ["uno", "dos", "tres", "cuatro"]


def test_check_data_needs_no_languages(tmp_path):
    check_data(aligned(tmp_path, "", ""))
    with pytest.raises(CorpusError, match="no such file, folder or prefix"):
        check_data(tmp_path / "test")
    with pytest.raises(CorpusError, match="unknown format"):
        check_data(tmp_path / "train.en")


def test_byte_order_mark_is_not_part_of_the_first_word(tmp_path):
    data = aligned(tmp_path, "\ufeffGood morning.\r\n", "\ufeffBuenos días.\r\n")
    assert read_pairs(data, EN_ES) == [("Good morning.", "Buenos días.")]


def test_lines_ended_by_cr_alone_are_not_one_long_pair(tmp_path):
    data = aligned(tmp_path, "one\rtwo\r", "uno\rdos\r")
    assert read_pairs(data, EN_ES) == [("one", "uno"), ("two", "dos")]


@pytest.mark.parametrize("ends", [("\n\n\n", ""), ("\n", "\r\n \r\n"), ("", "\n\xa0\n")])
def test_blank_lines_at_the_end_of_one_side_are_ignored(tmp_path, ends):
    data = aligned(tmp_path, "one\ntwo" + ends[0], "uno\ndos" + ends[1])
    assert read_segments(data, EN_ES) == [("one", "uno"), ("two", "dos")]


def test_blank_lines_at_the_end_do_not_hide_a_missing_line(tmp_path):
    with pytest.raises(CorpusError, match=r"has 3 lines but .* has 2"):
        read_pairs(aligned(tmp_path, "one\ntwo\nthree\n", "uno\ntres\n\n\n"), EN_ES)


def test_a_folders_text_files_are_read_only_if_they_are_excels_sheets(tmp_path):
    (tmp_path / "a.txt").write_text("one\tuno\r\n", "utf-16")
    (tmp_path / "notes.txt").write_text("From the client.\r\n", "utf-16")
    (tmp_path / "readme.txt").write_text("Name\tSize\n")
    assert read_pairs(tmp_path, EN_ES) == [("one", "uno")]


def test_a_text_file_may_also_be_a_prefix(tmp_path):
    for name, text in {"a.txt": "Notes", "a.txt.en": "one", "a.txt.es": "uno"}.items():
        (tmp_path / name).write_text(text)
    assert read_pairs(tmp_path / "a.txt", EN_ES) == [("one", "uno")]


def test_file_names_may_have_regional_codes(tmp_path):
    for name, text in {"a.v2.EN": "car", "a.v2.es-MX": "carro", "a.v2.de": "Auto"}.items():
        (tmp_path / name).write_text(text)
    assert read_pairs(tmp_path / "a.v2", EN_ES) == read_pairs(tmp_path, EN_ES) == [("car", "carro")]
    (tmp_path / "a.v2.es-ES").write_text("coche")
    with pytest.raises(CorpusError, match="are both es"):
        read_pairs(tmp_path / "a.v2", EN_ES)


def test_importing_the_package_loads_no_format_library():
    code = "import sys, seq2seq_online.corpus; print(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"tensorflow", "lxml", "polib", "langcodes", "babel"} & set(loaded)
