"""Inline codes of TMX and XLIFF as short tags in the text: `<g1>`, `</g1>` and `<x2/>`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from seq2seq_online.formats.units import Pair, free_numbers
from seq2seq_online.formats.xml_files import Element, name_of

_WRAPPERS = {"g", "pc", "hi", "mrk"}  # hold text; any other element holds native code or nothing
_STARTS = {"bpt", "bx", "sc", "sm"}
_ENDS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_ANNOTATIONS = {"mrk", "sm", "em"}

Ends = tuple[int, int]  # the positions, among the parts, of a start and its end


class Code(NamedTuple):
    element: Element
    edge: str = ""  # "start" or "end" of a wrapper; "" for an element that stands whole
    text: str = ""  # if the file has this text, and `element` only says what it stands for
    fixed: bool = False  # it must keep its place among the other such codes


Part = str | Code


def flatten(element: Element, *, omit: Collection[str] = (), seal: bool = False) -> list[Part]:
    """An element's content as text and codes.

    Sentence marks vanish, and those whose `mid` is in `omit` take their text with them. With
    `seal`, a `mrk` that is not to be translated is one code.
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
    numbers = _numbers(plain_text(source) + plain_text(target))
    source_text = "".join(_render(source, numbers))
    if not any(_is_annotation(part) for part in source):  # a reviewer's comments are not output
        target = [part for part in target if not _is_annotation(part)]
    return Pair(source_text, "".join(_render(target, numbers)))


def tagged(parts: list[Part]) -> list[str]:
    """Each part as text."""
    return _render(parts, _numbers(plain_text(parts)))


def code_pairs(parts: list[Part]) -> Iterator[Ends]:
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


def crossing(found: list[Ends]) -> set[int]:
    """The starts of the pairs that overlap another without nesting."""
    end_of, start_of = dict(found), {end: start for start, end in found}
    crossed, opened, unmarked = set(), [], []
    for position in sorted([*end_of, *start_of]):
        if position in end_of:
            opened.append(position)
            unmarked.append(position)
            continue
        start = start_of[position]
        while end_of[opened[-1]] < position:
            opened.pop()
        if opened[-1] != start:  # one that began inside it goes on
            crossed.add(start)
        while unmarked and unmarked[-1] >= start:
            if end_of[later := unmarked.pop()] > position:
                crossed.add(later)
    return crossed


def identity(element: Element) -> tuple[str, str]:
    """What a code shares with its counterpart on the other side."""
    name = name_of(element)
    native = "" if name in _WRAPPERS else element.text
    return name, _first(element, "id", "x", "startRef") or native or _first(element, "i", "rid")


def _numbers(text: str) -> dict[object, int]:
    """Gives a code the next free number when it is first looked up."""
    return defaultdict(partial(next, free_numbers(text)))


def _render(parts: list[Part], numbers: dict[object, int]) -> list[str]:
    """Native pairs that overlap become single tags, so that tags always nest.

    A code that may not be reordered is `<x1>`: the model keeps tags that lack an end in order.
    """
    codes = {index: part for index, part in enumerate(parts) if isinstance(part, Code)}
    rendered = [part if isinstance(part, str) else "" for part in parts]
    if not codes:
        return rendered
    found = list(code_pairs(parts))
    crossed = crossing(found)
    ends = {
        start: end
        for start, end in found
        if not codes[start].fixed and (codes[start].edge or start not in crossed)
    }
    seen: Counter[object] = Counter()
    for index, code in codes.items():
        if not rendered[index]:
            key = identity(code.element)
            seen[key] += 1
            number = numbers[key, seen[key]]
            if index in ends:
                rendered[index], rendered[ends[index]] = f"<g{number}>", f"</g{number}>"
            else:
                rendered[index] = f"<x{number}>" if code.fixed else f"<x{number}/>"
    return rendered


def _first(element: Element, *attributes: str) -> str:
    return next(filter(None, map(element.get, attributes)), "")


def _is_annotation(part: Part) -> bool:
    return isinstance(part, Code) and name_of(part.element) in _ANNOTATIONS
