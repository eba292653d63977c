"""Nested JSON, as i18next, Vue, FormatJS, Chrome's extensions and many others keep it."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seq2seq_online.formats.splicing import Limits, broken
from seq2seq_online.monolingual import keys
from seq2seq_online.monolingual.outline import Node, Outline, Text

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()
_SPELL = partial(json.dumps, ensure_ascii=False)
_NOT_A_MESSAGE = re.compile(r"\$schema$|@metadata$|//|_+comment")


def parse(content: str, path: Path) -> Outline:
    root = tree(content, path)
    is_chrome = all(
        _names(each) - {"description", "placeholders"} == {"message"} for each in root.children
    )
    for each in root.children if is_chrome else ():
        _keep_all_but("message", each)
    for node in root.walk():
        node.locked |= bool(_NOT_A_MESSAGE.match(node.key))
        if "defaultMessage" in _names(node):  # FormatJS
            _keep_all_but("defaultMessage", node)
    return keys.outline(root, content, path)


def tree(content: str, path: Path) -> Node:
    """Python's decoder reads each key and value. This adds where they are."""
    if not content.strip():
        return Node("", 0, len(content), vacant=True)
    reader = _Reader(content, path)
    try:
        root = reader.value("", reader.skip_space(), depth=0)
        if reader.skip_space() < len(content):
            raise json.JSONDecodeError("Extra data", content, reader.at)
    except json.JSONDecodeError as error:
        raise broken(path, error.lineno, "JSON", f"{error.msg}: column {error.colno}") from None
    return root


class _Reader:
    def __init__(self, content: str, path: Path) -> None:
        self._content, self._limits, self.at = content, Limits(content, path), 0

    def skip_space(self) -> int:
        self.at = _SPACE.match(self._content, self.at).end()  # type: ignore[union-attr]
        return self.at

    def value(self, key: str, start: int, depth: int) -> Node:
        """`start` is that of its key."""
        at = self.skip_space()
        self._limits.count(at, depth)
        if closer := {"{": "}", "[": "]"}.get(self._content[at : at + 1]):
            self.at += 1
            children, keyed = list(self._members(closer, depth + 1)), closer == "}"
            return Node(key, start, self.at, [], children, keyed, ",", vacant=not children)
        value = self._scalar()
        texts = [Text(at, self.at, value, _SPELL)] if isinstance(value, str) else []
        return Node(key, start, self.at, texts, vacant=value is None)

    def _members(self, closer: str, depth: int) -> Iterator[Node]:
        if self._takes(closer):
            return
        while True:
            start, key = self.skip_space(), ""
            if closer == "}":
                if not self._content.startswith('"', start):
                    raise self._expected("a key in double quotes")
                key = str(self._scalar())
                if not self._takes(":"):
                    raise self._expected("':'")
            yield self.value(key, start, depth)
            if self._takes(closer):
                return
            if not self._takes(","):
                raise self._expected(f"',' or '{closer}'")

    def _scalar(self) -> object:
        try:
            value, self.at = _DECODER.raw_decode(self._content, self.at)
        except json.JSONDecodeError:
            raise
        except ValueError:  # Python refuses thousands of digits
            raise self._expected("a shorter number") from None
        return value

    def _takes(self, mark: str) -> bool:
        is_there = self._content.startswith(mark, self.skip_space())
        self.at += is_there
        return is_there

    def _expected(self, what: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(f"Expecting {what}", self._content, self.at)


def _names(node: Node) -> set[str]:
    return {child.key for child in node.children}


def _keep_all_but(name: str, message: Node) -> None:
    """The rest of such an object describes the message."""
    notes = (t.value for each in message.children if each.key == "description" for t in each.texts)
    note = next(notes, "")
    for child in message.children:
        child.locked, child.note = child.key != name, note
