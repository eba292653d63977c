"""The YAML or TOML at the top of a page. Only its prose is translated: the rest are settings."""

import json
import re
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path

from seq2seq_online.monolingual import yaml_file
from seq2seq_online.monolingual.outline import Node, Outline, Text

_PROSE = {
    *("title", "subtitle", "linktitle", "shorttitle", "navtitle", "sidebarlabel", "tagline"),
    *("description", "summary", "excerpt", "abstract", "intro", "lead", "caption", "alt"),
}
_LANGUAGE = {"lang", "language", "locale"}
_CODE = re.compile(r"""["']?([a-z]{2,3}(?:[-_][A-Za-z0-9]{2,4})*)["']?""")
# Without a key or a comment after it, `---` is a rule.
_OPENING = re.compile(r"""(---|\+\+\+)[ \t]*[\r\n](?=\s*(?:#|[\w"'$.-]+[ \t]*[:=]|\[\w+\]\s))""")
_TOML_LINE = re.compile(
    r"""(?<=[\r\n])[ \t]*([\w-]+)[ \t]*=[ \t]*"""
    r"""(\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'[^'\n]*')"""
)


def front_matter(content: str, path: Path) -> Outline | None:
    opening = _OPENING.match(content)
    fence = r"\+\+\+" if content.startswith("+") else r"(?:---|\.\.\.)"
    closing = opening and re.search(rf"(?<=[\r\n]){fence}[ \t]*(?![^\r\n])", content)
    if not closing:
        return None
    head = content[: closing.start()]
    if content.startswith("+"):
        entries = [_toml_entry(found) for found in _TOML_LINE.finditer(head)]
    elif re.search(r"""[\r\n][\w"'$.-]+[ \t]*:(?!\S)""", head):
        entries = yaml_file.tree(head, path).children
    else:
        return None
    root = Node("front matter", 0, closing.end(), children=entries)
    declared = [t for entry in entries if entry.key in _LANGUAGE for t in entry.texts]
    codes = [code for t in declared if (code := _CODE.fullmatch(content, t.start, t.end))]
    for node in root.walk():
        if re.sub("[-_]", "", node.key.lower()) not in _PROSE:
            node.texts = []
    language = codes[0][1] if codes else ""
    places = tuple(code.span(1) for code in codes)
    return Outline(root, language, places, "_" if "_" in language else "-")


def _toml_entry(found: re.Match[str]) -> Node:
    node = Node(found[1], found.start(1), found.end())
    with suppress(tomllib.TOMLDecodeError):
        value = tomllib.loads(found[0])[found[1]]
        node.texts = [Text(*found.span(2), value, partial(json.dumps, ensure_ascii=False))]
    return node
