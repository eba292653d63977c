"""Finds the few remembered sentences that together cover most of a new one.

N: sentences, K: neighbours of each, M: candidates, W: words.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.memory.phrases import ORDERS, Words, index_keys
from seq2seq_online.memory.store import Store

NEIGHBOURS = 6
_PHRASE_WEIGHTS = (1.0, 0.5, 0.3)  # by length
_COVERED = 0.3  # what is left of a phrase's weight once a neighbour has it
_LIKENESS = 0.5  # the weight of whole-sentence similarity


class Neighbours(NamedTuple):
    """Each [N, K], with "" and 0 where there are fewer."""

    sources: tf.Tensor
    targets: tf.Tensor
    similarity: tf.Tensor  # 1 − the edit distance in words, over the longer one's length
    age: tf.Tensor  # how many segments were remembered since


def find_neighbours(store: Store, sentences: tf.Tensor) -> Neighbours:
    kinds = Neighbours(tf.string, tf.string, tf.float32, tf.float32)
    specs = Neighbours(*(tf.TensorSpec([NEIGHBOURS], kind) for kind in kinds))
    return tf.map_fn(lambda text: _of_one(store, text), sentences, fn_output_signature=specs)


def _of_one(store: Store, sentence: tf.Tensor) -> Neighbours:
    words = Words.of(sentence[None])
    ours = words.phrases()  # [1, ORDERS, W]
    sources, targets, stamps = store.pieces_with(index_keys(ours)[0])
    # Of those with one source, the latest. An empty one is put first, to fill the gaps.
    sources, same = tf.unique(tf.concat([[""], sources], 0))
    latest = tf.math.unsorted_segment_min(tf.range(tf.size(same)), same, tf.size(sources))
    targets = tf.gather(tf.concat([[""], targets], 0), latest)
    age = tf.cast(tf.gather(tf.concat([[0], store.writes - stamps], 0), latest), tf.float32)

    theirs = Words.of(sources)
    shared = tf.reduce_any(tf.equal(ours[..., None], theirs.phrases()[:, :, None]), axis=3)
    shared = tf.cast(shared & (ours > 0), tf.float32)  # [M, ORDERS, W]
    # A phrase that few candidates have is a rare one, and those are what a model gets wrong.
    weights = tf.reshape(_PHRASE_WEIGHTS, [ORDERS, 1]) * tf.math.rsqrt(tf.reduce_sum(shared, 0) + 1)
    shared, weights = tf.reshape(shared, [tf.size(sources), -1]), tf.reshape(weights, [-1])
    similarity = _similarity(words, theirs)

    rank = tf.range(tf.size(sources))
    merit = tf.where(tf.reduce_max(shared, 1) > 0, _LIKENESS * similarity + 1e-3, -1e9)
    merit = tf.where(rank > 0, merit, 0.0)
    chosen = []
    for turn in range(NEIGHBOURS):
        gains = merit + tf.linalg.matvec(shared, weights) if turn else merit
        best = tf.argmax(gains, output_type=tf.int32)  # the newest among equals
        chosen.append(best)
        weights *= 1 - (1 - _COVERED) * tf.gather(shared, best)
        merit = tf.where(tf.equal(rank, best) & (rank > 0), -1e9, merit)
    picks = tf.stack(chosen)
    return Neighbours(*(tf.gather(column, picks) for column in (sources, targets, similarity, age)))


def _similarity(one: Words, many: Words) -> tf.Tensor:
    """[M]: 1 − the edit distance of each from `one`, over the longer one's length."""
    count, length = many.shape[0], one.shape[1]
    cell = tf.range(count * length)
    row, column = cell // length, cell % length
    distances = tf.raw_ops.EditDistance(
        hypothesis_indices=many.places,
        hypothesis_values=many.values,
        hypothesis_shape=many.shape,
        truth_indices=tf.stack([row, column], axis=1),
        truth_values=tf.gather(one.values, column),
        truth_shape=tf.stack([count, length]),
        normalize=False,
    )
    lengths = tf.math.unsorted_segment_max(many.places[:, 1] + 1, many.places[:, 0], count)
    longer = tf.cast(tf.maximum(lengths, length), tf.float32)
    return tf.math.divide_no_nan(longer - tf.reshape(distances, [-1]), longer)
