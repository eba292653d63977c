"""The parts that the architectures share. Sequences are time-major: [T, B, ...]."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from seq2seq_online.graph import dimensions
from seq2seq_online.models.products import (
    Map,
    Matrix,
    as_rows,
    first_columns,
    permuted,
    widened,
    with_bias,
)

Noise = Callable[[tf.Tensor], tf.Tensor]


def no_noise(x: tf.Tensor) -> tf.Tensor:
    return x


class Dropout:
    """Dropout whose masks follow from `seed` [2] alone, so a resumed run repeats them."""

    def __init__(self, rate: float, seed: tf.Tensor) -> None:
        self._rate, self._seed, self._calls = rate, seed, 0

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        if not self._rate:
            return x
        self._calls += 1
        seed = self._seed + tf.constant([self._calls << 32, 0], tf.int64)
        kept = tf.reshape(_random_bits(tf.size(x), seed) >= int(self._rate * 2**32), dimensions(x))
        return x * (tf.cast(kept, x.dtype) / (1 - self._rate))


def _random_bits(count: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """A keyed hash of 0, 1, 2 and so on. XLA's own generator takes a tenth of a training step."""
    keys = tf.random.stateless_uniform([2], seed, None, None, tf.uint32)
    bits = tf.cast(tf.range(count), tf.uint32)
    for key, multiplier in zip(tf.unstack(keys), (0x85EBCA6B, 0xC2B2AE35), strict=True):
        bits = (bits ^ key) * tf.constant(multiplier, tf.uint32)
        bits ^= tf.bitwise.right_shift(bits, 15)
    return bits * tf.constant(0x9E3779B1, tf.uint32)


class Part(keras.Layer):
    """A layer that has its weights from the start, and is used through its own methods."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.built = True


class Linear(Part):
    """W x (+ b) on the last axis."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        name: str,
        initializer: Any = "glorot_uniform",
        bias: Any = None,
    ) -> None:
        super().__init__(name=name)
        self._outputs = outputs
        self.kernel = self.add_weight((inputs, outputs), initializer, name="kernel")
        self.bias = None if bias is None else self.add_weight((outputs,), bias, name="bias")

    def matrix(self) -> Matrix:
        return Matrix(self.kernel.value)

    def freeze(self) -> None:
        """Stores the kernel as products read it fastest. Only `bound` and `apply` then work."""
        self.trainable = False
        if (wide := widened(self.kernel.value)).shape != self.kernel.shape:
            self._untrack_variable(self.kernel)
            self.kernel = self.add_weight(wide.shape, "zeros", name="kernel", trainable=False)
            self.kernel.assign(wide)

    def bound(self) -> Map:
        """`apply` for rows [R, I], with the weights read now."""
        product = first_columns(self.matrix(), self._outputs)
        return product if self.bias is None else with_bias(product, self.bias.value)

    def for_search(self) -> Map:
        """`apply` for rows [R, I], to be made before the search's loop."""
        product, bias = self.matrix().for_search(), self.bias
        return product if bias is None else with_bias(product, bias.value)

    def apply(self, x: tf.Tensor) -> tf.Tensor:
        flat = x.shape.rank == 2
        y = self.bound()(x if flat else as_rows(x))
        return y if flat else tf.reshape(y, [*dimensions(x)[:-1], y.shape[-1]])


class Embedding(Part):
    """A table [size, width], or `by_column` its transpose, which a tied softmax reads faster."""

    def __init__(
        self, size: int, width: int, name: str, initializer: Any, scale: float, by_column: bool
    ) -> None:
        super().__init__(name=name)
        self.size, self.by_column, self._scale = size, by_column, scale
        shape = (width, size) if by_column else (size, width)
        self.table = self.add_weight(shape, initializer, name="table")

    def apply(self, ids: tf.Tensor) -> tf.Tensor:
        # A gather straight on the variable would make every later dense read of it a copy.
        table = tf.convert_to_tensor(self.table.value)
        if self.by_column:
            columns = tf.gather(table, tf.reshape(ids, [-1]), axis=1)
            rows = tf.reshape(permuted(columns, [1, 0]), [*dimensions(ids), table.shape[0]])
        else:
            rows = tf.gather(table, ids)
        return rows if self._scale == 1 else rows * self._scale


class LayerNorm(Part):
    """On the last axis. Unless it `centres`, it is RMSNorm, which has no bias."""

    def __init__(self, width: int, name: str, epsilon: float = 1e-5, centres: bool = True) -> None:
        super().__init__(name=name)
        self._epsilon = epsilon
        self.gain = self.add_weight((width,), "ones", name="gain")
        self.bias = self.add_weight((width,), "zeros", name="bias") if centres else None

    def bound(self) -> Map:
        """The map, with the weights read now."""
        gain = tf.convert_to_tensor(self.gain.value)
        bias = None if self.bias is None else tf.convert_to_tensor(self.bias.value)

        def apply(x: tf.Tensor) -> tf.Tensor:
            if bias is not None:
                x -= tf.reduce_mean(x, -1, keepdims=True)
            x *= tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + self._epsilon)
            return x * gain if bias is None else x * gain + bias

        return apply


def reverse(sequences: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Reverses each sentence and leaves its padding at the end."""
    return tf.reverse_sequence(sequences, lengths, seq_axis=0, batch_axis=1)
