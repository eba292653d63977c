"""Passive-Aggressive (Crammer et al., 2006): θ = θ₀ − τ g, with τ = ℓ⁺ / ‖g‖².

That is exact for a linear model. For a network the thesis iterates: each round starts again from
θ₀, with g taken at the last round's θ. BUILD_NOTES.md lists the mends to its algorithm.
"""

from collections.abc import Callable

import tensorflow as tf

from seq2seq_online.learners.rule import MarginRule


def passive_aggressive(step_size: Callable[..., tf.Tensor]) -> MarginRule:
    """`step_size` gives τ from ℓ⁺, ‖g‖² and the rule's settings."""

    def move(
        shift: tf.Tensor, loss: tf.Tensor, gradient: tf.Tensor, **settings: tf.Tensor
    ) -> tf.Tensor:
        at_start = loss - tf.reduce_sum(gradient * shift)  # the linearisation, at θ₀
        squared_norm = tf.reduce_sum(tf.square(gradient))
        return -step_size(tf.maximum(at_start, 0.0), squared_norm, **settings) * gradient

    return MarginRule(move, stops_when_met=True)


RULE = passive_aggressive(tf.math.divide_no_nan)
