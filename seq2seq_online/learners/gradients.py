"""The gradient of −log p(target | source) for one pair, at any values of the weights."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.decoding.buckets import bucketed
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.fast_path import Nest

# A function that is not inlined is optimised once, when it first runs, for all its callers.
APART = {"_noinline": True}


class Gradient(NamedTuple):
    """Of a whole weight, or only of its `rows`, which are distinct."""

    values: tf.Tensor
    rows: tf.Tensor | None


class PairGradients:
    def __init__(self, model: Seq2Seq, xla: bool) -> None:
        self._model = model
        weights = [tf.TensorSpec(weight.shape) for weight in model.weights]
        ids = tf.TensorSpec([1, None], tf.int32)
        # With input signatures, each is traced and stored once, however many learners call it.
        options = {"input_signature": [weights, ids, ids], "autograph": False}
        self._plain = tf.function(self._differentiate, experimental_attributes=APART, **options)
        self.compiled = (
            tf.function(self._differentiate, jit_compile=True, **options) if xla else None
        )

    def __call__(
        self, weights: Sequence[tf.Tensor], source: tf.Tensor, target: tf.Tensor
    ) -> tuple[tf.Tensor, list[Gradient]]:
        """The loss, and a gradient for each of `weights`, for ids [1, S] and [1, T]."""
        weights = list(weights)
        if compiled := self.compiled:
            loss, gradients = bucketed(
                lambda *pair: compiled(weights, *pair),
                lambda: self._plain(weights, source, target),
                [source, target],
            )
        else:
            loss, gradients = self._plain(weights, source, target)
        return loss, [_summed_by_row(*gradient) for gradient in gradients]

    def _differentiate(
        self, weights: list[tf.Tensor], source: tf.Tensor, target: tf.Tensor
    ) -> Nest:
        with self._model.using(weights), tf.GradientTape() as tape:
            tape.watch(weights)
            loss = tf.reduce_sum(self._model.token_losses(source, target))
        sparse = self._model.lookup_tables()
        gradients = zip(self._model.named_variables(), tape.gradient(loss, weights), strict=True)
        return loss, [
            (gradient.values, gradient.indices)
            if name in sparse
            else (tf.convert_to_tensor(gradient),)
            for name, gradient in gradients
        ]


def _summed_by_row(values: tf.Tensor, indices: tf.Tensor | None = None) -> Gradient:
    """A repeated word has a slice for each place. Norms and squares need their sum."""
    if indices is None:
        return Gradient(values, None)
    rows, places = tf.unique(indices)
    return Gradient(tf.math.unsorted_segment_sum(values, places, tf.size(rows)), rows)
