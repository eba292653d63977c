"""Sequences that live in a temporary file, and cost 8 bytes of RAM an item."""

import json
import os
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from seq2seq_online.formats.units import Pair

Item = TypeVar("Item")


class Spool(Sequence[Item]):
    def __init__(self, records: Iterable[bytes], parse: Callable[[bytes], Item]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the spool)
        weakref.finalize(self, self._file.close)
        self._parse, self._offsets = parse, array("q", [0])
        for record in records:
            self._offsets.append(self._offsets[-1] + self._file.write(record))
        self._file.flush()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        start, end = self._offsets[place : place + 2]
        return self._parse(os.pread(self._file.fileno(), end - start, start))


def spool_tuples(items: Iterable[Item], kind: Callable[..., Item]) -> Sequence[Item]:
    """For named tuples of this `kind`, whose fields JSON can hold."""
    records = (json.dumps(item).encode() for item in items)
    return Spool(records, lambda record: kind(*json.loads(record)))


def spool_pairs(pairs: Iterable[Pair]) -> Sequence[Pair]:
    return spool_tuples(pairs, Pair)


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """At most `most` of `items`, evenly spaced."""
    return items[:: max(1, -(-len(items) // most))]
