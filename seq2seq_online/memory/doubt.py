"""Tells a post-edit in another language, or of stray keys, from one that is only new.

Even on a new subject, a model has a fair idea of most words of its own target language. So an edit
is doubtful when most of its words are far beyond the model. Words that were copied from the source
do not count. The limits were chosen on dev; docs/quality.md says on which text.
N: sentences, S and T: their tokens.
"""

import tensorflow as tf

from seq2seq_online.memory.lexicon import STEM, Lexicon
from seq2seq_online.text.strings import contains

_ALIEN_NATS_A_BYTE, _ALIEN_NATS = 2.0, 6.0  # a word that is this surprising is alien
_ALIEN_SHARE = 0.6
# The more tokens a byte of the source takes, the less the model knows of its subject, and the more
# surprise is to be expected. Past the second limit it knows too little to judge.
_NATS_A_SOURCE_TOKEN, _MOST_TOKENS_A_BYTE = 8.0, 0.6
_TERM_WORDS = 2  # a source this short may well have one rare word as its translation


def is_doubtful(
    lexicons: tuple[Lexicon, Lexicon], source: tf.Tensor, target: tf.Tensor, surprise: tf.Tensor
) -> tf.Tensor:
    """[N], for ids [N, S] and [N, T], and each target token's −log p, [N, T]."""

    def total(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.cast(values, tf.float32), axis=1)

    ours, theirs = lexicons[0].words(source), lexicons[1].words(target)
    stems = lexicons[0].signs(source)[:, None, :, STEM], lexicons[1].signs(target)[:, :, STEM, None]
    # Each word is counted at its first token.
    words = tf.gather(theirs.texts, theirs.numbers)
    counted = theirs.starts & contains(words, r"\pL") & ~tf.reduce_any(tf.equal(*stems), axis=2)
    sizes = tf.where(counted, tf.cast(tf.strings.length(words), tf.float32), 0.0)
    nats = tf.math.unsorted_segment_sum(surprise, theirs.numbers, tf.size(theirs.texts))
    nats = tf.where(counted, tf.gather(nats, theirs.numbers), 0.0)
    in_parts = tf.pad(~theirs.starts[:, 1:], [[0, 0], [0, 1]])  # the vocabulary lacks it as a whole
    aliens = total(in_parts & (nats > tf.maximum(_ALIEN_NATS_A_BYTE * sizes, _ALIEN_NATS)))

    source_words = total(ours.starts & contains(tf.gather(ours.texts, ours.numbers), r"\pL"))
    token_bytes = lexicons[0].byte_lengths(source)
    tokens_a_byte = total(token_bytes > 0) / tf.maximum(total(token_bytes), 1.0)
    return (
        (aliens >= tf.where(source_words > _TERM_WORDS, 1.0, 2.0))
        & (aliens >= _ALIEN_SHARE * total(counted))
        & (total(nats) > _NATS_A_SOURCE_TOKEN * tokens_a_byte * total(sizes))
        & (tokens_a_byte < _MOST_TOKENS_A_BYTE)
    )
