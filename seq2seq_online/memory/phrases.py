"""The words and phrases by which remembered sentences are found. N: sentences, W: words."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar.patterns import UNSPACED
from seq2seq_online.text.strings import replace

ORDERS = 3  # words, pairs of words, and triples
_MOST_WORDS = 64
_STEM = 5  # characters, so that "layer" finds "layers"
_PRIME = 2**31 - 1


class Words(NamedTuple):
    """A sparse [N, W] tensor of lowercased words, without punctuation and slots."""

    places: tf.Tensor
    values: tf.Tensor
    shape: tf.Tensor

    @classmethod
    def of(cls, text: tf.Tensor) -> "Words":
        text = replace(text, r"[^\pL\pM\pN]+", " ")
        text = replace(tf.strings.lower(text, "utf-8"), f"[{UNSPACED}]", r" \0 ")
        return cls(*tf.raw_ops.StringSplitV2(input=text, sep=""))

    def phrases(self) -> tf.Tensor:
        """[N, ORDERS, W]: a hash of each phrase that starts at each word, and 0 past the end."""
        stems = tf.strings.substr(self.values, 0, _STEM, unit="UTF8_CHAR")
        hashes = tf.strings.to_hash_bucket_fast(stems, _PRIME - 1) + 1
        words = tf.scatter_nd(self.places, hashes, self.shape + tf.constant([0, ORDERS], tf.int64))
        width = tf.minimum(tf.shape(words)[1] - ORDERS + 1, _MOST_WORDS)
        phrases = [words[:, :width]]
        for offset in range(1, ORDERS):
            phrases.append((phrases[-1] * 1_000_003 + words[:, offset : offset + width]) % _PRIME)
        stacked = tf.stack(phrases, axis=1)
        stacked.set_shape([None, ORDERS, None])
        return stacked


def index_keys(phrases: tf.Tensor) -> tf.Tensor:
    """[N, ORDERS, W] -> [N, 1 + ORDERS·W]: one for the whole sentence, then its phrases."""
    whole = tf.reduce_sum(phrases[:, -1], axis=1, keepdims=True)
    return tf.concat([whole, *tf.unstack(phrases, axis=1)], axis=1)
