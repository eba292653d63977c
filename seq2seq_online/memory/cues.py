"""What speaks for each entry at one step of the search.

N: sentences, K: hypotheses of each, R = N·K, S: source tokens, J: entries, V: vocabulary.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.graph import dimensions
from seq2seq_online.memory.entries import LINKS, Entries
from seq2seq_online.models.products import batch_product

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

    @classmethod
    def start(cls, entries: Entries) -> "Trail":
        zeros = tf.zeros_like(entries.demands)
        return cls(run=zeros, said=zeros)

    def then(self, follows: tf.Tensor, chosen: tf.Tensor) -> "Trail":
        """After a token: `follows` is 1 for the entries that it precedes, `chosen` for its own."""
        run = follows * (0.3 + 0.7 * tf.pad(self.run[:, :-1], [[0, 0], [1, 0]]))
        return Trail(run, tf.maximum(chosen, 0.95 * self.said))


class Cues:
    def __init__(self, entries: Entries, width: Any, vocabulary: int) -> None:
        self._entries = entries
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

    def at(
        self, previous: tf.Tensor, log_probs: tf.Tensor, alignment: tf.Tensor, trail: Trail
    ) -> tuple[tf.Tensor, tf.Tensor, Trail]:
        """The cues [CUES, R, J], and 1 for each entry [R, J] that may vote.

        They are for `previous` [R], `log_probs` [R, V] and `alignment` [R, S].
        """
        follows, chosen = self._agreement(previous)
        trail = trail.then(follows, chosen)
        return *self._seen(log_probs, alignment, follows, trail), trail

    def along(
        self, previous: tf.Tensor, log_probs: tf.Tensor, alignment: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, Trail]:
        """As `at`, where a sentence's K rows are the steps of one hypothesis from its start.

        The trail is that after the last step, [N, J].
        """
        follows, chosen = self._agreement(previous)
        shape = [self._by_sentence[0], self._by_sentence[1], self._by_row[2]]
        by_step = tuple(tf.transpose(tf.reshape(x, shape), [1, 0, 2]) for x in (follows, chosen))
        trails = tf.scan(lambda trail, now: trail.then(*now), by_step, Trail.start(self._entries))
        rows = Trail(*(tf.reshape(tf.transpose(x, [1, 0, 2]), tf.shape(follows)) for x in trails))
        cues, may_vote = self._seen(log_probs, alignment, follows, rows)
        return cues, may_vote, Trail(trails.run[-1], trails.said[-1])

    def _agreement(self, previous: tf.Tensor) -> list[tf.Tensor]:
        same = tf.equal(tf.reshape(previous, [-1, 1]), self._tokens)
        return tf.unstack(tf.cast(same, tf.float32))

    def _seen(
        self, log_probs: tf.Tensor, alignment: tf.Tensor, follows: tf.Tensor, trail: Trail
    ) -> tuple[tf.Tensor, tf.Tensor]:
        links = batch_product(tf.reshape(alignment, self._by_sentence), self._entries.links)
        own = tf.gather(tf.reshape(log_probs, [-1]), self.cells)
        doubts = tf.math.log1p(-own)
        may_vote = tf.cast(tf.reduce_max(own, axis=0) >= self._demands, tf.float32)
        cues = [tf.reshape(links, self._by_row), tf.stack([follows, *trail]), doubts]
        return tf.concat(cues, axis=0), may_vote
