"""HTML, and the template syntax in it, as tokens with their places.

The standard library's parser gives no places of attributes, ends a tag at the `>` of `<?php ?>`,
and takes quadratic time over tags that never end.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seq2seq_online.formats.splicing import Limits

FOREIGN = ("svg", "math")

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


def tokens(content: str, at: int, end: int, is_xml: bool, limits: Limits) -> Iterator[Token]:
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
        if token.name in FOREIGN and not token.is_empty:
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
    is_empty = found[0].endswith("/>") and (may_be_empty or name in FOREIGN)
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
