"""Applies a margin rule to a model: every round is computed first, and the best is written."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.graph import Nest, as_one_operation, once_done
from seq2seq_online.learners.descent import LONGEST_STEP, Permission
from seq2seq_online.learners.gradients import Gradient, PairGradients
from seq2seq_online.learners.rule import MarginRule

# θ − θ₀ -> −log p(post-edit), −log p(hypothesis), and the gradient of the first less the second.
Measure = Callable[[tf.Tensor], Sequence[tf.Tensor]]


class Vector:
    """All of a model's weights as one vector."""

    def __init__(self, weights: Sequence[tf.Variable]) -> None:
        self._weights = weights
        self._sizes = [weight.shape.num_elements() for weight in weights]
        self.spec = tf.TensorSpec([sum(self._sizes)])
        self.add = as_one_operation(self._add, self.spec)

    def moved(self, shift: tf.Tensor) -> list[tf.Tensor]:
        return list(map(tf.add, self._weights, self._parts(shift)))

    def joined(self, gradients: Sequence[Gradient]) -> tf.Tensor:
        dense = [
            values if rows is None else tf.scatter_nd(rows[:, None], values, weight.shape)
            for (values, rows), weight in zip(gradients, self._weights, strict=True)
        ]
        return tf.concat([tf.reshape(each, [-1]) for each in dense], 0)

    def _add(self, shift: tf.Tensor) -> tf.Tensor:
        parts = zip(self._weights, self._parts(shift), strict=True)
        writes = [weight.assign_add(part, read_value=False) for weight, part in parts]
        return once_done(writes, tf.constant(True))

    def _parts(self, shift: tf.Tensor) -> list[tf.Tensor]:
        shapes = [weight.shape for weight in self._weights]
        return list(map(tf.reshape, tf.split(shift, self._sizes), shapes))


def ranking_loss(vector: Vector, gradients: PairGradients) -> Callable[..., Sequence[tf.Tensor]]:
    """A `Measure`, given also the ids of the source and post-edit, and of source and hypothesis."""
    ids = tf.TensorSpec([None, None], tf.int32)

    def differentiate(shift: tf.Tensor, source: tf.Tensor, target: tf.Tensor) -> Nest:
        loss, each, _ = gradients(vector.moved(shift), source, target)
        return loss, vector.joined(each)

    of_pair = as_one_operation(differentiate, vector.spec, ids, ids)

    def measure(shift: tf.Tensor, edit: Nest, hypothesis: Nest) -> Sequence[tf.Tensor]:
        (wanted, towards), (unwanted, away) = of_pair(shift, *edit), of_pair(shift, *hypothesis)
        return wanted, unwanted, towards - away

    return measure


class _Kept(NamedTuple):
    shift: tf.Tensor  # θ − θ₀ after the best round so far
    loss: tf.Tensor  # its ℓ
    before: tf.Tensor  # −log p(post-edit) at θ₀


class Rounds:
    def __init__(self, rule: MarginRule, vector: Vector) -> None:
        self._rule, self._vector = rule, vector

    def __call__(
        self,
        measure: Measure,
        permission: Permission,
        margin: tf.Tensor,
        iterations: tf.Tensor,
        **settings: tf.Tensor,
    ) -> tf.Tensor:
        """Takes the rounds, and writes the one that leaves the least ℓ, for they can overshoot.

        Returns the post-edit's loss before them, once that is written.
        """

        def another(taken: tf.Tensor, _: tf.Tensor, shift: tf.Tensor, kept: _Kept) -> Nest:
            wanted, unwanted, gradient = measure(shift)
            loss, is_first = wanted - unwanted + margin, tf.equal(taken, 0)
            stop = (loss <= 0) & (self._rule.stops_when_met | is_first)
            moved = tf.where(stop, shift, self._rule.move(shift, loss, gradient, **settings))
            moved += 0 * loss  # carries a loss that is not finite to the check below
            better = loss < kept.loss
            kept = _Kept(
                shift=tf.where(is_first, moved, tf.where(better, shift, kept.shift)),
                loss=tf.where(better & ~is_first, loss, kept.loss),
                before=tf.where(is_first, wanted, kept.before),
            )
            return taken + 1, stop, moved, kept

        # A round's ℓ is measured by the next one. A single round has no rival, and needs none.
        turns = tf.where(iterations > 1, iterations + 1, 1)
        nothing = tf.zeros(self._vector.spec.shape)
        kept = _Kept(shift=nothing, loss=tf.constant(math.inf), before=tf.constant(0.0))
        start = (tf.constant(0), tf.constant(False), nothing, kept)
        *_, kept = tf.while_loop(lambda taken, stop, *_: (taken < turns) & ~stop, another, start)
        with permission(tf.norm(kept.shift) < LONGEST_STEP):
            written = self._vector.add(kept.shift)
        return once_done(written, kept.before)
