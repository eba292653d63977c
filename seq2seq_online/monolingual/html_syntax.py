"""HTML, and the template syntax in it, as tokens and elements with their offsets.

Elements end where a browser ends them, but nothing is moved or made up, since the file is spliced.
The usual parsers cannot serve. `html.parser` gives no offsets of attributes, builds no tree, and
takes quadratic time over tags that never end. lxml gives no offsets, and mends the page. Neither
knows templates: the `>` of `<?php ?>` or of `{% if a > b %}` would end a tag.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from seq2seq_online.formats.splicing import Limits


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FOREIGN = ("svg", "math")

# The search for an end stops at the next start, which keeps it linear, and where a sample of code
# ends, since a page about templates may show half of one.
_TEMPLATE = "|".join(
    rf"{start}(?:(?!{start}|{end}|</(?:code|pre|tt|span)>).)*+{end}"
    for start, end in [(r"\{\{", r"\}\}+"), (r"\{%", r"%\}"), (r"\{#", r"#\}"), ("<%", "%>")]
)
_TEMPLATE = rf"(?:<\?(?:php|=|\s).*?(?:\?>|\Z)|{_TEMPLATE})"
_VALUE = re.compile(r"\{\{(?![-~\s]*(?:[#/^!]|(?:else|end|if|range|with)\b))|<[?%]=|<\?php\s+echo")
_IN_TEXT = rf"(?P<template>{_TEMPLATE})"
_TEMPLATES = re.compile(_IN_TEXT, re.S)
_MARKUP = re.compile(
    r"(?P<comment><!--(?:-?>|.*?(?:--!?>|\Z)))"
    rf"|{_IN_TEXT}"
    r"|<(?P<slash>/?)(?P<name>[a-zA-Z][^\s/><{]*)"
    r"|(?P<cdata><!\[CDATA\[.*?(?:\]\]>|\Z))"
    r"|<!DOCTYPE[^>\[]*\[.*?(?:\]\s*>|\Z)|<[!?/][^>]*>?",
    re.S,
)
_ATTRIBUTE = re.compile(
    rf"[\s/]*+(?:(?P<name>(?:{_TEMPLATE}|[^\s/>=])++|=)(?:\s*+=\s*+(?P<value>"
    rf""""(?:{_TEMPLATE}|[^"])*+"?|'(?:{_TEMPLATE}|[^'])*+'?|(?:{_TEMPLATE}|[^\s>])*+))?|>|\Z)""",
    re.S,
)
_RAW = {"script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes"}
_IN_SCRIPT = re.compile(r"(?i)<!(?=--)|-->|</?script(?=[\s/>])")

VOID = names("area base br col embed hr img input link meta param source track wbr frame basefont")
_HEADINGS = names("h1 h2 h3 h4 h5 h6")
_ENDS_PARAGRAPH = _HEADINGS | names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form header hgroup hr li listing main menu nav ol p pre search section summary "
    "table ul xmp"
)
_TABLE_PARTS = names("caption colgroup tbody td tfoot th thead tr")
_IN_HEAD = names("base link meta noscript script style template title")
_OTHER_BLOCKS = names("html head body frameset noframes legend select datalist optgroup option")
BLOCKS = _ENDS_PARAGRAPH | _TABLE_PARTS | _IN_HEAD | _OTHER_BLOCKS

# A tag reaches no element that was opened outside one of these.
_TABLE_SCOPE = names("table template")
_SCOPE = _TABLE_SCOPE | names("caption td th object button foreignobject")
_ITEM_SCOPE = _SCOPE | (_ENDS_PARAGRAPH - names("address div p"))
# For a start tag: the open elements that it ends, and how far out it looks for them.
_IMPLIED = {
    name: (names(ended), scope)
    for starts, ended, scope in [
        ("li", "li", _ITEM_SCOPE),
        ("dd dt", "dd dt", _ITEM_SCOPE),
        ("td th", "td th caption colgroup", _TABLE_SCOPE),
        ("tr", "tr td th caption colgroup", _TABLE_SCOPE),
        ("tbody thead tfoot colgroup", " ".join(_TABLE_PARTS), _TABLE_SCOPE),
        ("option", "option", _SCOPE),
        ("optgroup", "option optgroup", _SCOPE),
        ("rt rp", "rt rp", names("ruby")),
        ("a", "a", BLOCKS),
        ("button", "button", _SCOPE),
        ("body", "head", _SCOPE),
    ]
    for name in starts.split()
}


