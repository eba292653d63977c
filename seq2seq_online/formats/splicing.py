"""Editing a file as text, so that all but the edits stays as it was: reading, limits, splicing.

Places are offsets in the decoded content, which keeps its line ends and has no byte-order mark.
"""

import codecs
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import MIB, NESTING, check_is_text, read_whole

MOST_BYTES = 16 * MIB  # docs/formats.md states it
MOST_PARTS = 250_000  # docs/formats.md states it
_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF16_LE: "UTF-16LE",
    codecs.BOM_UTF16_BE: "UTF-16BE",
}

Span = tuple[int, int]
Edit = tuple[int, int, str]  # puts a text in place of a span


def decoded(path: Path, declared: Callable[[bytes], str]) -> tuple[str, bytes, str]:
    """Its text, its byte-order mark and its encoding."""
    raw = read_whole(path, MOST_BYTES)
    check_is_text(raw[:8], str(path))
    mark = next((mark for mark in _MARKS if raw.startswith(mark)), b"")
    encoding = _MARKS.get(mark) or declared(raw)
    try:
        return raw[len(mark) :].decode(encoding), mark, encoding
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        message = f"{path}, line {line}: the text is not {encoding}. Save it as UTF-8."
        raise CorpusError(message) from None
    except LookupError:
        message = f"{path}: the encoding {encoding} is unknown. Save it as UTF-8."
        raise CorpusError(message) from None


def spliced(content: str, span: Span, edits: Iterable[Edit]) -> str:
    """That part of the content, edited. An edit that lies inside another is left out."""
    pieces, (at, stop) = list[str](), span
    for start, end, text in sorted(edits, key=lambda e: (e[0], e[0] != e[1], -e[1])):
        if at <= start and end <= stop:
            pieces += content[at:start], text
            at = end
    return "".join([*pieces, content[at:stop]])


def newline_of(content: str) -> str:
    found = re.search(r"\r\n?|\n", content)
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
