"""Mends the little that the search's constraints leave open. Texts still have their slots.

A model seldom needs this, and a text that does is no longer quite the one that was scored.
N: sentences, K: results.
"""

import tensorflow as tf

from seq2seq_online.grammar.patterns import SPACE, UNSPACED, WORD_CHARACTER, nested
from seq2seq_online.text import slots
from seq2seq_online.text.plain import apostrophe_of, with_apostrophes
from seq2seq_online.text.strings import contains, full_match, replace

_OPENER, _CLOSER = f"[{slots.OPENERS}]", f"[{slots.CLOSERS}]"
_VALUE = f"[{slots.VALUES}{slots.AFFIXES}]"
_ROUND, _QUOTES = "()（）", '"“”„«»'
_UNQUOTED = f"[^{_QUOTES}]*"
_PAIRED = {
    _ROUND: nested("[(（]", f"[^{_ROUND}]", "[)）]", 3),
    _QUOTES: f"(?:[^{_QUOTES}]|[{_QUOTES}][^{_QUOTES}]*[{_QUOTES}])*",
}
_STOPS = ".。!！?？؟।۔։።…"
_CLOSING = rf"""[{slots.TAGS})）'"”’»\s\p{{Zs}}]*$"""


def mended(text: tf.Tensor, source: tf.Tensor, has_markup: tf.Tensor) -> tf.Tensor:
    """`text` [N, K], for `source` [N, 1]. `has_markup` [N, 1]: whether it is Markdown or reST."""
    # Where the source has such marks, the search has written just as many.
    for marks, paired in _PAIRED.items():
        is_sound = contains(source, f"[{marks}]") | full_match(text, paired)
        without = replace(text, rf"\s*[{marks}]+\s*", " ")
        without = replace(without, r"^ +| +$| +([.,])|( ) +", r"\1\2")
        text = tf.where(is_sound | ~contains(without, r"\S"), text, without)
    text = tf.where(contains(source, "^[:;,]"), text, replace(text, r"^[:;,][\s:;,']*(\S)", r"\1"))
    # A lone pair that has one guillemet gets the other. More marks than two may be nested.
    text = replace(
        text, rf'^({_UNQUOTED})«(\s?)({_UNQUOTED}?)\s?["”]({_UNQUOTED})$', r"\1«\2\3\2»\4"
    )
    text = replace(text, rf'^({_UNQUOTED})["“]({_UNQUOTED}?)(\s?)»({_UNQUOTED})$', r"\1«\3\2\3»\4")
    text = replace(text, rf"(^|\s)(?:'({_VALUE})|({_VALUE})')([\s.,:;]|$)", r"\1'\2\3'\4")

    # A pair that the search had to finish in a hurry takes the word before it.
    apart = replace(text, rf"([^\s\p{{P}}])({_OPENER}+ ?{_CLOSER})", r"\1 \2")
    for _ in range(2):  # a match takes the start of the next pair
        apart = replace(
            apart, rf"({_OPENER}) ?({_CLOSER}+)([^\s\p{{P}}{slots.CLOSERS}])", r"\1\2 \3"
        )
    text = tf.where(contains(source, rf"{_OPENER}\s*{_CLOSER}"), text, apart)
    word = rf"((?:{WORD_CHARACTER}|[{UNSPACED}])+)([\s.,;:!?]*?)"
    # A quotation mark that touches its word closes it, whatever follows.
    pairs = [
        (r"\s*", f"{_OPENER}+", f"{_CLOSER}+"),
        (r"\s*", r"\(", r"\)"),
        (" ", '["“«]', '["”»]'),
    ]
    for gap, opener, closer in pairs:
        filled = replace(text, rf"{word}{gap}({opener})\s*({closer})", r"\3\1\4\2")
        text = tf.where(contains(source, rf"{opener}\s*{closer}"), text, filled)
    text = tf.where(has_markup, _as_markup_needs(text), text)

    for mark, variants in {"?": "?？؟;", "!": "!！"}.items():
        is_lost = contains(source, f"[{mark}]$") & ~contains(text, f"[{variants}]{_CLOSING}")
        text = tf.where(is_lost, replace(text, rf"[\s{_STOPS},:;]+$", "") + mark, text)
    return text


def with_full_stop(text: tf.Tensor, source: tf.Tensor) -> tf.Tensor:
    """Ends `text` as a sentence if `source` is one. Thai and Lao have no such mark."""
    has_stop = contains(text, rf"[{_STOPS}\p{{Thai}}\p{{Lao}}]{_CLOSING}")
    is_lost = contains(source, r"[^.]\.$") & ~has_stop
    stop = tf.where(contains(text, r"[\p{Han}\p{Hiragana}\p{Katakana}]$"), "。", ".")
    return tf.where(is_lost, replace(text, r"[\s,:;]+$", "") + stop, text)


def without_stop(text: tf.Tensor) -> tf.Tensor:
    """For the translation of a label, whose own ending is put back afterwards."""
    return replace(text, rf"([^.:：…,;\s])[.:：…,;{SPACE}]+$", r"\1")


def escaped_like(text: tf.Tensor, source: tf.Tensor) -> tf.Tensor:
    """`text` [N, K] with its apostrophes spelt as those of `source` [N] are."""
    spelling = apostrophe_of(source)[:, None]
    is_escaped = tf.not_equal(spelling, "'")
    return tf.cond(
        tf.reduce_any(is_escaped),
        lambda: tf.where(is_escaped, with_apostrophes(text, spelling), text),
        lambda: text,
    )


def safe_before_braces(text: tf.Tensor, source: tf.Tensor, is_message: tf.Tensor) -> tf.Tensor:
    """In Java's and ICU's messages, an apostrophe would turn the syntax after it into text.

    `text` [N, K] and `source` [N] have their spans here, not slots.
    """
    safe = replace(text, r"(\pL)'\{", r"\1’{")
    quoted = replace(safe, r"(^|[^'])'(\{[^{}]*\}|#)'([^']|$)", r"\1“\2”\3")
    quoted = replace(quoted, r"((?:^|[^'])(?:'')*)'([{#<]|$)", r"\1’\2")
    is_own = contains(source, r"(?:^|[^'])'[{#<]")[:, None]
    return tf.where(is_own, text, tf.where(is_message[:, None], quoted, safe))


def _as_markup_needs(text: tf.Tensor) -> tf.Tensor:
    """Their marks count only with a space or the like outside them, and none inside."""
    text = replace(replace(text, rf"\s+({_CLOSER}+)", r"\1 "), rf"({_OPENER}+)\s+", r" \1")
    may_precede = rf"""\s('"’“«¿¡/{slots.OPENERS}{UNSPACED}-"""
    may_follow = rf"""\s{_STOPS},:;)'"’”»/{slots.CLOSERS}{UNSPACED}-"""
    text = replace(text, rf"([^{may_precede}])([{slots.OPENERS}{slots.VALUES}])", r"\1 \2")
    text = replace(text, rf"([{slots.CLOSERS}{slots.VALUES}])([^{may_follow}])", r"\1 \2")
    return replace(replace(text, rf"({_CLOSER}) +([.,])", r"\1\2"), "^ +| +$|( ) +", r"\1")
