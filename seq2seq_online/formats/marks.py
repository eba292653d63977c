"""What tools write in a target, or in a column beside it, to say that it is not finished."""

import re

from seq2seq_online.formats.units import Reason, Record, Skip, Unit

_NOTHING_YET = r"(?:string[ _])?(?:not[ _]translated|untranslated|needs[ _]translation)"
_IN_PLACE_OF_TEXT = re.compile(
    rf"""\[NAB:\ NOT\ TRANSLATED\]                                  # Business Central's tools
      | (?:__|\[) (?:{_NOTHING_YET}) (?:__|\])                      # i18next's, and others
      | \[missing\ ".*"\ translation\] | translation\ missing:\ \w+\.\S+$   # i18n-js, Rails
      | \#(?:N/A|REF!|VALUE!|NAME\?|ERROR!)$                        # a spreadsheet's failed formula
      | \#-\#-\#-\#-\#\                                             # msgcat's unresolved conflict
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE_A_DRAFT = re.compile(r"(?:\[NAB: (?:REVIEW|SUGGESTION)\]\s*)+")
_FIRST_SIGN = re.compile(r"\s*(?:[\[#_]|translation missing)", re.IGNORECASE)  # of any mark

# Columns and JSON keys, spelt as `field_name` spells them, and their values.
_DRAFT_FLAGS = ("fuzzy", "needsediting", "needsreview", "needswork", "unverified")
_REVIEW_FLAGS = ("approved", "reviewed", "confirmed")
_NO = {"false", "0", "no", "n", "falso", "falsch", "faux", "onwaar"}  # Excel translates FALSE
_DRAFT_STATE = re.compile(
    r"needs.*|new|initial|draft|fuzzy|rejected|pending|mt|machine.?translat.*|pre.?translated"
    r"|(?:un|not.?)(?:translated|reviewed|confirmed|verified|approved)"
)


def may_be_marked(text: str) -> bool:
    """A quick look, which spares most text the others."""
    return bool(_FIRST_SIGN.match(text))


def is_stand_in(source: str, target: str) -> bool:
    """Whether `target` is a tool's mark for a missing translation, and not a translation."""
    if not may_be_marked(target):
        return False
    source, target = source.strip(), without_draft_mark(target.strip())
    if not target or target == f"__{source}":  # Symfony's, for a message that it has just found
        return True
    return bool(_IN_PLACE_OF_TEXT.match(target)) and source[:1] not in ("[", "#", "_")


def is_marked(source: str, target: str) -> bool:
    """Whether `target` has text that only passes for a finished translation."""
    text = target.strip()
    return is_stand_in(source, text) or without_draft_mark(text) != text


def without_draft_mark(target: str) -> str:
    found = _BEFORE_A_DRAFT.match(target)
    return target[found.end() :] if found else target


def draft_in(source: str, target: str) -> str:
    """What a translator can start from."""
    return "" if is_stand_in(source, target) else without_draft_mark(target)


def judged(record: Record, place: str, reviewed: bool = True) -> Unit:
    """The record, unless it is a draft or a mark. Its sides must be in the file's own order."""
    if is_stand_in(record.source, record.target):
        return Skip(Reason.MARK, place)
    if is_marked(record.source, record.target):
        draft = without_draft_mark(record.target.strip())
        return Skip(Reason.UNREVIEWED, place, record._replace(target=draft))
    return record if reviewed else Skip(Reason.UNREVIEWED, place, record)


def says_draft(fields: dict[str, str]) -> bool:
    """Whether a row's other fields, such as Weblate's `fuzzy`, call its target unreviewed."""
    for name, field in fields.items():
        if not (value := field.strip().lower()):
            continue
        if name in _DRAFT_FLAGS and value not in _NO and not re.match(r"\d\d", value):  # not 85%
            return True
        if name in _REVIEW_FLAGS and value in _NO:
            return True
        if name in ("state", "status") and _DRAFT_STATE.fullmatch(value):
            return True
    return False
