"""Builds strings in each syntax, and outlines them with that syntax's own parser.

A translation is valid if it has its source's outline.
"""

import re
import string
import unicodedata

import docutils.core
import pyicumessageformat
from markdown_it import MarkdownIt

WORDS = ["open", "the new file", "menu", "small report", "now", "save it"]


def sentence(generator, parts):
    chosen = [*generator.sample(parts, generator.randint(1, 3)), *generator.sample(WORDS, 2)]
    generator.shuffle(chosen)
    return "Open " + " ".join(part.replace("W", generator.choice(WORDS)) for part in chosen)


def markdown(generator):
    parts = ["**W**", "*W*", "_W_", "~~W~~", "`a b`", "[W](docs/a_b.md)", "[**W**](https://a.org)"]
    parts += ['![W](a.png "t")', "<https://a.org/x>", "``a ` b``"]
    start = generator.choice(["", "", "- ", "- [ ] ", "## ", "> ", "1. "])
    return start + sentence(generator, parts) + generator.choice([".", "", ":"])


def markdown_outline(text):
    blocks = MarkdownIt().enable("strikethrough").parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    marks = [(t.type, str(t.attrs), t.content * (t.type == "code_inline")) for t in inline]
    is_task = text.startswith("- [ ] ")
    return [block.type for block in blocks], is_task, sorted(m for m in marks if m[0] != "text")


def rest(generator):
    parts = ["**W**", "*W*", "``a b``", "`W <https://a.org/x>`__", ":code:`a b`", ":sub:`x`"]
    return sentence(generator, parts) + "."


def rest_outline(text):
    tree = docutils.core.publish_doctree(text, settings_overrides={"report_level": 5})
    return sorted(
        (node.tagname, node.get("refuri", ""), node.astext() * (node.tagname == "literal"))
        for node in tree.findall(lambda node: node.tagname != "#text")
    )


def message(generator, names=("n", "m")):
    def branch(count):
        if names[1:] and generator.random() < 0.15:
            return f"{message(generator, names[1:])} {count}"
        return sentence(generator, ["{user}", "<b>W</b>", "it's", "{d, date, short}"]) + count

    kind = generator.choice(["plural", "plural", "selectordinal", "select"])
    keys = ["male", "other"] if kind == "select" else ["=0", "one", "other"]
    count, gap = "" if kind == "select" else " #", generator.choice([" ", "\n  "])
    branches = "".join(f"{gap}{key} {{{branch(count).strip()}}}" for key in keys)
    before, after = generator.choice([("", ""), ("You have ", " in {folder}."), ("<b>", "</b>")])
    return f"{before}{{{names[0]}, {kind},{branches}}}{after}"


def message_outline(text):
    """The arguments and their types. Each selector must have its keys for numbers, and "other"."""

    def arguments(nodes, syntax):
        for node in nodes:
            if isinstance(node, dict) and not node.get("hash"):
                options = node.get("options", {})
                keys = [key for key in options if key not in ("one", "many", "=1")]
                yield node["name"], node.get("type", ""), *keys
                for inner in [*options.values(), node.get("contents", [])]:
                    yield from arguments(
                        inner, "{}" if node.get("type") in ("plural", "selectordinal") else syntax
                    )
            else:
                assert isinstance(node, dict) or not set(node) & set(syntax), text

    return set(arguments(pyicumessageformat.Parser({"allow_tags": True}).parse(text), "{}#"))


def label(generator):
    text = generator.choice(["Save the file", "Open", "Print %s now", "Close <b>it</b>"])
    at, mark = generator.choice([0, 1, 2]), generator.choice("&_~")
    return text[:at] + mark + text[at:] + generator.choice(["", "…", "...", ":", "?", "\tCtrl+S"])


def label_outline(text):
    marks = [(found[0][0], found[0][1].isalnum()) for found in re.finditer(r"[&_~].", text)]
    return marks, re.findall("%s|</?b>", text), re.search(r"(…|\.\.\.|\tCtrl\+S)?$", text)[0]


def formatted(generator):
    parts = ["{0}", "{name!r}", "{a.b[0]:>10}", "(W)", '"W"', '(W, "W")', r"W\nW", r"\t%s\n"]
    return sentence(generator, parts) + ' (it) "now".'


def format_outline(text):
    fields = sorted(field[1:] for field in string.Formatter().parse(text) if field[1])
    quotes = len(re.findall('["“”«»]', text))
    return (
        str(fields),
        re.findall(r"\\.|%s", text),
        re.findall("[()]", unicodedata.normalize("NFKC", text)),
        quotes,
    )


def file_filter(generator):
    names = generator.sample(["Images (*.png *.jpg)", "All files (*)", "Text (*.txt;*.md)"], 2)
    return generator.choice([";;".join(names), f"{names[0]}|*.png;*.jpg|{names[1]}|*.*"])


def filter_outline(text):
    return [re.search(r"\(\*[^()]*\)$|^\*.*", part)[0] for part in re.split(r";;|\|", text)]


ALL = {
    "Markdown": (markdown, markdown_outline),
    "reST": (rest, rest_outline),
    "ICU": (message, message_outline),
    "label": (label, label_outline),
    "format": (formatted, format_outline),
    "filter": (file_filter, filter_outline),
}