class Attribute(NamedTuple):
    start: int  # of the white space before its name
    value_start: int  # of the quote, if it has one
    end: int
    value: str  # as it is spelt, without quotes
    quote: str


class Token(NamedTuple):
    """Its kind is "start", "end", "text", "cdata" or "hidden", as a comment or a script's code is;
    or else a template's: "value" for what prints something, and "statement" for the rest.
    """

    kind: str
    start: int
    end: int
    name: str = ""
    attributes: dict[str, Attribute] = {}  # noqa: RUF012
    is_empty: bool = False  # it ends in `/>`, and that counts here


@dataclass(eq=False, slots=True)
class Element:
    tag: Token
    end: int
    children: list["Element | Token"] = field(default_factory=list)
    closing: Token | None = None
    is_block: bool = False  # by its name, or because it holds one
    is_ending: bool = False  # its end tag came inside a block, so it ends with that

    @property
    def start(self) -> int:
        return self.tag.start

    @property
    def name(self) -> str:
        return self.tag.name

    def get(self, name: str) -> str:
        """An attribute that is a keyword, in lower case."""
        attribute = self.tag.attributes.get(name)
        return attribute.value.strip().lower() if attribute else ""

    def walk(self) -> Iterator["Element"]:
        waiting = [self]
        while waiting:
            yield (element := waiting.pop())
            waiting += [child for child in reversed(element.children) if isinstance(child, Element)]


def tree(content: str, start: int, end: int, is_xml: bool, limits: Limits) -> Element:
    """An end tag that ends nothing is kept as a token."""
    builder = _Builder(content, root := Element(Token("start", start, start), start))
    for token in _tokens(content, start, end, is_xml, limits):
        if token.kind == "start":
            builder.open(token, is_xml)
        elif token.kind == "end":
            builder.close(token)
        else:
            builder.opened[-1].children.append(token)
        limits.count(token.start, len(builder.opened) - 1)
    builder.end_from(0)
    return root


class _Builder:
    def __init__(self, content: str, root: Element) -> None:
        self._content, self.opened = content, [root]

    def open(self, tag: Token, is_xml: bool) -> None:
        if not is_xml:
            self._end_implied(tag.name)
        element = Element(tag, tag.end, is_block=tag.name in BLOCKS)
        self.opened[-1].children.append(element)
        if not (tag.is_empty or tag.name in VOID):
            self.opened.append(element)

    def close(self, tag: Token) -> None:
        is_table = tag.name == "table" or tag.name in _TABLE_PARTS
        scope = _TABLE_SCOPE if is_table else _SCOPE - {"button"}
        index = self._find(_HEADINGS if tag.name in _HEADINGS else frozenset([tag.name]), scope)
        crosses_block = index and any(each.name in BLOCKS for each in self.opened[index + 1 :])
        if index and (tag.name in BLOCKS or tag.name in _FOREIGN or not crosses_block):
            self.opened[index].closing = tag
            self.end_from(index)
            return
        if index:
            self.opened[index].is_ending = True
        self.opened[-1].children.append(tag)

    def end_from(self, index: int) -> None:
        while len(self.opened) > index or (self.opened and self.opened[-1].is_ending):
            element = self.opened.pop()
            if element.closing:
                element.end = element.closing.end
            elif element.children:
                last = element.children[-1]
                element.end = last.end
                if isinstance(last, Token):
                    spelt = self._content[last.start : last.end]
                    element.end = last.start + len(spelt.rstrip(" \t\r\n\f"))
            if element.name not in _FOREIGN:
                inner = (child for child in element.children if isinstance(child, Element))
                element.is_block |= any(child.is_block for child in inner)

    def _end_implied(self, name: str) -> None:
        if name in _IMPLIED:
            while index := self._find(*_IMPLIED[name]):
                self.end_from(index)
        if name in _ENDS_PARAGRAPH and (index := self._find(frozenset("p"), _SCOPE)):
            self.end_from(index)
        if name in _HEADINGS and self.opened[-1].name in _HEADINGS:
            self.end_from(len(self.opened) - 1)

    def _find(self, wanted: frozenset[str], scope: frozenset[str]) -> int:
        """The innermost open element of such a name, or 0."""
        for index in range(len(self.opened) - 1, 0, -1):
            if self.opened[index].name in wanted:
                return index
            if self.opened[index].name in scope:
                break
        return 0


