"""An XLIFF source as tagged text, which gives a translation the source's inline codes.

`Press <g id="7">OK</g>` has the text `Press <g1>OK</g1>`, and `fill` turns `Pulse <g1>OK</g1>` back
into elements. Unlike other markup, native pairs may overlap, and some codes must keep their order.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import pairwise

from lxml import etree

from seq2seq_online.formats.inline import Code, Part, code_pairs, crossing, plain_text, tagged
from seq2seq_online.formats.units import TAG, miscounted
from seq2seq_online.formats.xml_files import Element, name_of


class Template:
    def __init__(self, parts: list[Part]) -> None:
        tags = tagged(parts)
        self.parts = parts
        self.text = "".join(tags)
        self.has_text = bool(plain_text(parts))
        self.codes = {
            tag: part for tag, part in zip(tags, parts, strict=True) if isinstance(part, Code)
        }
        self.subflows: dict[Element, Template] = {}  # by each `sub` of a code that is translated
        self._pairs = [(tags[start], tags[end]) for start, end in code_pairs(parts)]
        self._protected = [  # with the text that they hold, unless it is marked to be translated
            "".join(tags[start : end + 1])
            for start, end in code_pairs(parts)
            if self.codes[tags[start]].element.get("translate") == "no"
            and end - start == 2
            and tags[start + 1] in self.codes
        ]

    def with_subflows(self) -> Iterator["Template"]:
        """Itself if it has text, and then each text inside its codes."""
        if self.has_text:
            yield self
        for subflow in self.subflows.values():
            yield from subflow.with_subflows()

    def meanings(self) -> dict[str, str]:
        """What each tag stands for, as far as the file says."""
        return {tag: meaning for tag, code in self.codes.items() if (meaning := _meaning(code))}

    def fault(self, translation: str) -> str:
        """Why the file cannot hold this translation, or ""."""
        if fault := miscounted(translation, self.codes):
            return fault
        at = {tag: position for position, tag in enumerate(TAG.findall(translation))}
        nested = [
            (at[start], at[end])
            for start, end in self._pairs
            if start.startswith("<g") or self.codes[start].edge
        ]
        if any(at[start] > at[end] for start, end in self._pairs) or crossing(nested):
            return "The file needs the source's tags well nested, each start before its end."
        fixed = [tag for tag, code in self.codes.items() if code.fixed]
        for before, after in pairwise(fixed):
            if at[before] > at[after] and not _starts_sequence(self.codes[after]):
                return f"The file needs these tags in the source's order: {before} {after}"
        for run in self._protected:
            if run not in translation:
                return f"The file needs these tags together, since they protect a text: {run}"
        return ""

    def fill(self, target: Element, translations: Mapping["Template", str]) -> None:
        """Makes its translation, which has no fault, the content of `target`."""
        target.text = None
        del target[:]
        parent, texts = target, []
        for piece in TAG.split(translations.get(self, self.text)):
            code = self.codes.get(piece)
            if code is None or code.text:
                texts.append(code.text if code else piece)
                continue
            _append(parent, "".join(texts))
            texts.clear()
            if code.edge == "start":
                parent = etree.SubElement(parent, code.element.tag, code.element.attrib)
            elif code.edge == "end":
                parent = parent.getparent()
            else:
                parent.append(self._copy(code.element, translations))
        _append(parent, "".join(texts))

    def _copy(self, element: Element, translations: Mapping["Template", str]) -> Element:
        copy = deepcopy(element)
        copy.tail = None
        for child, copied in zip(element, list(copy), strict=True):
            if child in self.subflows:
                self.subflows[child].fill(copied, translations)
        return copy


def _meaning(code: Code) -> str:
    element, edge = code.element, code.edge.title()  # as in `dispStart` and `dataRefEnd`
    stated = (element.get(name) for name in ("equiv-text", f"disp{edge}", f"equiv{edge}"))
    native = "" if code.edge else "".join(element.itertext())
    if reference := element.get(f"dataRef{edge}"):
        path = "ancestor::*/*[local-name()='originalData']/*[@id=$id]"
        native = element.xpath(f"string({path})", id=reference)
    return str(next(filter(None, (*stated, code.text, native, element.get("ctype"))), ""))


def _starts_sequence(code: Code) -> bool:
    is_end = code.edge == "end" or name_of(code.element) == "ec"
    return code.element.get("canReorder") == "firstNo" and not is_end


def _append(parent: Element, text: str) -> None:
    last = next(parent.iterchildren(reversed=True), None)
    if last is None:
        parent.text = text or None
    else:
        last.tail = text or None
