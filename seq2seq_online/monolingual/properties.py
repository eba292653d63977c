"""Java's `.properties`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import javaproperties

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.directives import syntaxes_of
from seq2seq_online.formats.splicing import Limits, broken, line_at
from seq2seq_online.monolingual.outline import Node, Outline, Text, flat_outline

UNENCODABLE = "javapropertiesreplace"  # as \u00e9

_MOST_LINES = 1000  # of one value, which the library reads again for each line
_CONTINUED = re.compile(r"(?<![^\r\n])(?:[^\r\n]*+(?<=\\)(?:\r\n?|\n))++")
_BREAK = r"\\(?:\r\n?|\n)[ \t\f]*"
_SPACE = rf"(?:[ \t\f]|{_BREAK})*+"
_BEFORE_VALUE = re.compile(rf"(?s){_SPACE}(?:{_BREAK}|\\.|[^\s=:\\])*+{_SPACE}[=:]?{_SPACE}")
_MESSAGE_FORMAT = syntaxes_of(("java-format",))["java-format"]
_KEEP = re.compile(r"\bNOI18N\b|\bDO NOT TRANSLATE\b", re.IGNORECASE)


def encoding(raw: bytes) -> str:
    """Java's own rule. A file in ASCII stays so, since every version reads that alike."""
    if raw.isascii():
        return "ASCII"
    return "UTF-8" if raw.decode(errors="ignore").encode() == raw else "ISO-8859-1"


def parse(content: str, path: Path) -> Outline:
    for lines in _CONTINUED.finditer(content):
        if len(lines[0].splitlines()) >= _MOST_LINES:
            raise CorpusError(
                f"{path}, line {line_at(content, lines.start())}: a value has over "
                f"{_MOST_LINES:,} lines, which is the limit. Split it."
            )
    return flat_outline(content, list(_entries(content, path)))


def _entries(content: str, path: Path) -> Iterator[Node]:
    limits, at, above, comments = Limits(content, path), 0, None, list[str]()
    try:
        for element in javaproperties.parse(content):
            limits.count(at)
            source = element.source.rstrip("\r\n")
            start = at + len(source) - len(source.lstrip())
            if isinstance(element, javaproperties.Comment):
                above = above if comments else start
                comments.append(source.strip().lstrip("#! "))
            else:
                if isinstance(element, javaproperties.KeyValue):
                    end, note = at + len(source), " ".join(comments)
                    value_at = at + _BEFORE_VALUE.match(source).end()  # type: ignore[union-attr]
                    text = Text(value_at, end, element.value, partial(_spelt, element.value))
                    node = Node(element.key, start, end, [text], note=note, above=above)
                    node.locked = bool(_KEEP.search(note))
                    node.runs_on = (len(source) - len(source.rstrip("\\"))) % 2 == 1
                    yield node
                above, comments = None, []
            at += len(element.source)
    except javaproperties.InvalidUEscapeError as error:
        raise broken(path, line_at(content, at), "properties", error) from None


def _spelt(source: str, text: str) -> str:
    if re.search(r"\{\d+[,}]", source):  # MessageFormat would take an apostrophe for a quote
        text = _MESSAGE_FORMAT.mended(source, text)
    escaped = javaproperties.join_key_value("", text, separator="", ensure_ascii=False)
    # These need no escape after a value's first character.
    return re.sub(r"(?<!^)\\([:=#!])|(\\.)", lambda found: found[1] or found[2], escaped)
