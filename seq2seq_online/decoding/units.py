"""Notices a unit's symbol that a translation makes up after a number, as in "5 GB" for "5".

A source's own symbol is part of its number's span. So one that the model spells out is made up,
unless it shortens a word of the source, as "5 cm" does "5 centimetres".
B: sentences, R: hypotheses, V: vocabulary.
"""

import functools
import itertools
import re
import string
from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.text import patterns

INITIALS = string.ascii_lowercase.encode()
_BASE = 128  # a tail is a 1 and then its ASCII characters, as the digits of one number
_LONGEST = 4  # characters: a space and a symbol


class Units:
    """Follows each hypothesis's tail: what it has written since a value, while that is short."""

    def __init__(self, spellings: Sequence[bytes]) -> None:
        texts = [re.sub(r"\s", " ", each.decode(errors="replace")) for each in spellings]
        # For each token: what it multiplies a tail by, what it adds, and the tails that have room.
        self._steps = tf.constant(
            [
                [scale, _number(text) - scale, 2 * _BASE**_LONGEST // scale]
                if text.isascii() and 0 < len(text) <= _LONGEST
                else [0, 0, 0]
                for text in texts
                for scale in [_BASE ** len(text)]
            ]
        )
        self._tails = tf.constant([_number(f" {symbol}") for symbol in _symbols()])
        self._initials = [INITIALS.index(ord(symbol[0].lower())) for symbol in _symbols()]

    def advance(self, tails: tf.Tensor, tokens: tf.Tensor, after_value: tf.Tensor) -> tf.Tensor:
        """All are [R]. A tail of 0 is too long to be a symbol, or follows no value."""
        scale, added, limit = tf.unstack(tf.gather(self._steps, tokens), axis=1)
        longer = tf.where((tails > 0) & (tails < limit), tails * scale + added, 0)
        return tf.where(after_value, 1, longer)

    def is_made_up(self, tails: tf.Tensor, initials: tf.Tensor) -> tf.Tensor:
        """[R], for tails [R] and the `initials_after_spans` of each one's source."""
        unfounded = ~tf.gather(initials, self._initials, axis=1)
        return tf.reduce_any(tf.equal(tails[:, None], self._tails) & unfounded, axis=1)


def initials_after_spans(literals: tf.Tensor) -> tf.Tensor:
    """[B, INITIALS]: those of the words that follow spans, from the texts round them [B, P + 1]."""
    words = tf.strings.lower(tf.strings.regex_replace(literals[:, 1:], r"^[\p{Zs}-]+", ""))
    first = tf.io.decode_raw(words, tf.uint8, fixed_length=1)
    return tf.reduce_any(tf.equal(first, list(INITIALS)), axis=1)


@functools.cache
def _symbols() -> list[str]:
    """Those that are no word in any language, unlike "em", "min" and "s"."""
    letters = (itertools.product(string.ascii_letters, repeat=n) for n in range(2, _LONGEST))
    known = filter(re.compile(patterns.UNITS).fullmatch, map("".join, itertools.chain(*letters)))
    return [symbol for symbol in known if not re.search("[aeiouy](?!B)", symbol)]


def _number(text: str) -> int:
    return functools.reduce(lambda number, digit: number * _BASE + ord(digit), text, 1)
