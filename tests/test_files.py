import gzip
import os
import random
from pathlib import Path

import pytest

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import LINE_CHARACTERS, MIB, read_lines, read_whole, write_atomically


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


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["{}\n{}\n{}", "{}\r\n{}\r\n{}\r\n", "{}\r{}\r{}\r", "{}\r{}\r{}\n", "{}\r\r\n{}\n{}"]
)
def test_marked_encodings_and_each_systems_line_ends_are_read(tmp_path, name, encoding, text):
    lines = ["Sí 😀", "", "\u0a0d 上"]  # in UTF-16, the last has the bytes of CR and LF
    content = ("\ufeff" + text.format(*lines)).encode(encoding)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert list(read_lines(tmp_path / name)) == lines


def test_lines_that_end_in_cr_are_each_held_to_the_limit(tmp_path):
    lines = [f"{number} {'a' * 999}" for number in range(LINE_CHARACTERS // 900)]
    (tmp_path / "a.txt").write_bytes("\r".join(lines).encode())
    assert list(read_lines(tmp_path / "a.txt")) == lines


@pytest.mark.parametrize("line", ["one\rtwo", "o\0n\0e\0"])
def test_a_stored_document_keeps_its_lines(tmp_path, line):
    (tmp_path / "a.txt").write_bytes(line.encode())
    assert list(read_lines(tmp_path / "a.txt", only_lf=True)) == [line]


def test_a_piped_line_is_one_line_and_waits_for_no_other(monkeypatch):
    output, feed = os.pipe()
    with os.fdopen(output) as piped, os.fdopen(feed, "wb", buffering=0) as writer:
        monkeypatch.setattr("sys.stdin", piped)
        writer.write(b"a\rb\n")
        assert next(read_lines(None)) == "a\rb"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Hola.\nBuenos días.\n".encode("cp1252"), "line 2: .* not UTF-8"),
        ("Hola.\nAdiós.\n".encode("utf-16")[:-1], "line 2: .* not UTF-16"),
        ("Hola.\n".encode("utf-16-le"), "UTF-16 without its mark"),
        ("Hola.\n".encode("utf-16-be"), "UTF-16 without its mark"),
        ("Hola.\n".encode("utf-32"), "UTF-32"),
        (gzip.compress(b"Hola.\n", mtime=0), "is compressed"),
        (b"PK\x03\x04\x14\0\0\0", "Office document"),
    ],
)
def test_what_is_not_text_is_refused_for_its_cause(tmp_path, content, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(CorpusError, match=message):
        list(read_lines(tmp_path / "a.txt"))


def test_a_line_may_be_as_long_as_the_limit_and_no_longer(tmp_path):
    line = "é" * LINE_CHARACTERS
    (tmp_path / "a.txt").write_bytes(f"{line}\r\n{line}a\n".encode())
    lines = read_lines(tmp_path / "a.txt")
    assert next(lines) == line
    with pytest.raises(CorpusError, match="line 2: longer than 4,000,000 characters"):
        next(lines)


def test_a_gzip_file_that_unpacks_to_gigabytes_gives_no_line(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a\tb\n" * (MIB // 4)) * 2048)
    with pytest.raises(CorpusError, match="unpacks to over 64 MiB and 100 times its size"):
        next(read_lines(tmp_path / "a.gz"))


def test_a_large_gzip_file_of_ordinary_density_is_read(tmp_path):
    line = random.Random(0).randbytes(MIB // 32).hex().ljust(MIB - 1, ".")
    (tmp_path / "a.gz").write_bytes(gzip.compress(f"{line}\n".encode()) * 70)
    assert sum(each == line for each in read_lines(tmp_path / "a.gz")) == 70


@pytest.mark.parametrize(("name", "pack"), [("a", bytes), ("a.gz", gzip.compress)])
def test_a_file_is_loaded_whole_only_up_to_its_limit(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(bytes(2 * MIB)))
    assert read_whole(tmp_path / name, 2 * MIB) == bytes(2 * MIB)
    with pytest.raises(CorpusError, match="holds over 1 MiB"):
        read_whole(tmp_path / name, MIB)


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
