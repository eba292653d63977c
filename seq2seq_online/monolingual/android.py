"""Android's `strings.xml`: its strings, plurals and arrays of strings."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seq2seq_online.formats import xml_files
from seq2seq_online.formats.plurals import CATEGORIES
from seq2seq_online.formats.xml_files import Element, Offsets, name_of
from seq2seq_online.grammar.spans import find_spans
from seq2seq_online.monolingual.markup import Markup, tagged, untagged
from seq2seq_online.monolingual.outline import Node, Outline, PluralKey, Text

UNENCODABLE = "xmlcharrefreplace"
encoding = xml_files.declared_encoding

_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_REFERENCE = re.compile(r"\s*[@?](?:[\w.+*:]+/[\w.]+|null|empty)\s*")
_CHARACTERS = re.compile(
    r"(?s)<!\[CDATA\[(.*?)\]\]>|(&(?!#|(?:lt|gt|amp|apos|quot);)[^;]+;)|[^<&]+|&[^;]+;"
)
_SYNTAX = re.compile(r'(?s)\\(u[0-9a-fA-F]{4}|.)|(")|([ \t\r\n]+)')
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "'": "\\'", "\n": "\\n", "\t": "\\t"})


def parse(content: str, path: Path) -> Outline:
    if not content.strip():
        return Outline(Node("", 0, len(content), vacant=True))
    root, places = xml_files.with_places(content, "resources", path)
    tag, reader = places[root], _Reader(content, places)
    tag_end = tag.inner_start - (2 if tag.inner_start == tag.end else 1)  # before > or />
    entries = [reader.entry(each) for each in root if name_of(each)]
    entries = entries or [Node("", *places[each].span, locked=True) for each in root]
    body = Node("", tag_end, tag.end, [], entries, vacant=not entries)
    # A string that is added to another file may need the prefix `xliff` to be declared there.
    after_name = tag.start + len("<resources")
    attributes = {each[1]: each for each in _ATTRIBUTE.finditer(content, after_name, tag_end)}
    nodes = [Node(n, *each.span(), locked="xmlns" not in n) for n, each in attributes.items()]
    head = Node("<", after_name, tag_end, [], nodes, separator=" ", vacant=not nodes)
    whole = Node("", 0, len(content), [], [head, body])
    if locale := attributes.get("tools:locale"):
        return Outline(whole, locale[2] or locale[3], (locale.span(2 if locale[2] else 3),))
    return Outline(whole)


class _Reader:
    def __init__(self, content: str, places: dict[Element, Offsets]) -> None:
        self._content, self._places = content, places

    def entry(self, element: Element) -> Node:
        kind, name, place = name_of(element), element.get("name", ""), self._places[element]
        if kind == "string" or (kind == "item" and element.get("type") == "string"):
            product = element.get("product", "default")
            node = self._string(name if product == "default" else f"{name} ({product})", element)
        elif kind in ("plurals", "string-array"):
            items = [self._item(each) for each in element if name_of(each) == "item"]
            node = Node(f"{kind}/{name}", *place.span, children=items, vacant=not items)
            node.keyed = kind == "plurals"
        else:
            node = Node(f"{kind}/{name}", *place.span, locked=True)
        comment = element.getprevious()
        if comment is not None and not name_of(comment):
            start, end = self._places[comment].span
            before = self._content[max(0, start - 200) : start].rstrip(" \t")
            is_first_on_line = before[-1:] in "\r\n"
            if is_first_on_line and self._content.count("\n", end, place.start) < 2:
                node.above, node.note = start, " ".join((comment.text or "").split())
        node.locked |= element.get("translatable") == "false"
        for item in node.children:
            item.note = node.note
        return node

    def _item(self, element: Element) -> Node:
        node = self._string(quantity := element.get("quantity", ""), element)
        if quantity in CATEGORIES and node.texts:
            at = self._content.rindex(quantity, node.start, self._places[element].inner_start)
            node.plural = PluralKey("", quantity, at)
        return node

    def _string(self, key: str, element: Element) -> Node:
        place = self._places[element]
        start, end = place.inner_start, place.inner_end
        spelt = self._content[start:end]
        if not spelt or _REFERENCE.fullmatch(spelt):
            return Node(key, *place.span, vacant=not spelt, locked=bool(spelt) and bool(key))
        guarded = defaultdict[str, list[str]](list)
        value, codes = tagged(_unescaped(list(self._parts(element, guarded))))
        markup = {tag: self._content[code.start : code.end] for tag, code in codes.items()}
        in_cdata = not len(element) and not codes and spelt.strip().startswith("<![CDATA[")
        spell = partial(_spelt, self._content, codes, guarded, in_cdata)
        return Node(key, *place.span, [Text(start, end, value, spell, markup)])

    def _parts(self, element: Element, guarded: dict[str, list[str]]) -> Iterator[str | Markup]:
        """A placeholder inside `xliff:g` is given bare, so that the model sees what it is."""
        at = self._places[element].inner_start
        for child in element:
            place = self._places[child]
            yield from self._characters(at, place.start)
            inside, at = self._content[place.inner_start : place.inner_end], place.end
            spans = [(span.text, span.kind) for span in find_spans(inside)]
            if name_of(child) == "g" and spans == [(inside, "placeholder")]:
                guarded[inside].append(self._content[place.start : place.end])
                yield inside
            elif name_of(child) in ("g", "") or not inside:
                yield Markup(*place.span)
            else:
                yield Markup(place.start, place.inner_start, "start")
                yield from self._parts(child, guarded)
                yield Markup(place.inner_end, place.end, "end")
        yield from self._characters(at, self._places[element].inner_end)

    def _characters(self, start: int, end: int) -> Iterator[str | Markup]:
        """An entity that the file defines itself, such as `&appname;`, is a code."""
        for found in _CHARACTERS.finditer(self._content, start, end):
            if found[2]:
                yield Markup(*found.span())
            else:
                yield html.unescape(found[0]) if found[1] is None else found[1]


def _unescaped(parts: list[str | Markup]) -> list[str | Markup]:
    """As aapt reads it: white space collapses, except between double quotes, which vanish."""
    codes, is_quoted = [part for part in parts if isinstance(part, Markup)], False
    text = "".join(part if isinstance(part, str) else "\uffff" for part in parts).strip(" \t\r\n")

    def meaning(found: re.Match[str]) -> str:
        nonlocal is_quoted
        escape = found[1] or ""
        if escape[1:]:
            return chr(int(escape[1:], 16))
        if escape:
            return {"n": "\n", "t": "\t"}.get(escape, escape)
        is_quoted ^= bool(found[2])
        return "" if found[2] else found[3] if is_quoted else " "

    runs = (_SYNTAX.sub(meaning, run) for run in text.split("\uffff"))
    # An emoji may be spelt as two escapes.
    first, *rest = (
        r.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass") for r in runs
    )
    return [first, *(part for pair in zip(codes, rest, strict=True) for part in pair)]


def _spelt(
    content: str, codes: dict[str, Markup], guarded: dict[str, list[str]], in_cdata: bool, text: str
) -> str:
    text = re.sub(r"^[@?]|^ | \Z|(?<= ) |[\0-\x08\x0b-\x1f]", _by_number, text.translate(_ESCAPES))
    if in_cdata:
        return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"
    waiting = {bare: list(spellings) for bare, spellings in guarded.items()}
    bare = "|".join(map(re.escape, sorted(guarded, key=len, reverse=True))) or "(?!)"

    def guard(found: re.Match[str]) -> str:
        return waiting[found[0]].pop(0) if waiting[found[0]] else found[0]

    return "".join(
        content[part.start : part.end]
        if isinstance(part, Markup)
        else re.sub(bare, guard, html.escape(part, quote=False))
        for part in untagged(text, codes)
    )


def _by_number(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found[0] in "@?" else f"\\u{ord(found[0]):04x}"
