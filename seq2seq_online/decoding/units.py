"""Notices a unit's symbol that a translation makes up after a number, as in "5 GB" for "5".

A symbol that follows a number in the source is part of that number's span. So one that the model
spells out is made up, unless the source gives a reason for it: see `founded_initials`.
B: sentences, R: hypotheses, V: vocabulary.
"""

import functools
import itertools
import re
import string
from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.grammar import patterns
from seq2seq_online.text.strings import full_match, replace

INITIALS = string.ascii_lowercase.encode()
_BASE = 128  # a tail is a 1 and then its ASCII characters, as the digits of one number
_LONGEST = 4  # characters: a space and a symbol


class Units:
    """Follows each hypothesis's tail: what it has written since a value, while that is short."""

    def __init__(self, spellings: Sequence[bytes]) -> None:
        texts = [re.sub(r"\s", " ", each.decode(errors="replace")) for each in spellings]
        self._steps = tf.constant([_step(text) for text in texts])
        self._tails = tf.constant([_number(f" {symbol}") for symbol in _symbols()])
        self._initials = [INITIALS.index(ord(symbol[0].lower())) for symbol in _symbols()]

    def advance(self, tails: tf.Tensor, tokens: tf.Tensor, after_value: tf.Tensor) -> tf.Tensor:
        """All are [R]. A tail of 0 is too long to be a symbol, or follows no value."""
        scale, added, limit = tf.unstack(tf.gather(self._steps, tokens), axis=1)
        longer = tf.where((tails > 0) & (tails < limit), tails * scale + added, 0)
        return tf.where(after_value, 1, longer)

    def is_made_up(self, tails: tf.Tensor, initials: tf.Tensor) -> tf.Tensor:
        """[R], for tails [R] and the `founded_initials` of each one's source."""
        unfounded = ~tf.gather(initials, self._initials, axis=1)
        return tf.reduce_any(tf.equal(tails[:, None], self._tails) & unfounded, axis=1)


def founded_initials(literals: tf.Tensor) -> tf.Tensor:
    """[B, INITIALS]: what a symbol may begin with, from the texts round the spans [B, P + 1].

    It may shorten a word that follows a span ("5 centimetres"), or be one that the source has
    elsewhere ("USD 5"). A word in another script ("5 км", "5公里") may stand for any symbol.
    """
    words = replace(literals[:, 1:], r"^[\p{Zs}-]+", "")
    last_symbol = rf"(?s)^(?:.*\b({'|'.join(_symbols())})\b)?.*$"
    symbols = replace(literals, last_symbol, r"\1")
    reasons = tf.strings.lower(tf.concat([words, symbols], axis=1))
    first = tf.io.decode_raw(reasons, tf.uint8, fixed_length=1)
    in_other_script = full_match(words, r"(?s)[^\PL\p{Latin}].*")
    founded = tf.reduce_any(tf.equal(first, list(INITIALS)), axis=1)
    return founded | tf.reduce_any(in_other_script, axis=1, keepdims=True)


@functools.cache
def _symbols() -> list[str]:
    """Those of two or three letters with no small vowel, so not "em" or "min", which are words."""
    letters = (itertools.product(string.ascii_letters, repeat=n) for n in range(2, _LONGEST))
    known = filter(re.compile(patterns.UNITS).fullmatch, map("".join, itertools.chain(*letters)))
    return [symbol for symbol in known if not re.search("[aeiouy](?!B)", symbol)]


def _step(text: str) -> list[int]:
    """Appending `text` makes a tail `tail * scale + added`, if it is below `limit`. Gives those."""
    if not (text.isascii() and 0 < len(text) <= _LONGEST):
        return [0, 0, 0]
    scale = _BASE ** len(text)
    return [scale, _number(text) - scale, 2 * _BASE**_LONGEST // scale]


def _number(text: str) -> int:
    return functools.reduce(lambda number, digit: number * _BASE + ord(digit), text, 1)
