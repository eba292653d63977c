"""XLIFF 1.x, with Trados's SDLXLIFF, and XLIFF 2."""

import re
from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.contexts import first_context, key_in
from seq2seq_online.formats.inline import flatten, plain_text, tagged_pair
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.units import Languages, Pair, Reason, Record, Skip, Unit, turned_round
from seq2seq_online.formats.xml_files import XML_LANG, Element, name_of, parse, place_of

_CONFIRMED = {"translated", "signed-off", "final"}
_SDL_CONFIRMED = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}
_SUGGESTED = {"mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match"}


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    other = other_language(path, languages)
    for unit, place in units(parse(path, "xliff"), path):
        declared = declared_languages(unit)
        if other and not declared[1]:
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: its path says {other}")
            continue
        forward = agrees(declared, languages)
        if not forward and not agrees(declared, languages[::-1]):
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {describe(declared)}")
            continue
        source, target = unit.find("{*}source"), unit.find("{*}target")
        if not has_text(source):
            yield Skip(Reason.NO_TEXT, place)
        elif not has_text(target):
            yield Skip(Reason.UNTRANSLATED, place)
        else:
            done = {mid for mid, mark in sentences(target).items() if has_text(mark)}
            record = Record(*_pair(unit, done), context_of(unit))
            found = judged(record, place, is_reviewed(unit, done))
            yield found if forward else turned_round(found)


def units(root: Element, path: Path) -> Iterator[tuple[Element, str]]:
    """Each `trans-unit` (1.x) or `segment` (2.x), and its place."""
    namespace = root.tag.removesuffix("xliff")
    for number, unit in enumerate(root.iter(f"{namespace}trans-unit", f"{namespace}segment"), 1):
        place = place_of(unit, number, path)
        if unit.find("{*}source") is None:
            raise CorpusError(f"{place}: has no <source>. Mend the unit, or remove it.")
        yield unit, place


def is_version_2(unit: Element) -> bool:
    return name_of(unit) == "segment"


def inherited(element: Element, attribute: str) -> str:
    values = (holder.get(attribute) for holder in (element, *element.iterancestors()))
    return next(filter(None, values), "")


def declared_languages(unit: Element) -> Languages:
    names = ("srcLang", "trgLang") if is_version_2(unit) else ("source-language", "target-language")
    source, target = (
        inherited(unit, name) or ("" if side is None else side.get(XML_LANG, ""))
        for name, side in zip(names, (unit.find("{*}source"), unit.find("{*}target")), strict=True)
    )
    return source, target


def context_of(unit: Element) -> str:
    """The msgctxt of a converted PO entry, Angular's meaning, or else the resource's key."""
    holder = unit.getparent() if is_version_2(unit) else unit
    candidates = [
        holder.findtext("{*}context-group/{*}context[@context-type='x-po-msgctxt']"),
        holder.findtext("{*}context-group/{*}context[@context-type='x-gettext-msgctxt']"),
        holder.findtext("{*}note[@from='meaning']"),
        holder.findtext("{*}notes/{*}note[@category='meaning']"),
        holder.get("name" if is_version_2(unit) else "resname"),
        key_in(holder.get("id", "")),
    ]
    return first_context(candidates, plain_text(flatten(unit.find("{*}source"))))


def has_text(element: Element | None) -> bool:
    return element is not None and bool(plain_text(flatten(element)))


def sentences(element: Element | None) -> dict[str, Element]:
    """The sentence marks of a 1.2 `seg-source` or `target`, by id."""
    marks = [] if element is None else element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid", f"#{index}"): mark for index, mark in enumerate(marks)}


def sdl_statuses(unit: Element) -> dict[str, Element]:
    """Trados's record of each sentence, by the id of its mark (where a space is `_x0020_`)."""
    statuses = unit.iterfind("{*}seg-defs/{*}seg")
    return {status.get("id", "").replace(" ", "_x0020_"): status for status in statuses}


def _pair(unit: Element, done: set[str]) -> Pair:
    """The unit's text, without the sentences of its source that have no translation yet."""
    segmented, target = unit.find("{*}seg-source"), unit.find("{*}target")
    wanted = {mid for mid, mark in sentences(segmented).items() if has_text(mark)}
    if done and done < wanted:
        source = flatten(segmented, omit=wanted - done)
    else:
        source = flatten(unit.find("{*}source"))
    pair = tagged_pair(source, flatten(target))
    if done and "\n" not in pair.source.strip():  # some tools indent the marks of a target
        return Pair(pair.source, re.sub(r"\s*\n\s*", " ", pair.target))
    return pair


def is_reviewed(unit: Element, done: set[str]) -> bool:
    if is_version_2(unit):
        return unit.get("state") != "initial"
    target = unit.find("{*}target")
    state = target.get("state", "")
    if statuses := sdl_statuses(unit):
        used = [statuses[mid] for mid in done & statuses.keys()] or statuses.values()
        return all(status.get("conf") in _SDL_CONFIRMED for status in used)
    if state == "new" or state.startswith("needs-"):
        return False
    if state in _CONFIRMED or unit.get("approved") == "yes":
        return True
    pending = unit.find(
        "{*}segment-metadata/{*}status[@translation_status='pending']"
    )  # WorldServer
    suggested = target.get("state-qualifier") in _SUGGESTED
    return pending is None and not suggested and unit.get("approved") != "no"
