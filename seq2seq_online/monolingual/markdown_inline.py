"""The inside of a paragraph, a heading or a cell, as words and marks."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from seq2seq_online.files import NESTING
from seq2seq_online.monolingual.markdown_syntax import Env, inline_tokens
from seq2seq_online.monolingual.markup import Markup

_HTML_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)")
_ATTRIBUTE = re.compile(r"""\s([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
UNTRANSLATED = re.compile(
    r"(?i)<(?:code|kbd|samp|var|tt|pre|script|style|svg|math)[\s>]"
    r"""|.*(?:\stranslate=["']?no\b|\bnotranslate\b)""",
    re.DOTALL,
)
_TITLE = re.compile(
    r"""[ \t\n](?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|\(((?:\\.|[^()\\])*)\))\s*\)\Z"""
)


class Inner(NamedTuple):
    """A text inside a mark, such as a link's title."""

    start: int
    end: int
    value: str
    role: str
    is_html: bool = False
    after: str = ""  # must follow its translation


@dataclass(eq=False)
class Mark(Markup):
    kind: str = ""  # markdown-it's, without `_open` or `_close`
    inner: list[Inner] = field(default_factory=list)
    label: str = ""  # of the end of `[label]` or `[label][]`, whose text also names its address


class Words(NamedTuple):
    start: int
    end: int
    value: str


def parts_of(text: str, env: Env) -> list[Words | Mark]:
    """They cover the text, in order. A soft break is a space."""
    parts, at, link_start = list[Words | Mark](), 0, 0
    for token in inline_tokens(text, env):
        kind, _, side = token.type.partition("_")
        edge = {"open": "start", "close": "end"}.get(side, "")
        if token.markup == "autolink" and edge == "end":
            start, end = token.meta["span"]
            parts[-2:] = [Mark(start, end, kind="autolink")]
        elif token.type == "text":
            end = at + len(token.content)
            parts.append(Words(at, end, text[at:end]))
        elif kind in ("text", "softbreak"):
            parts.append(Words(at, token.meta["span"][1], token.content or " "))
        elif token.type == "link_open":
            parts.append(Mark(at, at + 1, edge, kind))
            link_start = link_start if token.markup == "autolink" else at + 1
        elif token.type == "link_close":
            parts.append(mark := Mark(at, token.meta["span"][1], edge, kind))
            mark.inner = _title(text, mark.start, mark.end)
            mark.label = text[link_start:at] if text[at : mark.end] in ("]", "][]") else ""
        elif edge:
            parts.append(Mark(at, at + len(token.markup), edge, kind))
        else:
            parts.append(mark := Mark(at, token.meta["span"][1], kind=kind))
            if kind == "image":
                mark.inner = _in_image(text, mark, token)
            elif kind == "html":
                mark.inner = _in_tag(text, mark)
        at = parts[-1].end
    return _with_html_paired(text, [part for part in parts if part.start < part.end])


def _title(text: str, start: int, end: int) -> list[Inner]:
    if not (found := _TITLE.search(text, start, end)):
        return []
    group = found.lastindex or 0
    return [Inner(*found.span(group), unescapeAll(found[group]), "title")]


def _in_image(text: str, mark: Mark, token: Token) -> list[Inner]:
    start = mark.start + len("![")
    end = start + len(token.content)
    alt = Inner(start, end, _plain(token), "alt")
    if text[end : mark.end] in ("]", "][]"):
        alt = alt._replace(end=mark.end - 1, after=f"][{text[start:end]}")
    return [alt] * ("{{" not in token.content) + _title(text, end, mark.end)


def _plain(token: Token) -> str:
    if token.type == "image":
        children = token.children or []
        return "" if any(c.type == "kept" for c in children) else "".join(map(_plain, children))
    return " " if token.type.endswith("break") else token.content


def _in_tag(text: str, mark: Mark) -> list[Inner]:
    if not _HTML_TAG.match(text, mark.start) or UNTRANSLATED.match(text, mark.start, mark.end):
        return []
    return [
        Inner(*found.span(group), unescapeAll(found[group].replace("\\", "\\\\")), name, True)
        for found in _ATTRIBUTE.finditer(text, mark.start, mark.end)
        for name, group in [(found[1].lower(), found.lastindex or 0)]
        if name in ("alt", "title", "aria-label")
    ]


def _with_html_paired(text: str, parts: list[Words | Mark]) -> list[Words | Mark]:
    """Tags that nest well become pairs. An element that is empty or is code becomes one mark."""
    result = list[Words | Mark]()
    scopes: list[list[tuple[str, int]]] = [[]]  # the open tags inside each Markdown pair
    for part in parts:
        result.append(part)
        if isinstance(part, Words):
            continue
        if part.edge == "start":
            scopes.append([])
        elif part.edge:
            scopes.pop()
        elif part.kind == "html" and (tag := _HTML_TAG.match(text, part.start)):
            name, opened = tag[2].lower(), scopes[-1]
            if not tag[1] and text[part.end - 2] != "/":
                opened.append((name, len(result) - 1))
            elif tag[1] and name in dict(opened[-NESTING:]):
                while (last := opened.pop())[0] != name:
                    pass
                index = last[1]
                first = result[index]
                assert isinstance(first, Mark)
                if first.end == part.start or UNTRANSLATED.match(text, first.start, first.end):
                    result[index:] = [Mark(first.start, part.end, kind="html", inner=first.inner)]
                else:
                    first.edge, part.edge = "start", "end"
    return result
