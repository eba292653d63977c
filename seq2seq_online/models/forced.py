"""Runs a step function along a known target. B: sentences, S and T: lengths."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.graph import Nest
from seq2seq_online.text.subwords import START


class Reading(NamedTuple):
    """What a model made of each token of a known target."""

    guess: tf.Tensor  # [B, T]: the token that it thought likeliest
    surprise: tf.Tensor  # [B, T]: −log p of the true one
    attention: tf.Tensor  # [B, T, S], or zeros

    @classmethod
    def of(cls, log_probs: tf.Tensor, labels: tf.Tensor, attention: tf.Tensor) -> "Reading":
        """From `log_probs` [..., V] and the true ids [...]."""
        guess = tf.argmax(log_probs, axis=-1, output_type=tf.int32)
        return cls(guess, -tf.gather(log_probs, labels, batch_dims=labels.shape.rank), attention)


def read_by_steps(model: Any, source: tf.Tensor, target: tf.Tensor) -> Reading:
    """For anything that has `begin_aligned`."""

    def observe(output: tuple[tf.Tensor, tf.Tensor], labels: tf.Tensor) -> tf.Tensor:
        guess, surprise, attention = Reading.of(output[0], labels, output[1])
        return tf.concat([tf.stack([tf.cast(guess, tf.float32), surprise], 1), attention], axis=1)

    step, state = model.begin_aligned(source)
    seen = follow(step, state, target, observe)
    return Reading(tf.cast(seen[:, :, 0], tf.int32), seen[:, :, 1], seen[:, :, 2:])


def follow(
    step: Callable[[tf.Tensor, Nest], tuple[Nest, Nest]],
    state: Nest,
    target: tf.Tensor,
    observe: Callable[[Nest, tf.Tensor], tf.Tensor],
) -> tf.Tensor:
    """[B, T, ...]: the floats that `observe` makes of each step's output and its true ids [B]."""
    labels = tf.transpose(tf.pad(target, [[0, 0], [1, 0]], constant_values=START))
    length = tf.shape(target)[1]

    def advance(t: tf.Tensor, before: Nest, seen: tf.TensorArray) -> Nest:
        output, after = step(tf.gather(labels, t), before)
        tf.nest.map_structure(lambda new, old: new.set_shape(old.shape), after, before)
        return t + 1, after, seen.write(t, observe(output, tf.gather(labels, t + 1)))

    start = (0, state, tf.TensorArray(tf.float32, length))
    *_, seen = tf.while_loop(lambda t, *_: t < length, advance, start)
    return tf.experimental.numpy.swapaxes(seen.stack(), 0, 1)
