"""YAML, as Rails, Symfony and Hugo keep it. It is never loaded, so an alias is not expanded."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from seq2seq_online.formats.plurals import CATEGORIES
from seq2seq_online.formats.splicing import Limits, broken, line_at, newline_of
from seq2seq_online.monolingual import keys
from seq2seq_online.monolingual.outline import Node, Outline, Text, flat_outline

_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_RESOLVER = yaml.resolver.Resolver()
_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*")
_RUBY_SYMBOL = re.compile(r":\w[\w.]*")
_GO_I18N = {"id", "description", "hash", *CATEGORIES}
_DATE_PARTS = {"year", "month", "day"}  # Rails's `date.order` names fields by them
_DASH_OR_COMMENT = re.compile(r"(?<!\S)-(?!\S)|#.*")
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]")
_FOLDED = re.compile(r"(?<=\S)\n(?=\n*\S)")  # a break that `>` would read as a space


def parse(content: str, path: Path) -> Outline:
    root = tree(content, path)
    if root.vacant and root.start == root.end:
        return flat_outline(content, [])
    for node in root.walk():  # Hugo's and go-i18n's messages have an `id` and a `description`
        names = {child.key for child in node.children}
        if {"id", "translation"} <= names or {"description", "other"} <= names <= _GO_I18N:
            for child in node.children:
                child.locked |= child.key in ("id", "description", "hash")
        if node.key == "order" and _DATE_PARTS.issuperset(
            text.value for child in node.children for text in child.texts
        ):
            for child in node.children:
                child.texts = []
    return keys.outline(root, content, path)


def tree(content: str, path: Path) -> Node:
    try:
        documents = list(_Reader(content, path).documents())
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.index if error.problem_mark else 0
        if "nesting" in str(error.problem):  # the scanner looks ahead, and has a limit of its own
            Limits(content, path).count(at, depth=sys.maxsize)
        raise broken(path, line_at(content, at), "YAML", error.problem) from None
    except yaml.reader.ReaderError as error:
        at = len(content.encode()[: error.position].decode(errors="ignore"))
        raise broken(path, line_at(content, at), "YAML", error.reason) from None
    if len(documents) == 1:
        return documents[0]
    return Node("", 0, len(content) if documents else 0, [], documents, False, vacant=not documents)


class _Reader:
    def __init__(self, content: str, path: Path) -> None:
        self._content, self._limits = content, Limits(content, path)
        self._events: Iterator[Any] = yaml.parse(content, yaml.CSafeLoader)
        self._newline, self._anchors = newline_of(content), dict[str, list[str]]()  # their keys
        self._aliased: list[str] = []

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if hasattr(event, "anchor"):  # as all values have
                yield self._value(event, "", event.start_mark.index, 0, in_flow=False)

    def _value(self, event: Any, key: str, start: int, depth: int, in_flow: bool) -> Node:
        """`start` is that of its key, or of its dash."""
        self._limits.count(start, depth)
        kind = type(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise yaml.MarkedYAMLError(None, None, "an alias has no anchor", event.start_mark)
            self._aliased.append(event.anchor)
            return Node(key, start, event.end_mark.index)
        self._anchors[event.anchor] = []
        if kind is yaml.ScalarEvent:
            return self._scalar(event, key, start, in_flow)
        keyed, in_flow = kind is yaml.MappingStartEvent, bool(event.flow_style)
        children, before = list[Node](), event.start_mark.index
        while type(member := next(self._events)) not in _ENDS:
            name, at = "", member.start_mark.index
            if keyed:
                self._value(member, "", at, depth + 1, in_flow)  # a key may have parts too
                name, member = getattr(member, "value", ""), next(self._events)
            elif not in_flow:
                marks = _DASH_OR_COMMENT.finditer(self._content, before, at)
                at = next((mark.start() for mark in marks if mark[0] == "-"), at)
            self._aliased = []
            children.append(child := self._value(member, name, at, depth + 1, in_flow))
            if name == "<<":  # these keys are not missing, and adding one would outrank it
                children += self._inherited(child)
            self._take_comments(child, before)
            before = child.end
        self._anchors[event.anchor] = [child.key for child in children]
        end = member.end_mark.index if in_flow else children[-1].end
        return Node(key, start, end, [], children, keyed, "," * in_flow, vacant=not children)

    def _inherited(self, merge: Node) -> Iterator[Node]:
        for key in {key: None for anchor in self._aliased for key in self._anchors[anchor]}:
            self._limits.count(merge.start)
            yield Node(key, merge.start, merge.end, locked=True)

    def _scalar(self, event: Any, key: str, start: int, in_flow: bool) -> Node:
        at, end, value = event.start_mark.index, event.end_mark.index, event.value
        end = at + len(self._content[at:end].rstrip())  # a block ends after its blank lines
        at = _ANCHOR_AND_TAG.match(self._content, at, end).end()  # type: ignore[union-attr]
        kind = event.tag or _RESOLVER.resolve(yaml.ScalarNode, value, event.implicit)
        is_word = kind.endswith(":bool") and value.lower() not in ("true", "false")  # as in 1.2
        if not (kind.endswith((":str", "!")) or is_word) or _RUBY_SYMBOL.fullmatch(value):
            return Node(key, start, end, vacant=kind.endswith(":null"))
        if event.style in ("|", ">"):
            spell = partial(_as_block, self._content[at:end], self._newline)
        else:
            spell = partial(_as_line, event.style, in_flow)
        return Node(key, start, end, [Text(at, end, value, spell)])

    def _take_comments(self, node: Node, before: int) -> None:
        """Those on the lines right above it."""
        *lines, own = self._content[before : node.start].splitlines(keepends=True) or [""]
        if own.endswith(("\n", "\r")):
            lines, own = [*lines, own], ""
        at, comments = node.start - len(own), list[str]()
        while len(lines) > 1 and not own.strip() and lines[-1].lstrip().startswith("#"):
            at -= len(line := lines.pop())
            node.above = at + line.index("#")
            comments.append(line.strip("# \t\r\n"))
        node.note = " ".join(reversed(comments))


def _as_line(style: str | None, in_flow: bool, text: str) -> str:
    """In the same style if that can hold it, and else in double quotes."""
    is_one_line = len(f"{text}.".splitlines()) == 1
    scalar = yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style if is_one_line else '"')
    holder = yaml.SequenceNode("tag:yaml.org,2002:seq", [scalar], flow_style=in_flow)
    line = yaml.serialize(holder, allow_unicode=True, width=sys.maxsize).rstrip("\n")
    return line[1:-1] if in_flow else line[2:]


def _as_block(spelt: str, newline: str, text: str) -> str:
    """Under the same header, which says what becomes of the breaks at its end."""
    header, *lines = spelt.splitlines()
    first = next((line for line in lines if line.strip()), "")
    if not first or re.match(r"\S*\d", header) or text[:1] in " \t" or _NEEDS_ESCAPE.search(text):
        return _as_line('"', False, text)
    indent, text = first[: len(first) - len(first.lstrip(" "))], text.rstrip("\n")
    text = _FOLDED.sub("\n\n", text) if header.startswith(">") else text
    return newline.join([header, *(line and indent + line for line in text.splitlines())])
