"""Putting a memory's units in the order in which to learn them, so that the newest wording wins."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from seq2seq_online.formats.units import Record, Translation


def oldest_first(records: Sequence[Record]) -> Iterator[Translation]:
    """Document order, except that the dated records of one source swap places to follow time."""
    by_source = defaultdict(list)
    for index, record in enumerate(records):
        if record.changed is not None:
            by_source[record.source].append((record.changed, index))
    moved = {
        place: index
        for dated in by_source.values()
        for (_, place), (_, index) in zip(dated, sorted(dated), strict=True)
        if place != index
    }
    for place in range(len(records)):
        record = records[moved.get(place, place)]
        yield Translation(record.source, record.target, record.context)