def _tokens(content: str, at: int, end: int, is_xml: bool, limits: Limits) -> Iterator[Token]:
    foreign = 0
    while found := _MARKUP.search(content, at, end):
        if at < found.start():
            yield Token("text", at, found.start())
        if found["name"]:
            token = _tag(found, end, is_xml or foreign > 0, limits)
        elif found["template"]:
            token = _template(found)
        else:
            token = Token("cdata" if found["cdata"] and is_xml else "hidden", *found.span())
        yield token
        at, opens = token.end, token.kind == "start" and not token.is_empty
        if token.name in _FOREIGN and not token.is_empty:
            foreign = max(0, foreign + (1 if opens else -1))
        elif opens and token.name in _RAW:
            at = _raw_end(content, token, end)
            if token.name == "title" and not content.startswith("<![CDATA[", token.end):
                yield from text_tokens(content, token.end, at, limits)
            else:
                yield Token("hidden", token.end, at)
    if at < end:
        yield Token("text", at, end)


def text_tokens(content: str, at: int, end: int, limits: Limits) -> Iterator[Token]:
    """For a place where tags are only text: a title, or an attribute's value."""
    for found in _TEMPLATES.finditer(content, at, end):
        limits.count(found.start())
        yield Token("text", at, found.start())
        yield _template(found)
        at = found.end()
    yield Token("text", at, end)


def _template(found: re.Match[str]) -> Token:
    if _VALUE.match(found[0]):
        return Token("value", *found.span())
    opening = re.match(r"\W*\w*", found[0])
    return Token("statement", *found.span(), opening[0] if opening else "")


def _tag(opening: re.Match[str], end: int, may_be_empty: bool, limits: Limits) -> Token:
    content, at, name = opening.string, opening.end(), opening["name"].lower()
    attributes = dict[str, Attribute]()
    while (found := _ATTRIBUTE.match(content, at, end)) and found["name"]:
        limits.count(at)
        spelt = found["value"] or ""
        quote = spelt[0] if spelt.startswith(('"', "'")) else ""
        value = spelt[1:-1] if quote else spelt
        attribute = Attribute(at, found.end() - len(spelt), found.end(), value, quote)
        attributes.setdefault(found["name"].lower(), attribute)
        at = found.end()
    if not (found and found[0].endswith(">")):  # a browser drops a tag that never ends
        return Token("hidden", opening.start(), end)
    is_empty = found[0].endswith("/>") and (may_be_empty or name in _FOREIGN)
    kind = "end" if opening["slash"] else "start"
    return Token(kind, opening.start(), found.end(), name, attributes, is_empty)


def _raw_end(content: str, tag: Token, end: int) -> int:
    if tag.name != "script":
        closing = re.compile(rf"(?i)</{tag.name}[\s/>]").search(content, tag.end, end)
        return closing.start() if closing else end
    # After `<!--`, a script may write `<script></script>` without ending itself.
    in_comment = in_inner = False
    for found in _IN_SCRIPT.finditer(content, tag.end, end):
        if found[0] == "<!":
            in_comment = True
        elif found[0] == "-->":
            in_comment = in_inner = False
        elif found[0][1] != "/":
            in_inner = in_comment
        elif in_inner:
            in_inner = False
        else:
            return found.start()
    return end
