"""Starts a memory with the user's own pairs, before it is exported."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from seq2seq_online.exporting.translating import PairReader
from seq2seq_online.memory.memory import Memory
from seq2seq_online.memory.store import Segments, StoredPieces
from seq2seq_online.models.base import lengths

_CHUNK = 1024  # pairs
_BATCH_TOKENS = 2048  # in pieces of like length. Each has a row of the whole vocabulary.

Rows = Sequence[Sequence[str]]  # each a source, a target and, if it has one, a context


def preload(memory: Memory, read_pairs: PairReader, rows: Rows) -> None:
    """Of the rows with one source and context, the last is kept."""
    latest = _latest([(*row, "")[:3] for row in rows])
    ids = tf.TensorSpec([None, None], tf.int32)
    describe = tf.function(
        lambda source, target: memory.describe(source, target),
        input_signature=[ids, ids],
        autograph=False,
    )
    held = doubted = 0
    starts = range(0, len(latest), _CHUNK)
    for start in tqdm(starts, "Reading the memory", unit="pair", unit_scale=_CHUNK, delay=5):
        for segments, (source, target, owners) in _read(read_pairs, latest[start : start + _CHUNK]):
            texts, doubtful = np.empty([2, len(owners)], object), np.zeros(len(owners), bool)
            for batch in _batches(np.maximum(lengths(source), lengths(target))):
                *described, doubtful[batch] = describe(
                    *(_trimmed(tf.gather(ids, batch)) for ids in (source, target))
                )
                texts[:, batch] = tf.stack(described).numpy()
            text, notes = tf.unstack(tf.constant(texts, tf.string))
            pieces = StoredPieces(text, notes, owners, tf.constant(~doubtful))
            places = tf.range(held, held := held + len(segments.source))
            memory.store.write(memory.change(places, segments, pieces))
            doubted += len(set(owners.numpy()[doubtful]))
    log = logging.getLogger(__name__)
    if left_out := len(latest) - held:
        log.warning("The memory leaves out %d of the pairs, as too long.", left_out)
    if doubted:
        message = (
            "%d of the pairs do not read like the target language, and serve only as exact matches."
        )
        log.warning(message, doubted)


def _latest(rows: Rows) -> Rows:
    places = {(source, context): place for place, (source, _, context) in enumerate(rows)}
    return [rows[place] for place in sorted(places.values())]


def _read(read_pairs: PairReader, rows: Rows) -> Iterator[tuple[Segments, list[tf.Tensor]]]:
    """The texts and ids of runs of `rows`, around those that are refused as too long."""
    segments = Segments(*(tf.constant(column) for column in zip(*rows, strict=True)))
    try:
        ids = read_pairs(segments.source, segments.target)
    except tf.errors.InvalidArgumentError as error:
        if "TOO_LONG" not in error.message:
            raise
        if half := len(rows) // 2:
            yield from _read(read_pairs, rows[:half])
            yield from _read(read_pairs, rows[half:])
    else:
        yield segments, ids


def _batches(sizes: np.ndarray) -> Iterator[np.ndarray]:
    left = np.argsort(-sizes, kind="stable")
    while len(left):
        batch, left = np.split(left, [max(_BATCH_TOKENS // sizes[left[0]], 1)])
        yield batch


def _trimmed(ids: tf.Tensor) -> tf.Tensor:
    return ids[:, : tf.reduce_max(lengths(ids))]
