"""Nested JSON, as i18next, Vue, FormatJS, Chrome's extensions and many others keep it."""

import json
import re
from functools import partial
from pathlib import Path

from seq2seq_online.formats.splicing import Limits, broken
from seq2seq_online.monolingual import keys
from seq2seq_online.monolingual.outline import Node, Outline, Text

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
# A value with its key, or the end of an object or an array. Only commas and spaces lie between.
_MEMBER = re.compile(
    rf"(?:(?P<key>{_STRING})\s*+:\s*+)?(?P<value>{_STRING}|[{{\[]|[\w.+-]++)|[}}\]]"
)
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
    """Python's parser checks the syntax and reads the strings. This adds where they are."""
    if not content.strip():
        return Node("", 0, len(content), vacant=True)
    _check(content, path)
    opened = [Node("", 0, 0)]  # the parent of the root, and then each open object or array
    for found in _MEMBER.finditer(content):
        if not (value := found["value"]):
            closed = opened.pop()
            closed.end, closed.vacant = found.end(), not closed.children
            continue
        node = Node(json.loads(found["key"] or '""'), *found.span(), vacant=value == "null")
        opened[-1].children.append(node)
        if value in ("{", "["):
            node.keyed, node.separator = value == "{", ","
            opened.append(node)
        elif value.startswith('"'):
            node.texts = [Text(*found.span("value"), json.loads(value), _SPELL)]
    return opened[0].children[0]


def _check(content: str, path: Path) -> None:
    """The limits come first, since the parser has none."""
    limits, depth = Limits(content, path), 0
    for found in _MEMBER.finditer(content):
        if found["value"]:
            limits.count(found.start("value"), depth)
            depth += found["value"] in ("{", "[")
        elif (depth := depth - 1) <= 0:
            break
    try:
        json.loads(content, parse_int=str)  # `int` refuses thousands of digits
    except json.JSONDecodeError as error:
        raise broken(path, error.lineno, "JSON", f"{error.msg}: column {error.colno}") from None


def _names(node: Node) -> set[str]:
    return {child.key for child in node.children}


def _keep_all_but(name: str, message: Node) -> None:
    """The rest of such an object describes the message."""
    notes = (t.value for each in message.children if each.key == "description" for t in each.texts)
    note = next(notes, "")
    for child in message.children:
        child.locked, child.note = child.key != name, note
