"""Lets the neighbours' tokens vote on each step of a search.

p(y) = ((1 + deferred) · p_model(y) + the other votes for y) / (1 + all votes), which sums to 1.
An entry that may not vote defers to the model. So where a close neighbour has a word that the
sentence lacks, the model fills the gap with all that neighbour's weight.
N: sentences, T: their tokens, R: hypotheses, J: entries, V: vocabulary.
"""

from typing import Any

import tensorflow as tf

from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.memory.cues import Cues, Trail
from seq2seq_online.memory.entries import Entries
from seq2seq_online.memory.gate import Gate
from seq2seq_online.models.base import Step, shifted
from seq2seq_online.text.subwords import PAD

_TINY = 1e-36  # keeps a logarithm finite


def with_vote(aligning: Step, entries: Entries, gate: Gate, width: Any, vocabulary: int) -> Step:
    """A step for `width` hypotheses of each sentence. Its state is the model's and a `Trail`.

    Like the model's step, it gives the attention too.
    """
    cues, weigh = Cues(entries, width, vocabulary), gate.weigher(entries.facts, width)
    cells, tokens = cues.cells[0], entries.ids[0]
    has_entries = tf.reduce_any(tf.not_equal(tokens, PAD))
    # Entries with one token pool their votes, in the place of the first.
    firsts = tf.argmax(tf.equal(tokens[:, :, None], tokens[:, None]), 2, output_type=tf.int32)
    rows = tf.range(dimensions(cells)[0])
    pools = tf.gather(firsts, rows // width) + rows[:, None] * dimensions(cells)[1]

    def step(previous: tf.Tensor, carried: Nest) -> tuple[Nest, Nest]:
        (log_probs, alignment), state = aligning(previous, carried[0])

        def voted() -> Nest:
            seen, may_vote, trail = cues.at(previous, log_probs, alignment, carried[1])
            return _mixed(log_probs, cast_votes(weigh(seen), may_vote), cells, pools), trail

        mixed, trail = tf.cond(has_entries, voted, lambda: (log_probs, carried[1]))
        mixed.set_shape(log_probs.shape)
        return (mixed, alignment), (state, trail)

    return step


def vote_along(
    log_probs: tf.Tensor, alignment: tf.Tensor, target: tf.Tensor, entries: Entries, gate: Gate
) -> tuple[tf.Tensor, Trail]:
    """What those steps would give each id of `target` [N, T], and the trail after the last.

    `log_probs` [N, T, V] and `alignment` [N, T, S] are the model's.
    """
    own = tf.gather(log_probs, target, batch_dims=2)

    def voted() -> tuple[tf.Tensor, Trail]:
        sentences, length, vocabulary = dimensions(log_probs)
        cues = Cues(entries, length, vocabulary)
        seen, may_vote, trail = cues.along(shifted(target), log_probs, alignment)
        votes = cast_votes(gate.weigher(entries.facts, length)(seen), may_vote)
        votes = tf.reshape(votes, [sentences, length, -1])
        is_for_it = tf.equal(entries.ids[0][:, None], target[:, :, None])
        tally = tf.reduce_sum(tf.where(is_for_it, votes, 0.0), axis=2)
        total = tf.math.log1p(tf.reduce_sum(votes, axis=2))
        return tf.where(tf.reduce_any(is_for_it, 2), _raised(own, tally, total), own) - total, trail

    has_entries = tf.reduce_any(tf.not_equal(entries.ids[0], PAD))
    return tf.cond(has_entries, voted, lambda: (own, Trail.start(entries)))


def cast_votes(votes: tf.Tensor, may_vote: tf.Tensor) -> tf.Tensor:
    """[R, J] -> those that go to an entry's own token, in units of the model's vote."""
    cast = votes * may_vote
    return cast / (1 + tf.reduce_sum(votes - cast, axis=1, keepdims=True))


def _mixed(log_probs: tf.Tensor, votes: tf.Tensor, cells: tf.Tensor, pools: tf.Tensor) -> tf.Tensor:
    """[R, V], after `votes` [R, J] for those `cells` of it."""
    flat = tf.reshape(log_probs, [-1])
    tally = tf.gather(tf.math.unsorted_segment_sum(votes, pools, tf.size(pools)), pools)
    total = tf.math.log1p(tf.reduce_sum(votes, axis=1, keepdims=True))
    raised = _raised(tf.gather(flat, cells), tally, total)
    flat = tf.tensor_scatter_nd_update(flat, tf.expand_dims(cells, 2), raised)
    return tf.reshape(flat, tf.shape(log_probs)) - total


def _raised(own: tf.Tensor, tally: tf.Tensor, total: tf.Tensor) -> tf.Tensor:
    # Rounding could take a probability just above 1.
    return tf.minimum(tf.math.log(tf.exp(own) + tally + _TINY), total)
