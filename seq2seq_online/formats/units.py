"""What a reader yields: for each unit of a file, a record or the reason why it gives none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

Languages = tuple[str, str]  # source, then target
TAG = re.compile(r"(</?[gx]\d+/?>)")  # what stands for a file's markup in a segment


@dataclass(frozen=True)
class Several:
    """Files, folders or prefixes that are read as one corpus, in this order."""

    paths: tuple[Path, ...]

    def __iter__(self) -> Iterator[Path]:
        return iter(self.paths)

    def __str__(self) -> str:
        return " + ".join(map(str, self.paths))


Data = str | Path | Several


def paths_of(data: Data) -> tuple[Path, ...]:
    return data.paths if isinstance(data, Several) else (Path(data),)


class Pair(NamedTuple):
    """A segment and its translation."""

    source: str
    target: str


class Translation(NamedTuple):
    """A pair to learn or remember. Its context tells "Open" the verb from "Open" the state."""

    source: str
    target: str
    context: str = ""


class Record(NamedTuple):
    """All that a file says of one translated unit."""

    source: str
    target: str
    context: str = ""
    changed: float | None = None  # when it was last edited, in seconds since 1970

    def swapped(self) -> "Record":
        return self._replace(source=self.target, target=self.source)


class Reason(StrEnum):
    """Why a unit was not used, or not filled."""

    BLANK = "blank side"
    HEADING = "title or header"
    FOOTER = "footer"
    OTHER_LANGUAGES = "other languages"
    UNTRANSLATED = "untranslated"
    MARK = "a tool's mark for a missing translation"
    UNREVIEWED = "unreviewed"
    FUZZY = "fuzzy"
    OBSOLETE = "obsolete"
    NO_TEXT = "no text"
    OTHER_FILE = "file not read"
    NOT_WRITTEN = "file not written"
    UNWRITABLE = "characters that the output cannot hold"
    COMMENT = "comment"
    UNKNOWN_STATUS = "unknown status"
    NOT_PREFERRED = "another target is preferred"
    CONTRADICTED = "a later entry says the opposite"
    NO_TERM = "too long for a term, or has control characters"
    TRANSLATED = "already translated"
    CHANGED = "its source has changed, so it is marked for review"
    COPY = "the same as its source"
    OUTDATED = "translated, but with other placeholders or tags than its source has now"
    UNALIGNED = "the two files differ in structure there"
    LOCKED = "locked"
    DAMAGED = "translation was cut at a limit, damaged a tag or placeholder, or was blank"


class Skip(NamedTuple):
    """A unit left out. It has a `record` if some callers may want it all the same."""

    reason: Reason
    place: str
    record: Record | None = None


Unit = Record | Skip


def turned_round(unit: Unit) -> Unit:
    """The unit of a file that is for the opposite direction."""
    if isinstance(unit, Record):
        return unit.swapped()
    return unit._replace(record=unit.record and unit.record.swapped())


def tidy(text: str) -> str:
    """The same text gives the same subwords, however a tool indents it or stores its accents."""
    return unicodedata.normalize("NFC", text.strip())


def spaced_like(source: str, text: str) -> str:
    """`text` inside the source's own outer white space."""
    before, _, after = source.partition(source.strip())
    return before + text.strip() + after


def free_numbers(text: str) -> Iterator[int]:
    """Numbers for tags, but for those of look-alikes in the text, such as OmegaT's `<g1>`."""
    taken = {tag.strip("</gx>") for tag in TAG.findall(text)}
    return (number for number in count(1) if str(number) not in taken)


def miscounted(translation: str, tags: Iterable[str]) -> str:
    """Why a file cannot hold a translation that lacks or repeats one of these tags, or ""."""
    counts = Counter(TAG.findall(translation))
    wrong = " ".join([tag for tag in tags if counts[tag] != 1][:10])
    return wrong and f"The file needs each of the source's tags once: {wrong}"
