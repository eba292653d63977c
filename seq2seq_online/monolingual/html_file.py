"""HTML and XHTML, whole or in part: its blocks, their sentences, and the attributes that show."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

import webencodings

from seq2seq_online.formats.splicing import Extent, Limits, broken
from seq2seq_online.monolingual import html_languages
from seq2seq_online.monolingual.html_languages import base, inside, marks
from seq2seq_online.monolingual.html_syntax import (
    BLOCKS,
    VOID,
    Element,
    Token,
    names,
    text_tokens,
    tree,
)
from seq2seq_online.monolingual.html_text import Sentence, characters, trimmed, unescaped
from seq2seq_online.monolingual.markup import Markup
from seq2seq_online.monolingual.outline import Node, Outline, Text

UNENCODABLE = "xmlcharrefreplace"

_VERBATIM = names("pre code kbd samp var tt listing xmp textarea svg math")
_CONTROLS = names("a button label")  # side by side, as in a menu, they make no sentence
_SHOWN = names(
    "title alt placeholder aria-label aria-description aria-placeholder aria-roledescription "
    "aria-valuetext"
)
_SHOWN_IN = {"option": "label", "optgroup": "label", "track": "label", "th": "abbr"}
_META_TEXT = re.compile("description|keywords|(?:og|twitter):(?:title|description|image:alt)")
_CHARSET = re.compile(
    rb"(?is)<!--.*?(?:-->|\Z)"
    rb"""|(?:<\?xml\s[^<>]*?encoding|<meta\s[^<>]*?charset)\s*=\s*["']?\s*([\w:.-]+)"""
)

Item = Element | Token


def encoding(raw: bytes) -> str:
    """As a browser reads its label, for which Latin-1 is Windows-1252 and UTF-16 is UTF-8."""
    labels = (found[1].decode() for found in _CHARSET.finditer(raw, 0, 65536) if found[1])
    if known := next(filter(None, map(webencodings.lookup, labels)), None):
        return "UTF-8" if known.name.startswith("utf-") else str(known.codec_info.name)
    # A browser would have to guess the encoding of such a page, so it stays ASCII.
    return "ASCII" if raw.isascii() and re.search(rb"(?i)<html[\s>]", raw) else "UTF-8"


def parse(content: str, path: Path) -> Outline:
    limits, is_xhtml = Limits(content, path), path.suffix.lower() == ".xhtml"
    is_xml = is_xhtml or content.startswith("<?xml")
    root = tree(content, 0, len(content), is_xml, limits)
    if is_xhtml and content.strip():
        _check_well_formed(content, path)
    language = html_languages.page_language(content, root)
    reader = _Reader(content, is_xml, language, limits)
    nodes = list(reader.nodes(root.children, True))
    whole = Node("", 0, len(content), [], nodes, keyed=False, vacant=not content.strip())
    declarations = html_languages.Declarations(root)
    return Outline(whole, language, tuple(reader.language_at), declarations=declarations)


def blocks(content: str, start: int, end: int, limits: Limits) -> list[Node]:
    """Of a fragment inside another kind of file. Its tags need not be closed, or opened."""
    root = tree(content, start, end, False, limits)
    return list(_Reader(content, False, "", limits).nodes(root.children, True))


def _check_well_formed(content: str, path: Path) -> None:
    parser = expat.ParserCreate()
    parser.UseForeignDTD()  # allows `&nbsp;`; nothing is fetched
    parser.DefaultHandler = lambda data: None  # with one, entities are not expanded
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise broken(path, error.lineno, "XHTML", expat.ErrorString(error.code)) from None


