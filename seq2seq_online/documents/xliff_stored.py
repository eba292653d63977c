"""Which sentences of an XLIFF file a server offered up to version 0.4, and in what order.

Its records number a document's segments, so the documents that it stored keep them. Nothing here
may follow a later change in how files are read.
"""

from collections.abc import Iterable, Iterator

from seq2seq_online.formats.inline import flatten, plain_text
from seq2seq_online.formats.marks import is_marked
from seq2seq_online.formats.xliff_units import TransUnit, has_text, inherited
from seq2seq_online.formats.xml_files import Element

_LOCKS = "@*[local-name()='locked'][.='true' or .='locked'] | */*[@lock_status='locked']"
_PENDING = "{*}segment-metadata/{*}status[@translation_status='pending']"
_SUGGESTED = {"mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match"}
_TRADOS_CONFIRMED = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}


def offered(units: Iterable[TransUnit]) -> Iterator[tuple[TransUnit, list[str | None]]]:
    marked = []
    for unit in filter(_is_open, units):
        source, target = _text(unit.source), _text(unit.target)
        is_new = _state(unit) in ("new", "needs-translation", "initial")
        sources = _waiting(unit, translated=bool(target) and not (is_new and source == target))
        if mids := [mid for mid, each in sources.items() if plain_text(flatten(each, seal=True))]:
            yield unit, mids
        elif source and unit.target is not None and is_marked(source, target):
            marked.append(unit)
    for unit in marked:
        yield unit, [None]


def _is_open(unit: TransUnit) -> bool:
    return not (
        inherited(unit.element, "translate") == "no"
        or unit.element.get("approved") == "yes"
        or _state(unit) in ("reviewed", "signed-off", "final")
        or unit.element.xpath(_LOCKS)
        or (unit.statuses and all(map(unit.is_sentence_locked, unit.statuses)))
    )


def _waiting(unit: TransUnit, translated: bool) -> dict[str | None, Element]:
    done = {mid for mid, mark in unit.marks.items() if has_text(mark)}
    confirmed = {
        mid for mid, each in unit.statuses.items() if each.get("conf") in _TRADOS_CONFIRMED
    }
    if unit.statuses:
        reviewed = (done & unit.statuses.keys() or unit.statuses.keys()) <= confirmed
    else:
        reviewed = translated and _is_reviewed(unit)
    if not translated:
        settled, by_sentence = set(), bool(unit.sentences)
    elif reviewed:
        settled, by_sentence = done | (unit.sentences.keys() - unit.marks.keys()), True
    else:
        settled = done & confirmed
        by_sentence = bool(unit.sentences) and unit.sentences.keys() <= unit.marks.keys()
    if not by_sentence:
        return {None: unit.source}
    return {
        mid: sentence
        for mid, sentence in unit.sentences.items()
        if mid not in settled and not unit.is_sentence_locked(mid)
    }


def _is_reviewed(unit: TransUnit) -> bool:
    state = _state(unit)
    if unit.is_version_2:
        return state != "initial"
    if state == "new" or state.startswith("needs-"):
        return False
    qualifier = None if unit.target is None else unit.target.get("state-qualifier")
    return state == "translated" or (
        unit.element.find(_PENDING) is None
        and qualifier not in _SUGGESTED
        and unit.element.get("approved") != "no"
    )


def _state(unit: TransUnit) -> str:
    holder = unit.element if unit.is_version_2 else unit.target
    return "" if holder is None else holder.get("state", "")


def _text(side: Element | None) -> str:
    return "" if side is None else plain_text(flatten(side))
