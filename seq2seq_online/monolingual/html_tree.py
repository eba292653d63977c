"""The elements of a page, ended where a browser ends them. Nothing is moved or made up."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from seq2seq_online.formats.splicing import Limits
from seq2seq_online.monolingual.html_tokens import FOREIGN, Token, tokens


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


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
    for token in tokens(content, start, end, is_xml, limits):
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
        if index and (tag.name in BLOCKS or tag.name in FOREIGN or not crosses_block):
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
            if element.name not in FOREIGN:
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