class _Reader:
    """`is_on` says whether the text at that place is to be translated."""

    def __init__(self, content: str, is_xml: bool, language: str, limits: Limits) -> None:
        self._content, self._is_xml, self._limits = content, is_xml, limits
        self._language = base(language)
        self._said: dict[Element, bool] = {}
        self.language_at: list[Extent] = []

    def nodes(self, items: list[Item], is_on: bool) -> Iterator[Node]:
        run = list[Item]()
        for item in items:
            if isinstance(item, Element) and item.is_block:
                yield from self._run(run, is_on)
                yield self._block(item, is_on)
            elif isinstance(item, Token) and (item.kind == "statement" or item.name in BLOCKS):
                yield from self._run(run, is_on)
                yield Node(f"/{item.name}", item.start, item.end)
            elif item.name == "br" and self._ends_in_break(run):
                yield from self._run([*run, item], is_on)
            else:
                run.append(item)
                continue
            run = []
        yield from self._run(run, is_on)

    def _ends_in_break(self, run: list[Item]) -> bool:
        return [item.name for item in run[-2:] if not self._is_blank(item)][-1:] == ["br"]

    def _block(self, element: Element, is_on: bool) -> Node:
        texts, is_on = self._enter(element, is_on)
        kind = element.get("name") or element.get("property") if element.name == "meta" else ""
        node = Node(kind or element.name, element.start, element.end, texts, keyed=False)
        if element.name == "option":
            node.texts[:0] = self._option(element) if is_on else []
        else:
            node.children = list(self.nodes(element.children, is_on))
        return node

    def _option(self, element: Element) -> list[Text]:
        """Without a value, it sends its text. A translation so gains the source's as its value."""
        children = element.children
        if "value" in element.tag.attributes:
            return self._texts_of(children, True)
        first = children[0] if len(children) == 1 else None
        if not isinstance(first, Token) or first.kind != "text":
            return []
        start, end = trimmed(self._content, first.start, first.end)
        sent = re.sub("[ \t\r\n\f]+", " ", self._content[start:end]).replace('"', "&quot;")
        at = element.tag.end - 1
        opening = f' value="{sent}"{self._content[at:start]}'
        sentence = Sentence(self._content, self._is_xml, around=(opening, ""))
        self._gather(first._replace(start=start, end=end), sentence)
        return [sentence.text(at, end)] if sent else []

    def _run(self, run: list[Item], is_on: bool) -> Iterator[Node]:
        """What lies between two blocks."""
        shown = [item for item in run if not self._is_blank(item)]
        if not shown:
            return
        saying = [item for item in shown if self._says_something(item)]
        if len(saying) > 1 and all(_is_control(item) for item in saying):
            for item in shown:
                yield from self._run([item], is_on)
            return
        span = trimmed(self._content, shown[0].start, shown[-1].end)
        if len(shown) == 1 and isinstance(shown[0], Element) and self._is_menu(shown[0]):
            yield self._block(shown[0], is_on)
        else:
            yield Node("text", *span, self._sentence(run, is_on))

    def _is_menu(self, element: Element) -> bool:
        saying = [child for child in element.children if self._says_something(child)]
        return len(saying) > 1 and all(map(_is_control, saying))

    def _sentence(self, run: list[Item], is_on: bool) -> list[Text]:
        """Its text, and then the others. Icons at its ends and tags round it stay outside."""
        places = [index for index, item in enumerate(run) if self._is_in_sentence(item)]
        has_words = is_on and any(map(self._says_something, run))
        core = run[places[0] : places[-1] + 1] if has_words else []
        if len(core) == 1 and isinstance(core[0], Element):
            texts, is_on_inside = self._enter(core[0], is_on)
            texts[:0] = self._texts_of(core[0].children, is_on_inside)
        elif core:
            sentence = Sentence(self._content, self._is_xml)
            start, end = trimmed(self._content, core[0].start, core[-1].end)
            for item in core:
                if isinstance(item, Token):
                    item = item._replace(start=max(start, item.start), end=min(end, item.end))
                self._gather(item, sentence)
            texts = [sentence.text(start, end), *sentence.inner]
        else:
            texts = []
        for item in [*run[: places[0]], *run[places[-1] + 1 :]] if core else run:
            if isinstance(item, Element):
                own, is_on_inside = self._enter(item, is_on)
                texts += own + self._texts_of(item.children, is_on_inside)
        return texts

    def _texts_of(self, items: list[Item], is_on: bool) -> list[Text]:
        nodes = list(self.nodes(items, is_on))
        return [text for node in nodes for each in node.walk() for text in each.texts]

    def _gather(self, item: Item, sentence: Sentence) -> None:
        if isinstance(item, Token):
            if item.kind in ("text", "cdata"):
                for part in characters(self._content, item):
                    self._limits.count(item.start)
                    sentence.parts.append(part)
            else:
                sentence.parts.append(code := Markup(item.start, item.end))
                sentence.loose += [code] * (item.kind in ("end", "statement"))
            return
        texts, is_on = self._enter(item, True)
        sentence.inner += texts
        if not (is_on and self._says_something(item)):
            sentence.parts.append(code := Markup(item.start, item.end))
            sentence.loose += [code] * _is_left_open(item)
            sentence.inner += self._texts_of(item.children, is_on)
            return
        # It would name the source's language. Without it, the page's applies.
        sentence.dropped += [(mark.start, mark.end) for mark in marks(item)]
        edge = "start" if item.closing else ""
        sentence.parts.append(code := Markup(item.start, item.tag.end, edge))
        sentence.loose += [code] * (not item.closing)
        for child in item.children:
            self._gather(child, sentence)
        if item.closing:
            sentence.parts.append(Markup(item.closing.start, item.end, "end"))

    def _enter(self, element: Element, is_on: bool) -> tuple[list[Text], bool]:
        """The texts of its attributes, and whether its content is translated."""
        if not element.tag.attributes:
            return [], is_on and element.name not in _VERBATIM
        asked, languages = element.get("translate"), marks(element)
        is_foreign = any(base(mark.value) != self._language for mark in languages)
        is_refused = asked == "no" or "notranslate" in element.get("class").split()
        if asked != "yes" and (is_refused or is_foreign or not is_on):
            return [], False
        self.language_at += map(inside, languages)
        shown = (name for name in element.tag.attributes if _is_shown(name, element))
        texts = [text for name in shown for text in self._attribute(element, name)]
        return texts, asked == "yes" or element.name not in _VERBATIM

    def _attribute(self, element: Element, name: str) -> list[Text]:
        attribute = element.tag.attributes[name]
        if not attribute.value.strip():
            return []
        added = "" if attribute.quote else '"'
        sentence = Sentence(self._content, self._is_xml, attribute.quote or added, (added, added))
        for token in text_tokens(self._content, *inside(attribute), self._limits):
            self._gather(token, sentence)
        return [sentence.text(*inside(attribute), name)]

    def _is_blank(self, item: Item) -> bool:
        if isinstance(item, Element) or item.kind != "text":
            return isinstance(item, Token) and item.kind == "hidden"
        return not self._content[item.start : item.end].strip()

    def _is_in_sentence(self, item: Item) -> bool:
        is_text = isinstance(item, Token) and item.kind == "text"
        return not self._is_blank(item) if is_text else self._says_something(item)

    def _says_something(self, item: Item) -> bool:
        """Not an icon, a bullet or the `¶` of a heading."""
        if isinstance(item, Token):
            spelt = self._content[item.start : item.end] if item.kind in ("text", "cdata") else ""
            return item.kind == "value" or bool(re.search(r"\w", unescaped(spelt)))
        if item not in self._said:
            says = item.name in _VERBATIM or any(map(self._says_something, item.children))
            self._said[item] = says and item.name not in ("svg", "textarea")
        return self._said[item]


def _is_control(item: Item) -> bool:
    return isinstance(item, Element) and (item.name in _CONTROLS or "-" in item.name)


def _is_left_open(element: Element) -> bool:
    return not (element.closing or element.tag.is_empty or element.name in VOID)


def _is_shown(attribute: str, element: Element) -> bool:
    if (element.name, attribute) == ("meta", "content"):
        return bool(_META_TEXT.fullmatch(element.get("name") or element.get("property")))
    if (element.name, attribute) == ("input", "value"):
        is_sent = "name" in element.tag.attributes  # a server may look at it
        kind = element.get("type")
        return kind in ("button", "reset") or (kind == "submit" and not is_sent)
    if element.name in ("link", "style"):  # there, `title` names a set of style sheets
        return False
    return attribute in _SHOWN or attribute == _SHOWN_IN.get(element.name)
