"""A search's state, and how it follows the hypotheses as they branch and as sentences finish.

B: sentences, K: hypotheses of each, R = B·K.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.graph import Nest, dimensions

ABSENT = -1


class History(NamedTuple):
    """What a model keeps of every earlier token, stored once for all of a sentence's hypotheses.

    Say that two hypotheses have written "a b" and "a c". There are three entries, for a, b and c,
    and the two rows of `places` are [0, 1, ABSENT] and [0, ABSENT, 1]. When the beam is reordered,
    only those rows move.
    """

    places: tf.Tensor  # [R, N]: where each of the sentence's N entries stands in that hypothesis
    entries: Nest  # each [B, H, N, D]


def of_rows(state: Nest, rows: tf.Tensor) -> Nest:
    """The state of the hypotheses `rows`, each of which stays in its own sentence."""
    return _mapped(state, rows, lambda kept: kept._replace(places=tf.gather(kept.places, rows)))


def of_sentences(state: Nest, sentences: tf.Tensor, rows: tf.Tensor) -> Nest:
    """The state of those `sentences` alone, whose hypotheses are `rows`."""
    return _mapped(state, rows, lambda history: _pruned(history, sentences, rows))


def has_history(state: Nest) -> bool:
    is_branch = isinstance(state, tuple | list)
    return isinstance(state, History) or (is_branch and any(map(has_history, state)))


def _mapped(state: Nest, rows: tf.Tensor, change: Callable[[History], History]) -> Nest:
    if isinstance(state, History):
        return change(state)
    if not has_history(state):
        return tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), state)
    return type(state)(_mapped(part, rows, change) for part in state)


def _pruned(history: History, sentences: tf.Tensor, rows: tf.Tensor) -> History:
    """Also drops the entries that no hypothesis descends from, which are most of them."""
    count, size = tf.size(sentences), tf.shape(history.places)[1]
    width = tf.size(rows) // count
    places = tf.reshape(tf.gather(history.places, rows), [count, width, size])
    used = tf.cast(tf.reduce_any(places > ABSENT, axis=1), tf.int32)
    _, kept = tf.math.top_k(used, tf.reduce_max(tf.reduce_sum(used, axis=1)))  # [B, N]

    def pruned(entries: tf.Tensor) -> tf.Tensor:
        stored, heads, _, depth = dimensions(entries)
        first = (sentences[:, None] * heads + tf.range(heads)) * size
        flat = tf.reshape(entries, [stored * heads * size, depth])
        return tf.gather(flat, first[:, :, None] + kept[:, None])

    places = tf.gather(places, kept, axis=2, batch_dims=1)
    return History(
        tf.reshape(places, [count * width, tf.shape(kept)[1]]),
        tf.nest.map_structure(pruned, history.entries),
    )
