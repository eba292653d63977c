"""The limits that an XLIFF file sets on the length of a translation."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from seq2seq_online.formats.inline import flatten
from seq2seq_online.formats.xliff_states import MEMOQ
from seq2seq_online.formats.xliff_units import TransUnit, inherited
from seq2seq_online.formats.xml_files import Element

_SIZES = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}"
_ENCODINGS = {"xliff:utf8": "UTF-8", "xliff:utf16": "UTF-16LE", "xliff:utf32": "UTF-32LE"}


class Limit(NamedTuple):
    most: int
    encoding: str = ""  # whose bytes are counted; "" counts characters


class Sizes:
    """Of one document. What many units share is looked up once."""

    def __init__(self) -> None:
        self._profiles, self._whole_length = cache(_profiles), cache(_whole_length)

    def limits(self, unit: TransUnit, source: Element) -> list[Limit]:
        """For the unit's source or a sentence of it. Sentences share a limit by their lengths."""
        stated = self._version_2(unit.element) if unit.is_version_2 else _version_1(unit.element)
        limits = []
        for most, encoding in stated:
            if most.isdecimal() and len(most) < 10 and int(most):  # 0, -1 and "" set no limit
                holder = unit.element.getparent() if unit.is_version_2 else unit.element
                share = min(1, _length(source) / max(1, self._whole_length(holder)))
                limits.append(Limit(max(1, round(int(most) * share)), encoding))
        return limits

    def _version_2(self, segment: Element) -> Iterator[tuple[str, str]]:
        """A restriction is `most` or `least,most`. That of a group bounds each of its units too."""
        size, storage = (
            inherited(segment, _SIZES + name).rpartition(",")[2].strip()
            for name in ("sizeRestriction", "storageRestriction")
        )
        profiles = self._profiles(next(segment.iterancestors("{*}file"), segment))
        if profiles.get("generalProfile", "") in ("", "xliff:codepoints"):
            yield size, ""
        if encoding := _ENCODINGS.get(profiles.get("storageProfile", "")):
            yield storage, encoding


def _version_1(unit: Element) -> Iterator[tuple[str, str]]:
    # The standard's default is pixels, but the tools that leave the unit out mean characters.
    size_unit = inherited(unit, "size-unit") or "char"
    if size_unit in ("char", "glyph", "col", "byte"):
        yield inherited(unit, "maxwidth"), "UTF-8" if size_unit == "byte" else ""
    yield inherited(unit, "maxbytes"), "UTF-8"
    yield unit.get(f"{MEMOQ}maxlengthchars", ""), ""


def _profiles(file: Element) -> dict[str, str]:
    profiles = file.find(f"{_SIZES}profiles")
    return {} if profiles is None else dict(profiles.attrib)


def _whole_length(unit: Element) -> int:
    sources = ("{*}source", "{*}segment/{*}source", "{*}ignorable/{*}source")
    return sum(_length(source) for path in sources for source in unit.iterfind(path))


def _length(source: Element) -> int:
    return sum(len(part) for part in flatten(source) if isinstance(part, str))
