"""What a glossary's reader yields, and the words in which files give a term's status."""

import re
from enum import Enum, auto
from typing import NamedTuple

from seq2seq_online.formats.contexts import field_name


class Status(Enum):
    PREFERRED = auto()
    PERMITTED = auto()
    BARRED = auto()
    UNTRANSLATABLE = auto()


class Entry(NamedTuple):
    source: str
    target: str
    status: Status
    place: str
    concept: str = ""  # a preferred target outranks only the others of its own concept


# Of columns, and of TBX's elements and their types, as `field_name` spells them.
STATUS_LABELS = (
    "administrativestatus",
    "normativeauthorization",
    "termstatus",
    "usagestatus",
    "status",
)
_WORDS = {
    Status.BARRED: "forbid|forbidden|deprecated|superseded|obsolete|notrecommended|nonterm|"
    "prohibited|banned|rejected|blacklisted|notallowed|donotuse|dontuse|avoid|"
    "interdit|prohibido|verboten",
    Status.UNTRANSLATABLE: "readonly|untranslatable|nontranslatable|donottranslate|dnt",
    Status.PREFERRED: "preferred|recommended",
    Status.PERMITTED: "use|admitted|allowed|permitted|accepted|approved|validated|valid|confirmed|"
    "reviewed|verified|translated|final|finalized|active|ok|standardized|legal|regulated",
}
_PATTERNS = {
    status: re.compile(f"(?:{words})(?:term)?(?:admnsts)?") for status, words in _WORDS.items()
}


def status_in(text: str) -> Status | None:
    """From `deprecatedTerm-admn-sts`, `Do not use` and the like. None for any other text."""
    word = field_name(text)
    return next((status for status, words in _PATTERNS.items() if words.fullmatch(word)), None)
