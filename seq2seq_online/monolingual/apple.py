"""Apple's `.strings`."""

import re
from collections.abc import Iterator
from pathlib import Path

import openstep_plist

from seq2seq_online.formats.splicing import Limits, broken, line_at
from seq2seq_online.monolingual.outline import Node, Outline, Text, flat_outline

_COMMENT = r"/\*.*?\*/|//[^\r\n]*"
_GAP = rf"(?:\s|{_COMMENT})*+"
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[\w$/:.-]++"""
_ENTRY = re.compile(rf"(?s)({_GAP})({_STRING})(?:{_GAP}={_GAP}({_STRING}))?{_GAP};")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_KEEP = re.compile(r"#bc-ignore!|\bDO NOT (?:TRANSLATE|LOCALI[SZ]E)\b", re.IGNORECASE)


def parse(content: str, path: Path) -> Outline:
    return flat_outline(content, list(_entries(content, path)))


def _entries(content: str, path: Path) -> Iterator[Node]:
    limits, at = Limits(content, path), 0
    while found := _ENTRY.match(content, at):
        limits.count(at)
        above, note = _comment(content, at, found.start(2))
        # A key alone stands for itself, and is as good as missing.
        texts = [Text(*found.span(3), _value(found[3]), _spelt)] if found[3] else []
        node = Node(_value(found[2]), found.start(2), found.end(), texts, note=note, above=above)
        node.locked, node.vacant = bool(_KEEP.search(note)), not texts
        yield node
        at = found.end()
    at = re.compile(f"(?s){_GAP}").match(content, at).end()  # type: ignore[union-attr]
    if at < len(content):
        raise broken(path, line_at(content, at), "strings", 'expected "key" = "value";')


def _comment(content: str, start: int, end: int) -> tuple[int | None, str]:
    """The last, unless a blank line follows it, or it ends the line of the entry before."""
    for last in list(re.compile(f"(?s){_COMMENT}").finditer(content, start, end))[-1:]:
        trails = start > 0 and "\n" not in content[start : last.start()]
        if not trails and content.count("\n", last.end(), end) < 2:
            return last.start(), last[0].strip("/* \t\r\n")
    return None, ""


def _value(spelt: str) -> str:
    return str(openstep_plist.loads(spelt)) if spelt[0] in "\"'" else spelt


def _spelt(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
