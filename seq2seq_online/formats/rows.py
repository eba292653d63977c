"""From a row of a table, a line-aligned corpus or JSON Lines to a unit."""

from seq2seq_online.formats.contexts import context_in
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.marks import is_stand_in, judged, may_be_marked, says_draft
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit, turned_round

_LANGUAGE_FIELDS = (
    ("sourcelanguage", "sourcelang", "srclang", "sourcelocale"),
    ("targetlanguage", "targetlang", "tgtlang", "trglang", "targetlocale"),
)


def row(source: str, target: str, place: str, fields: dict[str, str] | None = None) -> Unit:
    """`fields` are its other columns, by `field_name`."""
    if not (source.strip() and target.strip()):
        return Skip(Reason.BLANK, place, Record(source, target))
    if not (fields or may_be_marked(source) or may_be_marked(target)):  # for speed
        return Record(source, target)
    if is_stand_in(source, target) or is_stand_in(target, source):  # it has no direction
        return Skip(Reason.MARK, place, Record(source, target))
    if not fields:
        return judged(Record(source, target), place)
    return judged(Record(source, target, context_in(fields, source)), place, not says_draft(fields))


def row_by_roles(
    source: str, target: str, place: str, fields: dict[str, str], languages: Languages, other: str
) -> Unit:
    """A row whose sides are not labelled by language, which its fields or its path may tell.

    `other` is the language that the path names, if that is not one of `languages`.
    """
    if not (fields or other):  # for speed
        return row(source, target, place)
    first, second = (next(filter(None, map(fields.get, names)), "") for names in _LANGUAGE_FIELDS)
    locale = fields.get("locale", "")  # of either side
    if not second and not any(agrees((locale, ""), (ours, "")) for ours in languages):
        second = locale
    if other and not (second or locale):
        return Skip(Reason.OTHER_LANGUAGES, f"{place}: its path says {other}")
    if agrees((first, second), languages):
        return row(source, target, place, fields)
    if agrees((first, second), languages[::-1]):
        return turned_round(row(source, target, place, fields))
    return Skip(Reason.OTHER_LANGUAGES, f"{place}: {describe((first, second))}")
