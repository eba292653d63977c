"""Between a sentence as HTML spells it and as a reader sees it."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html.entities import html5

from seq2seq_online.formats.kinds import NOT_IN_XML
from seq2seq_online.formats.splicing import Extent, spliced
from seq2seq_online.monolingual.html_syntax import Token
from seq2seq_online.monolingual.markup import Markup, tagged, untagged
from seq2seq_online.monolingual.outline import Text

_SPACE = " \t\r\n\f"  # a no-break space is a character like any other
_SPACES = re.compile(f"[{_SPACE}]+")
_ENTITY = re.compile(r"&([A-Za-z][\w.-]*+;)")
_LONG_NUMBER = re.compile(r"&#0*+([0-9]{1,8})[0-9]*")


def unescaped(spelt: str) -> str:
    """Without soft hyphens, which would hide a word from the model."""
    # Python refuses to read a number of thousands of digits.
    return html.unescape(_LONG_NUMBER.sub(r"&#\1", spelt)).replace("\xad", "")


def characters(content: str, token: Token) -> Iterator[str | Markup]:
    """An entity that HTML does not define, such as `&product;`, is a code."""
    if token.kind == "cdata":
        yield content[token.start + len("<![CDATA[") : token.end - len("]]>")]
        return
    at = token.start
    for found in _ENTITY.finditer(content, at, token.end):
        if found[1] not in html5:
            yield from (unescaped(content[at : found.start()]), Markup(*found.span()))
            at = found.end()
    yield unescaped(content[at : token.end])


def trimmed(content: str, start: int, end: int) -> Extent:
    spelt = content[start:end]
    return end - len(spelt.lstrip(_SPACE)), start + len(spelt.rstrip(_SPACE))


@dataclass
class Sentence:
    """It is gathered part by part, and then spells its translation."""

    content: str
    is_xml: bool
    quote: str = ""  # that an attribute has
    around: tuple[str, str] = ("", "")  # what a translation needs that the source did without
    parts: list[str | Markup] = field(default_factory=list)
    inner: list[Text] = field(default_factory=list)  # that lie in its markup, as an `alt` does
    loose: list[Markup] = field(default_factory=list)  # tags that do not pair up in it
    dropped: list[Extent] = field(default_factory=list)  # from its markup, once it is translated
    _codes: dict[str, Markup] = field(default_factory=dict)

    def text(self, start: int, end: int, role: str = "") -> Text:
        spaced, self._codes = tagged(_collapsed(self.parts))
        value = spaced.strip(" ")
        # A space at either end, as in `<b>bold </b>`, may be all that parts it from what is next.
        before, after = " " * spaced.startswith(" "), " " * spaced.endswith(" ")
        self.around = self.around[0] + before, after + self.around[1]
        self.inner.sort(key=lambda text: text.start)
        markup = {tag: self.content[code.start : code.end] for tag, code in self._codes.items()}
        return Text(start, end, value, self._spelt, markup, role)

    def _spelt(self, translation: str) -> str:
        if NOT_IN_XML.search(translation):
            raise ValueError("A page cannot hold control characters.")
        parts, loose = untagged(translation, self._codes), set(self.loose)
        if [part for part in parts if part in loose] != self.loose:
            raise ValueError("The file needs the tags that have no partner in the source's order.")
        spelt = (self._markup(p) if isinstance(p, Markup) else self._escaped(p) for p in parts)
        return "".join(spelt).join(self.around)

    def _markup(self, code: Markup) -> str:
        span = code.start, code.end
        first, last = (bisect_left(self.inner, at, key=lambda text: text.start) for at in span)
        splices = [each for text in self.inner[first:last] for each in text.splices()]
        first, last = (bisect_left(self.dropped, (at, at)) for at in span)
        splices += [(start, end, "") for start, end in self.dropped[first:last]]
        return spliced(self.content, splices, span)

    def _escaped(self, text: str) -> str:
        text = html.escape(text, quote=False).replace("\xa0", "&#160;" if self.is_xml else "&nbsp;")
        if self.quote:
            text = text.replace(self.quote, "&quot;" if self.quote == '"' else "&#39;")
        return re.sub(r"\{(?=[{%#]|\Z)", "&#123;", text)  # or it could start a template's code


def _collapsed(parts: Sequence[str | Markup]) -> list[str | Markup]:
    """White space as it is shown: one space, which is put outside the tags that it touches."""
    result, starts, is_spaced = list[str | Markup](), list[Markup](), False
    for part in parts:
        if isinstance(part, Markup) and part.edge == "start":
            starts.append(part)
            continue
        if isinstance(part, Markup) and part.edge == "end" and not starts:
            result.append(part)
            continue
        spaced = _SPACES.sub(" ", part) if isinstance(part, str) else ""
        is_spaced |= spaced.startswith(" ")
        if shown := spaced.strip(" ") if isinstance(part, str) else part:
            result += [" " * is_spaced, *starts, shown]
            starts, is_spaced = [], spaced.endswith(" ")
    return [*result, " " * is_spaced]
