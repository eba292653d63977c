"""The signatures that change and list a model's terms, and the reading of a call's own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import tensorflow as tf

from seq2seq_online.errors import ConfigError
from seq2seq_online.exporting import guards
from seq2seq_online.exporting.guards import signature
from seq2seq_online.exporting.state import State
from seq2seq_online.grammar.terms import FORBID, MOST_TERM_BYTES, MOST_TERMS, REMOVE, USE, Term
from seq2seq_online.terms.glossary import Rows, Table
from seq2seq_online.terms.matching import Matcher
from seq2seq_online.text.strings import contains, is_blank


def update_terms(matcher: Matcher, state: State) -> Any:
    def update_terms(
        source: tf.Tensor, target: tf.Tensor, kind: tf.Tensor, expected_state: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        reason = "update_terms takes at least one term, and one expected_state."
        is_sound = (tf.size(source) >= 1) & tf.equal(tf.size(expected_state), 1)
        with (
            guards.same_rows(source, target, kind),
            guards.require(is_sound, "BAD_SETTING", reason),
        ):
            rows = Rows(*map(tf.identity, (source, target, kind)))
        with _sound(rows, [USE, FORBID, REMOVE]), state.expect(expected_state):
            rows = Rows(*map(tf.identity, rows))
        table = matcher.glossary.after(Rows.parse(rows.lines()), matcher.ours)
        states = state.after_each(tf.stack([tf.zeros_like(rows.kind) + "terms", *rows], axis=1))
        with tf.control_dependencies([*table, states]), state.expect(expected_state):
            written = matcher.glossary.write(table)
        with tf.control_dependencies(written):
            advanced = state.advance_through(states)
        return {name: each[-1:] for name, each in advanced.items()} | {"states": advanced["state"]}

    return signature(update_terms, **dict.fromkeys([*Rows._fields, "expected_state"], tf.string))


def list_terms(matcher: Matcher) -> Any:
    def list_terms(ping: tf.Tensor) -> dict[str, tf.Tensor]:
        lines = tf.strings.reduce_join(matcher.glossary.lines.read_value(), separator="\n")
        return {"terms": tf.fill(tf.shape(ping), lines)}

    return signature(list_terms, ping=tf.int32)


def preload(matcher: Matcher, terms: Sequence[Term]) -> None:
    rows = Rows(*map(tf.constant, zip(*(Term(*term) for term in terms), strict=True)))
    try:
        with _sound(rows, [USE, FORBID], len(terms)):
            matcher.glossary.write(matcher.glossary.after(Rows.parse(rows.lines()), matcher.ours))
    except tf.errors.InvalidArgumentError as error:
        reason = error.message.partition(": ")[2].rpartition(": ")[2].partition("]")[0]
        raise ConfigError(f"The glossary is refused: {reason}") from error


def terms_of_call(matcher: Matcher, terms: tf.Tensor) -> Table:
    """From `terms` [B], which have a term on each line."""

    def read() -> Table:
        with guards.utf8(terms, "terms"):
            at, lines, _ = tf.raw_ops.StringSplit(input=terms, delimiter="\r\n")
        kept = tf.where(~is_blank(lines))[:, 0]
        rows = Rows.parse(tf.gather(lines, kept))
        with _sound(rows, [USE, FORBID]):
            return Table.of_call(
                Rows(*map(tf.identity, rows)), tf.gather(at[:, 0], kept), matcher.ours
            )

    return tf.cond(tf.reduce_any(tf.not_equal(terms, "")), read, Table.none)


@contextmanager
def _sound(rows: Rows, kinds: list[str], most: int = MOST_TERMS) -> Iterator[None]:
    texts = tf.stack([rows.source, rows.target])
    is_whole = ~is_blank(rows.source) & (~is_blank(rows.target) | tf.equal(rows.kind, REMOVE))
    is_known = tf.reduce_any(tf.equal(rows.kind[:, None], [*kinds, ""]), axis=1)
    with (
        guards.require(tf.size(rows.kind) <= most, "TOO_LONG", f"a call takes {most:,} terms."),
        guards.require(
            tf.strings.length(texts) <= MOST_TERM_BYTES,
            "TOO_LONG",
            f"a term's source or target has over {MOST_TERM_BYTES} bytes.",
        ),
        guards.utf8(texts, "term"),
        guards.require(is_known, "BAD_SETTING", f"a term's kind is {' or '.join(kinds)}."),
        guards.require(is_whole, "EMPTY", "a term needs a source and a target."),
        guards.require(
            ~contains(texts, r"[\x00-\x1f]"), "BAD_SETTING", "a term holds no tab or line break."
        ),
    ):
        yield
