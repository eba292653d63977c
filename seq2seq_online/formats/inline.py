"""Inline codes of TMX and XLIFF as short tags in the text (`<g1>`, `</g1>`, `<x2/>`), and back."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from copy import deepcopy
from itertools import count
from typing import NamedTuple

from lxml import etree

from seq2seq_online.formats.units import Pair
from seq2seq_online.formats.xml_files import Element, name_of

_WRAPPERS = {"g", "pc", "hi", "mrk"}  # hold text; any other element holds native code or nothing
_STARTS = {"bpt", "bx", "sc", "sm"}
_ENDS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_ANNOTATIONS = {"mrk", "sm", "em"}
_TAG = re.compile(r"(</?[gx](\d+)/?>)")


class Code(NamedTuple):
    element: Element
    edge: str = ""  # "start" or "end" of a wrapper; "" for an element that stands whole


Part = str | Code


def flatten(element: Element, *, omit: Collection[str] = (), seal: bool = False) -> list[Part]:
    """An element's content as text and codes.

    Sentence marks vanish, and those whose `mid` is in `omit` take their text with them. With
    `seal`, a span marked as not to be translated is one code.
    """
    parts: list[Part] = [element.text or ""]
    for child in element:
        name, kind = name_of(child), child.get("mtype")
        sealed = seal and (kind == "protected" or child.get("translate") == "no")
        if not name or kind == "x-sdl-deleted" or (kind == "seg" and child.get("mid") in omit):
            pass
        elif kind in ("seg", "x-sdl-added"):
            parts += flatten(child, omit=omit, seal=seal)
        elif name in _WRAPPERS and not sealed:
            inside = flatten(child, omit=omit, seal=seal)
            parts += [Code(child, "start"), *inside, Code(child, "end")]
        else:
            parts.append(Code(child))
        parts.append(child.tail or "")
    return parts


def plain_text(parts: list[Part]) -> str:
    return "".join(part for part in parts if isinstance(part, str)).strip()


def tagged_pair(source: list[Part], target: list[Part]) -> Pair:
    """Both sides as text, where a code has the same number on each."""
    if len(source) == len(target) == 1:
        return Pair(plain_text(source), plain_text(target))
    numbers = _Numbers(plain_text(source) + plain_text(target))
    source_text = "".join(_render(source, numbers))
    if not any(_is_annotation(part) for part in source):  # a reviewer's comments are not output
        target = [part for part in target if not _is_annotation(part)]
    return Pair(source_text, "".join(_render(target, numbers)))


class Template:
    """A source segment as tagged text, which can give a translation the source's codes."""

    def __init__(self, source: Element) -> None:
        parts = flatten(source, seal=True)
        rendered = _render(parts, _Numbers(plain_text(parts)))
        self.text = "".join(rendered)
        self.has_text = bool(plain_text(parts))
        self._codes = {
            tag: part for tag, part in zip(rendered, parts, strict=True) if isinstance(part, Code)
        }
        self._spans = [(rendered[start], rendered[end]) for start, end in _spans(parts)]

    def accepts(self, translation: str) -> bool:
        """Whether each code is there once, starts before it ends, and wrappers do not cross."""
        if any(translation.count(tag) != 1 for tag in self._codes):
            return False
        spans = [(translation.index(start), translation.index(end)) for start, end in self._spans]
        paired = [span for span in spans if translation.startswith("<g", span[0])]
        return all(start < end for start, end in spans) and not any(
            _crosses(span, paired) for span in paired
        )

    def fill(self, target: Element, translation: str) -> None:
        """Makes an accepted translation the content of `target`."""
        target.text = None
        del target[:]
        parent = target
        pieces = _TAG.split(translation)
        del pieces[2::3]  # the numbers
        for piece in filter(None, pieces):
            code = self._codes.get(piece)
            if code is None and len(parent):
                parent[-1].tail = (parent[-1].tail or "") + piece
            elif code is None:
                parent.text = (parent.text or "") + piece
            elif code.edge == "start":
                parent = etree.SubElement(parent, code.element.tag, code.element.attrib)
            elif code.edge == "end":
                parent = parent.getparent()
            else:
                parent.append(deepcopy(code.element))
                parent[-1].tail = None


class _Numbers(dict[object, int]):
    """Numbers codes as they come, avoiding look-alikes in the text, such as OmegaT's `<g1>`."""

    def __init__(self, text: str) -> None:
        taken = {digits for _, digits in _TAG.findall(text)}
        self._free = (number for number in count(1) if str(number) not in taken)

    def __missing__(self, key: object) -> int:
        return self.setdefault(key, next(self._free))


def _render(parts: list[Part], numbers: _Numbers) -> list[str]:
    """Each part as text. Native pairs that overlap become single tags, so that tags always nest."""
    spans = list(_spans(parts))
    wrappers = [span for span in spans if _is_wrapper(parts[span[0]])]
    ends = dict(span for span in spans if span in wrappers or not _crosses(span, spans))
    rendered = [part if isinstance(part, str) else "" for part in parts]
    seen: Counter[object] = Counter()
    for index, part in enumerate(parts):
        if isinstance(part, Code) and not rendered[index]:
            key = _identity(part.element)
            seen[key] += 1
            number = numbers[key, seen[key]]
            if index in ends:
                rendered[index], rendered[ends[index]] = f"<g{number}>", f"</g{number}>"
            else:
                rendered[index] = f"<x{number}/>"
    return rendered


def _spans(parts: list[Part]) -> Iterator[tuple[int, int]]:
    """The positions of each start and its end."""
    starts: dict[object, list[int]] = {}
    for index, part in enumerate(parts):
        if isinstance(part, Code):
            name = name_of(part.element)
            link = _first(part.element, "startRef", "rid", "i", "id")
            waiting = starts.setdefault((_ENDS.get(name, name), link), [])
            if part.edge == "start" or name in _STARTS:
                waiting.append(index)
            elif waiting and (part.edge == "end" or name in _ENDS):
                yield waiting.pop(), index


def _crosses(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    start, end = span
    return any(a < start < b < end or start < a < end < b for a, b in others)


def _identity(element: Element) -> tuple[str, str]:
    """What a code shares with its counterpart on the other side."""
    name = name_of(element)
    native = "" if name in _WRAPPERS else element.text
    return name, _first(element, "id", "x", "startRef") or native or _first(element, "i", "rid")


def _first(element: Element, *attributes: str) -> str:
    return next(filter(None, map(element.get, attributes)), "")


def _is_wrapper(part: Part) -> bool:
    return isinstance(part, Code) and bool(part.edge)


def _is_annotation(part: Part) -> bool:
    return isinstance(part, Code) and name_of(part.element) in _ANNOTATIONS
