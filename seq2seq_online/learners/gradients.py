"""The gradient of −log p(target | source) for one pair, at any values of the weights."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.graph import Nest, as_one_operation, bucketed
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.base import Reading, lengths
from seq2seq_online.text.subwords import PAD


class Gradient(NamedTuple):
    """Of a whole weight, or only of its `rows`, which are distinct."""

    values: tf.Tensor
    rows: tf.Tensor | None


class Measured(NamedTuple):
    loss: tf.Tensor
    gradients: list[Gradient]
    reading: Reading  # from the same pass


class PairGradients:
    def __init__(self, model: Seq2Seq, xla: bool) -> None:
        self._model = model
        weights = [tf.TensorSpec(weight.shape) for weight in model.trainable_weights]
        ids = tf.TensorSpec([1, None], tf.int32)
        # With input signatures, each is traced and stored once, however many learners call it.
        options = {"input_signature": [weights, ids, ids], "autograph": False}
        self._plain = tf.function(self._differentiate, **options)
        self.compiled = (
            tf.function(self._differentiate, jit_compile=True, **options) if xla else None
        )
        rows = tf.TensorSpec([None, None], tf.int32)
        self._several = as_one_operation(self._sum, weights, rows, rows)

    def __call__(
        self, weights: Sequence[tf.Tensor], source: tf.Tensor, target: tf.Tensor
    ) -> Measured:
        """The loss, and a gradient for each of `weights`, summed over ids [N, S] and [N, T]."""
        weights = list(weights)
        loss, gradients, reading = tf.cond(
            tf.equal(tf.shape(source)[0], 1),
            lambda: self._one(weights, source[0], target[0]),
            lambda: self._several(weights, source, target),
        )
        summed = [_summed_by_row(*gradient) for gradient in gradients]
        return Measured(loss, summed, Reading(*reading))

    def _one(self, weights: list[tf.Tensor], source: tf.Tensor, target: tf.Tensor) -> Nest:
        pair = [tf.reshape(ids[: lengths(ids[None])[0]], [1, -1]) for ids in (source, target)]
        if compiled := self.compiled:
            loss, gradients, reading = bucketed(
                lambda *pair: compiled(weights, *pair), lambda: self._plain(weights, *pair), pair
            )
        else:
            loss, gradients, reading = self._plain(weights, *pair)
        # As long as the rows that were given, whether these or a bucket had more padding.
        length, positions = tf.size(target), tf.size(source)
        guess, surprise, attention = reading
        cut = guess[:, :length], surprise[:, :length], attention[:, :length, :positions]
        sizes = tf.stack([1, length, positions])
        padded = (tf.pad(x, (sizes[: x.shape.rank] - tf.shape(x))[:, None] * [0, 1]) for x in cut)
        return loss, gradients, tuple(padded)

    def _sum(self, weights: list[tf.Tensor], source: tf.Tensor, target: tf.Tensor) -> Nest:
        def add(row: tf.Tensor, total: tf.Tensor, sums: Nest, readings: Nest) -> Nest:
            loss, gradients, reading = self._one(weights, source[row], target[row])
            sums = [
                tuple(tf.concat(both, 0) for both in zip(old, new, strict=True))
                if len(new) > 1
                else (old[0] + new[0],)
                for old, new in zip(sums, gradients, strict=True)
            ]
            readings = tuple(tf.concat(both, 0) for both in zip(readings, reading, strict=True))
            return row + 1, total + loss, sums, readings

        sparse = self._model.lookup_tables()
        nothing = [
            (tf.zeros([0, weight.shape[1]]), tf.zeros([0], tf.int32))
            if name in sparse
            else (tf.zeros_like(weight),)
            for name, weight in zip(self._model.learnable_variables(), weights, strict=True)
        ]
        by_token = [0, tf.shape(target)[1]]
        unread = (
            tf.zeros(by_token, tf.int32),
            tf.zeros(by_token),
            tf.zeros([*by_token, tf.shape(source)[1]]),
        )
        start = (tf.constant(0), tf.constant(0.0), nothing, unread)
        shapes = tf.nest.map_structure(
            lambda x: tf.TensorShape([n or None for n in x.shape]), start
        )
        _, *summed = tf.while_loop(lambda row, *_: row < tf.shape(source)[0], add, start, shapes)
        return tuple(summed)

    def _differentiate(
        self, weights: list[tf.Tensor], source: tf.Tensor, target: tf.Tensor
    ) -> Nest:
        with self._model.using(weights), tf.GradientTape() as tape:
            tape.watch(weights)
            reading = self._model.read_along(source, target)
            loss = tf.reduce_sum(tf.where(tf.equal(target, PAD), 0.0, reading.surprise))
        return loss, self._model.compact(tape.gradient(loss, weights)), tuple(reading)


def _summed_by_row(values: tf.Tensor, indices: tf.Tensor | None = None) -> Gradient:
    """A repeated word has a slice for each place. Norms and squares need their sum."""
    if indices is None:
        return Gradient(values, None)
    rows, places = tf.unique(indices)
    return Gradient(tf.math.unsorted_segment_sum(values, places, tf.size(rows)), rows)
