"""TMX 1.1 to 1.4, read and written a unit at a time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from lxml import etree

from seq2seq_online.files import write_packed
from seq2seq_online.formats.contexts import first_context, key_in
from seq2seq_online.formats.inline import Code, Part, flatten, plain_text, tagged_pair
from seq2seq_online.formats.languages import best_matches
from seq2seq_online.formats.marks import is_stand_in, judged
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Translation, Unit
from seq2seq_online.formats.xml_files import XML_LANG, Element, name_of, stream

_best_matches = lru_cache(maxsize=256)(best_matches)  # most units have the same codes

# Not x-context-pre and x-context-post, which hold the neighbouring sentences.
_CONTEXT_PROPERTIES = ("x-context", "x-po-msgctxt", "x-msgctxt", "x-resname", "x-key")

_TOOL = "seq2seq-online"
_CODE = re.compile(r"(</?g[0-9]+>|<x[0-9]+/?>)")
_SHAPES = {
    **dict.fromkeys(["bpt", "begin"], "<g{}>"),
    **dict.fromkeys(["ept", "end"], "</g{}>"),
    "ph": "<x{}/>",
    "x-fixed": "<x{}>",
}


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    is_ours = None
    for unit, place in stream(path, ("tmx",), ("tu",)):
        if is_ours is None:
            is_ours = unit.getroottree().find(f"header[@creationtool='{_TOOL}']") is not None
        variants = list(unit.iterchildren("{*}tuv"))
        codes = tuple(tuv.get(XML_LANG) or tuv.get("lang") or "?" for tuv in variants)
        matches = _best_matches(codes, languages)
        if not all(matches):
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: has {', '.join(codes) or 'none'}")
            continue
        source, target = (_first_text([variants[i] for i in side], is_ours) for side in matches)
        if source and target:
            pair = tagged_pair(source, target)
            changed = last_change([unit, *(variants[i] for i in matches[1])])
            if is_stand_in(pair.target, pair.source):  # a unit can be read in either direction
                yield Skip(Reason.MARK, place)
            else:
                yield judged(Record(*pair, _context(unit, pair.source), changed), place)
        else:
            yield Skip(Reason.UNTRANSLATED if source else Reason.NO_TEXT, place)


def write(pairs: Iterable[Translation], path: Path, languages: Languages) -> None:
    header = {
        "creationtool": _TOOL,
        "creationtoolversion": "1",
        "segtype": "sentence",
        "o-tmf": "none",
        "adminlang": "en",
        "srclang": languages[0].replace("_", "-"),
        "datatype": "plaintext",
    }
    with write_packed(path) as file, etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write("\n", etree.Element("header", header), "\n")
            with xml.element("body"):
                for pair in pairs:
                    unit = etree.Element("tu")
                    if pair.context:
                        etree.SubElement(unit, "prop", type="x-context").text = pair.context
                    for language, text in zip(languages, pair[:2], strict=True):
                        variant = etree.SubElement(
                            unit, "tuv", {XML_LANG: language.replace("_", "-")}
                        )
                        variant.append(_segment(text))
                    xml.write("\n", unit)
                xml.write("\n")


def _context(unit: Element, source: str) -> str:
    # Types are compared exactly: Trados's x-Context holds hashes of the neighbouring sentences.
    found = {prop.get("type"): prop.text for prop in unit.iter("{*}prop")}
    named = [*map(found.get, _CONTEXT_PROPERTIES), key_in(found.get("id") or "")]  # OmegaT's
    return first_context(named, source)


def last_change(elements: list[Element]) -> float | None:
    """The latest valid date on a unit or its targets. One that was never changed has its birth."""
    times = []
    for element in elements:
        if stamp := element.get("changedate") or element.get("creationdate"):
            with suppress(ValueError):
                date = datetime.fromisoformat(stamp.strip())
                times.append(date.replace(tzinfo=date.tzinfo or UTC).timestamp())
    return max(times, default=None)


def _first_text(variants: list[Element], is_ours: bool) -> list[Part]:
    segments = (flatten(seg) for variant in variants for seg in variant.iterchildren("{*}seg"))
    return next(filter(plain_text, map(_as_written, segments) if is_ours else segments), [])


def _segment(text: str) -> Element:
    """Tags become inline codes, whose `x` is the tag's number and ties the two sides."""
    segment = etree.Element("seg")
    segment.text, *pieces = _CODE.split(text)
    unclosed: dict[str, list[Element]] = {}
    for index, (tag, after) in enumerate(zip(pieces[::2], pieces[1::2], strict=True), 1):
        number = tag.strip("</gx>")
        if tag == f"<x{number}/>":
            code = etree.SubElement(segment, "ph", x=number)
        elif tag == f"<x{number}>":
            code = etree.SubElement(segment, "ph", x=number, type="x-fixed")
        elif tag == f"<g{number}>":
            code = etree.SubElement(segment, "it", pos="begin", x=number)  # until its end comes
            unclosed.setdefault(number, []).append(code)
        elif unclosed.get(number):
            start = unclosed[number].pop()
            start.tag = "bpt"
            del start.attrib["pos"]
            start.set("i", str(index))
            code = etree.SubElement(segment, "ept", i=str(index))
        else:
            code = etree.SubElement(segment, "it", pos="end", x=number)
        code.tail = after
    return segment


def _as_written(parts: list[Part]) -> list[Part]:
    """The text that `_segment` was given, with its own numbers, unless codes were added since."""
    texts = []
    numbers: dict[str | None, str] = {}  # by `i`, which is all that an `ept` has
    for part in parts:
        if not isinstance(part, Code):
            texts.append(part)
            continue
        code = part.element
        number = numbers[code.get("i")] = code.get("x") or numbers.get(code.get("i"), "")
        shape = _SHAPES.get(code.get("pos") or code.get("type") or name_of(code))
        if not shape or not number.isdecimal() or code.text:
            return parts
        texts.append(shape.format(number))
    return ["".join(texts)]
