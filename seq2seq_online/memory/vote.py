"""Lets the neighbours' tokens vote on each step of a search.

p(y) = ((1 + deferred) · p_model(y) + the other votes for y) / (1 + all votes), which sums to 1.
An entry that may not vote defers to the model. So where a close neighbour has a word that the
sentence lacks, the model fills the gap with all that neighbour's weight.
R: hypotheses, J: entries, V: vocabulary.
"""

from typing import Any

import tensorflow as tf

from seq2seq_online.graph import Nest
from seq2seq_online.memory.cues import Cues
from seq2seq_online.memory.entries import Entries
from seq2seq_online.memory.gate import Gate
from seq2seq_online.models.base import Step
from seq2seq_online.text.subwords import PAD

_TINY = 1e-36  # keeps a logarithm finite


def with_vote(
    aligning: Step, state: Nest, entries: Entries, gate: Gate, width: Any, vocabulary: int
) -> tuple[Step, Nest]:
    """The step function and first state, for `width` hypotheses of each sentence."""
    cues, weigh = Cues(entries, width, vocabulary), gate.weigher(entries.facts, width)
    cells, has_entries = cues.cells[0], tf.reduce_any(tf.not_equal(entries.ids[0], PAD))

    def step(previous: tf.Tensor, carried: Nest) -> tuple[tf.Tensor, Nest]:
        (log_probs, alignment), state = aligning(previous, carried[0])

        def voted() -> Nest:
            seen, may_vote, trail = cues.at(previous, log_probs, alignment, carried[1])
            return _mixed(log_probs, cast_votes(weigh(seen), may_vote), cells), trail

        mixed, trail = tf.cond(has_entries, voted, lambda: (log_probs, carried[1]))
        mixed.set_shape(log_probs.shape)
        return mixed, (state, trail)

    return step, (state, cues.start)


def cast_votes(votes: tf.Tensor, may_vote: tf.Tensor) -> tf.Tensor:
    """[R, J] -> those that go to an entry's own token, in units of the model's vote."""
    cast = votes * may_vote
    return cast / (1 + tf.reduce_sum(votes - cast, axis=1, keepdims=True))


def _mixed(log_probs: tf.Tensor, votes: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    """[R, V], after `votes` [R, J] for those `cells` of it."""
    flat = tf.reshape(log_probs, [-1])
    tally = tf.gather(tf.math.unsorted_segment_sum(votes, cells, tf.size(flat)), cells)
    raised = tf.math.log(tf.exp(tf.gather(flat, cells)) + tally + _TINY)
    total = tf.math.log1p(tf.reduce_sum(votes, axis=1, keepdims=True))
    raised = tf.minimum(raised, total)  # rounding could take a probability just above 1
    flat = tf.tensor_scatter_nd_update(flat, tf.expand_dims(cells, 2), raised)
    return tf.reshape(flat, tf.shape(log_probs)) - total
