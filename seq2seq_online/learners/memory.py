"""The default learner: the post-edit goes into the translation memory, and the weights take a step.

The step is AdaGrad's, G ← G + g² and θ ← θ − ρ g / (√G + ε), with two changes against forgetting.
ε is large, or every weight would move by ρ the first time that it had any gradient at all. And G
and θ − θ₀ then fade a little, so the weights follow the last few hundred edits and never drift
far from the base model. What is older is the memory's to keep.
"""

from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.learners.rule import Rule

DAMPING = 0.3  # ε
FADING = 0.005


def change(gradient: tf.Tensor, slots: Sequence[tf.Tensor], rate: tf.Tensor) -> list[tf.Tensor]:
    squares, drift = slots
    summed = squares + tf.square(gradient)
    step = -(1 - FADING) * rate * gradient / (tf.sqrt(summed) + DAMPING) - FADING * drift
    return [step, (1 - FADING) * summed - squares, step]


def apply_in_place(
    weight: tf.Variable,
    slots: Sequence[tf.Variable],
    gradient: tf.Tensor,
    scale: tf.Tensor,
    rate: tf.Tensor,
) -> tf.Operation:
    """AdaGrad's own kernel moves the drift, and the weight then follows."""
    squares, drift = slots
    before = drift.read_value()
    with tf.control_dependencies([before]):
        moved = tf.raw_ops.ResourceApplyAdagradV2(
            var=drift.handle, accum=squares.handle, lr=rate, epsilon=DAMPING, grad=scale * gradient
        )
    with tf.control_dependencies([moved]):
        after = (1 - FADING) * drift
        return tf.group(
            squares.assign((1 - FADING) * squares, read_value=False),
            drift.assign(after, read_value=False),
            weight.assign_add(after - before, read_value=False),
        )


RULE = Rule(("squares", "drift"), change, apply_in_place, remembers=True)
