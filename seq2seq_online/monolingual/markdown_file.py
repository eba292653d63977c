"""Markdown: CommonMark, with what GitHub and the usual site generators add to it."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from seq2seq_online.formats.splicing import LINE_END, Extent, Limits, broken, line_at, newline_of
from seq2seq_online.monolingual import html_file
from seq2seq_online.monolingual.markdown_front_matter import front_matter
from seq2seq_online.monolingual.markdown_inline import UNTRANSLATED
from seq2seq_online.monolingual.markdown_syntax import Env, block_tokens
from seq2seq_online.monolingual.markdown_texts import Inline
from seq2seq_online.monolingual.outline import Node, Outline

_PREFIX = re.compile(r"[ \t>]*")
_MARKUP = re.compile(r"[\[\]<`&\\|{$!:]|[*_~]{1,2}")
_OWN_ADDRESS = re.compile(r"""(?:\]\(<?|\]: *|href=["'])#([^\s"'()<>]+)""")
_OWN_ID = re.compile(r"""\{[:/* ]*#|<a\s[^<>]*\b(?:id|name)=""")
_CONTAINER = re.compile(r"(?i)<(/?)(?:div|section|details|blockquote|table|pre)(?:\s[^<>]*)?>")
_KINDS = {"fence": "code", "code_block": "code", "bullet_list": "list", "ordered_list": "list"}
_NOT_NODES = ("thead", "tbody", "th", "td")


def parse(content: str, path: Path) -> Outline:
    if "\0" in content:
        raise broken(path, line_at(content, content.index("\0")), "Markdown", "a null character")
    front = front_matter(content, path)
    root = _Reader(content, Limits(content, path), front and front.root).root
    return front._replace(root=root) if front else Outline(root)


class _Reader:
    def __init__(self, content: str, limits: Limits, front: Node | None) -> None:
        self._content, self._limits, self._newline = content, limits, newline_of(content)
        self._lines, at = list[Extent](), 0
        for found in LINE_END.finditer(content):
            limits.count(at)
            self._lines.append((at, found.start()))
            at = found.end()
        self._lines.append((at, len(content)))
        self._env: Env = {}
        self._starts = dict[int, int]()  # of blocks, by the index of their first token
        self._linked = {unquote(name).lower() for name in _OWN_ADDRESS.findall(content)}
        self._slugs = Counter[str]()
        self._cell_at, self._column = 0, 0
        self._guards = 0  # open elements, from the first that is not to be translated
        self.root = Node("", 0, len(content), children=[front] if front else [], keyed=False)
        top = front.end if front else 0
        body = "\n" * len(LINE_END.findall(content, 0, top)) + content[top:]
        self._read(block_tokens(body, self._env, self._on_block))
        self._set_gaps(self.root)
        self.root.vacant = not self.root.children

    def _on_block(self, state: StateBlock, line: int) -> None:
        from_end = state.eMarks[line] - state.bMarks[line] - state.tShift[line]
        start = self._starts[len(state.tokens)] = self._lines[line][1] - from_end
        self._limits.count(start, state.level)

    def _read(self, tokens: list[Token]) -> None:
        path = [(self.root, -1)]  # the open nodes, each with its first line
        for index, token in enumerate(tokens):
            kind = re.sub("_(?:open|close)$", "", token.type)
            parent, line = path[-1]
            if kind == "inline":
                is_item = len(path) > 2 and path[-2][0].key == "list item"
                self._add_texts(parent, line, token.content, tokens[index - 1], is_item)
            elif kind in _NOT_NODES:
                if token.type == "thead_close":  # a new row goes below the line of dashes
                    parent.children[0].key = "header"
                    parent.children[0].end = self._lines[line + 1][1]
            elif token.nesting < 0:
                path.pop()
            else:
                assert token.map
                node = self._node(kind, token, self._starts.get(index), parent, line)
                parent.children.append(node)
                if token.nesting:
                    path.append((node, token.map[0]))

    def _node(self, kind: str, token: Token, start: int | None, parent: Node, line: int) -> Node:
        assert token.map
        first, last = token.map[0], max(token.map[0], min(token.map[1], len(self._lines)) - 1)
        while last > first and _PREFIX.fullmatch(self._content, *self._lines[last]):
            last -= 1
        if start is None:
            start = parent.start if first == line else self._after_prefix(first)
        key = _KINDS.get(kind, kind.replace("_", " "))
        if kind == "heading":
            key = token.tag
        elif kind in ("definition", "footnote_reference"):
            key = f"{key} {token.meta['label'].lower()}"
        node = Node(key, start, self._lines[last][1], keyed=False)
        if kind == "tr":
            self._cell_at, self._column = start, 0
        elif kind == "html_block":
            node.children = [] if self._guards else self._html(node, first, last)
            self._follow_guards(token.content)
        if not node.children:
            node.note = token.content[:1000]  # all that there is to align code by
        return node

    def _follow_guards(self, html: str) -> None:
        """A `<div translate="no">` holds the Markdown that comes before its end tag."""
        for tag in _CONTAINER.finditer(html):
            if tag[1]:
                self._guards = max(0, self._guards - 1)
            elif self._guards or UNTRANSLATED.match(tag[0]):
                self._guards += 1

    def _after_prefix(self, line: int) -> int:
        return _PREFIX.match(self._content, *self._lines[line]).end()  # type: ignore[union-attr]

    def _html(self, node: Node, first: int, last: int) -> list[Node]:
        spans = [(node.start, node.end)]
        if ">" in self._content[self._lines[first][0] : node.start]:
            # In a quote it is read line by line, or the > that starts each would be taken as text.
            rest = ((self._after_prefix(n), self._lines[n][1]) for n in range(first + 1, last + 1))
            spans = [(node.start, self._lines[first][1]), *rest]
            lines = [self._content[start:end] for start, end in spans]
            is_code = re.search(r"(?i)<(?:pre|code|script|style)\b", "".join(lines))
            if last > first and (is_code or any(n.count("<") != n.count(">") for n in lines)):
                return []
        return [n for span in spans for n in html_file.blocks(self._content, *span, self._limits)]

    def _add_texts(self, node: Node, line: int, text: str, opening: Token, is_item: bool) -> None:
        for _ in _MARKUP.finditer(text):
            self._limits.count(node.start)
        is_cell = node.key == "tr"
        self._column += is_cell
        if not text or self._guards:
            return
        if is_cell:
            text = text.replace("|", r"\|")
            start = self._content.find(text, self._cell_at, node.end)
            lines = [(start, start + len(text))]
            self._cell_at = lines[0][1]
        else:
            lines = [self._place(line + n, each) for n, each in enumerate(text.split("\n"))]
        is_title = opening.type == "title_open" or opening.markup.startswith("#")
        kind = "cell" if is_cell else "title" if is_title else "paragraph"
        inline = Inline(self._content, lines, self._env, kind, is_item)
        anchor = self._anchor(inline) if opening.type == "heading_open" else ""
        node.texts += inline.texts(f"column {self._column}" if is_cell else "", anchor)

    def _place(self, line: int, text: str) -> Extent:
        text = text.lstrip(" \t")
        start = self._content.rfind(text, *self._lines[line])
        return start, start + len(text)

    def _anchor(self, heading: Inline) -> str:
        """Keeps the name that GitHub gives to a heading, if the file links to it."""
        if _OWN_ID.search(heading.text):
            return ""
        slug = re.sub(r"[^\w -]", "", heading.plain.lower()).replace(" ", "-")
        name = f"{slug}-{self._slugs[slug]}" if self._slugs[slug] else slug
        self._slugs[slug] += 1
        return f'<a id="{name}"></a>' if name in self._linked else ""

    def _set_gaps(self, node: Node) -> None:
        if node.key in ("html block", "front matter") or not node.children:
            return
        for before, child in pairwise(node.children):
            child.gap = self._content[before.end : child.start]
        first = node.children[0]
        above = self._content[max(0, first.start - 1000) : first.start]
        prefix = re.sub(r"[^>\t]", " ", LINE_END.split(above)[-1])
        first.gap = self._newline + prefix
        if node.key != "list":
            first.gap = self._newline + prefix.rstrip() + first.gap
        elif node.children[1:]:
            first.gap = node.children[1].gap
        for child in node.children:
            self._set_gaps(child)
