"""What the memory holds, in variables. B: segments, N: their pieces."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.memory.phrases import Words, index_keys
from seq2seq_online.text.sentences import MOST_PIECES
from seq2seq_online.text.strings import split

_FENCE = b"\xff"  # never part of UTF-8
_WAYS = 3  # a phrase leads to this many of the latest pieces that have it, at most
_BUCKETS_PER_SEGMENT = 16
_FEWEST_BUCKETS = 4096
_SIZES = [2**power for power in range(4, 31)]  # how many places there can be
_SIEVE = 2**16
_INDEXED_PLACES = 2**31 // MOST_PIECES - 1  # the table numbers their pieces in 32 bits


class Segments(NamedTuple):
    """Each [B]."""

    source: tf.Tensor
    target: tf.Tensor
    context: tf.Tensor  # such as a PO entry's msgctxt, or ""


class StoredPieces(NamedTuple):
    """The sentences of some segments, in order. Each [N]."""

    text: tf.Tensor  # the source, as the model sees it
    notes: tf.Tensor  # on its translation
    owners: tf.Tensor  # its segment
    votes: tf.Tensor  # whether other sentences may find it as a neighbour


class Change(NamedTuple):
    """All that a write puts where. It is worked out first, so that the write is short."""

    places: tf.Tensor  # [P], all different
    turns: tf.Tensor  # [P]: which of the segments goes there, counting from 1
    records: tf.Tensor  # [P]
    keys: tf.Tensor  # [3, P]: of the sources, their templates and their contexts
    cells: tf.Tensor  # [X]: of the table
    references: tf.Tensor  # [X]

    @classmethod
    def none(cls) -> "Change":
        numbers, records = tf.zeros([0], tf.int32), tf.zeros([0], tf.string)
        return cls(numbers, numbers, records, tf.zeros([3, 0], tf.int64), numbers, numbers)


class Store(tf.Module):
    """Segments in numbered places, and a hash table from their phrases to their pieces.

    The places double whenever they run out, so no segment is ever pushed out. The table has a
    fixed size. It may lose a phrase to a collision, or lead to a place that has been written
    again, so all that it gives is compared again. Exact matches do not depend on it.

        store.write(store.change(segments, templates, pieces))
        places = store.latest(store.literal_keys, sources, contexts)  # -1 where there is none
        sources, targets = store.segments(tf.maximum(places, 0))
    """

    def __init__(self, expected_segments: int) -> None:
        super().__init__()
        self._buckets = max(expected_segments * _BUCKETS_PER_SEGMENT, _FEWEST_BUCKETS) + 1
        self.writes = tf.Variable(0)

        def column(dtype: tf.DType) -> tf.Variable:
            return tf.Variable(tf.zeros([_SIZES[0]], dtype), shape=[None])

        self.stamps = column(tf.int32)  # which write; 0: empty
        self.literal_keys, self.template_keys = column(tf.int64), column(tf.int64)
        self.context_keys = column(tf.int64)
        # The source, the target, and then the text and notes of each piece.
        self.records = column(tf.string)
        # 1 + place · MOST_PIECES + piece, or 0.
        self.table = tf.Variable(tf.zeros([self._buckets * _WAYS], tf.int32))
        self._read_records = self.records.sparse_read

    def freeze_records(self) -> tf.Variable:
        """Moves the records so far to a variable that no write changes, for clients to share.

        The caller tracks it, and calls this before any reading is traced. From then on, an empty
        record stands for the frozen one in its place.
        """
        frozen = tf.Variable(tf.concat([self.records, [""]], 0))  # the last is for later places
        last = frozen.shape[0] - 1
        self.records.assign(tf.zeros_like(self.records))

        def read(places: tf.Tensor) -> tf.Tensor:
            own = self.records.sparse_read(places)
            return tf.where(tf.equal(own, ""), frozen.sparse_read(tf.minimum(places, last)), own)

        self._read_records = read
        return frozen

    def _places_for(self, sources: tf.Tensor, contexts: tf.Tensor) -> tf.Tensor:
        """[B]: where each segment goes: over that source in that context, or else in a new place.

        The stored keys are read once, however many segments there are: a sieve on their last bits
        leaves the few that are worth comparing with each.
        """
        ours, stored = key_of(sources), self.literal_keys.read_value()
        sieve = tf.scatter_nd(ours[:, None] % _SIEVE, tf.ones_like(ours), [_SIEVE]) > 0
        near = tf.where(tf.gather(sieve, tf.bitwise.bitwise_and(stored, _SIEVE - 1)))[:, 0]

        def first_match(keys: tf.Tensor, context_keys: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
            same = tf.equal(ours[:, None], keys)
            same &= tf.equal(key_of(contexts)[:, None], context_keys)
            return tf.reduce_min(tf.where(same, at, tf.int32.max), axis=1)

        near_keys = tf.gather(stored, near), tf.gather(self.context_keys.read_value(), near)
        old = first_match(*near_keys, tf.cast(near, tf.int32))
        rows = tf.range(tf.size(sources))
        first_row = first_match(ours, key_of(contexts), rows)
        is_new = tf.equal(old, tf.int32.max)
        opens_place = tf.cast(is_new & tf.equal(first_row, rows), tf.int32)
        first_free = tf.math.count_nonzero(self.stamps, dtype=tf.int32)
        new = first_free + tf.gather(tf.cumsum(opens_place, exclusive=True), first_row)
        return tf.where(is_new, new, old)

    def change(self, segments: Segments, templates: tf.Tensor, pieces: StoredPieces) -> Change:
        """What would store `segments` [B], as if they were written in turn."""
        places = self._places_for(segments.source, segments.context)
        owners = pieces.owners
        sides = tf.strings.join(["", pieces.text, pieces.notes], _FENCE)
        joined = tf.strings.unsorted_segment_join(sides, owners, tf.size(places))
        records = tf.strings.join([segments.source, segments.target], _FENCE) + joined

        place = tf.gather(places, owners)
        number = tf.range(tf.size(owners)) - tf.searchsorted(owners, owners)
        references = 1 + place * MOST_PIECES + number
        keys = index_keys(Words.of(pieces.text).phrases())
        at = tf.where((keys > 0) & (pieces.votes & (place < _INDEXED_PLACES))[:, None])
        ways = tf.gather(self.writes + 1 + owners + number, at[:, 0]) % _WAYS
        cells, entries = _last_of_each(self._first_cells(tf.gather_nd(keys, at)) + ways)
        latest = tf.gather(references, tf.gather(at[:, 0], entries))
        names = key_of(tf.stack([segments.source, templates, segments.context]))
        places, rows = _last_of_each(places)
        records, names = tf.gather(records, rows), tf.gather(names, rows, axis=1)
        return Change(places, rows + 1, records, names, cells, latest)

    def write(self, change: Change) -> tf.Tensor:
        """Has no loop and calls no function, so a caller's deadline cannot stop it half-way."""
        places, count = change.places, tf.maximum(tf.reduce_max(change.turns), 0)
        source_keys, template_keys, context_keys = tf.unstack(change.keys, 3)
        columns = [
            (self.records, change.records),
            (self.stamps, self.writes + change.turns),
            (self.context_keys, context_keys),
            (self.literal_keys, source_keys),
            (self.template_keys, template_keys),
        ]
        size, last = tf.size(self.stamps), tf.reduce_max(places)

        def grow() -> tf.Tensor:
            more = [tf.reduce_min(tf.where(last < _SIZES, _SIZES, _SIZES[-1])) - size]
            grown = [v.assign(tf.concat([v, tf.zeros(more, v.dtype)], 0)) for v, _ in columns]
            with tf.control_dependencies(grown):
                return tf.constant(True)

        with tf.control_dependencies([tf.cond(last >= size, grow, lambda: tf.constant(False))]):
            writes = [_scatter(variable, places, values) for variable, values in columns]
            writes.append(_scatter(self.table, change.cells, change.references))
        with tf.control_dependencies(writes):
            return self.writes.assign_add(count)

    def latest(self, keys: tf.Variable, texts: tf.Tensor, contexts: tf.Tensor) -> tf.Tensor:
        """[B]: the place of a segment that has the key of each of `texts`, or -1.

        It is the latest in that context, or without one of those, the latest in any.
        """
        rows, places = tf.unstack(tf.where(tf.equal(key_of(texts)[:, None], keys)), 2, axis=1)
        context = tf.gather(contexts, rows)
        own = tf.equal(tf.gather(self.context_keys.read_value(), places), key_of(context))
        own &= tf.not_equal(context, "")
        # One number holds the three, the weightiest first: own context, stamp and place.
        stamps = tf.cast(tf.gather(self.stamps.read_value(), places), tf.int64)
        ranks = (tf.cast(own, tf.int64) * 2**31 + stamps) * 2**31 + places
        best = tf.math.unsorted_segment_max(ranks, rows, tf.size(texts))
        return tf.where(best > 0, tf.cast(best % 2**31, tf.int32), -1)

    def segments(self, places: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        parts = split(self._read_records(places), _FENCE, 2)
        return parts[:, 0], parts[:, 1]

    def pieces_with(self, keys: tf.Tensor) -> list[tf.Tensor]:
        """The sources, targets and stamps of pieces that may have any of `keys`, newest first."""
        cells = self._first_cells(keys)[:, None] + tf.range(_WAYS)
        found = tf.where(keys[:, None] > 0, self.table.sparse_read(cells), 0)
        found = tf.unique(tf.concat([[0], tf.reshape(found, [-1])], 0)).y[1:] - 1
        stamps = tf.gather(self.stamps.read_value(), found // MOST_PIECES)
        stamps, order = tf.math.top_k(stamps, tf.size(stamps))
        found = tf.gather(found, order)
        parts = split(self._read_records(found // MOST_PIECES), _FENCE)
        # `split` leaves the last two columns empty, for a piece that is gone.
        column = tf.minimum(2 + 2 * (found % MOST_PIECES), tf.shape(parts)[1] - 2)
        sides = tf.gather(parts, column[:, None] + [0, 1], batch_dims=1)
        return [sides[:, 0], sides[:, 1], stamps]

    def _first_cells(self, keys: tf.Tensor) -> tf.Tensor:
        return tf.cast(keys % self._buckets, tf.int32) * _WAYS


def key_of(text: tf.Tensor) -> tf.Tensor:
    """A 63-bit hash that is never 0."""
    return tf.strings.to_hash_bucket_fast(text, 2**63 - 2) + 1


def _last_of_each(targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The different `targets`, and where each occurs last.

    A write to repeated targets would depend on the order of threads.
    """
    different, which = tf.unique(targets)
    last = tf.math.unsorted_segment_max(tf.range(tf.size(which)), which, tf.size(different))
    return different, last


def _scatter(variable: tf.Variable, places: tf.Tensor, values: tf.Tensor) -> tf.Operation:
    write = tf.raw_ops.ResourceScatterUpdate(
        resource=variable.handle, indices=places, updates=values
    )
    if variable.dtype == tf.string:
        return write
    with tf.control_dependencies([write]):  # or every later dense read would copy it
        return tf.raw_ops.DisableCopyOnRead(resource=variable.handle)
