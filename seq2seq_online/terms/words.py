"""Text as a row of stems, in which terms are found. N: texts, W: words, F: terms of each."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.terms.languages import Language, Rules
from seq2seq_online.terms.stems import WORD
from seq2seq_online.text.strings import replace, split


class Words(NamedTuple):
    """Past a text's last word, each is empty and at its end."""

    starts: tf.Tensor  # [N, W]: in the text, in bytes
    ends: tf.Tensor  # [N, W]
    stems: tf.Tensor  # [N]: each stem and a space. That of a term is its key.
    offsets: tf.Tensor  # [N, W]: of each word in `stems`
    counts: tf.Tensor  # [N]

    @classmethod
    def of(cls, text: tf.Tensor, language: Language) -> "Words":
        parts = split(replace(text, WORD, b"\xfe\\0\xfe"), b"\xfe")
        lengths, words = tf.strings.length(parts), parts[:, 1::2]
        ends, present = tf.cumsum(lengths, axis=1)[:, 1::2], tf.not_equal(words, "")
        stems = rewritten(tf.strings.lower(words, "utf-8"), language.stems)
        stems = tf.where(present, stems + " ", "")
        return cls(
            starts=ends - lengths[:, 1::2],
            ends=ends,
            stems=tf.strings.reduce_join(stems, axis=1),
            offsets=tf.cumsum(tf.strings.length(stems), axis=1, exclusive=True),
            counts=tf.reduce_sum(tf.cast(present, tf.int32), axis=1),
        )

    def begin(self, keys: tf.Tensor) -> tf.Tensor:
        """[N, W, F]: whether each of `keys` [N, F] begins at each word. "" never does."""
        sizes = tf.strings.length(keys)[:, None] + 0 * self.offsets[:, :, None]
        stems = self.stems[:, None, None] + tf.fill(tf.shape(sizes), "")
        found = tf.strings.substr(stems, self.offsets[:, :, None] + 0 * sizes, sizes)
        return tf.equal(found, keys[:, None]) & (sizes > 0)

    def ends_after(self, counts: tf.Tensor) -> tf.Tensor:
        """[N, W, F]: where a phrase of `counts` [N, F] words ends, if it begins at each word."""
        last = tf.range(tf.shape(self.ends)[1])[:, None] + counts[:, None] - 1
        return tf.gather(
            self.ends, tf.clip_by_value(last, 0, tf.shape(self.ends)[1] - 1), batch_dims=1
        )


def rewritten(text: tf.Tensor, rules: Rules) -> tf.Tensor:
    for pattern, rewrite in rules:
        text = replace(text, pattern, rewrite)
    return text
