"""Batched beam search over a step function. B: sentences, K: beam, L: length, V: vocabulary."""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.graph import Nest, dimensions
from seq2seq_online.models.base import Step
from seq2seq_online.text.subwords import END, PAD, START

IMPOSSIBLE = -1e30  # finite, so that sums and replies stay finite


class Hypotheses(NamedTuple):
    """In descending order of score. Places that hold no hypothesis score IMPOSSIBLE."""

    ids: tf.Tensor  # [B, K, L], without the end mark, padded with PAD
    log_probs: tf.Tensor  # [B, K], the end mark's included
    scores: tf.Tensor  # [B, K]: log_probs / (tokens and end mark) ** length_penalty


def is_possible(scores: tf.Tensor) -> tf.Tensor:
    return scores > IMPOSSIBLE / 2


def beam_search(
    step: Step,
    state: Nest,
    beam_sizes: tf.Tensor,
    max_lengths: tf.Tensor,
    *,
    width: Any,
    capacity: Any,
    min_length: int,
    length_penalty: float,
    debts: tf.Tensor | float = 0.0,
    longest_credited: tf.Tensor | float = math.inf,
) -> Hypotheses:
    """Searches from `state` ([B, ...] each), with each sentence's own beam size and length cap.

    `width` (K) and `capacity` (L) are at least the largest of these. A hypothesis ends where its
    end mark would have made the beam, or at the cap. A sentence is done once its list of results
    is full and no live hypothesis, scored at its present length, would enter it. Nothing in a
    sentence's results depends on its neighbours. No id below END is ever chosen.

    Each hypothesis starts with its sentence's `debts` [B] taken off, for `step` to pay back. Its
    length counts towards its score only up to `longest_credited` [B].
    """
    (sentences,) = dimensions(beam_sizes)
    in_beam = tf.range(width) < beam_sizes[:, None]  # [B, K]
    first_row = tf.range(sentences)[:, None] * width  # [B, 1]
    columns, caps = tf.range(capacity), max_lengths[:, None]
    credited = tf.reshape(longest_credited, [-1, 1])

    def weakest(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_min(tf.where(in_beam, values, -IMPOSSIBLE), axis=1, keepdims=True)

    def advance(
        t: tf.Tensor, previous: tf.Tensor, state: Nest, ids: tf.Tensor, live: tf.Tensor, ended: Nest
    ) -> Nest:
        log_probs, state = step(previous, state)
        extended, parents, tokens = _best_extensions(live, log_probs, width)
        extended = tf.where(in_beam & (t < caps), extended, IMPOSSIBLE)

        normaliser = tf.minimum(tf.cast(t + 1, tf.float32), credited) ** length_penalty
        closed = live + tf.reshape(log_probs[:, END], [sentences, width])
        ends = is_possible(closed) & (closed >= weakest(extended)) & (t >= min_length)
        fresh = Hypotheses(ids, closed, tf.where(ends, closed / normaliser, IMPOSSIBLE))
        ended = _best_of(ended, fresh, first_row, width)

        promising = tf.reduce_max(extended, 1, keepdims=True) / normaliser > weakest(ended.scores)
        live = tf.where(promising & is_possible(extended), extended, IMPOSSIBLE)
        rows = tf.reshape(first_row + parents, [-1])
        state = tf.nest.map_structure(lambda tensor: tf.gather(tensor, rows), state)
        previous = tf.reshape(tokens, [-1])
        ids = tf.where(tf.equal(columns, t), previous[:, None], tf.gather(ids, rows))
        return t + 1, previous, state, ids, live, ended

    def unfinished(t: tf.Tensor, previous: Any, state: Any, ids: Any, live: Any, _: Any) -> Any:
        return is_possible(tf.reduce_max(live))

    owners = tf.range(sentences * width) // width
    no_ids = tf.fill([sentences * width, capacity], PAD)
    nothing = tf.fill([sentences, width], IMPOSSIBLE)
    start = (
        tf.constant(0),
        tf.fill([sentences * width], START),
        tf.nest.map_structure(lambda tensor: tf.gather(tensor, owners), state),
        no_ids,
        tf.where(tf.equal(tf.range(width), 0), -tf.reshape(debts, [-1, 1]), nothing),  # one each
        Hypotheses(no_ids, nothing, nothing),
    )

    def body(*variables: Nest) -> Nest:
        advanced = advance(*variables)
        tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), advanced, start)
        return advanced

    *_, ended = tf.while_loop(unfinished, body, start)
    return Hypotheses(
        tf.reshape(ended.ids, [sentences, width, capacity]),
        ended.log_probs,
        tf.where(in_beam, ended.scores, IMPOSSIBLE),
    )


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
