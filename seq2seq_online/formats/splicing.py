"""Changing parts of a file's text, so that the rest stays byte for byte.

Offsets are in the decoded content, which keeps its line ends and has no byte-order mark.

    spliced("a=Open", [(2, 6, "Abrir")])   →   "a=Abrir"
"""

import codecs
import re
from bisect import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import MIB, NESTING, check_is_text, read_whole

MOST_BYTES = 16 * MIB  # docs/formats.md states it
MOST_PARTS = 250_000  # docs/formats.md states it
LINE_END = re.compile(r"\r\n?|\n")
_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF16_LE: "UTF-16LE",
    codecs.BOM_UTF16_BE: "UTF-16BE",
}

Extent = tuple[int, int]  # a start and an end
Splice = tuple[int, int, str]  # puts a text in place of an extent


@dataclass(frozen=True)
class TextFile:
    """A file's text, and how to save it as it was saved."""

    path: Path
    content: str
    mark: bytes  # of byte order
    encoding: str

    def line_of(self, offset: int) -> int:
        return bisect(self._line_starts, offset) + 1

    def encoded(self, content: str, unencodable: str) -> bytes:
        return self.mark + content.encode(self.encoding, unencodable)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [found.end() for found in LINE_END.finditer(self.content)]


def decoded(path: Path, declared: Callable[[bytes], str]) -> TextFile:
    """`declared` finds the encoding in the bytes of a file that has no byte-order mark."""
    raw = read_whole(path, MOST_BYTES)
    check_is_text(raw[:8], str(path))
    mark = next((mark for mark in _MARKS if raw.startswith(mark)), b"")
    encoding = _MARKS.get(mark) or declared(raw)
    try:
        return TextFile(path, raw[len(mark) :].decode(encoding), mark, encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        message = f"{path}, line {line}: the text is not {encoding}. Save it as UTF-8."
        raise CorpusError(message) from None
    except LookupError:
        message = f"{path}: the encoding {encoding} is unknown. Save it as UTF-8."
        raise CorpusError(message) from None


def spliced(content: str, splices: Iterable[Splice], within: Extent | None = None) -> str:
    """The content, or a part of it, changed. A splice that lies inside another is left out."""
    pieces = list[str]()
    at, stop = within or (0, len(content))
    # Of those that start together, insertions come first, and then the longest.
    for start, end, text in sorted(splices, key=lambda e: (e[0], e[0] != e[1], -e[1])):
        if at <= start and end <= stop:
            pieces += content[at:start], text
            at = end
    return "".join([*pieces, content[at:stop]])


def newline_of(content: str) -> str:
    found = LINE_END.search(content)
    return found[0] if found else "\n"


def broken(path: Path, line: int, kind: str, reason: object) -> CorpusError:
    return CorpusError(f"{path}, line {line}: not valid {kind} ({reason}). Mend that place.")


def line_at(content: str, offset: int) -> int:
    """For an error. It reads all that comes before."""
    return content.count("\n", 0, offset) + 1


class Limits:
    """A parser calls `count` for each part that it finds, so that it stops at a limit in time."""

    def __init__(self, content: str, path: Path) -> None:
        self._content, self._path, self._parts = content, path, 0

    def count(self, offset: int, depth: int = 0) -> None:
        self._parts += 1
        if depth > NESTING:
            raise CorpusError(
                f"{self._path}, line {line_at(self._content, offset)}: is nested over {NESTING} "
                "deep, which is the limit. Flatten it."
            )
        if self._parts > MOST_PARTS:
            raise CorpusError(
                f"{self._path}: has over {MOST_PARTS:,} parts, which is the limit. Split it."
            )
