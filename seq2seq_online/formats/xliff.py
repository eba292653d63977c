"""XLIFF 1.x and 2.x, in the flavours that CAT tools and frameworks write."""

import re
from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.files import read_whole
from seq2seq_online.formats import xliff_text
from seq2seq_online.formats.inline import plain_text, tagged_pair
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.units import Languages, Pair, Reason, Record, Skip, Unit, turned_round
from seq2seq_online.formats.xliff_units import TransUnit, has_text, units
from seq2seq_online.formats.xml_files import parse


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    return read_content(read_whole(path), path, languages)


def read_content(content: bytes, path: Path, languages: Languages) -> Iterator[Unit]:
    other = other_language(path, languages)
    for unit in units(parse(content, "xliff", path), path):
        if other and not unit.languages[1]:
            yield Skip(Reason.OTHER_LANGUAGES, f"{unit.place}: its path says {other}")
        elif agrees(unit.languages, languages):
            yield record_of(unit, languages[1])
        elif agrees(unit.languages, languages[::-1]):
            yield turned_round(record_of(unit, languages[0]))
        else:
            yield Skip(Reason.OTHER_LANGUAGES, f"{unit.place}: {describe(unit.languages)}")


def record_of(unit: TransUnit, language: str) -> Unit:
    if unit.is_spare(language) or not plain_text(unit.parts(unit.source)):
        return Skip(Reason.NO_TEXT, unit.place)
    if unit.exclusion:
        return Skip(unit.exclusion, unit.place)
    if not (unit.is_translated and has_text(unit.target)):
        return Skip(Reason.UNTRANSLATED, unit.place)
    (source, target), context = _pair(unit), unit.context
    if form := unit.form(language):
        source, context = form.paired(target)
    return judged(Record(source, target, context), unit.place, unit.is_reviewed)


def _pair(unit: TransUnit) -> Pair:
    """The unit's text, without the sentences that have no translation yet."""
    wanted = {mid for mid, mark in unit.sentences.items() if has_text(mark)}
    omit = wanted - unit.done if unit.done and unit.done <= unit.sentences.keys() else set()
    sides = unit.segmented if omit else unit.source, unit.target
    source, target = (unit.parts(side, omit=omit) for side in sides)
    # Protected text is a code, as in a job, so that a correction is found there.
    if sum(map(xliff_text.is_protected, source)) != sum(map(xliff_text.is_protected, target)):
        source, target = (unit.parts(side, omit=omit, seal=False) for side in sides)
    pair = tagged_pair(source, target)
    if unit.done and "\n" not in pair.source.strip():  # some tools indent the marks of a target
        return Pair(pair.source, re.sub(r"\s+", _one_line, pair.target))
    return pair


def _one_line(space: re.Match[str]) -> str:
    return " " if "\n" in space[0] else space[0]
