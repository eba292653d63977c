"""Stochastic gradient descent: θ ← θ − ρ g."""

from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.learners.rule import Rule


def change(gradient: tf.Tensor, slots: Sequence[tf.Tensor], rate: tf.Tensor) -> list[tf.Tensor]:
    return [-rate * gradient]


def apply_in_place(
    weight: tf.Variable,
    slots: Sequence[tf.Variable],
    gradient: tf.Tensor,
    scale: tf.Tensor,
    rate: tf.Tensor,
) -> tf.Operation:
    return tf.raw_ops.ResourceApplyGradientDescent(
        var=weight.handle, alpha=rate * scale, delta=gradient
    )


RULE = Rule(slots=(), change=change, apply_in_place=apply_in_place)
