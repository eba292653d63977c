import gzip
from pathlib import Path

import pytest

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import read_lines, write_atomically


def test_lines_end_only_at_lf_or_crlf(tmp_path):
    path = tmp_path / "a.txt.gz"
    path.write_bytes(gzip.compress("\ufeffone\r\n\nt\rw\u2028o\nthree".encode()))
    assert list(read_lines(path)) == ["one", "", "t\rw\u2028o", "three"]


def test_none_is_standard_input(monkeypatch, tmp_path):
    (tmp_path / "piped").write_bytes("sí\nno\n".encode())
    with (tmp_path / "piped").open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert list(read_lines(None)) == ["sí", "no"]


def test_missing_file_is_reported_at_the_call(tmp_path):
    with pytest.raises(CorpusError, match=r"gone\.txt: no such file"):
        read_lines(tmp_path / "gone.txt")


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-16", "line 1: .* UTF-16"), ("cp1252", "line 2: .* not UTF-8")]
)
def test_other_encodings_are_refused(tmp_path, encoding, message):
    path = tmp_path / "a.txt"
    path.write_text("Hola.\nBuenos días.\n", encoding)
    with pytest.raises(CorpusError, match=message):
        list(read_lines(path))


def test_cut_gzip_is_named(tmp_path):
    path = tmp_path / "a.gz"
    path.write_bytes(gzip.compress(b"one\ntwo\n")[:-6])
    with pytest.raises(CorpusError, match="not a whole gzip file"):
        list(read_lines(path))


def test_file_is_written_whole_or_not_at_all(tmp_path):
    path = tmp_path / "new" / "out.txt"
    with write_atomically(path) as file:
        file.write(b"first")
        assert not path.exists()
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"second")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"first"
    assert list(path.parent.iterdir()) == [path]


def test_the_file_behind_a_descriptor_is_added_to(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"earlier ")
    with log.open("ab") as held, write_atomically(Path(f"/dev/fd/{held.fileno()}")) as file:
        file.write(b"later")
    assert log.read_bytes() == b"earlier later"
