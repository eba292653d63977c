"""Which source word each word of a remembered translation stands for.

Attention answers that for a word that the model expected. For one that surprised it, attention
shows only what the model meant to translate next. So such a word goes to the source words that
no expected word accounts for. With "the FAQ list" as "la lista de preguntas frecuentes", the
model expects "lista", which accounts for "list", and that leaves "FAQ" for the last two words.
N: sentences, S and T: their tokens.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.memory.lexicon import STEM, Lexicon
from seq2seq_online.text.strings import contains

ORIGINS = 2
_RUNNER_UP = 0.4  # a second word counts if it has this much of the first one's share
_FAINT = 0.02  # what a word keeps that was not looked at, or that is accounted for
_SMALL_WORD = 0.15  # "the" and "of" often have no word of their own


class _Words(NamedTuple):
    """What is known of each token's word: [N, L], in 0 and 1."""

    starts: tf.Tensor
    has_letters: tf.Tensor
    has_content: tf.Tensor  # it is long, rare or an acronym
    same: tf.Tensor  # [N, L, L]: whether two tokens are of one word

    @classmethod
    def of(cls, lexicon: Lexicon, ids: tf.Tensor) -> "_Words":
        starts, numbers, texts = lexicon.words(ids)
        words = tf.gather(texts, numbers)
        same = tf.equal(numbers[:, :, None], numbers[:, None])
        has_letters, is_rare = contains(words, r"\pL"), tf.math.count_nonzero(same, axis=2) > 1
        has_content = has_letters & (is_rare | contains(words, r"....|.\p{Lu}"))
        return cls(
            *(tf.cast(part, tf.float32) for part in (starts, has_letters, has_content, same))
        )


def find_origins(
    lexicons: tuple[Lexicon, Lexicon],
    source: tf.Tensor,
    target: tf.Tensor,
    attention: tf.Tensor,
    surprise: tf.Tensor,
) -> tf.Tensor:
    """[N, T, ORIGINS]: the stems of the likeliest source words, or of the only likely one twice.

    `attention` is [N, T, S], and `surprise` is each target token's −log p, [N, T].
    """
    ours, theirs = _Words.of(lexicons[0], source), _Words.of(lexicons[1], target)
    # A target word's tokens all take its first one's values, and a source word stands at its first.
    from_first = theirs.same * theirs.starts[:, None]
    looked = from_first @ attention @ ours.same * ours.starts[:, None]
    expected = tf.exp(-tf.linalg.matvec(from_first, surprise))

    accounted = tf.linalg.matvec(
        looked, expected * theirs.starts * theirs.has_content, transpose_a=True
    )
    left = tf.maximum(1 - 2 * accounted, _FAINT) * ours.starts
    left *= tf.maximum(ours.has_content, _SMALL_WORD * ours.has_letters)
    by_elimination = (looked + _FAINT) * left[:, None]
    by_elimination = tf.math.divide_no_nan(
        by_elimination, tf.reduce_sum(by_elimination, axis=2, keepdims=True)
    )
    unexpected = (theirs.has_letters * (1 - expected))[:, :, None]
    shares = (1 - unexpected) * looked + unexpected * by_elimination

    # A source may have fewer tokens than ORIGINS.
    shares, places = tf.math.top_k(tf.pad(shares, [[0, 0], [0, 0], [0, ORIGINS]]), ORIGINS)
    places = tf.where(shares >= _RUNNER_UP * shares[:, :, :1], places, places[:, :, :1])
    stems = tf.pad(lexicons[0].signs(source)[:, :, STEM], [[0, 0], [0, ORIGINS]])
    return tf.gather(stems, places, batch_dims=1)
