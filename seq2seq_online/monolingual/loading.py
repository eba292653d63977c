"""A monolingual file on disk: its bytes as text, its outline, and the way back to bytes."""

import codecs
import re
from bisect import bisect
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import MIB, check_is_text, extension, read_whole
from seq2seq_online.formats.kinds import MONOLINGUAL, load
from seq2seq_online.monolingual.outline import Outline

MOST_BYTES = 16 * MIB  # docs/formats.md states it
_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF16_LE: "UTF-16LE",
    codecs.BOM_UTF16_BE: "UTF-16BE",
}


class File:
    """It is UTF-8 unless it has a byte-order mark, or its format's module has `encoding(bytes)`.

    Such a module also has `UNENCODABLE`: the codec's error handler for what that cannot spell.
    """

    def __init__(self, path: Path, like: Path | None = None) -> None:
        """`like` is the file whose name gives the format, if not this one."""
        self.path, self._format = path, load(MONOLINGUAL[extension(like or path)])
        declared = getattr(self._format, "encoding", lambda raw: "UTF-8")
        self.content, self._mark, self._encoding = decoded(path, declared)
        self.outline: Outline = self._format.parse(self.content, path)

    def line_of(self, offset: int) -> int:
        return bisect(self._line_starts, offset) + 1

    def encoded(self, content: str) -> bytes:
        """Edited content, saved as this file is. It is parsed first, so that none is broken."""
        if content != self.content:
            try:
                self._format.parse(content, Path("the result"))
            except CorpusError as error:
                reason = str(error).partition(". Mend ")[0]
                raise CorpusError(
                    f"{self.path}: its new text does not fit in, so nothing was written ({reason})."
                    " Give the translation the source's anchors, entities and layout."
                ) from None
        handler = getattr(self._format, "UNENCODABLE", "strict")
        return self._mark + content.encode(self._encoding, handler)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [found.end() for found in re.finditer(r"\r\n?|\n", self.content)]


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
