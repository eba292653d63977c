"""Exact matches: a remembered source, or one that differs only in what is not its words.

That is spans, outer white space, a menu mark, a colon or an ellipsis, and typography.

B: segments, P and Q: places for spans in a source and in its translation.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar import patterns
from seq2seq_online.memory.store import Store
from seq2seq_online.text.labels import Label, ending_in, label_of, split_ending
from seq2seq_online.text.masking import Source
from seq2seq_online.text.plain import (
    apostrophe_of,
    line_count,
    on_one_line,
    plain,
    with_apostrophes,
)
from seq2seq_online.text.spans import (
    FindSpans,
    SpanFinder,
    Spans,
    counterparts,
    identities,
    pair_tags,
    places,
    taken_from,
)
from seq2seq_online.text.strings import contains, full_match, is_blank, outer_spaces, replace


def templates(find: SpanFinder, source: tf.Tensor) -> tf.Tensor:
    """[B]: what such sources have in common."""
    return plain(Source(find.without_units, _Parts.of(find, source).words).with_slots)


class _Parts(NamedTuple):
    """Of sources, each [B]."""

    label: Label
    head: tf.Tensor  # white space
    words: tf.Tensor
    ending: tf.Tensor
    tail: tf.Tensor  # white space

    @classmethod
    def of(cls, find: SpanFinder, source: tf.Tensor) -> "_Parts":
        label = label_of(find, source)
        head, core, tail = outer_spaces(label.text)
        return cls(label, head, *split_ending(core), tail)


def exact_matches(
    store: Store, find: SpanFinder, language: str, source: tf.Tensor, context: tf.Tensor
) -> tf.Tensor:
    """[B]: the remembered translation of each source in its context, or ""."""
    literal = store.latest(store.literal_keys, source, context)
    alike = store.latest(store.template_keys, templates(find, source), context)
    place = tf.where(literal >= 0, literal, alike)
    old_source, old_target = store.segments(tf.maximum(place, 0))
    # The texts are compared too: under Serving, the place may be being written over.
    same = tf.equal(old_source, source)
    adapted = tf.cond(
        tf.reduce_any(~same & (place >= 0)),
        lambda: _adapted(find, language, old_source, old_target, source),
        lambda: old_target,
    )
    return tf.where(place >= 0, tf.where(same, old_target, adapted), "")


def _adapted(
    find: SpanFinder, language: str, old_source: tf.Tensor, old_target: tf.Tensor, source: tf.Tensor
) -> tf.Tensor:
    """`old_target` with the spans, white space, ending and mark of `source`, or ""."""
    old, new = _Parts.of(find, old_source), _Parts.of(find, source)
    old_core = outer_spaces(old_source)[1]
    same_mark = tf.equal(old.label.mark, new.label.mark)
    text = tf.where(same_mark, old_target, old.label.unmarked(old_target))
    was_wrapped = (line_count(old.words) < line_count(old_core)) & (line_count(old.words) < 2)
    text = tf.where(was_wrapped, on_one_line(text), text)
    spelling = apostrophe_of(new.words)
    respelt = with_apostrophes(text, spelling)
    text = tf.where(tf.equal(spelling, apostrophe_of(old.words)), text, respelt)
    # A stored translation keeps the translator's own way of writing a unit.
    text = _refilled(find.without_units, old.words, text, new.words)
    own_head, own_core, own_tail = outer_spaces(text)
    ended = split_ending(own_core)[0] + ending_in(language, new.ending)
    own_core = tf.where(tf.equal(old.ending, new.ending), own_core, ended)
    own_core = tf.where(same_mark, own_core, new.label.marked(find, own_core))
    head = tf.where(tf.equal(new.head, old.head), own_head, new.head)
    tail = tf.where(tf.equal(new.tail, old.tail), own_tail, new.tail)
    return tf.where(tf.equal(text, ""), "", head + own_core + tail)


def _refilled(
    find: FindSpans, old_source: tf.Tensor, old_target: tf.Tensor, source: tf.Tensor
) -> tf.Tensor:
    """`old_target` with the spans of `source`, or "" where that could give a wrong one."""
    both, theirs = find(tf.concat([old_source, source], 0)), find(old_target)
    old, new = tf.split(both.texts, 2)
    tags = pair_tags(both)
    ours, _ = tf.split(identities(both, tags), 2)
    matches = counterparts(ours, identities(theirs, pair_tags(theirs)))  # [B, P, Q]
    carried, filled = tf.reduce_any(matches, axis=2), tf.reduce_any(matches, axis=1)

    # The translator rewrote a span that has now changed, or wrote it once more than the source.
    copies = tf.equal(old[:, :, None], theirs.texts[:, None]) & ~filled[:, None]
    # Or added a number that may depend on it, as in "12 pulgadas (30 cm)".
    added = tf.reduce_any(contains(theirs.texts, r"\d") & ~filled, axis=1, keepdims=True)
    converted = added & contains(old, r"\d")
    stale = tf.not_equal(old, new) & (~carried | tf.reduce_any(copies, axis=2) | converted)
    # Or wrote words that agree with a count, which was or now is 1.
    stale |= tf.not_equal(tf.equal(old, "1"), tf.equal(new, "1"))
    # Or swapped two that are now told apart only by their order.
    in_turn = full_match(new, patterns.POSITIONAL) & carried
    at = tf.argmax(matches, axis=2)
    swapped = (places(old)[:, None] < places(old)) & (at[:, :, None] > at[:, None])
    swapped &= in_turn[:, :, None] & in_turn[:, None]
    # Or may have swapped two values that were the same, and no longer are.
    named = ~in_turn & ~tf.split(tags.is_tag, 2)[0]
    parted = tf.equal(old[:, :, None], old[:, None]) & tf.not_equal(new[:, :, None], new[:, None])
    swapped |= parted & named[:, None]

    unsafe = tf.reduce_any(stale | tf.reduce_any(swapped, axis=2), axis=1)
    unsafe |= tf.not_equal(*tf.split(_outline(both), 2))
    text = theirs.joined(tf.where(filled, taken_from(new, matches), theirs.texts))
    return tf.where(unsafe, "", text)


def _outline(spans: Spans) -> tf.Tensor:
    """The text between the spans. Without any, their kinds: a URL is not like a number."""
    between = plain(tf.strings.reduce_join(spans.literals, axis=1))
    kinds = replace(spans.joined(), r"\pL+", "a")
    return tf.where(is_blank(between), replace(kinds, r"\pN+", "0"), between)
