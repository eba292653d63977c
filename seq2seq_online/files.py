"""Opening files, gzipped or not, so that every failure becomes a one-line CorpusError."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, cast

from seq2seq_online.errors import CorpusError

MIB = 2**20
# The limits that all readers share. docs/files.md states them.
UNPACKED_BYTES = 64 * MIB  # a gzip file may unpack to this,
UNPACKED_RATIO = 100  # or to this many times its size: text packs to a third, XML to a twentieth
WHOLE_BYTES = 256 * MIB  # of a file that is loaded whole
LINE_CHARACTERS = 4_000_000
NESTING = 100  # levels of elements, arrays or objects

_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def extension(path: Path) -> str:
    """The suffix that names the format: `.tsv` for both `a.TSV` and `a.tsv.gz`."""
    return (Path(path.stem) if is_gzipped(path) else path).suffix.lower()


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Opens a file for reading, and unpacks it if its name ends in `.gz`."""
    try:
        if is_gzipped(path) and path.is_file():
            status = path.stat()
            _check_packing(path, (status.st_ino, status.st_size, status.st_mtime_ns))
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            yield cast(BinaryIO, file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CorpusError(f"{path}: not a whole gzip file ({error}). Compress it again.") from error
    except OSError as error:
        raise CorpusError(
            f"{path}: cannot be read ({error.strerror}). Check the path and its permissions."
        ) from error


@lru_cache(maxsize=16)  # a table is opened several times
def _check_packing(path: Path, version: tuple[int, ...]) -> None:
    """A pass of its own, since unpacking takes a small part of the time that parsing does."""
    with path.open("rb") as packed, gzip.open(packed) as file:
        while file.read(MIB):
            if file.tell() > max(UNPACKED_BYTES, UNPACKED_RATIO * packed.tell()):
                raise CorpusError(
                    f"{path}: unpacks to over {UNPACKED_BYTES // MIB} MiB and {UNPACKED_RATIO} "
                    "times its size, which is the limit. If you trust it, unpack it first."
                )


def read_whole(path: Path, most: int = WHOLE_BYTES) -> bytes:
    """The unpacked content, for a format that cannot be streamed."""
    content = io.BytesIO()
    with open_binary(path) as file:
        while path.stat().st_size <= most and content.tell() <= most:
            if not content.write(file.read(MIB)):
                return content.getvalue()
    raise CorpusError(f"{path}: holds over {most // MIB} MiB, which is the limit. Split it.")


def line_too_long(place: str) -> CorpusError:
    return CorpusError(
        f"{place}: longer than {LINE_CHARACTERS:,} characters, which is the limit. "
        "Give one segment a line."
    )


def read_lines(path: Path | None) -> Iterator[str]:
    """Streams the lines of a UTF-8 file, or of standard input, without their LF or CRLF."""
    if path is not None and (path.is_dir() or not path.exists()):
        raise CorpusError(f"{path}: no such file. Give the path of a text file.")
    return (line.removesuffix("\n").removesuffix("\r") for line in decoded_lines(path))


def decoded_lines(path: Path | None) -> Iterator[str]:
    """Lines with their ends. Splitting bytes keeps U+2028 or a lone CR from shifting a corpus."""
    name = path or "standard input"
    with open_binary(path) if path else _standard_input() as file:
        for number, line in enumerate(iter(lambda: file.readline(LINE_CHARACTERS + 1), b""), 1):
            if len(line) > LINE_CHARACTERS:
                raise line_too_long(f"{name}, line {number}")
            try:
                yield line.decode("utf-8-sig")
            except UnicodeDecodeError as error:
                marked = line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                found = "UTF-16, not UTF-8" if marked else "not UTF-8"
                raise CorpusError(
                    f"{name}, line {number}: the text is {found}. Save it as UTF-8."
                ) from error


def _standard_input() -> BinaryIO:
    """A reader of our own: Python aborts at exit if a thread is waiting inside sys.stdin."""
    return open(sys.stdin.fileno(), "rb", closefd=False)


def record_lines(path: Path) -> Iterator[str]:
    """As `decoded_lines`, but in a file without any LF, CR ends lines, as in Excel for Mac."""
    for number, line in enumerate(decoded_lines(path), 1):
        if number == 1 and not line.endswith("\n"):
            yield from (f"{part}\n" for part in line.removesuffix("\r").split("\r"))
        else:
            yield line


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuses, before any work is done, an output that is an input or cannot be written."""
    if path.is_dir():
        raise CorpusError(f"{path}: is a folder. Give the name of a file to write.")
    if path.is_file() and any(map(path.samefile, inputs)):
        raise CorpusError(f"{path}: is also the input. Give the output another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CorpusError(f"{path}: cannot be written in {folder}. Choose another folder.")


@contextmanager
def write_packed(path: Path) -> Iterator[BinaryIO]:
    """As `write_atomically`, and compresses if the name ends in `.gz`."""
    with write_atomically(path) as file:
        if is_gzipped(path):
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Gives a binary file that appears at `path` whole, or not at all. Makes missing folders."""
    check_output(path, inputs=())
    try:
        # A pipe or a device must not be replaced, nor the file behind /dev/stdout.
        if path.exists() and (not path.is_file() or path.parent in _DESCRIPTORS):
            with path.open("ab") as file:
                yield file
            return
        final = path.resolve()  # write through a link, not over it
        final.parent.mkdir(parents=True, exist_ok=True)
        draft = final.with_name(f".{os.urandom(8).hex()}.part")
        try:
            with draft.open("xb") as file:
                if final.exists():
                    draft.chmod(final.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CorpusError(
            f"{path}: cannot be written ({error.strerror}). Check the folder and its free space."
        ) from error


def one_line(text: str) -> str:
    """For a file of one segment a line, where a break would shift every later one."""
    return " ".join(text.splitlines())
