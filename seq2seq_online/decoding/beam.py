"""Batched beam search over a step function. B: sentences, K: beam, L: length, V: vocabulary."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.graph import Nest, dimensions, under_xla
from seq2seq_online.models.base import Step
from seq2seq_online.models.history import has_history, of_rows, of_sentences
from seq2seq_online.text.subwords import END, PAD, START

IMPOSSIBLE = -1e30  # finite, so that sums and replies stay finite
_STEPS_A_ROUND = 8  # at most, for a model whose history must be pruned between rounds
_SENTENCES_A_DROPOUT = 16  # a round ends once 1/16 of its sentences have finished


class Hypotheses(NamedTuple):
    """In descending order of score. Places that hold no hypothesis score IMPOSSIBLE."""

    ids: tf.Tensor  # [B, K, L], without the end mark, padded with PAD
    log_probs: tf.Tensor  # [B, K], the end mark's included
    scores: tf.Tensor  # [B, K]: log_probs / (tokens and end mark) ** length_penalty


def is_possible(scores: tf.Tensor) -> tf.Tensor:
    return scores > IMPOSSIBLE / 2


class _Beams(NamedTuple):
    """The sentences that are being searched, after `t` tokens."""

    t: tf.Tensor
    sentences: tf.Tensor  # [B]: their numbers in the batch that was given
    previous: tf.Tensor  # [B·K]
    state: Nest
    ids: tf.Tensor  # [B·K, L]
    live: tf.Tensor  # [B, K]: the log-probabilities of those that may go on
    ended: Hypotheses  # with flat ids, [B·K, L]

    def going(self) -> tf.Tensor:
        return is_possible(tf.reduce_max(self.live, axis=1))


def beam_search(
    step_for: Callable[[tf.Tensor], Step],
    state: Nest,
    beam_sizes: tf.Tensor,
    max_lengths: tf.Tensor,
    *,
    width: Any,
    capacity: Any,
    min_length: int,
    length_penalty: float,
    head: tf.Tensor | None = None,
    debts: tf.Tensor | float = 0.0,
    longest_credited: tf.Tensor | float = math.inf,
) -> Hypotheses:
    """Searches from `state` ([B, ...] each), with each sentence's own beam size and length cap.

    `width` (K) and `capacity` (L) are at least the largest of these. A hypothesis ends where its
    end mark would have made the beam, or at the cap. A sentence is done once its list of results
    is full and no live hypothesis, scored at its present length, would enter it. Nothing in a
    sentence's results depends on its neighbours. No id below END is ever chosen.

    The search goes in rounds, each without the sentences that are done. `step_for` is given the
    numbers of the others, and returns the step from their previous ids to log-probabilities.

    Each hypothesis starts as its sentence's `head` [B, T], of which `state` has read all but the
    last id, and with its `debts` [B] taken off, for the steps to pay back. Its length counts
    towards its score only up to `longest_credited` [B].
    """
    (count,) = dimensions(beam_sizes)
    all_limits = beam_sizes, max_lengths, tf.broadcast_to(longest_credited, [count])
    steps_a_round = _STEPS_A_ROUND if has_history(state) else capacity + 1

    def take_round(beams: _Beams) -> _Beams:
        step, size = step_for(beams.sentences), dimensions(beams.live)[0]
        limits = (tf.gather(each, beams.sentences)[:, None] for each in all_limits)
        advance = _advancing(step, width, min_length, length_penalty, *limits)

        def goes_on(now: _Beams) -> tf.Tensor:
            done = size - tf.reduce_sum(tf.cast(now.going(), tf.int32))
            return (done * _SENTENCES_A_DROPOUT < size) & (now.t < beams.t + steps_a_round)

        return _loop(goes_on, advance, beams)

    def next_round(carried: tuple[_Beams, Hypotheses]) -> tuple[_Beams, Hypotheses]:
        beams = take_round(_without_done(carried[0], width))
        return beams, tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, beams.sentences[:, None], new),
            carried[1],
            _by_sentence(beams.ended),
        )

    head = tf.zeros([count, 0], tf.int32) if head is None else head
    first = _first(state, head, debts, width, capacity)
    if under_xla():  # which needs fixed shapes, and is given one sentence
        found = _by_sentence(take_round(first).ended)
    else:
        start = tf.nest.map_structure(_of_any_count, (first, _by_sentence(first.ended)))
        _, found = _loop(lambda carried: tf.reduce_any(carried[0].going()), next_round, start)
    in_beam = tf.range(width) < beam_sizes[:, None]
    return found._replace(scores=tf.where(in_beam, found.scores, IMPOSSIBLE))


def _first(state: Nest, head: tf.Tensor, debts: Any, width: Any, capacity: Any) -> _Beams:
    """One hypothesis of each sentence is live."""
    count, length = dimensions(head)
    owners = tf.range(count * width) // width
    last = tf.pad(head, [[0, 0], [1, 0]], constant_values=START)[:, -1]
    ids = tf.gather(tf.pad(head, [[0, 0], [0, capacity - length]], constant_values=PAD), owners)
    nothing = tf.fill([count, width], IMPOSSIBLE)
    return _Beams(
        t=tf.convert_to_tensor(length),
        sentences=tf.range(count),
        previous=tf.gather(last, owners),
        state=of_rows(state, owners),
        ids=ids,
        live=tf.where(tf.equal(tf.range(width), 0), -tf.reshape(debts, [-1, 1]), nothing),
        ended=Hypotheses(tf.zeros_like(ids) + PAD, nothing, nothing),
    )


def _advancing(
    step: Step,
    width: Any,
    min_length: int,
    length_penalty: float,
    beam_sizes: tf.Tensor,
    caps: tf.Tensor,
    credited: tf.Tensor,
) -> Callable[[_Beams], _Beams]:
    """What adds one token to each hypothesis. The last three arguments are [B, 1]."""
    count = dimensions(caps)[0]
    in_beam = tf.range(width) < beam_sizes  # [B, K]
    first_row = tf.range(count)[:, None] * width  # [B, 1]

    def weakest(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_min(tf.where(in_beam, values, -IMPOSSIBLE), axis=1, keepdims=True)

    def advance(beams: _Beams) -> _Beams:
        t, sentences, previous, state, ids, live, ended = beams
        log_probs, state = step(previous, state)
        extended, parents, tokens = _best_extensions(live, log_probs, width)
        extended = tf.where(in_beam & (t < caps), extended, IMPOSSIBLE)

        normaliser = tf.minimum(tf.cast(t + 1, tf.float32), credited) ** length_penalty
        closed = live + tf.reshape(log_probs[:, END], [count, width])
        ends = is_possible(closed) & (closed >= weakest(extended)) & (t >= min_length)
        fresh = Hypotheses(ids, closed, tf.where(ends, closed / normaliser, IMPOSSIBLE))
        ended = _best_of(ended, fresh, first_row, width)

        promising = tf.reduce_max(extended, 1, keepdims=True) / normaliser > weakest(ended.scores)
        live = tf.where(promising & is_possible(extended), extended, IMPOSSIBLE)
        rows, previous = tf.reshape(first_row + parents, [-1]), tf.reshape(tokens, [-1])
        is_new = tf.equal(tf.range(dimensions(ids)[1]), t)
        ids = tf.where(is_new, previous[:, None], tf.gather(ids, rows))
        return _Beams(t + 1, sentences, previous, of_rows(state, rows), ids, live, ended)

    return advance


def _without_done(beams: _Beams, width: Any) -> _Beams:
    kept = tf.cast(tf.where(beams.going())[:, 0], tf.int32)
    rows = tf.reshape(kept[:, None] * width + tf.range(width), [-1])
    ids, log_probs, scores = beams.ended
    return _Beams(
        t=beams.t,
        sentences=tf.gather(beams.sentences, kept),
        previous=tf.gather(beams.previous, rows),
        state=of_sentences(beams.state, kept, rows),
        ids=tf.gather(beams.ids, rows),
        live=tf.gather(beams.live, kept),
        ended=Hypotheses(tf.gather(ids, rows), tf.gather(log_probs, kept), tf.gather(scores, kept)),
    )


def _by_sentence(flat: Hypotheses) -> Hypotheses:
    shape = [*dimensions(flat.scores), dimensions(flat.ids)[1]]
    return flat._replace(ids=tf.reshape(flat.ids, shape))


def _of_any_count(x: tf.Tensor) -> tf.Tensor:
    """With a shape that lets a loop change its first axis."""
    if not x.shape.rank or x.shape[0] is None:
        return x
    return tf.raw_ops.PlaceholderWithDefault(input=x, shape=[None, *x.shape[1:]])


def _loop(goes_on: Callable[[Nest], tf.Tensor], body: Callable[[Nest], Nest], start: Nest) -> Nest:
    """A `tf.while_loop` whose body is trusted to keep the shapes that are known at the start."""
    shapes = tf.nest.map_structure(lambda x: x.shape, start)

    def shaped(carried: Nest) -> list[Nest]:
        advanced = body(carried)
        if not tf.executing_eagerly():
            tf.nest.map_structure(lambda x, shape: x.set_shape(shape), advanced, shapes)
        return [advanced]

    return tf.while_loop(goes_on, shaped, [start])[0]


def _best_extensions(live: tf.Tensor, log_probs: tf.Tensor, width: Any) -> list[tf.Tensor]:
    """The K best one-token extensions of `live` [B, K]: their totals, parents and tokens."""
    sentences = dimensions(live)[0]
    # Taking a few more than K from each row spares a pass over V to mask the special symbols.
    each = tf.minimum(width + END + 1, log_probs.shape[-1])
    values, tokens = _top_k(log_probs, each)
    totals = tf.where(tokens > END, tf.reshape(live, [-1, 1]) + values, IMPOSSIBLE)
    totals, best = tf.math.top_k(tf.reshape(totals, [sentences, width * each]), width)
    offsets = tf.range(sentences)[:, None] * (width * each)
    return [totals, best // each, tf.gather(tf.reshape(tokens, [-1]), offsets + best)]


def _top_k(rows: tf.Tensor, k: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """As tf.math.top_k, but sorts only the k blocks of columns with the largest maxima."""
    size = rows.shape[-1]
    block = next(n for n in range(math.isqrt(size // 8) + 1, 0, -1) if size % n == 0)
    blocks = tf.reshape(rows, [-1, size // block, block])
    _, chosen = tf.math.top_k(tf.reduce_max(blocks, axis=2), tf.minimum(k, size // block))
    count, taken = dimensions(chosen)
    places = tf.reshape(chosen + tf.range(count)[:, None] * (size // block), [-1])
    candidates = tf.gather(tf.reshape(rows, [-1, block]), places)
    values, best = tf.math.top_k(tf.reshape(candidates, [count, taken * block]), k)
    first = tf.gather(tf.reshape(chosen, [-1]), tf.range(count)[:, None] * taken + best // block)
    return values, first * block + best % block


def _best_of(old: Hypotheses, new: Hypotheses, first_row: tf.Tensor, width: Any) -> Hypotheses:
    """Merges two lists whose ids are flat, [B·K, L]."""
    scores, best = tf.math.top_k(tf.concat([old.scores, new.scores], axis=1), width)
    rows = first_row + best % width + best // width * tf.size(old.scores)
    log_probs = tf.reshape(tf.concat([old.log_probs, new.log_probs], axis=0), [-1])
    ids = tf.gather(tf.concat([old.ids, new.ids], axis=0), tf.reshape(rows, [-1]))
    return Hypotheses(ids, tf.gather(log_probs, rows), scores)
