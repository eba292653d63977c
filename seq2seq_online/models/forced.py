"""Runs a step function along a known target. B: sentences, T: length."""

from collections.abc import Callable

import tensorflow as tf

from seq2seq_online.graph import Nest
from seq2seq_online.text.subwords import START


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
