"""markdown-it, with the syntax that site generators add, and made to tell where its tokens are."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from seq2seq_online.files import NESTING

Env = dict[str, Any]  # markdown-it keeps a file's link definitions in it

TEMPLATE = r"\{{2,3}[^{}`]*\}{2,3}|\{%[^%`]*%\}"  # of Liquid, Jinja, Hugo or Vue
ATTRIBUTES = r"\{(?:[:#]| *[#.][\w-]|/\*| *[\w-]+=)[^{}\n]*\}"  # as in {#id} and {: .note}
_KEPT = re.compile(
    rf"{TEMPLATE}|{ATTRIBUTES}"
    r"|\[\^[^\s\[\]]+\]|\[![A-Za-z]+\](?![(\[])|\[\[[^\[\]\n]+\]\](?![(\[])|\[TOC\]"
    r"|\$\$[^$]+\$\$|\$`[^`]+`\$|\$(?!\s)[^$`]+(?<![\s\\])\$(?!\w)"
    r"|(?<![^\W_]):(?:[a-z][a-z0-9_-]+|[+-]1):(?![^\W_])"
)
_SCHEME = re.compile(r"(?<![A-Za-z])(?:https?|ftp)\Z")
_ADDRESS = re.compile(r"://(?:[^\s<>\[\]()`\u3000-\u303f\uff00-\uffef]|\([^\s<>()]*\))+")

_TEMPLATE_LINE = re.compile(r"(?:(?:\{%[^%]*%\}|\{\{[<%][^{}]*\}\}|\{:[^{}]*\})\s*)+|--8<--.*")
_COLONS = re.compile(r":{3,} *(?:[\w-]+(?:\[(.*)\]| +(?![ {])([^{]*))?)?.*")
_ADMONITION = re.compile(r'(?:!!! ?[\w -]|\?\?\?\+? [\w -]|===[+!]* )[\w -]*(?:"(.*)")?')
_VERBATIM = re.compile(
    r"\$\$(?!.*\$\$)|\\begin\{|\{(?:%-?|\{[<%]) *(highlight|comment|mermaid|katex|math)\b(?!.*/>)"
)
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]


def block_tokens(text: str, env: Env, on_block: Callable[[StateBlock, int], None]) -> list[Token]:
    """`on_block` is called at the line of each block, before its first token is added."""
    env["on_block"] = on_block
    return _BLOCKS.parse(text, env)


def is_one_paragraph(text: str) -> bool:
    tokens = block_tokens(text, {}, lambda state, line: None)
    return [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]


def inline_tokens(text: str, env: Env) -> list[Token]:
    """Text and emphasis are as long as they are spelt. Others have `meta["span"]`.

    That of a whole link is on its closing token.
    """
    # The spaces of `[a]({{ site.url }})` are gone by the time that it is read as Markdown.
    masked = re.sub(TEMPLATE, lambda found: "{{" + "x" * (len(found[0]) - 4) + "}}", text)
    return _INLINE.inline.parse(masked, _INLINE, env, [])


def _announce(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    state.env["on_block"](state, line)
    return False


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _directive(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A line such as `::: tip Title` or `{% endif %}`, or `!!! note "Title"` and its body."""
    if state.is_code_block(line):
        return False
    text = _line(state, line)
    indents = _ADMONITION.fullmatch(text)
    found = indents or _COLONS.fullmatch(text) or _TEMPLATE_LINE.fullmatch(text)
    if not found or silent:
        return bool(found)
    opening = state.push("directive_open", "", 1)
    opening.content, state.line = text, line + 1
    if title := next(filter(None, found.groups()), "").strip():
        state.push("title_open", "", 1).map = [line, line + 1]
        state.push("inline", "", 0).content = title
        state.push("title_close", "", -1)
    if indents:
        outer, state.blkIndent = state.blkIndent, state.sCount[line] + 4
        state.md.block.tokenize(state, line + 1, end)
        state.blkIndent = outer
    opening.map = [line, state.line]
    state.push("directive_close", "", -1)
    return True


def _verbatim(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Displayed math, or code between template tags."""
    found = None if state.is_code_block(line) else _VERBATIM.match(_line(state, line))
    if not found:
        return False
    if found[1]:
        closing = rf"(?:end|/ ?){found[1]} *-?[%>]\}}"
    else:
        closing = r"\$\$" if found[0] == "$$" else r"\\end\{"
    # Where a search has failed once, it would fail again: that would take quadratic time.
    searched = state.env.setdefault("searched", {})
    if line < searched.get(closing, 0):
        return False
    for last in range(line, end):
        if re.search(closing, _line(state, last)[2 if last == line else 0 :]):
            if not silent:
                token = state.push("fence", "", 0)
                token.map, state.line = [line, last + 1], last + 1
                token.content = state.getLines(line, last + 1, 0, False)
            return True
    searched[closing] = end
    return False


def _kept(state: StateInline, silent: bool) -> bool:
    """A template's tag, a footnote's mark, math, an emoji's name or a bare address."""
    if silent:  # it only looks for the end of a link's text
        return False
    start, end = state.pos, state.pos
    if found := _KEPT.match(state.src, start, state.posMax):
        end = found.end()
    elif (
        state.src.startswith("://", start)
        and (scheme := _SCHEME.search(state.pending[-6:]))
        and (found := _ADDRESS.match(state.src, start, state.posMax))
    ):
        state.pending = state.pending[: -len(scheme[0])]
        start, end = start - len(scheme[0]), start + len(found[0].rstrip("?!.,;*_~'\":"))
    if end == state.pos:
        return False
    state.push("kept", "", 0).meta["span"] = start, end
    state.pos = end
    return True


def _placed(rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool) -> bool:
    start, count = state.pos, len(state.tokens)
    matched = rule(state, silent)
    if matched and len(state.tokens) > count:
        state.tokens[-1].meta["span"] = start, state.pos
    return matched


def _block_parser() -> MarkdownIt:
    options = {"maxNesting": 2 * NESTING, "inline_definitions": True}
    parser = MarkdownIt("commonmark", options).enable("table").disable(["inline", "text_join"])
    parser.use(footnote_plugin, inline=False, move_to_end=False).use(deflist_plugin)
    parser.block.ruler.before("table", "announce", _announce)
    parser.block.ruler.before("fence", "verbatim", _verbatim, {"alt": _INTERRUPTS})
    parser.block.ruler.before("fence", "directive", _directive, {"alt": _INTERRUPTS})
    return parser


def _inline_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough").disable("fragments_join")
    for name in ("newline", "escape", "link", "image", "autolink", "html_inline", "entity"):
        parser.inline.ruler.at(name, partial(_placed, getattr(rules_inline, name)))
    parser.inline.ruler.at("backticks", partial(_placed, rules_inline.backtick))
    parser.inline.ruler.after("text", "kept", _kept)
    return parser


_BLOCKS, _INLINE = _block_parser(), _inline_parser()
for _parser in (_BLOCKS, _INLINE):  # nothing is rendered, so `file:` is as good as `https:`
    _parser.validateLink = lambda url: True  # type: ignore[method-assign]
