"""Finds protected spans, and how their tags pair up. N: texts, P: places for spans."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar import patterns
from seq2seq_online.graph import as_one_operation
from seq2seq_online.text.strings import (
    after,
    before,
    full_match,
    interleave,
    replace,
    split,
    valid_utf8,
)

MOST_SPANS = 128  # in one sentence; the work on them grows with the square of this

_FENCE = b"\xff"  # never part of UTF-8


class Spans(NamedTuple):
    """Text is the first literal, the first span, the second literal, and so on.

    "Open {0} now" has the literals "Open " and " now", and the text "{0}".
    """

    literals: tf.Tensor  # [N, P + 1]
    texts: tf.Tensor  # [N, P], "" where there is none

    @property
    def present(self) -> tf.Tensor:
        return tf.not_equal(self.texts, "")

    def joined(self, texts: tf.Tensor | None = None) -> tf.Tensor:
        """The text, perhaps with other `texts` in the places of its spans."""
        return interleave(self.literals, self.texts if texts is None else texts)


FindSpans = Callable[[tf.Tensor], Spans]


class SpanFinder:
    def __init__(
        self,
        settings: SpanSettings,
        stand_ins: bool = False,
        unreadable: str = "",
        apostrophe: str = "'",
    ) -> None:
        """The rest describe the model.

        `stand_ins`: whether it is pretrained, and so is shown those for slots. `unreadable`: a
        pattern for the words that it cannot read. `apostrophe`: the one that it knows.
        """
        self.enabled, self.stand_ins, self.apostrophe = settings.enabled, stand_ins, apostrophe
        self.marks_numbers = settings.marks_numbers
        words = [unreadable] if unreadable else []
        self._pattern = patterns.span_pattern(settings.patterns, words)
        self._apart = "|".join(["", patterns.TAG, *patterns.IN_CONTEXT, *words])
        self._functions: dict[str, Any] = {}
        for pattern in settings.patterns:
            _check(pattern)

    def __call__(self, text: tf.Tensor, most: int | None = MOST_SPANS) -> Spans:
        """Spans past the first `most` stay in the last literal."""
        spans = self.without_units(text, most)
        return _unless_none(_with_units, spans, spans) if self.enabled else spans

    def without_units(self, text: tf.Tensor, most: int | None = MOST_SPANS) -> Spans:
        """As a call, but of "$5" or "5 cm" only the number is a span."""
        if self.enabled:
            text = self.shared(self._fenced)(text)
        parts = split(text, _FENCE, 2 * most if most else -1)
        return Spans(valid_utf8(parts[:, ::2], "ignore"), parts[:, 1::2])

    def shared(self, function: Callable[..., Any], *more: tf.TensorSpec) -> Callable[..., Any]:
        """A function of texts [N], and perhaps `more`, of which this finder keeps one copy."""
        if function.__qualname__ not in self._functions:
            texts = tf.TensorSpec([None], tf.string)
            self._functions[function.__qualname__] = as_one_operation(function, texts, *more)
        return self._functions[function.__qualname__]

    def _fenced(self, text: tf.Tensor) -> tf.Tensor:
        """With a fence on each side of each span. Values that touch, as in `%d%%`, are one."""
        parts = split(replace(text, self._pattern, _FENCE + rb"\0" + _FENCE), _FENCE)
        literals, found = parts[:, ::2], parts[:, 1::2]
        is_value = ~full_match(found, self._apart)
        touch = is_value[:, :-1] & is_value[:, 1:] & tf.equal(literals[:, 1:-1], "")
        opening = tf.where(tf.pad(touch, [[0, 0], [1, 0]]), "", _FENCE)
        closing = tf.where(tf.pad(touch, [[0, 0], [0, 1]]), "", _FENCE)
        fenced = tf.where(tf.equal(found, ""), "", opening + found + closing)

        def without_context() -> tf.Tensor:
            groups = found
            for pattern in patterns.IN_CONTEXT:
                groups = replace(groups, f"^(?:{pattern})$", b"\\1\xff\\2\xff\\3\xff\\4")
            cells = split(tf.reshape(groups, [-1]) + _FENCE * 3, _FENCE)
            spans = tf.where(tf.equal(cells[:, 1:4:2], ""), "", _FENCE + cells[:, 1:4:2] + _FENCE)
            joined = tf.strings.reduce_join(cells[:, 0:4:2] + spans, axis=1)
            return tf.where(in_context, tf.reshape(joined, tf.shape(found)), fenced)

        in_context = full_match(found, "|".join(patterns.IN_CONTEXT))
        spans = tf.cond(tf.reduce_any(in_context), without_context, lambda: fenced)
        return interleave(literals, spans)


def _unless_none(function: Callable[[Spans], Any], spans: Spans, otherwise: Any) -> Any:
    """Most sentences have no span, and are spared the many small operations of `function`."""
    shared = _on_spans(function)
    return tf.cond(tf.reduce_any(spans.present), lambda: shared(spans), lambda: otherwise)


@functools.cache
def _on_spans(function: Callable[[Spans], Any]) -> Callable[[Spans], Any]:
    return as_one_operation(function, Spans(*[tf.TensorSpec([None, None], tf.string)] * 2))


def _with_units(spans: Spans) -> Spans:
    """Moves the unit after each number, and the sign before it, from the text into its span.

    One pattern cannot do this: RE2 has no look-ahead, and would find "5 m" in "5 más".
    """
    literals, texts = spans
    before_number = tf.pad(full_match(texts, r"(?s)[-+]?\p{Nd}.*"), [[0, 0], [0, 1]])
    signs = tf.where(before_number, replace(literals, patterns.REST_AND_SIGN, r"\2"), "")
    literals = before(literals, tf.strings.length(literals) - tf.strings.length(signs))
    after_number = tf.pad(full_match(texts, r"(?s).*[\p{Nd}°]"), [[0, 0], [1, 0]])
    units = tf.where(after_number, replace(literals, patterns.UNIT_AND_REST, r"\1"), "")
    literals = after(literals, tf.strings.length(units))
    return Spans(literals, signs[:, :-1] + texts + units[:, 1:])


def _check(pattern: str) -> None:
    try:
        matches_nothing = full_match("", pattern)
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
    none = tf.zeros_like(spans.present)
    return _unless_none(_pair_tags, spans, Tags(none, none, places(none) + tf.cast(none, tf.int32)))


def _pair_tags(spans: Spans) -> Tags:
    def matches(pattern: str) -> tf.Tensor:
        return full_match(spans.texts, pattern)

    is_element = matches(patterns.ELEMENT) & ~matches("(?s).*/>")
    is_delimiter, is_bracket = matches(patterns.DELIMITER), matches(patterns.LINK_START)
    is_bracket |= matches(patterns.LINK_END)
    names = replace(spans.texts, r"(?s)^[<\[]/?([^\s/>=\]]+).*", r"\1")
    names = tf.where(is_bracket, "[", tf.where(matches(patterns.BACKTICK), "`", names))
    sign = tf.where(is_element | is_bracket, tf.where(matches(r"(?s)(?:[<\[]/|\]).*"), -1, 1), 0)
    sign = tf.where(is_delimiter, _direction(spans, names), sign)
    expects_partner = tf.not_equal(sign, 0)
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
    is_tag = matches(patterns.TAG) & (expects_partner | ~is_delimiter)
    return Tags(is_tag, expects_partner, tf.where(end > j, end, start))


def _direction(spans: Spans, names: tf.Tensor) -> tf.Tensor:
    """[N, P]: 1 for a delimiter such as `**` that opens, -1 for one that closes, or 0.

    What is round it tells. Where that does not, they open and close in turn.
    """
    place = places(names)
    is_last = ~tf.pad(spans.present[:, 1:], [[0, 0], [0, 1]])
    left = tf.where(place > 0, "", " ") + spans.literals[:, :-1]
    right = spans.literals[:, 1:] + tf.where(is_last, " ", "")
    earlier = tf.equal(names[:, :, None], names[:, None]) & (place < place[:, None])
    in_turn = 1 - 2 * (tf.reduce_sum(tf.cast(earlier, tf.int32), axis=2) % 2)
    may_open, may_close = ~full_match(right, r"(?s)\s.*"), ~full_match(left, r"(?s).*\s")
    by_spaces = tf.cast(may_open, tf.int32) - tf.cast(may_close, tf.int32)
    return tf.where(may_open & may_close, in_turn, by_spaces)


def identities(spans: Spans, tags: Tags) -> tf.Tensor:
    """What tells a span from the others: its text, and for an end tag its start tag's too.

    "50 %" is the same span as "50%".
    """
    texts = replace(spans.texts, r"(\p{Nd})\p{Zs}", r"\1")
    return tf.where(tags.closes, tags.of_partner(texts) + texts, texts)


def counterparts(ours: tf.Tensor, theirs: tf.Tensor) -> tf.Tensor:
    """[N, P] and [N, Q] strings -> [N, P, Q]: pairs the k-th of each text with the k-th."""

    def ordinals(keys: tf.Tensor) -> tf.Tensor:
        earlier = places(keys) < places(keys)[:, None]
        same = tf.equal(keys[:, :, None], keys[:, None])
        return tf.reduce_sum(tf.cast(same & earlier, tf.int32), axis=2)

    same = tf.equal(ours[:, :, None], theirs[:, None]) & tf.not_equal(theirs[:, None], "")
    return same & tf.equal(ordinals(ours)[:, :, None], ordinals(theirs)[:, None])


def taken_from(values: tf.Tensor, matches: tf.Tensor) -> tf.Tensor:
    """[N, P] strings and `counterparts` [N, P, Q] -> [N, Q], with "" where there is no match."""
    return tf.strings.reduce_join(tf.where(matches, values[:, :, None], ""), axis=1)
