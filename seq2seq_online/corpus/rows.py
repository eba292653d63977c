"""From a row of a table, a line-aligned corpus or JSON Lines to a unit."""

from seq2seq_online.corpus.contexts import context_in
from seq2seq_online.corpus.marks import is_stand_in, judged, says_draft
from seq2seq_online.corpus.units import Reason, Record, Skip, Unit


def row(source: str, target: str, place: str, fields: dict[str, str] | None = None) -> Unit:
    """`fields` are its other columns, by `field_name`."""
    if not (source.strip() and target.strip()):
        return Skip(Reason.BLANK, place, Record(source, target))
    if is_stand_in(source, target) or is_stand_in(target, source):  # it has no direction
        return Skip(Reason.MARK, place, Record(source, target))
    if not fields:
        return judged(Record(source, target), place)
    return judged(Record(source, target, context_in(fields, source)), place, not says_draft(fields))
