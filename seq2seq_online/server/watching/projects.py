"""Which files hold a translator's own work, and what is confirmed in them."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.files import read_whole
from seq2seq_online.formats import mqxlz, po, po_syntax, tmx, xliff, xliff_states
from seq2seq_online.formats.inline import Part, flatten, plain_text, tagged_pair
from seq2seq_online.formats.kinds import FORMATS
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import languages_in
from seq2seq_online.formats.units import Languages, Record, Skip, Unit, tidy
from seq2seq_online.formats.xliff_units import TransUnit, units
from seq2seq_online.formats.xml_files import XML_LANG, Element, name_of, parse, stream

OMEGAT = "project_save.tmx"
_SUFFIXES = {".po", ".mqxlz"} | {s for s, kind in FORMATS.items() if kind.module == "formats.xliff"}
_SPARE = re.compile(
    r"^[.~#]|(^|\.)(backups?|autosave)$|\.(bak|backup|tmp|old|orig)\b", re.IGNORECASE
)
# OmegaT's marks for what it filled in, or what was taken unchanged from a machine or a match.
_NOT_TYPED = {"x-auto", "x-ice", "x-100pc", "x-enforced", "origin"}
_PRETRANSLATED = {"document-match", "auto-aligned", "auto-propagated"}  # Trados's origins


class Segment(NamedTuple):
    """Its record has no target unless it is confirmed."""

    languages: Languages  # as the file declares them
    record: Record


def find(
    folder: Path, others: Collection[Path], unreadable: Callable[[OSError], object]
) -> Iterator[Path]:
    """Follows no link, and leaves the folders in `others` to their own watches."""
    for name, folders, files in os.walk(folder, onerror=unreadable):
        here = Path(name)
        if here.name == "omegat" and OMEGAT in files:
            yield here / OMEGAT
        # All else in an OmegaT project is borrowed, or is written from that file.
        if "omegat.project" in files or ("omegat" in folders and _is_saved(here)):
            folders[:], files = [each for each in folders if each == "omegat"], []
        folders[:] = [f for f in folders if not _SPARE.search(f) and here / f not in others]
        for file in files:
            if file[file.rfind(".") :].lower() in _SUFFIXES and not _SPARE.search(file):
                yield here / file


def read(path: Path) -> list[Segment]:
    """Spelt as the file's tool asks for them. Locked ones are left out."""
    reader = _omegat if path.name == OMEGAT else _po if path.suffix.lower() == ".po" else _xliff
    return list(reader(path))


def _is_saved(project: Path) -> bool:
    return os.path.lexists(project / "omegat" / OMEGAT)


def _omegat(path: Path) -> Iterator[Segment]:
    for unit, place in stream(path, ("tmx",), ("tu",)):
        sides = unit.findall("{*}tuv[{*}seg]")
        if len(sides) != 2:
            continue
        source, target = (side.get(XML_LANG) or side.get("lang", "") for side in sides)
        pair = tagged_pair(*(flatten(side.find("{*}seg")) for side in sides))
        props = {prop.get("type"): prop.text for prop in unit.iter("{*}prop")}
        # An alternative translation is for one place in one file.
        context = " | ".join(filter(None, map(props.get, ("file", "id", "path", "prev", "next"))))
        record = Record(*pair, context, tmx.last_change([unit, sides[1]]))
        found = judged(record, place, not _NOT_TYPED & props.keys())
        yield _segment((source, target), pair.source, found)


def _po(path: Path) -> Iterator[Segment]:
    catalogue = po_syntax.load(path)
    source, target = po.declared_languages(catalogue, path)
    if not target and len(named := languages_in(path)) == 1:
        target = named[0]
    for entry in catalogue.entries:
        for text in () if entry.obsolete else filter(None, (entry.msgid, entry.plural)):
            yield _segment((source, target), text, None)
    for unit in po.read_catalogue(catalogue, path, (source or "?", target)):
        if isinstance(unit, Record):
            yield _segment((source, target), unit.source, unit)


def _xliff(path: Path) -> Iterator[Segment]:
    is_packed = path.suffix.lower() == ".mqxlz"
    content = mqxlz.unpack(path)[mqxlz.DOCUMENT] if is_packed else read_whole(path)
    for unit in units(parse(content, "xliff", path), path):
        if unit.exclusion or xliff_states.is_locked(unit.element, unit.target):
            continue
        if unit.statuses:
            yield from _trados(unit)
            continue
        found, source = xliff.record_of(unit, unit.languages[1]), unit.parts(unit.source)
        if f"{xliff_states.MEMOQ}status" in unit.element.attrib:  # its plugin sends bare text
            if isinstance(found, Record):
                found = Record(plain_text(source), plain_text(unit.parts(unit.target)))
            yield _segment(unit.languages, plain_text(source), found)
        else:
            yield _segment(unit.languages, tagged_pair(source, []).source, found)


def _trados(unit: TransUnit) -> Iterator[Segment]:
    """It asks for one sentence at a time, so the tags of each are numbered from 1."""
    for mid, sentence in unit.sentences.items():
        if mid in unit.statuses and not unit.is_sentence_locked(mid):
            target = _as_sent(unit, unit.marks[mid]) if mid in unit.marks else []
            source = _as_sent(unit, sentence)
            pair, has_text = tagged_pair(source, target), plain_text(source) and plain_text(target)
            is_confirmed = bool(has_text) and _is_confirmed(unit.statuses[mid])
            found = judged(Record(*pair), unit.place, is_confirmed)
            yield _segment(unit.languages, pair.source, found)


def _as_sent(unit: TransUnit, mark: Element) -> list[Part]:
    """Comments and bookmarks are no tags to Trados."""
    parts = unit.parts(mark)
    return [p for p in parts if isinstance(p, str) or not (p.edge and name_of(p.element) == "mrk")]


def _is_confirmed(status: Element) -> bool:
    """Pre-translation confirms its own full matches, so those count only once they are approved."""
    origin = status.get("origin")
    is_match = origin in _PRETRANSLATED or (origin == "tm" and status.get("percent") == "100")
    if is_match and status.get("conf") == "Translated":
        return False
    return xliff_states.sentence_state(status) is xliff_states.State.CONFIRMED


def _segment(languages: Languages, source: str, found: Unit | None) -> Segment:
    if found is None or isinstance(found, Skip) or not found.source.strip():
        return Segment(languages, Record(tidy(source), ""))
    texts = tidy(found.source), tidy(found.target), tidy(found.context)
    return Segment(languages, Record(*texts, found.changed))
