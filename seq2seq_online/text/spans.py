"""Finds protected spans, and how their tags pair up. N: texts, P: places for spans."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar import patterns
from seq2seq_online.text.strings import after, before, interleave, split, valid_utf8

MOST_SPANS = 128  # in one sentence; the work on them grows with the square of this

_FENCE = b"\xff"  # never part of UTF-8


class Spans(NamedTuple):
    """Text is the first literal, the first span, the second literal, and so on."""

    literals: tf.Tensor  # [N, P + 1]
    texts: tf.Tensor  # [N, P], "" where there is none

    @property
    def present(self) -> tf.Tensor:
        return tf.not_equal(self.texts, "")

    def joined(self, texts: tf.Tensor) -> tf.Tensor:
        """The text, with `texts` in the places of its spans."""
        return interleave(self.literals, texts)


FindSpans = Callable[[tf.Tensor], Spans]


class SpanFinder:
    def __init__(self, settings: SpanSettings, stand_ins: bool = False) -> None:
        """`stand_ins`: whether it serves a pretrained model, which is shown those for slots."""
        self.enabled, self._pattern = settings.enabled, patterns.span_pattern(settings.patterns)
        self.stand_ins = stand_ins
        for pattern in settings.patterns:
            _check(pattern)

    def __call__(self, text: tf.Tensor, most: int | None = MOST_SPANS) -> Spans:
        """Spans past the first `most` stay in the last literal."""
        spans = self.without_units(text, most)
        return _with_units(spans) if self.enabled else spans

    def without_units(self, text: tf.Tensor, most: int | None = MOST_SPANS) -> Spans:
        """As a call, but of "$5" or "5 cm" only the number is a span."""
        if self.enabled:
            text = tf.strings.regex_replace(text, self._pattern, _FENCE + rb"\0" + _FENCE)
        parts = split(text, _FENCE, 2 * most if most else -1)
        return Spans(valid_utf8(parts[:, ::2], "ignore"), parts[:, 1::2])


def _with_units(spans: Spans) -> Spans:
    """Moves the unit after each number, and the sign before it, from the text into its span.

    One pattern cannot do this: RE2 has no look-ahead, and would find "5 m" in "5 más".
    """
    replace, matches = tf.strings.regex_replace, tf.strings.regex_full_match
    literals, texts = spans
    after_number = tf.pad(matches(texts, r"(?s).*[\p{Nd}°]"), [[0, 0], [1, 0]])
    units = tf.where(after_number, replace(literals, patterns.UNIT_AND_REST, r"\1"), "")
    literals = after(literals, tf.strings.length(units))
    before_number = tf.pad(matches(texts, r"(?s)[-+]?\p{Nd}.*"), [[0, 0], [0, 1]])
    signs = tf.where(before_number, replace(literals, patterns.REST_AND_SIGN, r"\2"), "")
    literals = before(literals, tf.strings.length(literals) - tf.strings.length(signs))
    return Spans(literals, signs[:, :-1] + texts + units[:, 1:])


def _check(pattern: str) -> None:
    try:
        matches_nothing = tf.strings.regex_full_match("", pattern)
    except tf.errors.InvalidArgumentError as error:
        reason = error.message.rpartition("error: ")[2].partition(" [Op:")[0]
        raise ConfigError(
            f"spans.patterns: {pattern!r} is not in RE2's syntax ({reason})."
        ) from error
    if matches_nothing:
        raise ConfigError(f"spans.patterns: {pattern!r} matches empty text. Use + in place of *.")


class Tags(NamedTuple):
    """Each [N, P]. A tag whose pair would cross another counts as having none."""

    is_tag: tf.Tensor
    expects_partner: tf.Tensor  # a start or an end tag, as opposed to `<x/>` or a comment
    partner: tf.Tensor  # the place of the pair's other tag, or else its own

    @property
    def opens(self) -> tf.Tensor:
        return self.partner > places(self.partner)

    @property
    def closes(self) -> tf.Tensor:
        return self.partner < places(self.partner)

    def of_partner(self, values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, self.partner, batch_dims=1)


def places(spans: tf.Tensor) -> tf.Tensor:
    """[N, P] -> 0 to P - 1."""
    return tf.range(tf.shape(spans)[1])


def pair_tags(spans: Spans) -> Tags:
    def matches(pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(spans.texts, pattern)

    expects_partner = matches(patterns.ELEMENT) & ~matches("(?s).*/>")
    sign = tf.where(expects_partner, tf.where(matches("(?s)</.*"), -1, 1), 0)
    names = tf.strings.regex_replace(spans.texts, r"(?s)^</?([^\s/>]+).*", r"\1")
    i, j = places(sign)[:, None], places(sign)  # the last two axes of [N, P, P]

    alike = tf.equal(names[:, :, None], names[:, None])
    depth = tf.reduce_sum(tf.where(alike & (j <= i), sign[:, None], 0), axis=2)  # after each tag
    could_close = alike & (j > i) & tf.equal(sign[:, :, None] - sign[:, None], 2)
    could_close &= tf.equal(depth[:, :, None] - 1, depth[:, None])
    first = tf.reduce_min(tf.where(could_close, j, tf.size(j)), axis=2)
    end = tf.where(first < tf.size(j), first, j)  # [N, P]

    overlaps = (i < j) & (j < end[:, :, None]) & (end[:, :, None] < end[:, None])
    end = tf.where(tf.reduce_any(overlaps, axis=2) | tf.reduce_any(overlaps, axis=1), j, end)
    start = tf.reduce_min(tf.where(tf.equal(end[:, :, None], j), i, j), axis=1)
    return Tags(matches(patterns.TAG), expects_partner, tf.where(end > j, end, start))


def identities(spans: Spans, tags: Tags) -> tf.Tensor:
    """What tells a span from the others: its text, and for an end tag its start tag's too.

    "50 %" is the same span as "50%".
    """
    texts = tf.strings.regex_replace(spans.texts, r"(\p{Nd})\p{Zs}", r"\1")
    return tf.where(tags.closes, tags.of_partner(texts) + texts, texts)


def counterparts(ours: tf.Tensor, theirs: tf.Tensor) -> tf.Tensor:
    """[N, P] and [N, Q] strings -> [N, P, Q]: pairs the k-th of each text with the k-th."""

    def ordinals(keys: tf.Tensor) -> tf.Tensor:
        earlier = places(keys) < places(keys)[:, None]
        return tf.reduce_sum(
            tf.cast(tf.equal(keys[:, :, None], keys[:, None]) & earlier, tf.int32), 2
        )

    same = tf.equal(ours[:, :, None], theirs[:, None]) & tf.not_equal(theirs[:, None], "")
    return same & tf.equal(ordinals(ours)[:, :, None], ordinals(theirs)[:, None])


def taken_from(values: tf.Tensor, matches: tf.Tensor) -> tf.Tensor:
    """[N, P] strings and `counterparts` [N, P, Q] -> [N, Q], with "" where there is no match."""
    return tf.strings.reduce_join(tf.where(matches, values[:, :, None], ""), axis=1)
