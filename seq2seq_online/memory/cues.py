"""What speaks for each entry at one step of the search.

N: sentences, K: hypotheses of each, R = N·K, S: source tokens, J: entries, V: vocabulary.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.graph import dimensions
from seq2seq_online.memory.entries import LINKS, Entries

CUES = (
    *LINKS,  # each averaged by the hypothesis's attention
    "follows",  # the hypothesis ends with the token before the entry
    "run",  # and with more of those before it
    "said",  # it has lately written the entry's own token
    "likelihood",  # how unlikely the model finds the entry's token
    "same_guess",  # and the token that it guessed there
)


class Trail(NamedTuple):
    """The cues that a hypothesis carries along, each [R, J]."""

    run: tf.Tensor
    said: tf.Tensor


class Cues:
    def __init__(self, entries: Entries, width: Any, vocabulary: int) -> None:
        self._links = entries.links
        _, sentences, length, count = dimensions(entries.links)
        token, guess, before = tf.unstack(entries.ids, 3)
        owners = tf.range(sentences * width) // width
        self._tokens = tf.gather(tf.stack([before, token]), owners, axis=1)  # [2, R, J]
        first = tf.range(sentences * width)[:, None] * vocabulary
        # Where each entry's token and guess stand in a flat [R, V]: [2, R, J].
        self.cells = first + tf.gather(tf.stack([token, guess]), owners, axis=1)
        self._demands = tf.gather(entries.demands, owners)
        self._by_sentence = tf.stack([sentences, width, length])
        self._by_row = tf.stack([len(LINKS), sentences * width, count])
        self.start = Trail(*[tf.zeros([sentences, count])] * 2)

    def at(
        self, previous: tf.Tensor, log_probs: tf.Tensor, alignment: tf.Tensor, trail: Trail
    ) -> tuple[tf.Tensor, tf.Tensor, Trail]:
        """The cues [CUES, R, J], and 1 for each entry [R, J] that may vote.

        They are for `previous` [R], `log_probs` [R, V] and `alignment` [R, S].
        """
        links = tf.matmul(tf.reshape(alignment, self._by_sentence), self._links)
        follows, chosen = tf.unstack(
            tf.cast(tf.equal(tf.reshape(previous, [-1, 1]), self._tokens), tf.float32)
        )
        run = follows * (0.3 + 0.7 * tf.pad(trail.run[:, :-1], [[0, 0], [1, 0]]))
        said = tf.maximum(chosen, 0.95 * trail.said)
        own = tf.gather(tf.reshape(log_probs, [-1]), self.cells)
        doubts = tf.math.log1p(-own)
        may_vote = tf.cast(tf.reduce_max(own, axis=0) >= self._demands, tf.float32)
        cues = [tf.reshape(links, self._by_row), tf.stack([follows, run, said]), doubts]
        return tf.concat(cues, axis=0), may_vote, Trail(run, said)
