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
from seq2seq_online.models.base import Step, shifted
from seq2seq_online.models.history import of_rows
from seq2seq_online.text.subwords import END, PAD

_LONGEST_CYCLE = 24  # in tokens
# A hypothesis that is this ready to end, with spans still owed, would only pad if it went on.
_READY_TO_END = math.log(0.3)


def room_for(spans: tf.Tensor) -> tf.Tensor:
    """The tokens that are enough to finish a character, and then write `spans` with spaces."""
    return tf.where(spans > 0, 2 * spans + 4, 0)


class _Progress(NamedTuple):
    counters: tf.Tensor  # [R, 6]: sentence, tokens, bytes, `Last`, 1 once hurried, `Units` tail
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
        self._inventions += spelling.punctuation_penalties(spans.tokens)
        # A cycle may come round once more than the source's commonest token occurs.
        same = tf.equal(source[:, :, None], source[:, None]) & tf.not_equal(source[:, None], PAD)
        commonest = tf.reduce_max(tf.reduce_sum(tf.cast(same, tf.int32), axis=2), axis=1)
        self._most_echoes = commonest[:, None] * tf.range(1, _LONGEST_CYCLE + 1) + 2

    def start(self) -> _Progress:
        (sentences,) = dimensions(self._caps)
        counters = tf.pad(tf.range(sentences)[:, None], [[0, 0], [0, 5]])
        history = tf.zeros([sentences, _LONGEST_CYCLE], tf.int32)
        return _Progress(counters, self._spans.used, history, history)

    def along(self, head: tf.Tensor) -> _Progress:
        """The progress after the steps that would have written a prefix's ids `head` [B, T]."""
        start = self.start()

        def step(before: _Progress, previous: tf.Tensor) -> _Progress:
            after = self._read(previous, before)[0]
            tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), after, start)
            return after

        return tf.foldl(step, tf.transpose(shifted(head)), start)

    def constrain(self, step: Step, sentences: tf.Tensor, width: Any) -> Step:
        """`step` for `width` hypotheses of each of `sentences`. Its state gains a progress."""
        spans = of_rows(self._spans, sentences)
        owners = tf.gather(sentences, tf.range(dimensions(sentences)[0] * width) // width)
        inventions = tf.gather(self._inventions, owners)

        def constrained(previous: tf.Tensor, carried: Nest) -> tuple[tf.Tensor, Nest]:
            log_probs, state = step(previous, carried[0])
            allowed, progress = self._apply(log_probs, previous, carried[1], spans, inventions)
            allowed.set_shape(log_probs.shape)
            return allowed, (state, progress)

        return constrained

    def _read(self, previous: tf.Tensor, before: _Progress) -> tuple[_Progress, tf.Tensor, Any]:
        """The progress after `previous` [R], but for its spans.

        Also `previous` where it was freely chosen, or PAD, and the bytes that the prefix lacks.
        """
        sentence, tokens, spelt, last, hurried, tail = tf.unstack(before.counters, axis=1)
        last, chosen, missing = self._spelling.advance(last, previous), previous, 0
        if prefix := self._prefix:
            was_forced = prefix.missing(sentence, spelt) > 0
            chosen = tf.where(was_forced, PAD, previous)
            spelt += prefix.byte_lengths(previous)
            missing = prefix.missing(sentence, spelt)
            awaits_space = was_forced & (missing <= 0) & tf.gather(prefix.space_follows, sentence)
            last = tf.where(awaits_space, int(Last.WORD_OF_PREFIX), last)
        echoes = (before.echoes + 1) * tf.cast(tf.equal(before.recent, previous[:, None]), tf.int32)
        recent = tf.concat([previous[:, None], before.recent[:, :-1]], axis=1)
        counters = tf.stack([sentence, tokens + 1, spelt, last, hurried, tail], axis=1)
        return _Progress(counters, before.used, recent, echoes), chosen, missing

    def _apply(
        self,
        log_probs: tf.Tensor,
        previous: tf.Tensor,
        before: _Progress,
        spans: SpanOrder,
        inventions: tf.Tensor,
    ) -> Nest:
        now, chosen, missing = self._read(previous, before)
        sentence, steps, spelt, last, hurried, tail = tf.unstack(now.counters, axis=1)
        tokens = steps - 1
        room = tf.gather(self._caps, sentence) - tokens
        ending = log_probs[:, END]

        def without_spans() -> Nest:
            no_slots = tf.zeros([dimensions(previous)[0], 0], tf.int32)
            return last, tf.zeros_like(room) + int(Mode.FREE), no_slots, now.used, hurried, tail

        def with_spans() -> Nest:
            used = self._follow_spans(spans, now.used, chosen)
            units = self._spelling.units
            longer = units.advance(tail, chosen, tf.equal(last, int(Last.VALUE)))
            made_up = units.is_made_up(longer, tf.gather(self._spans.initials, sentence))
            owed = tf.reduce_sum(tf.cast(used < 1, tf.int32), axis=1)
            ready = (ending > _READY_TO_END) & (missing <= 0) & ~made_up
            hurries = (owed > 0) & ((hurried > 0) | ready | (room <= room_for(owed)))
            mode = tf.where(hurries, int(Mode.HURRIED), tf.sign(owed) * int(Mode.OWING))
            state = tf.where(made_up, int(Last.MADE_UP_UNIT), last)
            barred = self._barred_slots(spans, used, hurries)
            return state, mode, barred, used, tf.cast(hurries, tf.int32), longer

        # In a plain graph, sentences without spans are spared these many small operations.
        state, mode, barred, used, hurried, tail = (
            with_spans() if under_xla() else tf.cond(self._has_spans, with_spans, without_spans)
        )
        looping = now.echoes >= tf.gather(self._most_echoes, sentence)
        looping &= ((hurried < 1) & (room > 0))[:, None]
        penalties = self._spelling.penalties(state, tf.where(room > 0, mode, int(Mode.CAPPED)))
        allowed = _bar(
            tf.add_n([penalties, inventions, log_probs]),
            tf.concat([barred, tf.where(looping, now.recent, PAD)], axis=1),
        )
        if self._prefix:
            allowed = self._prefix.apply(log_probs, allowed, sentence, tokens, spelt)
        counters = tf.stack([sentence, steps, spelt, last, hurried, tail], axis=1)
        return allowed, now._replace(counters=counters, used=used)

    def _follow_spans(self, spans: SpanOrder, used: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
        """`used` [R, P], and the span that `chosen` [R] stands for."""
        sentences, places = dimensions(spans.tokens)
        slot_tokens, their_slots = self._spelling.slot_tokens, self._spelling.their_slots
        chosen = tf.reduce_max(tf.where(tf.equal(chosen[:, None], slot_tokens), their_slots, -1), 1)
        tokens, flat = spans.tokens[:, None], used
        used = tf.reshape(used, [sentences, -1, places])  # [B, K, P]
        meant = tf.cast(tf.equal(tokens, tf.reshape(chosen, [sentences, -1, 1])), tf.float32)
        meant *= 1 - used
        used += meant * tf.cast(tf.cumsum(meant, axis=2) < 2, tf.float32)  # the first of them
        return tf.reshape(used, dimensions(flat))

    def _barred_slots(self, spans: SpanOrder, used: tf.Tensor, hurries: tf.Tensor) -> tf.Tensor:
        """[R, X]: the tokens for slots that cannot follow, and PAD in place of the others."""
        sentences, places = dimensions(spans.tokens)
        slot_tokens, their_slots = self._spelling.slot_tokens, self._spelling.their_slots
        tokens, used = spans.tokens[:, None], tf.reshape(used, [sentences, -1, places])
        offered = tf.where(spans.available(used), tokens, PAD)
        is_offered = tf.reduce_any(tf.equal(offered[..., None], their_slots), axis=2)
        # A sentence without brackets may gain a pair, unless it is in a hurry.
        is_owed = tf.reduce_any(tf.equal(tokens[..., None], their_slots), axis=2)
        is_owed |= self._spelling.always_owed
        is_free = ~is_owed & ~tf.reshape(hurries, [sentences, -1, 1])
        barred = tf.where(is_offered | is_free, PAD, slot_tokens)
        return tf.reshape(barred, [-1, len(slot_tokens)])


def _bar(log_probs: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Makes each row's `tokens` [R, X] impossible. PAD, which always is, fills their gaps."""
    rows, count = dimensions(tokens)
    at = tf.stack([tf.range(rows)[:, None] + 0 * tokens, tokens], axis=2)
    return tf.tensor_scatter_nd_update(log_probs, at, tf.fill([rows, count], IMPOSSIBLE))
