"""What the model made of each token of a remembered translation, before it had learnt it.

Say that the translator wrote "fichero" for "file". The note on that token says that the model
would have written "archivo", how surprised it was, and that it was looking at "file". The notes
are taken once, and packed into a string. So a search runs no model over its neighbours.
N: sentences, S and T: their tokens, J: entries, A: attended source tokens.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.memory.lexicon import SIGNS, Lexicon
from seq2seq_online.memory.origins import ORIGINS, find_origins
from seq2seq_online.models.base import Reading
from seq2seq_online.text.subwords import PAD

ATTENDED = 2
_BASE = 255  # a field is two digits. The store keeps the byte 255 for itself.
_UNIT = 256  # a field's steps in 1, for what is not a whole number
# The two ids' high parts and their low parts, the measures, the attended tokens, and the origins.
_FIELDS = (2, 2, 3 + ATTENDED, ATTENDED * len(SIGNS), ORIGINS)
_ENTRY_BYTES = 2 * sum(_FIELDS)


class Notes(NamedTuple):
    """Each [N, J] unless it says otherwise, and 0 past the last entry."""

    token: tf.Tensor
    guess: tf.Tensor  # the token that the model thought likeliest
    surprise: tf.Tensor  # −log p(token)
    word_bytes: tf.Tensor
    starts_word: tf.Tensor
    attention: tf.Tensor  # [N, J, A]: the largest weights
    attended: tf.Tensor  # [N, J, A, SIGNS]: and the source tokens that had them
    origins: tf.Tensor  # [N, J, ORIGINS]: the stems of the source words that it may stand for


def take_notes(
    reading: Reading, lexicons: tuple[Lexicon, Lexicon], source: tf.Tensor, target: tf.Tensor
) -> tf.Tensor:
    """[N] strings, for ids [N, S] and [N, T]."""
    guess, surprise, attention = reading
    # A source may have fewer tokens than ATTENDED.
    weights, places = tf.math.top_k(tf.pad(attention, [[0, 0], [0, 0], [0, ATTENDED]]), ATTENDED)
    signs = tf.pad(lexicons[0].signs(source), [[0, 0], [0, ATTENDED], [0, 0]])
    attended = tf.unstack(tf.gather(signs, places, batch_dims=1), ATTENDED, axis=2)

    starts, numbers, words = lexicons[1].words(target)
    sizes = tf.cast(tf.strings.length(words), tf.float32)
    measures = tf.stack([surprise, tf.gather(sizes, numbers), tf.cast(starts, tf.float32)], axis=2)
    measures = tf.concat([measures, weights], axis=2)
    measures = tf.cast(tf.clip_by_value(tf.round(measures * _UNIT), 0, _BASE**2 - 1), tf.int32)

    origins = find_origins(lexicons, source, target, attention, surprise)
    ids = tf.stack([target, guess], axis=2)
    fields = tf.concat([ids // _BASE**2, ids % _BASE**2, measures, *attended, origins], axis=2)
    # In range even for a NaN, so that such an update gets as far as its proper refusal.
    digits = tf.stack([fields // _BASE, fields], axis=3) % _BASE
    text = tf.strings.reduce_join(tf.gather([bytes([n]) for n in range(_BASE)], digits), [3, 2])
    return tf.strings.reduce_join(tf.where(tf.equal(target, PAD), "", text), axis=1)


def read_notes(text: tf.Tensor, most: Any) -> Notes:
    """The first `most` entries of [N] strings, each any number of sentences' notes."""
    count = tf.clip_by_value(tf.reduce_max(tf.strings.length(text)) // _ENTRY_BYTES, 1, most)
    digits = tf.io.decode_raw(text, tf.uint8, fixed_length=count * _ENTRY_BYTES)
    digits = tf.cast(tf.reshape(digits, [-1, 2]), tf.int32)
    fields = tf.reshape(digits[:, 0] * _BASE + digits[:, 1], [-1, count, sum(_FIELDS)])
    high, low, measures, attended, origins = tf.split(fields, _FIELDS, axis=2)
    measures = tf.cast(measures, tf.float32) / _UNIT
    token, guess = tf.unstack(high * _BASE**2 + low, axis=2)
    surprise, word_bytes, starts_word = tf.unstack(measures[:, :, :-ATTENDED], axis=2)
    attention = measures[:, :, -ATTENDED:]
    attended = tf.reshape(attended, [-1, count, ATTENDED, len(SIGNS)])
    return Notes(token, guess, surprise, word_bytes, starts_word, attention, attended, origins)
