"""Finds in Python the spans and marks that the graph finds, by the same patterns."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import re2

from seq2seq_online.grammar import labels, patterns
from seq2seq_online.grammar.placeholders import PLACEHOLDERS

_ANY_SPAN = patterns.span_pattern()
# A span is of the first kind whose pattern matches all of it, and else a "literal".
_KINDS = {
    "tag": patterns.MARKUP_TAG,
    "selector": patterns.SELECTOR,
    "entity": patterns.ENTITY,
    "placeholder": f"[-+]*(?:{'|'.join(PLACEHOLDERS)})",
    "markup": patterns.MARKUP,
    "escape": patterns.ESCAPE,
    "number": f"[-+]*{patterns.NUMBER}",
}


class Span(NamedTuple):
    start: int
    text: str
    kind: str


def find_spans(text: str) -> list[Span]:
    """Values that touch, as in `%d%%`, are listed one by one, and a number without its unit."""
    found = compiled(_ANY_SPAN, captures=False).finditer(_encodable(text))
    return [
        Span(start, text[start : start + len(span)], _kind(span))
        for match in found
        for start, span in _without_context(match.start(), match[0])
    ]


def mark_of(text: str) -> str:
    """The menu mark of a label: "&", "_", "~", or "" if it has none."""
    text = _encodable(text).strip()
    if appended := compiled(labels.APPENDED).search(text):
        return appended[1]
    if compiled(labels.NO_LABEL).search(text):
        return ""
    present = (mark for mark in labels.MARKS if mark in text)
    return next((m for m in present if compiled("|".join(labels.LABELS[m])).fullmatch(text)), "")


@functools.cache
def compiled(pattern: str, captures: bool = True) -> Any:
    """Python's own `re` could take exponential time over a user's text. RE2 cannot."""
    options = re2.Options()
    options.never_capture = not captures
    return re2.compile(pattern, options)


def _without_context(start: int, found: str) -> Iterator[tuple[int, str]]:
    if not compiled("|".join(patterns.IN_CONTEXT)).fullmatch(found):
        yield start, found
        return
    match = next(filter(None, (compiled(each).fullmatch(found) for each in patterns.IN_CONTEXT)))
    yield from ((start + match.start(group), match[group]) for group in (2, 4) if match[group])


@functools.lru_cache(maxsize=4096)
def _kind(span: str) -> str:
    return next(
        (kind for kind, each in _KINDS.items() if compiled(each).fullmatch(span)), "literal"
    )


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
