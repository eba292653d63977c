"""Opening files, gzipped or not, so that every failure becomes a one-line CorpusError."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import chain, islice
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
_UNDECODED = "\udfff"  # stands for bytes that are not text, so that their line can be named
codecs.register_error("undecoded", lambda error: (_UNDECODED, cast(UnicodeDecodeError, error).end))
_LINE_END = re.compile(r"(?<=\r)(?!\n|\r\n|$)|(?<=\n)")
# How files start that would pass for text, or be refused for the wrong cause.
_NOT_TEXT = {
    rb"\x1f\x8b": "is compressed. Unpack it, or end its name in .gz",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "is an Office document or an archive. Save it as text or CSV",
    rb"bplist0": "is compiled. Give its source, or convert it with plutil",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "is UTF-32. Save it as UTF-8",
    rb"([^\0]\0){3}|(\0[^\0]){3}": "seems to be UTF-16 without its mark. Save it as UTF-8",
}


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Reads a leading `~`. An unknown user's stays as it is, where `Path.expanduser` raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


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


def read_lines(path: Path | None, *, only_lf: bool = False) -> Iterator[str]:
    """Streams the lines of a text file, or of standard input, without their ends."""
    if path is not None and (path.is_dir() or not path.exists()):
        raise CorpusError(f"{path}: no such file. Give the path of a text file.")
    return (line.rstrip("\r\n") for line in decoded_lines(path, only_lf=only_lf))


def decoded_lines(path: Path | None, *, only_lf: bool = False) -> Iterator[str]:
    """Lines with their ends, which are LF or CRLF: U+2028 or a stray CR must not shift a corpus.

    CR ends them in a file that has no LF before its end, as on old Macs. `only_lf` is for a
    stored document, which keeps the lines that its confirmations refer to, however it starts.
    """
    name = str(path or "standard input")
    with open_binary(path) if path else _standard_input() as file:
        start = cast(io.BufferedReader, file).peek(8)
        if not only_lf:
            check_is_text(start, name)
        encoding = encoding_of(start)
        text = io.TextIOWrapper(file, encoding, "undecoded", newline="\n")
        lines = iter(partial(text.readline, LINE_CHARACTERS + 2), "")
        if not only_lf:
            lines = _with_cr(lines, may_wait=not (path and path.is_file()))
        for number, line in enumerate(lines, 1):
            if len(line) > LINE_CHARACTERS and line[LINE_CHARACTERS:] not in ("\n", "\r", "\r\n"):
                raise CorpusError(
                    f"{name}, line {number}: longer than {LINE_CHARACTERS:,} characters, which is "
                    "the limit. Give one segment a line."
                )
            if _UNDECODED in line:
                raise CorpusError(
                    f"{name}, line {number}: the text is not {encoding}. Save it as UTF-8."
                )
            yield line.removeprefix("\ufeff")  # of any line, since files get joined


def check_is_text(start: bytes, name: str) -> None:
    for sign, problem in _NOT_TEXT.items():
        if re.match(sign, start):
            raise CorpusError(f"{name}: {problem}.")


def encoding_of(start: bytes) -> str:
    """UTF-8, unless the file starts with the mark of UTF-16, as Excel's "Unicode text" does."""
    return "UTF-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "UTF-8"


def split_at_cr(text: str) -> list[str]:
    """Lines with their ends, of any kind. The last is what follows the last sure end."""
    return _LINE_END.split(text)


def _with_cr(chunks: Iterator[str], may_wait: bool) -> Iterator[str]:
    """`chunks` end at LF or at the limit. A pipe's first line must not wait for its second."""
    start = list(islice(chunks, 1))
    has_cr = any("\r" in chunk.rstrip("\r\n") for chunk in start)
    if has_cr and start[0].endswith("\n"):
        start += [] if may_wait else islice(chunks, 1)
        has_cr = not may_wait and len(start) == 1
    if not has_cr:
        yield from chain(start, chunks)
        return
    rest = ""
    for chunk in chain(start, chunks):
        *lines, rest = split_at_cr(rest + chunk)
        yield from lines
        if len(rest) > LINE_CHARACTERS:
            break
    if rest:
        yield rest


def _standard_input() -> BinaryIO:
    """A reader of our own: Python aborts at exit if a thread is waiting inside sys.stdin."""
    return open(sys.stdin.fileno(), "rb", closefd=False)


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuses, before any work is done, an output that is an input or cannot be written."""
    if path.is_dir():
        raise CorpusError(f"{path}: is a folder. Give the name of a file to write.")
    if path.is_file() and any(map(path.samefile, inputs)):
        raise CorpusError(f"{path}: is also the input. Give the output another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CorpusError(f"{path}: cannot be written in {folder}. Choose another folder.")


def is_device(path: Path) -> bool:
    """Whether it is a pipe or a device, or a name for a file that is open, as /dev/stdout is."""
    return path.exists() and (not path.is_file() or path.parent in _DESCRIPTORS)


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
        if is_device(path):  # which must not be replaced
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
