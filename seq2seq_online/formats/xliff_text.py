"""What XLIFF's rules make of a segment's content: protected text, fixed codes and indentation."""

import re
import unicodedata
from itertools import groupby

from lxml import etree

from seq2seq_online.formats.inline import Code, Part
from seq2seq_online.formats.xml_files import Element, name_of

OpenMarks = dict[str, bool]  # by the id of each `sm` that has not ended: whether it protects

_WHITE_SPACE = re.compile(r"[ \t\r\n]+")
_PHRASE_NAME = r"(?:[1-9]\d*|[biu_^]{1,4})"
_PHRASE_CODE = re.compile(rf"(\{{{_PHRASE_NAME}>|<{_PHRASE_NAME}\}}|\{{(?:[1-9]\d*|j)\}})")
_PROTECTED_TEXT = etree.Element("protected")


def follow_mark(marks: OpenMarks, element: Element) -> None:
    """Notes an `sm` or an `em`. What lies between them may span segments."""
    if name_of(element) == "sm" and element.get("translate"):
        marks[element.get("id", "")] = element.get("translate") == "no"
    elif name_of(element) == "em":
        marks.pop(element.get("startRef", ""), None)


def with_protection(parts: list[Part], marks: OpenMarks) -> list[Part]:
    """Text between `sm translate="no"` and its `em` becomes a code."""
    marks, result = dict(marks), []
    for part in parts:
        if isinstance(part, Code):
            follow_mark(marks, part.element)
        elif part and next(reversed(marks.values()), False):
            part = Code(_PROTECTED_TEXT, text=part)
        result.append(part)
    return result


def is_protected(part: Part) -> bool:
    return isinstance(part, Code) and (
        part.element is _PROTECTED_TEXT or (name_of(part.element) == "mrk" and not part.edge)
    )


def with_fixed_order(parts: list[Part]) -> list[Part]:
    """Marks the codes that `canReorder` ties to each other."""
    tied = {
        part.element
        for part in parts
        if isinstance(part, Code) and part.element.get("canReorder") in ("no", "firstNo")
    }
    if len(tied) < 2:
        return parts
    return [
        part._replace(fixed=True) if isinstance(part, Code) and part.element in tied else part
        for part in parts
    ]


def with_phrase_codes(parts: list[Part]) -> list[Part]:
    """Phrase spells its codes as text: `{1>` and `<1}` for a pair, and `{2}`."""
    result: list[Part] = []
    for part in parts:
        if isinstance(part, Code):
            result.append(part)
            continue
        for index, piece in enumerate(_PHRASE_CODE.split(part)):
            result.append(_phrase_code(piece) if index % 2 else piece)
    return result


def unindented(parts: list[Part]) -> list[Part]:
    """A line break before indentation is the layout of the XML, and stands for a space.

    Other breaks stay, since many tools write a message's own without `xml:space`. So does the
    white space at both ends, which a translation is given back.
    """
    joined: list[Part] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        pieces = list(run)
        joined += ["".join(map(str, pieces))] if is_text else pieces
    return [
        _unwrapped(part, index == 0, index == len(joined) - 1) if isinstance(part, str) else part
        for index, part in enumerate(joined)
    ]


def _unwrapped(text: str, is_first: bool, is_last: bool) -> str:
    def replacement(space: re.Match[str]) -> str:
        start, end = space.span()
        is_outer = (is_first and start == 0) or (is_last and end == len(text))
        if is_outer or space[0].count("\n") != 1 or space[0].endswith("\n"):
            return space[0]
        return "" if _is_unspaced(text[start - 1 : start], text[end : end + 1]) else " "

    return _WHITE_SPACE.sub(replacement, text) if "\n" in text else text


def _is_unspaced(*neighbours: str) -> bool:
    """Chinese and Japanese wrap anywhere, and have no spaces. Korean is as wide, and has them."""
    return all(
        character
        and unicodedata.east_asian_width(character) in "WF"
        and not unicodedata.name(character, "").startswith("HANGUL")
        for character in neighbours
    )


def _phrase_code(text: str) -> Code:
    name = "bx" if text.endswith(">") else "ex" if text.startswith("<") else "x"
    return Code(etree.Element(name, id=text[1:-1]), text=text)
