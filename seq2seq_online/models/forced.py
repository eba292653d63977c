"""What a model makes of a target that is already known. B: sentences, S and T: lengths."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.text.subwords import START


class Reading(NamedTuple):
    guess: tf.Tensor  # [B, T]: the token that it thought likeliest
    surprise: tf.Tensor  # [B, T]: −log p of the true one
    attention: tf.Tensor  # [B, T, S], or zeros

    @classmethod
    def of(cls, log_probs: tf.Tensor, labels: tf.Tensor, attention: tf.Tensor) -> "Reading":
        """From `log_probs` [B, T, V] and the true ids [B, T]."""
        guess = tf.argmax(log_probs, axis=-1, output_type=tf.int32)
        return cls(guess, -tf.gather(log_probs, labels, batch_dims=2), attention)


def shifted(target: tf.Tensor) -> tf.Tensor:
    """[B, T]: the id before each."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=START)
