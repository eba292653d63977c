"""What a reader yields: for each unit of a file, a pair or the reason why it gives none."""

from enum import StrEnum
from typing import NamedTuple

Languages = tuple[str, str]  # source, then target


class Pair(NamedTuple):
    """A segment and its translation."""

    source: str
    target: str


class Reason(StrEnum):
    """Why a unit was not used, or not filled."""

    BLANK = "blank side"
    HEADING = "title or header"
    OTHER_LANGUAGES = "other languages"
    UNTRANSLATED = "untranslated"
    UNREVIEWED = "unreviewed"
    FUZZY = "fuzzy"
    OBSOLETE = "obsolete"
    NO_TEXT = "no text"
    OTHER_FILE = "file not read"
    UNWRITABLE = "characters that the output cannot hold"
    TRANSLATED = "already translated"
    LOCKED = "locked"
    DAMAGED = "translation was cut at a limit, damaged a tag or placeholder, or was blank"


class Skip(NamedTuple):
    """A unit left out. It has a `pair` if some callers may want it all the same."""

    reason: Reason
    place: str
    pair: Pair | None = None


Unit = Pair | Skip


def row(source: str, target: str, place: str) -> Unit:
    """A row of a table or of a line-aligned corpus."""
    pair = Pair(source, target)
    return pair if source.strip() and target.strip() else Skip(Reason.BLANK, place, pair)
