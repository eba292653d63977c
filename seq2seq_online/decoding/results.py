"""Puts the results for pieces together as those of their segments. B: segments, N: pieces."""

from typing import Any, NamedTuple

import tensorflow as tf

NO_SCORE = -1e9  # fills the places beyond `count`


class Candidates(NamedTuple):
    """The outputs of `beam_decode`."""

    translations: tf.Tensor  # [B, K]
    log_probs: tf.Tensor  # [B, K]
    scores: tf.Tensor  # [B, K]
    count: tf.Tensor  # [B]
    truncated: tf.Tensor  # [B]
    match: tf.Tensor = None  # [B]
    term_report: tf.Tensor = None  # [B, K]


class PieceResults(NamedTuple):
    texts: tf.Tensor  # [N, K], best first
    log_probs: tf.Tensor  # [N, K]
    scores: tf.Tensor  # [N, K]
    real: tf.Tensor  # [N, K]: the first is
    searched: tf.Tensor  # [N]
    truncated: tf.Tensor  # [N]


def join_pieces(results: PieceResults, counts: tf.Tensor) -> Candidates:
    """A segment's k-th result is the k-th of each of its `counts` [B] pieces, or that one's last.

    Its log-probability is the sum of theirs, and its score the mean of those that were searched.
    """
    place = tf.range(tf.maximum(tf.reduce_max(counts), 0))
    held = place < counts[:, None]  # [B, M]
    rows = tf.where(held, tf.cumsum(counts, exclusive=True)[:, None] + place, 0)
    found = tf.reduce_sum(tf.cast(results.real, tf.int32), axis=1, keepdims=True)
    width = tf.shape(results.real)[1]
    _, real_first = tf.math.top_k(tf.cast(results.real, tf.int32), width)
    ranks = tf.minimum(tf.range(width), tf.maximum(found - 1, 0))
    ranks = tf.gather(real_first, ranks, batch_dims=1)

    def spread(values: tf.Tensor, gap: Any) -> tf.Tensor:
        """[N, K] -> [B, M, K]."""
        return tf.where(held[:, :, None], tf.gather(values, rows), gap)

    def ranked(values: tf.Tensor, gap: Any) -> tf.Tensor:
        return spread(tf.gather(values, ranks, batch_dims=1), gap)

    searched = tf.reduce_sum(spread(tf.cast(results.searched[:, None], tf.float32), 0.0), axis=1)
    candidates = _distinct(
        texts=tf.strings.reduce_join(ranked(results.texts, ""), axis=1),
        log_probs=tf.reduce_sum(ranked(results.log_probs, 0.0), axis=1),
        scores=tf.reduce_sum(ranked(results.scores, 0.0), axis=1) / tf.maximum(searched, 1.0),
        real=tf.reduce_any(spread(tf.range(width) < found, False), axis=1),
    )
    truncated = tf.reduce_any(held & tf.gather(results.truncated, rows), axis=1)
    return Candidates(*candidates, truncated)


def with_certain(found: Candidates, certain: tf.Tensor, beam_size: tf.Tensor) -> Candidates:
    """Puts each of `certain` [B] first, with probability 1, unless it is ""."""
    width, known = tf.shape(found.translations)[1], tf.not_equal(certain, "")
    texts, log_probs, scores, count = _distinct(
        texts=tf.concat([certain[:, None], found.translations], axis=1),
        log_probs=tf.pad(found.log_probs, [[0, 0], [1, 0]]),
        scores=tf.pad(found.scores, [[0, 0], [1, 0]]),
        real=tf.concat([known[:, None], tf.range(width) < found.count[:, None]], axis=1),
    )
    count = tf.minimum(count, beam_size)
    kept = tf.range(width) < count[:, None]
    return found._replace(
        translations=tf.where(kept, texts[:, :-1], ""),
        log_probs=tf.where(kept, log_probs[:, :-1], NO_SCORE),
        scores=tf.where(kept, scores[:, :-1], NO_SCORE),
        count=count,
        truncated=found.truncated & ~known,
    )


def _distinct(texts: Any, log_probs: Any, scores: Any, real: Any) -> tuple[Any, Any, Any, Any]:
    """Drops each result that only spells a better one with other subwords, and counts the rest."""
    rank = tf.range(tf.shape(texts)[1])
    repeats = tf.equal(texts[:, :, None], texts[:, None, :]) & (rank < rank[:, None])
    real &= ~tf.reduce_any(repeats & real[:, None], axis=2)
    _, order = tf.math.top_k(tf.cast(real, tf.int32), tf.size(rank))  # stable: real ones first
    columns = [(texts, ""), (log_probs, NO_SCORE), (scores, NO_SCORE)]
    texts, log_probs, scores = (
        tf.gather(tf.where(real, column, gap), order, batch_dims=1) for column, gap in columns
    )
    return texts, log_probs, scores, tf.reduce_sum(tf.cast(real, tf.int32), axis=1)
