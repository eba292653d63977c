"""Takes from each step of the search the tokens that would break a promise about the output.

What is left keeps the model's own log-probabilities, so `score` agrees with the search.
B: sentences, R: hypotheses, P: places for spans, V: vocabulary.
"""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.decoding.beam import IMPOSSIBLE
from seq2seq_online.decoding.prefix import Prefix
from seq2seq_online.decoding.span_order import SpanOrder
from seq2seq_online.decoding.spelling import Last, Mode, Spelling
from seq2seq_online.graph import Nest, dimensions, under_xla
from seq2seq_online.models.base import Step
from seq2seq_online.text.subwords import END, PAD

_LONGEST_CYCLE = 24  # in tokens
# A hypothesis that is this ready to end, with spans still owed, would only pad if it went on.
_READY_TO_END = math.log(0.3)


def room_for(spans: tf.Tensor) -> tf.Tensor:
    """The tokens that are enough to finish a character, and then write `spans` with spaces."""
    return tf.where(spans > 0, 2 * spans + 4, 0)


class _Progress(NamedTuple):
    counters: tf.Tensor  # [R, 5]: sentence, tokens, bytes, spelling state, and 1 once hurried
    used: tf.Tensor  # [R, P]
    recent: tf.Tensor  # [R, _LONGEST_CYCLE]: the last tokens, newest first
    echoes: tf.Tensor  # likewise: how many in a row were the same as the one so far before them


class Constraints:
    def __init__(
        self,
        spelling: Spelling,
        source: tf.Tensor,
        spans: SpanOrder,
        caps: tf.Tensor,
        prefix: Prefix | None,
    ) -> None:
        self._spelling, self._spans, self._caps, self._prefix = spelling, spans, caps, prefix
        self._has_spans = tf.reduce_any(tf.not_equal(spans.tokens, PAD))
        self._inventions = spelling.invention_penalties(spans.loose)
        # A cycle may come round once more than the source's commonest token occurs.
        same = tf.equal(source[:, :, None], source[:, None]) & tf.not_equal(source[:, None], PAD)
        commonest = tf.reduce_max(tf.reduce_sum(tf.cast(same, tf.int32), axis=2), axis=1)
        self._most_echoes = commonest[:, None] * tf.range(1, _LONGEST_CYCLE + 1) + 2

    def constrain(self, step: Step, state: Nest) -> tuple[Step, Nest]:
        """The step function and first state of a search that keeps to the constraints."""

        def constrained(previous: tf.Tensor, carried: Nest) -> tuple[tf.Tensor, Nest]:
            log_probs, state = step(previous, carried[0])
            allowed, progress = self._apply(log_probs, previous, carried[1])
            allowed.set_shape(log_probs.shape)
            return allowed, (state, progress)

        (sentences,) = dimensions(self._caps)
        counters = tf.pad(tf.range(sentences)[:, None], [[0, 0], [0, 4]])
        history = tf.zeros([sentences, _LONGEST_CYCLE], tf.int32)
        return constrained, (state, _Progress(counters, self._spans.used, history, history))

    def _apply(self, log_probs: tf.Tensor, previous: tf.Tensor, before: _Progress) -> Nest:
        sentence, tokens, spelt, last, hurried = tf.unstack(before.counters, axis=1)
        last, chosen = self._spelling.advance(last, previous), previous
        room = tf.gather(self._caps, sentence) - tokens
        if prefix := self._prefix:
            was_forced = prefix.missing(sentence, spelt) > 0
            chosen = tf.where(was_forced, PAD, previous)
            spelt += prefix.byte_lengths(previous)
            missing = prefix.missing(sentence, spelt)
            awaits_space = was_forced & (missing <= 0) & tf.gather(prefix.space_follows, sentence)
            last = tf.where(awaits_space, int(Last.WORD_OF_PREFIX), last)
        else:
            missing = 0

        echoes = (before.echoes + 1) * tf.cast(tf.equal(before.recent, previous[:, None]), tf.int32)
        recent = tf.concat([previous[:, None], before.recent[:, :-1]], axis=1)
        looping = echoes >= tf.gather(self._most_echoes, sentence)
        plain = log_probs + tf.gather(self._inventions, sentence)

        def without_spans() -> Nest:
            allowed = plain + self._penalties(last, int(Mode.FREE), room)
            return allowed, before.used, hurried

        def with_spans() -> Nest:
            used, barred = self._follow_spans(before.used, chosen)
            owed = tf.reduce_sum(tf.cast(used < 1, tf.int32), axis=1)
            ready = (log_probs[:, END] > _READY_TO_END) & (missing <= 0)
            hurries = (owed > 0) & ((hurried > 0) | ready | (room <= room_for(owed)))
            mode = tf.where(hurries, int(Mode.HURRIED), tf.sign(owed) * int(Mode.OWING))
            allowed = _bar(plain + self._penalties(last, mode, room), barred)
            return allowed, used, tf.cast(hurries, tf.int32)

        # In a plain graph, sentences without spans are spared these many small operations.
        allowed, used, hurried = (
            with_spans() if under_xla() else tf.cond(self._has_spans, with_spans, without_spans)
        )
        looping &= ((hurried < 1) & (room > 0))[:, None]
        allowed = _bar(allowed, tf.where(looping, recent, PAD))
        if prefix:
            allowed = prefix.apply(log_probs, allowed, sentence, tokens, spelt)
        counters = tf.stack([sentence, tokens + 1, spelt, last, hurried], axis=1)
        return allowed, _Progress(counters, used, recent, echoes)

    def _penalties(self, last: tf.Tensor, mode: Any, room: tf.Tensor) -> tf.Tensor:
        return self._spelling.penalties(last, tf.where(room > 0, mode, int(Mode.CAPPED)))

    def _follow_spans(self, used: tf.Tensor, chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Marks the span that `chosen` [R] stands for, and lists the slots that cannot follow."""
        sentences, places = dimensions(self._spans.tokens)
        slot_tokens, their_slots = self._spelling.slot_tokens, self._spelling.their_slots
        chosen = tf.reduce_max(tf.where(tf.equal(chosen[:, None], slot_tokens), their_slots, -1), 1)
        tokens, flat = self._spans.tokens[:, None], used
        used = tf.reshape(used, [sentences, -1, places])  # [B, K, P]
        meant = tf.cast(tf.equal(tokens, tf.reshape(chosen, [sentences, -1, 1])), tf.float32)
        meant *= 1 - used
        used += meant * tf.cast(tf.cumsum(meant, axis=2) < 2, tf.float32)  # the first of them
        offered = tf.where(self._spans.available(used), tokens, PAD)
        is_offered = tf.reduce_any(tf.equal(offered[..., None], their_slots), axis=2)
        barred = tf.where(is_offered, PAD, slot_tokens)
        return tf.reshape(used, dimensions(flat)), tf.reshape(barred, [-1, len(slot_tokens)])


def _bar(log_probs: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Makes each row's `tokens` [R, X] impossible. PAD, which always is, fills their gaps."""
    rows, count = dimensions(tokens)
    at = tf.stack([tf.range(rows)[:, None] + 0 * tokens, tokens], axis=2)
    return tf.tensor_scatter_nd_update(log_probs, at, tf.fill([rows, count], IMPOSSIBLE))
