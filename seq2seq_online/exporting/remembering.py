"""Stores many pairs in the memory at once: before an export, or by its signature `update_pairs`.

B: pairs, N: their pieces, S and T: tokens.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf
from tqdm import tqdm

from seq2seq_online.exporting import guards
from seq2seq_online.exporting.guards import signature
from seq2seq_online.exporting.state import State
from seq2seq_online.exporting.translating import Outputs, PairReader
from seq2seq_online.graph import in_batches
from seq2seq_online.memory.memory import Memory
from seq2seq_online.memory.store import Change, Segments, StoredPieces
from seq2seq_online.models.base import lengths
from seq2seq_online.text.subwords import PAD

MOST_PAIRS = 256  # in one call
_BATCH_TOKENS = 2048  # at most: the model reads pieces of like length together

Rows = Sequence[Sequence[str]]  # each a source, a target and, if it has one, a context


class PairBatches:
    def __init__(self, memory: Memory, read_pairs: PairReader) -> None:
        self._memory, self._read_pairs = memory, read_pairs
        self._batch_tokens = min(_BATCH_TOKENS, memory.tokens_at_once)

    def update(self, state: State) -> Any:
        """The signature `update_pairs`."""

        def update_pairs(
            source: tf.Tensor, target: tf.Tensor, context: tf.Tensor, expected_state: tf.Tensor
        ) -> Outputs:
            count = tf.size(source)
            with (
                guards.same_rows(source, target, context),
                guards.require(
                    (count >= 1) & (count <= MOST_PAIRS) & tf.equal(tf.size(expected_state), 1),
                    "BAD_SETTING",
                    f"update_pairs takes 1 to {MOST_PAIRS} pairs, and one expected_state.",
                ),
                state.expect(expected_state),
            ):
                ids = self._read_pairs(source, target)
            with tf.control_dependencies(ids), guards.not_blank(source, target):
                pairs = Segments(*map(tf.identity, (source, target, context)))
                ids = list(map(tf.identity, ids))
            change, loss, doubtful = self._consider(pairs, *ids)
            states = state.after_each(tf.stack([tf.fill([count], "pairs"), *pairs], axis=1))

            reason = "the model's loss on a pair is not finite. Undo the latest updates."
            with (
                tf.control_dependencies([*change, doubtful, states]),
                guards.require(tf.math.is_finite(loss), "NOT_FINITE", reason),
                state.expect(expected_state),
            ):
                remembered = self._memory.store.write(change)
            with tf.control_dependencies([remembered]):
                advanced = state.advance_through(states)
            with tf.control_dependencies(advanced.values()):
                return {"loss": tf.identity(loss), "doubtful": tf.identity(doubtful), **advanced}

        names = (*Segments._fields, "expected_state")
        return signature(update_pairs, **dict.fromkeys(names, tf.string))

    def preload(self, rows: Rows) -> None:
        """Of the rows with one source and context, the last is kept."""

        def remember(source: tf.Tensor, target: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
            ids = self._read_pairs(source, target)
            change, _, doubtful = self._consider(Segments(source, target, context), *ids)
            with tf.control_dependencies([*change, doubtful]):
                self._memory.store.write(change)
            return doubtful

        traced = signature(remember, **dict.fromkeys(Segments._fields, tf.string))
        latest = _latest([(*row, "")[:3] for row in rows])
        starts = range(0, len(latest), MOST_PAIRS)
        doubts: list[bool] = []
        for start in tqdm(
            starts, "Reading the memory", unit="pair", unit_scale=MOST_PAIRS, delay=5
        ):
            doubts += _around_too_long(traced, latest[start : start + MOST_PAIRS])
        log = logging.getLogger(__name__)
        if left_out := len(latest) - len(doubts):
            log.warning("The memory leaves out %d of the pairs, as too long.", left_out)
        if doubted := sum(doubts):
            log.warning(
                "%d of the pairs do not read like the target language, "
                "and serve only as exact matches.",
                doubted,
            )

    def _consider(
        self, pairs: Segments, source: tf.Tensor, target: tf.Tensor, owners: tf.Tensor
    ) -> tuple[Change, tf.Tensor, tf.Tensor]:
        """What would store `pairs`, given their pieces. Also their losses and doubtfulness, [B]."""
        text, notes, doubtful, loss = self._describe_by_length(source, target)
        change = self._memory.change(pairs, StoredPieces(text, notes, owners, ~doubtful))
        loss, doubts = (
            tf.math.unsorted_segment_sum(values, owners, tf.size(pairs.source))
            for values in (loss, tf.cast(doubtful, tf.int32))
        )
        return change, loss, doubts > 0

    def _describe_by_length(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """The text, notes, doubtfulness and loss, each [N], of pieces with ids [N, S] and [N, T].

        They are read in batches, from the longest to the shortest.
        """
        sizes = tf.maximum(lengths(source), lengths(target))
        sizes, order = tf.math.top_k(sizes, tf.size(sizes))

        def batch_from(start: tf.Tensor) -> list[tf.Tensor]:
            batch = order[start : start + tf.maximum(self._batch_tokens // sizes[start], 1)]
            ours, theirs = (_trimmed(tf.gather(ids, batch)) for ids in (source, target))
            reading = self._memory.read(ours, theirs)
            loss = tf.reduce_sum(tf.where(tf.equal(theirs, PAD), 0.0, reading.surprise), axis=1)
            return [*self._memory.describe(ours, theirs, reading), loss]

        columns = in_batches(batch_from, tf.size(order), tf.string, tf.string, tf.bool, tf.float32)
        back = tf.math.invert_permutation(order)
        return [tf.gather(column, back) for column in columns]


def _latest(rows: Rows) -> Rows:
    places = {(source, context): place for place, (source, _, context) in enumerate(rows)}
    return [rows[place] for place in sorted(places.values())]


def _around_too_long(remember: Any, rows: Rows) -> Iterator[bool]:
    """Calls `remember` on the runs of `rows` between those that it refuses as too long."""
    try:
        yield from remember(*map(tf.constant, zip(*rows, strict=True))).numpy()
    except tf.errors.InvalidArgumentError as error:
        if "TOO_LONG" not in error.message:
            raise
        if half := len(rows) // 2:
            yield from _around_too_long(remember, rows[:half])
            yield from _around_too_long(remember, rows[half:])


def _trimmed(ids: tf.Tensor) -> tf.Tensor:
    return ids[:, : tf.reduce_max(lengths(ids))]
